package mirror

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
)

// losses are what may happen along with the deletion of a checkpoint, and how much can then be recovered.
var losses = map[string]struct {
	happen func(*world)
	// whole says that the published list survives, and kept that at least the kept entries do.
	whole, kept bool
}{
	"under a running leader":  {func(*world) {}, true, true},
	"with the Allowlist":      {func(w *world) { w.published = nil }, true, true},
	"with an edited list":     {forge, true, true},
	"after a restart":         {func(w *world) { w.restart() }, true, true},
	"restart, no Allowlist":   {func(w *world) { w.restart(); w.published = nil }, false, false},
	"restart, an edited list": {func(w *world) { w.restart(); forge(w) }, false, true},
	"restart, edited attributes": {func(w *world) {
		w.restart()
		forge(w)
		w.published.Entries["a"] = runtime.RawExtension{Raw: []byte(`{"teams":["mine"]}`)}
	}, false, false},
}

func forge(w *world) {
	w.published = handWritten(entriesOf("a", "b", "c", "z"), []string{"b", "z"}, metav1.NewTime(w.now.AddDate(1, 0, 0)))
}

func TestLosingTheCheckpointInAFreeze(t *testing.T) {
	for name, loss := range losses {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, 5*time.Minute, "a")
			w.spec.Guards.MaxGrowthPercent = new(int32(50))
			w.confirm("a", "b", "c")
			w.fail()
			w.wait(6 * time.Minute)
			w.spec.MaxStaleness.Duration, w.spec.OnUnconfirmed.Keep = time.Hour, []string{"a", "b"}
			w.fail()

			want := entriesOf()
			if loss.kept {
				want = entriesOf("a")
			}
			for range 2 { // The second time, what is lost was itself recovered.
				w.stored = nil
				loss.happen(w)
				w.fail()
				require.Equal(t, v1alpha1.StateNarrowed, w.last.State)
				require.Equal(t, want, w.published.Entries)
				require.Equal(t, epoch.Add(5*time.Minute), w.published.ValidUntil.UTC())
			}

			w.confirm("a", "b", "c")
			require.Equal(t, entriesOf("a", "b", "c"), w.published.Entries, "the same list is no growth")
		})
	}
}

func TestLosingTheCheckpointWhileGrowthIsHeld(t *testing.T) {
	for name, loss := range losses {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, 5*time.Minute, "a")
			w.spec.Guards.MaxGrowthPercent = new(int32(50))
			w.confirm("a", "b", "c")
			w.wait(time.Minute)
			w.confirm("a", "b", "x", "y", "z")

			w.stored = nil
			loss.happen(w)
			w.wait(time.Second)
			w.confirm("a", "b", "x", "y", "z")
			require.NotNil(t, w.last.Held)
			want := entriesOf()
			if loss.whole {
				want = entriesOf("a", "b")
			} else if loss.kept {
				want = entriesOf("a")
			}
			require.Equal(t, want, w.published.Entries)
		})
	}
}

func TestAPausedLeaderDoesNotRestoreItsOwnCheckpoint(t *testing.T) {
	w := newWorld(t, 5*time.Minute)
	w.confirm("a", "b")
	paused := w.restart()
	w.wait(time.Second)
	w.confirm("a")
	w.stored = nil
	w.reconcile(paused)
	require.Equal(t, entriesOf("a"), w.published.Entries)
}

func TestRecoveringWhileTheStatusIsBehind(t *testing.T) {
	w := newWorld(t, 5*time.Minute)
	w.confirm("a", "b")
	behind := w.status
	w.wait(time.Second)
	w.confirm("a")
	want := w.published
	w.stored, w.status = nil, behind
	w.fail()
	require.True(t, SameList(want, w.published))
}

func TestRecoveringFromTheStatusOfAnEarlierRelease(t *testing.T) {
	for wait, want := range map[time.Duration]v1alpha1.Entries{time.Minute: entriesOf("a", "b"), 6 * time.Minute: entriesOf("a")} {
		w := newWorld(t, 5*time.Minute, "a")
		w.confirm("a", "b")
		w.wait(wait)
		w.stored, w.status = nil, v1alpha1.InventoryMirrorStatus{Revision: w.published.Revision, LastConfirmedAt: w.published.ConfirmedAt}
		if !w.published.Narrowed {
			w.status.NarrowsAt = new(w.published.ValidUntil)
		}
		w.spec.MaxStaleness.Duration = time.Hour
		w.restart()
		w.fail()
		require.Equal(t, want, w.published.Entries)
		require.False(t, w.published.ValidUntil.After(epoch.Add(5*time.Minute)), "the lease has grown")
	}
}

func TestAnOrphanNarrowsWithoutItsCheckpoint(t *testing.T) {
	w := newWorld(t, 5*time.Minute, "a")
	w.confirm("a", "b")
	require.Equal(t, entriesOf("a"), DecideOrphan(RecoverOrphan(v1alpha1.KindAllowlist, w.published), w.published, epoch.Add(time.Hour)).List.Entries)
}
