package scan

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/internal/apiserver/policy"
	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/rule"
)

// A lookup that began to read what differs between replicas would make a scan judge each of them.
func TestReplicasAreAlikeToALookup(t *testing.T) {
	const text = `{apiVersion: vapmirror.io/v1alpha1, kind: SplitRule, metadata: {name: r},
  spec: {match: {workloads: true}, lookups: [{name: image, keys: variables.images, mirror: m, match: Image}]}}`
	rules, _, err := rule.Extract(manifest.Parse("rule.yaml", []byte(text)), kinds.Newest)
	require.NoError(t, err)
	evaluator, err := preflight.New(t.Context(), preflight.Options{State: cluster.Empty(time.Now()), Rules: rules})
	require.NoError(t, err)
	likenessOf := func(replica, namespace, image string) policy.Likeness {
		pod := corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{
				Name: "web-" + replica, Namespace: namespace, Labels: map[string]string{"index": replica},
				Annotations:     map[string]string{"cni.projectcalico.org/podIP": replica},
				OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: "web", Controller: new(true)}},
				ManagedFields:   []metav1.ManagedFieldsEntry{{Manager: replica}},
			},
			Spec: corev1.PodSpec{
				Hostname: replica, Volumes: []corev1.Volume{{Name: "token-" + replica}},
				Containers: []corev1.Container{{Name: "c", Image: image, VolumeMounts: []corev1.VolumeMount{{Name: "token-" + replica}}}},
			},
		}
		likeness, known := evaluator.Policies()[0].LikenessOf(kinds.Pods, asAnyReplica(pod))
		require.True(t, known)
		return likeness
	}
	first := likenessOf("a", "shop", "web:1")
	require.True(t, first == likenessOf("b", "shop", "web:1"))
	require.False(t, first == likenessOf("a", "shop", "web:2"))
	require.False(t, first == likenessOf("a", "lab", "web:1"))
}
