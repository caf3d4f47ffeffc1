package controller

import (
	"time"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
)

// form is a way to publish a list.
type form struct {
	name  string
	apply func(*world)
}

var (
	allowlist = form{"an Allowlist and its ConfigMap", func(w *world) { w.spec.ConfigMap = &testConfigMap }}
	denylist  = form{"a Denylist", func(w *world) {
		w.spec.List, w.spec.Guards.MaxShrinkPercent = v1alpha1.KindDenylist, new(int32(100))
	}}
	longAllowlist = form{"a long list and its ConfigMap", func(w *world) {
		allowlist.apply(w)
		w.divider, w.isLong, w.timersWin = w.divideFinely, true, true
	}}
	dividedDenylist = form{"a Denylist in several shards", func(w *world) {
		denylist.apply(w)
		w.divider = w.divideFinely
	}}
	bothKinds = []form{denylist, longAllowlist}
)

// story is something that happens to a mirror. given sets the scene, the writes of when are made to fail, and then
// says how it ends.
type story struct {
	name              string
	forms             []form
	given, when, then func(*world)
}

func confirmed(w *world) {
	w.createMirror()
	w.approve("a", "b")
}

func frozen(w *world) {
	confirmed(w)
	w.freeze()
}

func orphaned(w *world) {
	confirmed(w)
	w.bind(lookupID)
	w.delete(mirrorID)
}

func ends(state v1alpha1.MirrorState, admitted ...string) func(*world) {
	return func(w *world) {
		w.requireState(state)
		w.requireInForce(append(admitted, keptKey))
	}
}

func deletesInAFreeze(w *world) {
	w.spec.OnUnconfirmed.Action = v1alpha1.ActionDelete
	confirmed(w)
	w.outage()
}

var stories = []story{
	{
		name: "the first publication", forms: []form{allowlist, dividedDenylist},
		given: func(*world) {},
		when:  func(w *world) { w.createMirror(); w.wait(time.Second); w.approve("a", "b") },
		then:  ends(v1alpha1.StateConfirmed, "a", "b"),
	},
	{
		name: "growth from one shard", forms: []form{longAllowlist},
		given: func(w *world) { w.createMirror(); w.approve("a") },
		when:  func(w *world) { w.approve("a", "b"); w.wait(2*unboundGrace + time.Second) }, // A new process starts the grace afresh.
		then: func(w *world) {
			ends(v1alpha1.StateConfirmed, "a", "b")(w)
			require.NotContains(w.t, w.objects, w.listID())
		},
	},
	{
		name: "a move from two shards to three", forms: []form{longAllowlist},
		given: confirmed,
		when:  func(w *world) { w.approve("b", "c", "d") },
		then:  ends(v1alpha1.StateConfirmed, "b", "c", "d"),
	},
	{
		name: "a move to one shard", forms: []form{dividedDenylist},
		given: confirmed,
		when:  func(w *world) { w.approve("b", "c", "d") },
		then:  ends(v1alpha1.StateConfirmed, "b", "c", "d"),
	},
	{
		name: "a withdrawal beside an addition", forms: []form{allowlist, denylist, longAllowlist},
		given: confirmed,
		when:  func(w *world) { w.approve("b", "c") },
		then:  ends(v1alpha1.StateConfirmed, "b", "c"),
	},
	{
		name: "a renewal", forms: []form{longAllowlist},
		given: func(w *world) { confirmed(w); w.wait(testLease / 2) },
		when:  func(w *world) { w.approve("a", "b") },
		then:  func(w *world) { w.wait(testLease * 3 / 4); ends(v1alpha1.StateConfirmed, "a", "b")(w) },
	},
	{
		name: "a freeze", forms: []form{allowlist, denylist, longAllowlist},
		given: func(w *world) { confirmed(w); w.outage() },
		when:  func(w *world) { w.wait(testLease) },
		then:  ends(v1alpha1.StateNarrowed),
	},
	{
		name: "the end of a freeze", forms: []form{allowlist, dividedDenylist},
		given: frozen,
		when:  func(w *world) { w.approve("a", "c") },
		then:  ends(v1alpha1.StateConfirmed, "a", "c"),
	},
	{
		name: "a freeze that deletes the list", forms: bothKinds,
		given: deletesInAFreeze,
		when:  func(w *world) { w.wait(testLease) },
		then:  func(w *world) { require.Empty(w.t, w.params(w.objects)) },
	},
	{
		name: "an override", forms: bothKinds,
		given: frozen,
		when:  func(w *world) { w.override(time.Hour) },
		then:  ends(v1alpha1.StateOverridden, "a", "b"),
	},
	{
		name: "an override that is taken back", forms: []form{allowlist, dividedDenylist},
		given: func(w *world) { frozen(w); w.override(time.Hour) },
		when:  func(w *world) { w.edit(func(spec *v1alpha1.InventoryMirrorSpec) { spec.Override = nil }) },
		then:  ends(v1alpha1.StateNarrowed),
	},
	{
		name: "an override that is cut short", forms: []form{denylist},
		given: func(w *world) { frozen(w); w.override(2 * time.Hour) },
		when:  func(w *world) { w.override(time.Hour) },
		then:  ends(v1alpha1.StateOverridden, "a", "b"),
	},
	{
		name: "an exception in a freeze", forms: []form{denylist},
		given: frozen,
		when:  func(w *world) { w.except(5 * time.Second); w.wait(5 * time.Second) },
		then:  ends(v1alpha1.StateNarrowed),
	},
	{
		name: "a new leader", forms: []form{longAllowlist},
		given: func(w *world) { confirmed(w); w.replaceLeader() },
		when:  func(w *world) { w.approve("b", "c") },
		then:  ends(v1alpha1.StateConfirmed, "b", "c"),
	},
	{
		name: "the deletion of the head, a shard and the timer", forms: []form{longAllowlist},
		given: confirmed,
		when:  func(w *world) { w.delete(headID); w.delete(firstShardID); w.delete(timerID) },
		then:  ends(v1alpha1.StateConfirmed, "a", "b"),
	},
	{
		name: "the loss of every shard", forms: []form{dividedDenylist},
		given: confirmed,
		when:  func(w *world) { w.force(asObjects(w.objects.published().shards...)...); w.wait(time.Second) },
		then:  ends(v1alpha1.StateConfirmed, "a", "b"),
	},
	{
		name: "the loss of the checkpoint", forms: []form{allowlist, longAllowlist},
		given: confirmed,
		when:  func(w *world) { w.delete(checkpointID) },
		then:  ends(v1alpha1.StateConfirmed, "a", "b"),
	},
	{
		name: "an upgrade with the inventory down", forms: []form{longAllowlist},
		given: publishedByEarlierRelease,
		when:  func(w *world) { w.wait(time.Second); w.outage(); w.wait(2 * unboundGrace) },
		then: func(w *world) {
			w.requireInForce([]string{"a", "b", keptKey})
			for id := range w.objects {
				require.Empty(w.t, mirrorOfOld(id.name))
			}
		},
	},
	{
		name: "the deletion of a list that a finalizer holds", forms: []form{allowlist},
		given: deletesInAFreeze,
		when: func(w *world) {
			w.leader.due = map[reconcile.Request]time.Time{} // The controller is away until the lease has ended.
			time.Sleep(testLease)
			for _, id := range []objectID{w.listID(), configMapID} {
				change(w, w.objects[id], func(held client.Object) { held.SetFinalizers([]string{"example.com/hold"}) })
			}
			w.wait(time.Second)
		},
		then: func(w *world) { require.Empty(w.t, w.params(w.objects)) },
	},
	{
		name: "the end of an orphan's lease", forms: []form{allowlist, denylist, longAllowlist},
		given: orphaned,
		when:  func(w *world) { w.wait(testLease) },
		then:  func(w *world) { w.requireInForce([]string{keptKey}) },
	},
	{
		name: "the removal of an orphan", forms: bothKinds,
		given: func(w *world) { orphaned(w); w.delete(configMapID) },
		when: func(w *world) {
			w.bind()
			w.wait(unboundGrace)
			if len(w.objects) > 0 { // A process that didn't see the mirror waits for a restore.
				w.wait(restoreGrace + time.Hour)
			}
		},
		then: func(w *world) { require.Empty(w.t, w.objects) },
	},
}
