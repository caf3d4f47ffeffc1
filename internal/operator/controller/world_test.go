package controller

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/history"
	"github.com/vapmirror/vapmirror/internal/inventory"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
	"github.com/vapmirror/vapmirror/internal/operator/mirror"
)

const (
	testName  = "teams"
	testLease = time.Minute
	// keptKey is the one key in spec.onUnconfirmed.keep.
	keptKey = "kept"
)

var (
	// testKeys are all the keys that the inventory can list.
	testKeys      = []string{"a", "b", "c", "d", keptKey}
	testConfigMap = v1alpha1.ConfigMapTarget{Namespace: "shop", Name: "teams-copy", Layout: v1alpha1.LayoutKeys}

	mirrorID     = objectID{"InventoryMirror", testName}
	checkpointID = objectID{"InventoryCheckpoint", testName}
	headID       = objectID{"ConfigMap", testName + "-head-"}
	firstShardID = objectID{"ConfigMap", testName + "-shard-0-"}
	timerID      = objectID{"Job", testName + "-timer-"}
	historyID    = objectID{"ConfigMap", history.Name(testName)}
	// lookupID stands for the head and all the shards, as a rendered rule reads them.
	lookupID    = objectID{"lookup", testName}
	configMapID = objectID{"ConfigMap", testConfigMap.Name}

	errDown = pollerr.New(pollerr.Unreachable, errors.New("the inventory is down"))
)

// world is a cluster with one mirror, its inventory and its controller. Most of the methods that a story calls do one
// thing, and then let the controller run for a second. The invariants are checked all the while.
type world struct {
	t *testing.T
	*cluster
	admin  client.Client
	leader *process
	// spec is the mirror's, and stays when the mirror is deleted.
	spec v1alpha1.InventoryMirrorSpec
	// rules are the installed policies and bindings.
	rules []client.Object
	// divider is that of the processes, and isLong says that it takes a list of several shards for too long for one object.
	divider divider
	isLong  bool
	// withoutKubernetes says that no timer completes or ends.
	withoutKubernetes bool
	// timersWin has Kubernetes act first when a timer ends at the moment of a reconcile.
	timersWin bool

	// approved holds the keys that the inventory last admitted: those that it listed or, for a Denylist, didn't.
	approved []string
	down     bool
	// padding is the size of each entry's attributes.
	padding int
	// confirmedAt holds, for each key, the time of the last poll that admitted it.
	confirmedAt map[string]time.Time

	// isUnchecked turns the invariants off, for a story that starts from a state which breaks them.
	isUnchecked bool
	fault       *fault
	// refuse, if set, returns the error of a write that is always refused, or nil.
	refuse func(write) error
	// writes are those that the controller has attempted, and events the ones that it has recorded, as "Reason: note".
	writes []write
	events []string
	// logged holds the records in the log of every process.
	logged []history.Record
}

func TestMain(m *testing.M) {
	debug.SetGCPercent(1000) // Each gzip writer takes a megabyte, which would start a collection every few writes.
	m.Run()
}

// inWorld runs a test on a clock that moves only when the test sleeps.
func inWorld(t *testing.T, test func(w *world)) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{t: t, confirmedAt: map[string]time.Time{}, divider: newDivision}
		w.spec.MaxStaleness.Duration, w.spec.OnUnconfirmed.Keep = testLease, []string{keptKey}
		w.cluster = newCluster(func(object client.Object) { w.leader.notice(object) })
		w.admin = w.clientThrough(func(_ write, send func() error) error { return send() }, w.current)
		w.leader = w.newProcess()
		test(w)
	})
}

func (w *world) ctx() context.Context { return w.t.Context() }

// mirror returns a copy of the mirror, or nil.
func (w *world) mirror() *v1alpha1.InventoryMirror {
	m, _ := w.objects[mirrorID].(*v1alpha1.InventoryMirror)
	return m.DeepCopy()
}

// createMirror lets no time pass, so a poll may end before the first reconcile.
func (w *world) createMirror() {
	m := &v1alpha1.InventoryMirror{ObjectMeta: metav1.ObjectMeta{Name: testName, Generation: 1}, Spec: *w.spec.DeepCopy()}
	require.NoError(w.t, w.admin.Create(w.ctx(), m))
	w.leader.pollers.ensure(m)
}

// edit changes the mirror's spec.
func (w *world) edit(change func(*v1alpha1.InventoryMirrorSpec)) {
	change(&w.spec)
	m := w.mirror()
	m.Spec = *w.spec.DeepCopy()
	m.Generation++
	require.NoError(w.t, w.admin.Update(w.ctx(), m))
	w.wait(time.Second)
}

func (w *world) override(d time.Duration) {
	w.edit(func(spec *v1alpha1.InventoryMirrorSpec) {
		spec.Override = &v1alpha1.Override{Until: metav1.NewTime(time.Now().Add(d)), Reason: "an outage"}
	})
}

// delete deletes objects, all before the controller notices any.
func (w *world) delete(ids ...objectID) {
	for _, object := range w.objects {
		if slices.Contains(ids, roleOf(object)) {
			require.NoError(w.t, w.admin.Delete(w.ctx(), object.DeepCopyObject().(client.Object)))
		}
	}
	w.wait(time.Second)
}

// bind installs rules that read these forms of the list, and removes any earlier ones.
func (w *world) bind(forms ...objectID) {
	for _, object := range w.rules {
		require.NoError(w.t, w.admin.Delete(w.ctx(), object))
	}
	w.rules = nil
	for _, id := range forms {
		w.install(ruleReading(id))
	}
	w.wait(time.Second)
}

func (w *world) install(p *policy, bindings ...*binding) {
	for _, object := range append(asObjects(bindings...), p) {
		require.NoError(w.t, w.admin.Create(w.ctx(), object))
		w.rules = append(w.rules, object)
	}
}

// change edits an object behind the controller's back, and lets no time pass.
func change[P client.Object](w *world, object P, edit func(P)) {
	edited := object.DeepCopyObject().(P)
	edit(edited)
	require.NoError(w.t, w.admin.Update(w.ctx(), edited))
}

// force removes objects in spite of their finalizers, and lets no time pass.
func (w *world) force(objects ...client.Object) {
	admin := &writer{client: w.admin, writeLog: &writeLog{unseen: map[objectKey]string{}}}
	require.NoError(w.t, admin.discardAll(w.ctx(), objects))
}

// except gives the mirror an exception that lasts that long.
func (w *world) except(d time.Duration) {
	until := v1alpha1.Override{Until: metav1.NewTime(time.Now().Add(d)), Reason: "a hotfix", By: "ana"}
	w.edit(func(spec *v1alpha1.InventoryMirrorSpec) {
		spec.Exceptions = []v1alpha1.Exception{{Key: "d", Kind: "Deployment", Namespace: "shop", Name: "web", Override: until}}
	})
}

// approve has the inventory admit these keys and keptKey, and has the leader poll it.
func (w *world) approve(keys ...string) {
	w.approved, w.down = slices.Concat(keys, []string{keptKey}), false
	w.poll()
	w.wait(time.Second)
}

// outage takes the inventory down, and has the leader poll it.
func (w *world) outage() {
	w.down = true
	w.poll()
	w.wait(time.Second)
}

// freeze takes the inventory down until the lease has ended.
func (w *world) freeze() {
	w.outage()
	w.wait(testLease)
}

// replaceLeader starts a new process. It reconciles once before its first poll ends, with only the checkpoint to go by.
func (w *world) replaceLeader() {
	w.leader = w.newProcess()
	w.reconcile(w.leader, mirrorRequest)
}

// poll gives the leader the inventory's answer, as its poller would.
func (w *world) poll() {
	running := w.leader.pollers.byName[testName]
	if running == nil || w.approved == nil && !w.down {
		return
	}
	running.results.generation = running.mirror.Generation
	w.leader.notice(running.mirror)
	if w.down {
		running.results.Record(mirror.Poll{}, errDown)
		return
	}
	entries := v1alpha1.Entries{}
	for _, key := range testKeys {
		if slices.Contains(w.approved, key) != (w.spec.List == v1alpha1.KindDenylist) {
			entries[key] = runtime.RawExtension{Raw: fmt.Appendf(nil, `{"note":%q}`, strings.Repeat("x", w.padding))}
		}
	}
	for _, key := range w.approved {
		w.confirmedAt[key] = time.Now()
	}
	running.results.Record(mirror.Poll{Start: time.Now(), End: time.Now(), Source: inventory.Fingerprint(&w.spec), List: w.spec.List, Entries: entries}, nil)
}

// Eventf makes the world the reconciler's recorder of Events.
func (w *world) Eventf(_, _ runtime.Object, _, reason, _, note string, args ...any) {
	w.events = append(w.events, reason+": "+fmt.Sprintf(note, args...))
}
