package controller

import (
	"maps"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list"
	"github.com/vapmirror/vapmirror/internal/operator/mirror"
	"github.com/vapmirror/vapmirror/internal/rule/lint"
)

// memo is what one reconcile of a name leaves for the next, mostly to spare a long list the same work at every poll.
// Reconciles of one name never overlap, so it needs no lock.
type memo struct {
	writeLog
	revision mirror.LastRevision
	// parts are the checkpoint's parts that hold partEntries.
	parts       []string
	partEntries v1alpha1.Entries
	// division is the last one of the list, and unfit the last that failed. Either may be nil.
	division, unfit *division
	digests         map[types.UID]string
	// made holds the names of the shards that this process made or claimed.
	made sets.Set[string]
	// missingHead is set while the list lacks its head. See publisher.missingHead.
	missingHead []string
	// published is the list that this process last published, and generation is the mirror's at that time. Events are
	// worked out against it, since decoding shards would be slow.
	published  *list.Spec
	generation int64
	sawMirror  bool
	// noted is nil until this process has recorded the list's state. See noteChanges.
	noted *noted
	// unboundSince says, for each group of objects that no binding reads, since when none has.
	unboundSince map[string]time.Time
	// findings are what lint found in the policies and bindings whose versions are in linted. They are kept because
	// linting takes longer than the rest of a reconcile.
	linted   []string
	findings []lint.Finding
}

// keepOnly forgets the other shards.
func (m *memo) keepOnly(shards []*corev1.ConfigMap) {
	uids, names := sets.New[types.UID](), sets.New[string]()
	for _, shard := range shards {
		uids.Insert(shard.UID)
		names.Insert(shard.Name)
	}
	maps.DeleteFunc(m.digests, func(uid types.UID, _ string) bool { return !uids.Has(uid) })
	m.made = m.made.Intersection(names)
}

// memos holds a memo for each name under which the cluster has anything.
type memos struct{ byName sync.Map }

func (m *memos) of(name string) *memo {
	stored, _ := m.byName.LoadOrStore(name, &memo{
		writeLog: writeLog{unseen: map[objectKey]string{}, retriedNames: map[string]string{}},
		digests:  map[types.UID]string{}, made: sets.New[string](),
	})
	found, _ := stored.(*memo)
	return found
}

func (m *memos) forget(name string) { m.byName.Delete(name) }

// requests asks for a reconcile of every name.
func (m *memos) requests() (all []reconcile.Request) {
	for key := range m.byName.Range {
		name, _ := key.(string)
		all = append(all, reconcile.Request{NamespacedName: types.NamespacedName{Name: name}})
	}
	return all
}
