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
				require.ErrorIs(t, w.last.Failure, ErrDateStands, name)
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
