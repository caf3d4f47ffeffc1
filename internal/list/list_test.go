package list_test

import (
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list"
)

func TestEveryFieldSurvivesPublishing(t *testing.T) {
	noon := metav1.NewTime(time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC))
	full := &list.Spec{
		Entries: v1alpha1.Entries{"a*": {Raw: []byte(`{"team":"x"}`)}}, Keep: map[string]bool{"b": true}, ValidUntil: noon, ConfirmedAt: &noon,
		Narrowed: true, Exceptions: []v1alpha1.Exception{{Key: "c"}}, Revision: "r", Match: v1alpha1.MatchPrefix,
		Lengths: []int32{1}, Within: map[string]string{"*": "a*"},
	}
	for field, value := range reflect.ValueOf(*full).Fields() {
		require.False(t, value.IsZero(), "give %s a value here", field.Name)
	}
	for _, kind := range []v1alpha1.ListKind{v1alpha1.KindAllowlist, v1alpha1.KindDenylist} {
		want := full.DeepCopy()
		if kind == v1alpha1.KindAllowlist {
			want.Within = nil
		}
		typed := list.NewObject(kind, list.Metadata("m"), full)
		require.Equal(t, v1alpha1.GroupVersion.WithKind(string(kind)), typed.GetObjectKind().GroupVersionKind())
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
		require.NoError(t, err)
		for _, object := range []list.Object{typed, &unstructured.Unstructured{Object: content}} {
			got, err := list.Decode(object)
			require.NoError(t, err)
			require.True(t, equality.Semantic.DeepEqual(want, got), "%s as %T gave %+v", kind, object, got)
		}
	}
}

func TestDecodeRefusesWhatIsNoList(t *testing.T) {
	named := func(kind string, spec any) list.Object {
		return &unstructured.Unstructured{Object: map[string]any{"kind": kind, "metadata": map[string]any{"name": "m"}, "spec": spec}}
	}
	_, err := list.Decode(&corev1.ConfigMap{})
	require.ErrorContains(t, err, "neither an Allowlist nor a Denylist")
	_, err = list.Decode(named("Widget", nil))
	require.EqualError(t, err, "Widget m: it is neither an Allowlist nor a Denylist")
	_, err = list.Decode(named("Allowlist", map[string]any{"keep": "all"}))
	require.ErrorContains(t, err, "Allowlist m: spec.keep")
}
