package controller

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
)

func TestTheShardsAreALongCheckpointsParts(t *testing.T) {
	inWorld(t, func(w *world) {
		longAllowlist.apply(w)
		confirmed(w)
		before := w.objects.checkpoint().Parts
		require.Len(w.t, before, 2)
		w.approve("b", "c")
		after := w.objects.checkpoint().Parts
		require.NotEqual(w.t, before[0] == after[0], before[1] == after[1], "one change rewrites one part")

		// With the head gone, a new leader that hasn't polled has only the parts to go by.
		w.leader = w.newProcess()
		w.force(w.objects.published().heads[0])
		w.wait(time.Second)
		w.requireInForce([]string{"b", "c", keptKey})

		// With the checkpoint gone, it has only the shards.
		w.leader = w.newProcess()
		w.delete(checkpointID)
		require.Equal(w.t, after, w.objects.checkpoint().Parts)
		w.requireInForce([]string{"b", "c", keptKey})
	})
}

func TestARenewalWritesNoEntries(t *testing.T) {
	inWorld(t, func(w *world) {
		longAllowlist.apply(w)
		w.spec.ConfigMap = nil
		confirmed(w)
		w.wait(testLease / 2)
		w.writes = nil
		w.approve("a", "b")
		require.Equal(w.t, []write{{update, checkpointID}, {update, headID}, {update, timerID}, {updateStatus, mirrorID}}, w.writes)
	})
}

// Three entries of this size are too many for an Allowlist, and two fit a shard.
const longPadding = 480 << 10

func TestAListThatOutgrowsItsAllowlist(t *testing.T) {
	inWorld(t, func(w *world) {
		w.padding, w.divider = longPadding, w.divideFinely
		w.createMirror()
		w.approve("a")
		w.bind(w.listID())
		w.isLong = true
		w.approve("b", "c")
		w.requireInForce([]string{"b", "c", keptKey})
		require.Equal(w.t, []string{keptKey}, w.param(w.objects, w.listID()).admitted(), "it loses what is withdrawn, and gains nothing")
		require.Equal(w.t, reasonTooLong, w.condition(v1alpha1.ConditionOutgrown).Reason)
		require.Len(w.t, w.objects.checkpoint().Parts, 2)

		w.bind()
		require.Empty(w.t, w.condition(v1alpha1.ConditionOutgrown))
		w.wait(unboundGrace)
		require.NotContains(w.t, w.objects, w.listID())

		w.isLong = false
		w.approve("c")
		ends(v1alpha1.StateConfirmed, "c")(w)
		require.Empty(w.t, w.objects.checkpoint().Parts)
	})
}

func TestALongListHasAPlainListOnlyForABinding(t *testing.T) {
	inWorld(t, func(w *world) {
		w.padding, w.divider = longPadding, w.divideFinely
		w.createMirror()
		w.wait(time.Second)
		require.Contains(w.t, w.objects, w.listID(), "the list is empty until the first poll")
		w.isLong = true
		w.approve("b", "c")
		w.wait(unboundGrace)
		require.NotContains(w.t, w.objects, w.listID())

		p, b := ruleReading(w.listID())
		b.Spec.ParamRef.Name, b.Spec.ParamRef.Selector = "", metav1.SetAsLabelSelector(map[string]string{v1alpha1.ManagedByLabel: v1alpha1.ManagedByValue})
		w.isUnchecked = true
		w.install(p, b)
		w.wait(2 * unboundGrace)
		require.Contains(w.t, w.objects, w.listID())
	})
}

func TestALongListIsRestoredInAnyOrder(t *testing.T) {
	for _, order := range []string{"01hcm", "mc01h", "hm0c1", "0m1hc", "c0mh1", "h1c0m"} {
		t.Run(order, func(t *testing.T) {
			inWorld(t, func(w *world) {
				longAllowlist.apply(w)
				w.spec.ConfigMap = nil
				confirmed(w)
				published, m := w.objects.published(), w.mirror()
				m.Status = v1alpha1.InventoryMirrorStatus{}
				backup := map[rune]client.Object{'0': published.shards[0], '1': published.shards[1], 'h': published.heads[0], 'c': w.objects[checkpointID], 'm': m}
				w.force(slices.Concat(asObjects(w.mirror()), (&plan{objects: published}).params(), asObjects(w.objects[checkpointID]))...)
				w.leader = w.newProcess()
				for _, piece := range order {
					object := backup[piece].DeepCopyObject().(client.Object)
					object.SetResourceVersion("")
					require.NoError(w.t, w.admin.Create(w.ctx(), object))
					w.wait(time.Second)
				}
				w.outage()
				ends(v1alpha1.StateStale, "a", "b")(w)
				require.Len(w.t, w.objects.published().shards, 2)
			})
		})
	}
}
