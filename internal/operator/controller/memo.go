package controller

import (
	"sync"
	"time"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list"
	"github.com/vapmirror/vapmirror/internal/list/packed"
	"github.com/vapmirror/vapmirror/internal/operator/mirror"
	"github.com/vapmirror/vapmirror/internal/rule/lint"
)

// memo is what one reconcile of a name leaves for the next, mostly to spare a long list the same work at every poll.
// Reconciles of one name never overlap, so it needs no lock.
type memo struct {
	revision mirror.LastRevision
	// parts are the names of the checkpoint's parts that hold partEntries.
	parts       []string
	partEntries v1alpha1.Entries
	encoded     map[packed.Shape]encodedList
	// published is the list that this process last published, and generation is the mirror's at that time. Events are
	// worked out against it, since decoding shards would be slow.
	published  *list.Spec
	generation int64
	// unboundSince holds each published shape. Its time is zero while the spec or a binding names the shape, and
	// otherwise says since when neither has.
	unboundSince map[packed.Shape]time.Time
	outgrown     outgrown
	// findings are what lint found in the policies and bindings whose versions are in linted. They are kept because
	// linting takes longer than the rest of a reconcile.
	linted   []string
	findings []lint.Finding
}

type memos struct {
	byName sync.Map
	// listed holds the names under which the last reconcile left a list. It outlasts the memo of a mirror that is gone.
	listed sync.Map
}

func (m *memos) noteList(name string, exists bool) {
	if exists {
		m.listed.Store(name, true)
	} else {
		m.listed.Delete(name)
	}
}

func (m *memos) hadList(name string) bool {
	_, found := m.listed.Load(name)
	return found
}

func (m *memos) of(name string) *memo {
	stored, _ := m.byName.LoadOrStore(name, &memo{encoded: map[packed.Shape]encodedList{}, unboundSince: map[packed.Shape]time.Time{}})
	found, _ := stored.(*memo)
	return found
}

func (m *memos) forget(name string) { m.byName.Delete(name) }
