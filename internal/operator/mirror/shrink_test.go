package mirror

import (
	"maps"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
)

func numbered(length int) v1alpha1.Entries {
	entries := v1alpha1.Entries{}
	for i := range length {
		maps.Copy(entries, entriesOf(strconv.Itoa(i)))
	}
	return entries
}

// drained returns a Denylist that has gone from 100 entries to 60.
func drained(t *testing.T) *world {
	w := newListWorld(t, v1alpha1.KindDenylist, "")
	w.spec.MaxStaleness.Duration = 72 * time.Hour
	w.answer(numbered(100))
	w.answer(numbered(60))
	require.Nil(t, w.last.Held)
	return w
}

func TestShrinkingIsMeasuredAgainstTheLongestList(t *testing.T) {
	for name, meanwhile := range map[string]func(*world){
		"nothing":               func(*world) {},
		"a restart":             func(w *world) { w.restart() },
		"another URL":           func(w *world) { w.source = "two" },
		"a lost checkpoint":     func(w *world) { w.restart(); w.stored = nil },
		"some growth":           func(w *world) { w.answer(numbered(70)) },
		"almost a day":          func(w *world) { w.wait(23 * time.Hour); w.answer(numbered(60)) },
		"one removal at a time": func(w *world) { drain(w, 60, 50, time.Second) },
	} {
		t.Run(name, func(t *testing.T) {
			w := drained(t)
			meanwhile(w)
			before := len(w.published.Entries)
			w.answer(numbered(49))
			require.EqualValues(t, 100, w.last.Held.Longest)
			require.Len(t, w.published.Entries, before)

			w.approved = w.last.Held.Revision
			w.reconcile(w.leader)
			require.Len(t, w.published.Entries, 49)
			w.answer(numbered(30))
			require.Nil(t, w.last.Held, "the approved length is the new measure")
			w.answer(numbered(20))
			require.EqualValues(t, 49, w.last.Held.Longest)
		})
	}
}

func drain(w *world, from, to int, pause time.Duration) {
	for length := from - 1; length >= to; length-- {
		w.wait(pause)
		w.answer(numbered(length))
		require.Nil(w.t, w.last.Held)
		require.LessOrEqual(w.t, len(w.stored.Peaks), 25)
	}
}

func TestAPeakCountsForADay(t *testing.T) {
	w := drained(t)
	w.answer(numbered(40))
	require.NotNil(t, w.last.Held)
	w.wait(25 * time.Hour)
	require.Len(t, w.published.Entries, 40)

	w.answer(numbered(400))
	drain(w, 400, 150, 20*time.Minute)
}

func TestEntriesThatEndAreNoLoss(t *testing.T) {
	w := newListWorld(t, v1alpha1.KindDenylist, "")
	ending := func(length int) v1alpha1.Entries {
		entries := numbered(length)
		for i := range 80 {
			entries["ends-"+strconv.Itoa(i)] = endingAt(epoch.Add(10 * time.Second))
		}
		return entries
	}
	w.answer(ending(20))
	w.answer(ending(15))
	w.wait(10 * time.Second)
	w.answer(numbered(10))
	require.Nil(t, w.last.Held)
	w.answer(numbered(9))
	require.EqualValues(t, 20, w.last.Held.Longest)
}

func TestTurningTheGuardOffForgetsThePeaks(t *testing.T) {
	w := drained(t)
	w.spec.Guards.MaxShrinkPercent = new(int32(100))
	w.answer(numbered(10))
	w.spec.Guards.MaxShrinkPercent = nil
	w.answer(numbered(8))
	require.Len(t, w.published.Entries, 8)
}

func TestChurnDoesNotWearAPeakAway(t *testing.T) {
	w := drained(t)
	for range 5 {
		entries := numbered(60)
		for i := range 50 {
			entries["ends-"+strconv.Itoa(i)] = endingAt(w.now.Add(time.Minute))
		}
		w.answer(entries)
		w.wait(time.Minute)
		require.Nil(t, w.last.Held)
	}
	w.answer(numbered(49))
	require.EqualValues(t, 100, w.last.Held.Longest)
}

func TestAnApprovalIsUsedOnce(t *testing.T) {
	w := newListWorld(t, v1alpha1.KindDenylist, "")
	for _, suffix := range []string{"", "-2", "-3"} {
		w.answer(numbered(100))
		w.wait(time.Second)
		w.restart()
		w.stored = nil // The status remembers the approval too.
		w.answer(numbered(1))
		require.Len(t, w.published.Entries, 100)
		require.Equal(t, Revision(numbered(1))+suffix, w.last.Held.Revision)

		w.approved = w.last.Held.Revision
		w.reconcile(w.leader)
		require.Len(t, w.published.Entries, 1)
		stored := w.stored
		w.answer(numbered(1))
		require.Nil(t, w.last.Held)
		require.Same(t, stored, w.stored)
	}
}
