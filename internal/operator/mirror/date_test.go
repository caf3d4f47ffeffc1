package mirror

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
)

// dated lets some time pass, and then has the inventory answer with that Date header.
func (w *world) dated(pause time.Duration, date time.Time, keys ...string) {
	w.wait(pause)
	w.leader.Record(Poll{Start: w.now, End: w.now, Date: date.Truncate(time.Second), Source: w.source, List: w.spec.List, Entries: entriesOf(keys...)}, nil)
	w.reconcile(w.leader)
}

func TestADateThatStandsRenewsNothing(t *testing.T) {
	for name, restarts := range map[string]bool{"under one leader": false, "with a restart before each poll": true} {
		for _, skew := range []time.Duration{0, time.Hour, -time.Hour} {
			w, date := newWorld(t, time.Minute, "a"), epoch.Add(skew)
			w.dated(0, date, "a", "b", "c")
			for i := range 20 {
				if w.wait(5 * time.Second); restarts {
					w.restart()
				}
				w.dated(0, date.Add(-time.Duration(i%2)*5*time.Second), "a", "b", "new") // Two caches take turns.
				require.ErrorIs(t, w.last.Failure, ErrDateRepeats, name)
				require.Equal(t, epoch.Add(time.Minute), w.published.ValidUntil.UTC(), name)
				require.Subset(t, []string{"a", "b"}, keysOf(w.published.Entries), name)
			}
			require.Equal(t, v1alpha1.StateNarrowed, w.last.State, name)
			w.dated(time.Second, w.now.Add(skew), "a", "new")
			require.Equal(t, entriesOf("a", "new"), w.published.Entries, name)
		}
	}
}

func TestADateThatStandsStillAddsToADenylist(t *testing.T) {
	w := newListWorld(t, v1alpha1.KindDenylist, "")
	w.dated(0, epoch, "a", "b")
	w.dated(5*time.Second, epoch, "a", "c")
	require.Equal(t, entriesOf("a", "b", "c"), w.published.Entries)
	require.Equal(t, epoch.Add(time.Minute), w.published.ValidUntil.UTC())
}

func TestPollsWithinOneSecondShareADate(t *testing.T) {
	w := newWorld(t, time.Minute)
	w.dated(0, epoch, "a", "b")
	w.dated(600*time.Millisecond, epoch, "a", "c")
	require.Equal(t, v1alpha1.StateConfirmed, w.last.State)
	require.Equal(t, entriesOf("a", "c"), w.published.Entries)

	w.dated(600*time.Millisecond, epoch, "a", "d")
	require.Equal(t, v1alpha1.StateStale, w.last.State, "the second counts from the first such poll")
	require.Equal(t, entriesOf("a"), w.published.Entries)
}

func TestAFastClockThatIsPutRight(t *testing.T) {
	w := newWorld(t, time.Minute)
	w.dated(0, epoch.Add(time.Hour), "a")
	w.dated(10*time.Second, epoch.Add(10*time.Second), "a", "b")
	require.Equal(t, v1alpha1.StateConfirmed, w.last.State)
	require.Equal(t, entriesOf("a", "b"), w.published.Entries)
}

func TestAnAnswerThatConfirmsNothingOnlyWithdraws(t *testing.T) {
	w := newWorld(t, time.Minute, "b")
	w.confirm("a", "b")
	unconfirmed := func(source string, entries v1alpha1.Entries) {
		w.wait(time.Second)
		w.leader.Record(Poll{Start: w.now, Source: source, Stale: true, Withdraws: true, Entries: entries}, errDown)
		w.reconcile(w.leader)
		require.Equal(t, epoch.Add(time.Minute), w.published.ValidUntil.UTC())
	}
	unconfirmed("misspelt", entriesOf())
	require.Equal(t, entriesOf("a", "b"), w.published.Entries)

	older := entriesOf("c")
	older["a"] = runtime.RawExtension{Raw: []byte(`{"teams":["former"]}`)}
	unconfirmed(w.source, older)
	require.Equal(t, entriesOf("a"), w.published.Entries)

	paused := w.restart()
	w.wait(time.Second)
	w.confirm("a", "b")
	w.reconcile(paused)
	require.Equal(t, entriesOf("a", "b"), w.published.Entries, "a former leader withdrew what has been confirmed since")
}

func TestAnOldCopyIsNoCorrectedClock(t *testing.T) {
	w := newWorld(t, time.Minute)
	w.dated(0, epoch.Add(10*time.Minute), "a")
	w.dated(10*time.Second, epoch.Add(-24*time.Hour), "a", "b")
	require.ErrorIs(t, w.last.Failure, ErrDateRepeats)
	require.Equal(t, entriesOf("a"), w.published.Entries)
}

func TestTheHighestDateIsKept(t *testing.T) {
	markedStale := func(w *world) {
		w.leader.Record(Poll{Start: w.now, End: w.now, Date: w.now, Source: w.source, Stale: true, Withdraws: true, Entries: entriesOf("a")}, errDown)
		w.reconcile(w.leader)
	}
	for name, withdraw := range map[string]func(*world){
		"by a copy marked as stale": markedStale,
		"by one after a restart":    func(w *world) { w.restart(); markedStale(w) },
		"by a held poll":            func(w *world) { w.dated(0, w.now, "a", "x", "y", "z") },
		"before an undated reply":   func(w *world) { w.dated(0, w.now, "a"); w.dated(time.Second, time.Time{}, "a") },
		"before a restart and an undated reply": func(w *world) {
			w.dated(0, w.now, "a")
			w.wait(time.Second)
			w.restart()
			w.dated(0, time.Time{}, "a")
		},
	} {
		for _, restarts := range []bool{false, true} {
			w := newWorld(t, time.Minute)
			w.spec.Guards.MaxGrowthPercent = new(int32(100))
			w.dated(0, epoch, "a", "b")
			w.wait(10 * time.Second)
			withdraw(w)
			if w.wait(time.Second); restarts {
				w.restart()
			}
			w.dated(time.Second, epoch.Add(9*time.Second), "a", "b")
			require.ErrorIs(t, w.last.Failure, ErrDateRepeats, name)
			require.Equal(t, entriesOf("a"), w.published.Entries, name)

			w.dated(time.Second, w.now, "a", "b")
			require.Equal(t, entriesOf("a", "b"), w.published.Entries, name)
		}
	}
}

func TestAHeldPollDoesNotRepeatItself(t *testing.T) {
	w := newWorld(t, time.Minute)
	w.spec.Guards.MaxGrowthPercent = new(int32(0))
	w.dated(0, epoch, "a", "b")
	w.wait(10 * time.Second)
	w.restart()
	w.dated(0, w.now, "a", "c")
	w.approved = w.last.Held.Revision
	w.reconcile(w.leader)
	require.Equal(t, v1alpha1.StateConfirmed, w.last.State)
	require.Equal(t, entriesOf("a", "c"), w.published.Entries)
}

func TestTheFailureNamesARedirectWhoseDateStands(t *testing.T) {
	var observed Observed
	for _, at := range []time.Time{epoch, epoch.Add(time.Minute)} {
		observed.Record(Poll{Start: at, End: at, Date: epoch, DatedByRedirect: true}, nil)
	}
	require.ErrorIs(t, observed.Failure, ErrDateRepeats)
	require.ErrorContains(t, observed.Failure, "that of a redirect")
}
