package controller

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
)

func TestACheckpointInSeveralParts(t *testing.T) {
	inWorld(t, func(w *world) {
		w.spec.Packed, w.padding = &v1alpha1.Packed{Shards: 1}, partBytes/3
		w.createMirror()
		w.approve("a", "b", "c", "d")
		before := w.objects.checkpoint().Parts
		require.Len(w.t, before, 2)

		w.approve("a", "b", "c")
		after := w.objects.checkpoint().Parts
		require.NotEqual(w.t, before[0] == after[0], before[1] == after[1], "one change rewrites one part")

		// With the list gone, a new leader that hasn't polled has only the parts to go by.
		w.leader = w.newProcess()
		w.delete(listObjects(&w.spec)...)
		w.requireInForce([]string{"a", "b", "c", keptKey})

		// With a part gone, it has only the list.
		w.leader = w.newProcess()
		w.delete(objectID{"ConfigMap", after[0]})
		require.Equal(w.t, after, w.objects.checkpoint().Parts)
		require.Len(w.t, w.objects.checkpoint().Entries, 4)
	})
}
