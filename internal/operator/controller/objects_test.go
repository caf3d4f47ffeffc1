package controller

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list"
	"github.com/vapmirror/vapmirror/internal/list/param"
)

// The guard lets anyone who may write ConfigMaps in the operator's namespace write one that has no labels.
func TestAConfigMapThatTheGuardDoesntCoverIsNeverPublished(t *testing.T) {
	inWorld(t, func(w *world) {
		w.isUnchecked = true
		w.bind(lookupID)
		spec := &list.Spec{Entries: v1alpha1.Entries{"a": {Raw: []byte("{}")}}, ValidUntil: metav1.NewTime(time.Now().Add(time.Hour))}
		unguarded, err := param.Publication{Mirror: testName, Namespace: v1alpha1.DefaultNamespace, Kind: v1alpha1.KindAllowlist, Spec: spec}.Objects()
		require.NoError(w.t, err)
		for _, object := range unguarded {
			object.Labels, object.Annotations[madeFromAnnotation] = nil, fromMirror
			require.NoError(w.t, w.admin.Create(w.ctx(), object))
		}
		w.wait(time.Second)
		require.Empty(w.t, w.writes)

		confirmed(w)
		for _, object := range unguarded {
			require.NotContains(w.t, w.objects, idOf(object))
		}
	})
}

func TestASelectorOfSeveralListsReadsEachOfThem(t *testing.T) {
	for operator, want := range map[metav1.LabelSelectorOperator]bool{metav1.LabelSelectorOpIn: true, metav1.LabelSelectorOpNotIn: false} {
		p, b := ruleReading(lookupID)
		b.Spec.ParamRef.Selector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
			{Key: v1alpha1.ShardLabel, Operator: operator, Values: []string{"other", testName}},
		}}
		require.Equal(t, want, boundPolicy{p, b}.selects(testName), operator)
		require.False(t, boundPolicy{p, b}.selects("third"), operator)
	}
}
