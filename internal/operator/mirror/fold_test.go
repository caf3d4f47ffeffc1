package mirror

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
)

// storedUnfolded returns a world that holds what a release which didn't fold registries left, with the inventory down.
func storedUnfolded(t *testing.T, kind v1alpha1.ListKind, isFrozen bool) *world {
	const kept = "r.io:443/tools/*"
	w := newListWorld(t, kind, v1alpha1.MatchImage, kept)
	w.answer(entriesOf("r.io/tools/*"))
	w.stored.Entries = entriesOf(kept, "r.io/web", "r.io:0443/web", "registry-1.docker.io/nginx")
	if isFrozen {
		w.now = w.now.Add(time.Hour)
		w.stored.Narrowed, w.stored.Kept = true, []string{kept}
	}
	w.published = handWritten(w.stored.Entries, []string{kept}, w.stored.ValidUntil)
	w.published.Match, w.published.Narrowed = v1alpha1.MatchImage, isFrozen
	w.status.Checkpoint.Revision = w.published.Revision
	w.restart()
	w.leader.Record(Poll{}, errDown)
	return w
}

func TestStoredImagesAreFolded(t *testing.T) {
	whole, kept := entriesOf("r.io/tools/*", "r.io/web", "docker.io/library/nginx"), map[string]bool{"r.io/tools/*": true}
	for _, kind := range []v1alpha1.ListKind{v1alpha1.KindAllowlist, v1alpha1.KindDenylist} {
		for name, arrange := range map[string]func() *world{
			"within its lease":       func() *world { return storedUnfolded(t, kind, false) },
			"frozen":                 func() *world { return storedUnfolded(t, kind, true) },
			"without its checkpoint": func() *world { w := storedUnfolded(t, kind, false); w.stored = nil; return w },
		} {
			t.Run(string(kind)+" "+name, func(t *testing.T) {
				w := arrange()
				w.reconcile(w.leader)
				require.Equal(t, whole, w.stored.Entries)
				require.Equal(t, kept, w.published.Keep)
				require.Contains(t, w.published.Entries, "r.io/tools/*")
				require.Same(t, w.stored, w.decide(w.leader, w.now).Checkpoint, "it is stored once")

				w.spec.Guards.MaxGrowthPercent, w.spec.Guards.MaxShrinkPercent = new(int32(0)), new(int32(0))
				w.answer(whole)
				require.Equal(t, v1alpha1.StateConfirmed, w.last.State, "the same answer is no change to a guard")
			})
		}
		t.Run(string(kind)+" restored before its checkpoint", func(t *testing.T) {
			w := storedUnfolded(t, kind, false)
			w.published.ConfirmedAt = new(metav1.NewTime(w.now))
			decision := Decide(Input{Spec: &w.spec, Source: w.source, Published: w.published, Now: w.now})
			require.Equal(t, kept, decision.List.Keep)
			require.Contains(t, decision.List.Entries, "r.io/tools/*")
		})
		t.Run(string(kind)+" whose mirror is gone", func(t *testing.T) {
			w := storedUnfolded(t, kind, false)
			w.published.Exceptions = []v1alpha1.Exception{{Key: "r.io:443/urgent"}}
			decision := DecideOrphan(w.stored, w.published, w.now)
			require.Equal(t, whole, decision.List.Entries)
			require.Equal(t, kept, decision.List.Keep)
			require.Equal(t, "r.io/urgent", decision.List.Exceptions[0].Key)
		})
	}
}
