package controller

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
)

var oldShardID = objectID{"ConfigMap", testName + ".allowlist.0-of-1"}

// publishedByEarlierRelease leaves a confirmed mirror as a packed one was stored, with the inventory down and a new leader
// that has yet to run.
func publishedByEarlierRelease(w *world) {
	confirmed(w)
	checkpoint, published := w.objects.checkpoint(), w.objects.published()
	metadata := func(name string) metav1.ObjectMeta {
		return metav1.ObjectMeta{Namespace: v1alpha1.DefaultNamespace, Name: name, Labels: map[string]string{v1alpha1.ManagedByLabel: v1alpha1.ManagedByValue}}
	}
	var names []string
	for key, attributes := range checkpoint.Entries {
		content, _ := json.Marshal(map[string]json.RawMessage{key: attributes.Raw})
		var zipped bytes.Buffer
		writer := gzip.NewWriter(&zipped)
		_, err := writer.Write(content)
		require.NoError(w.t, errors.Join(err, writer.Close()))
		part := &corev1.ConfigMap{
			ObjectMeta: metadata(fmt.Sprintf("%s.checkpoint.%.16x", testName, sha256.Sum256(content))),
			BinaryData: map[string][]byte{"entries.json.gz": zipped.Bytes()},
		}
		require.NoError(w.t, w.admin.Create(w.ctx(), part))
		names = append(names, part.Name)
	}
	change(w, w.objects[checkpointID].(*v1alpha1.InventoryCheckpoint), func(c *v1alpha1.InventoryCheckpoint) { c.Spec.Parts = names })

	// Its entries are left out, so that only the parts can have given them.
	shard := &corev1.ConfigMap{ObjectMeta: metadata(oldShardID.name), Data: map[string]string{"match": "Exact"}}
	shard.Annotations = map[string]string{mirrorUIDAnnotation: string(w.mirror().UID), v1alpha1.ValidUntilAnnotation: timestamp(checkpoint.ValidUntil)}
	require.NoError(w.t, w.admin.Create(w.ctx(), shard))
	w.force((&plan{objects: published}).params()...)
	if list := w.objects[w.listID()]; list != nil {
		w.force(list)
	}
	w.down, w.leader = true, w.newProcess()
}

func TestOldShardsStayWhileBoundAndTheirLeaseRunsOut(t *testing.T) {
	inWorld(t, func(w *world) {
		publishedByEarlierRelease(w)
		before := w.objects[oldShardID]
		w.bind(oldShardID)
		w.requireInForce([]string{"a", "b", keptKey})
		require.Empty(w.t, w.objects.checkpoint().Parts, "a short list moves into its checkpoint")

		w.wait(testLease / 2)
		w.approve("a", "c")
		require.Same(w.t, before, w.objects[oldShardID])
		failClosed := w.condition(v1alpha1.ConditionFailClosed)
		require.Equal(w.t, reasonRenderAgain, failClosed.Reason)
		require.Contains(w.t, failClosed.Message, before.GetAnnotations()[v1alpha1.ValidUntilAnnotation])

		w.wait(testLease / 2)
		require.Contains(w.t, w.objects[oldShardID].GetAnnotations(), v1alpha1.NarrowedAnnotation)
		ends(v1alpha1.StateConfirmed, "a", "c")(w)

		w.bind(lookupID)
		require.Contains(w.t, w.objects, oldShardID)
		w.wait(unboundGrace)
		require.NotContains(w.t, w.objects, oldShardID)
	})
}

func TestAPackedOrphanGetsAHeadAndShards(t *testing.T) {
	inWorld(t, func(w *world) {
		longAllowlist.apply(w)
		publishedByEarlierRelease(w)
		w.force(w.mirror())
		w.bind(lookupID)
		w.requireInForce([]string{"a", "b", keptKey})
		w.wait(unboundGrace + time.Second)
		for id := range w.objects {
			require.Empty(w.t, mirrorOfOld(id.name))
		}
	})
}
