package mirror

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list"
)

var (
	epoch   = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	errDown = errors.New("the inventory is down")
)

func entriesOf(keys ...string) v1alpha1.Entries {
	entries := v1alpha1.Entries{}
	for _, key := range keys {
		entries[key] = runtime.RawExtension{Raw: []byte("{}")}
	}
	return entries
}

func handWritten(entries v1alpha1.Entries, kept []string, validUntil metav1.Time) *list.Spec {
	return newList(entries, Revision(entries), kept, validUntil)
}

func keysOf[V any](m map[string]V) []string {
	return append([]string{}, slices.Sorted(maps.Keys(m))...)
}

// world is a cluster and a controller, which calls Decide as the reconciler does.
type world struct {
	t        require.TestingT
	now      time.Time
	spec     v1alpha1.InventoryMirrorSpec
	source   string
	approved string
	leader   *Observed
	// remembered holds the last checkpoint that each process stored.
	remembered map[*Observed]*v1alpha1.Checkpoint

	stored    *v1alpha1.Checkpoint
	published *list.Spec
	status    v1alpha1.InventoryMirrorStatus
	last      Decision
	writes    int
	// audit, if set, sees each decision that is stored.
	audit func(by *Observed, decision Decision)
}

func newWorld(t require.TestingT, maxStaleness time.Duration, keep ...string) *world {
	w := &world{t: t, now: epoch, source: "one", remembered: map[*Observed]*v1alpha1.Checkpoint{}}
	w.spec.MaxStaleness = metav1.Duration{Duration: maxStaleness}
	w.spec.OnUnconfirmed.Keep = keep
	w.restart()
	return w
}

// restart returns what the former leader knew.
func (w *world) restart() *Observed {
	former := w.leader
	w.leader = &Observed{Since: w.now}
	return former
}

func (w *world) decide(by *Observed, now time.Time) Decision {
	stored := w.stored
	if stored == nil {
		stored = Recover(&v1alpha1.InventoryMirror{Spec: w.spec, Status: w.status}, w.remembered[by], w.published, now)
	}
	return Decide(Input{Spec: &w.spec, Source: w.source, Stored: stored, Observed: *by, Published: w.published, Approved: w.approved, Previous: w.last.State, Now: now})
}

// store goes through JSON, which rounds times as the API server does.
func (w *world) store(by *Observed) {
	w.last = w.decide(by, w.now)
	if w.last.Checkpoint != w.stored {
		type unpacked v1alpha1.Checkpoint // Compressing the entries would take most of a property test's time.
		text, err := json.Marshal((*unpacked)(w.last.Checkpoint))
		require.NoError(w.t, err)
		var read *unpacked
		require.NoError(w.t, json.Unmarshal(text, &read))
		w.stored = (*v1alpha1.Checkpoint)(read)
	}
	w.remembered[by] = w.stored
	if w.audit != nil {
		w.audit(by, w.last)
	}
}

func (w *world) reconcile(by *Observed) {
	w.store(by)
	if !SameList(w.published, w.last.List) {
		w.published = w.last.List
		w.writes++
	}
	w.status.Checkpoint = Summarize(&w.spec, w.last)
}

// wait lets time pass, with only the reconciles that decisions ask for.
func (w *world) wait(d time.Duration) {
	end := w.now.Add(d)
	for next := w.last.Next; !next.IsZero() && !next.After(end); next = w.last.Next {
		require.True(w.t, next.After(w.now), "Next is not in the future")
		w.now = next
		w.reconcile(w.leader)
	}
	w.now = end
}

// poll records a confirmation that no reconcile has seen yet.
func (w *world) poll(takes time.Duration, entries v1alpha1.Entries) {
	poll := Poll{Start: w.now, Source: w.source, List: w.spec.List, Match: w.spec.Match, Entries: entries}
	w.wait(takes)
	w.leader.Record(poll, nil)
}

func (w *world) confirm(keys ...string) {
	w.poll(0, entriesOf(keys...))
	w.reconcile(w.leader)
}

func (w *world) fail() {
	w.leader.Record(Poll{}, errDown)
	w.reconcile(w.leader)
}
