package controller

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
)

// Most of the shards don't hold the kept key's entry, and any of them may be the one that keep is read back from.
func TestAnOrphanInManyShardsKeepsWhatItKept(t *testing.T) {
	inWorld(t, func(w *world) {
		w.spec.Packed = &v1alpha1.Packed{Shards: 16}
		confirmed(w)
		w.writes = nil
		w.delete(mirrorID)
		require.Empty(w.t, w.writes)
		w.wait(testLease)
		w.requireInForce([]string{keptKey})

		w.delete(checkpointID)
		w.createMirror()
		w.outage()
		ends(v1alpha1.StateNarrowed)(w)
	})
}
