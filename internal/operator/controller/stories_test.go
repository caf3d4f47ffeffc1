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
	packedAllowlist = form{"shards, a ConfigMap and a checkpoint in parts", func(w *world) {
		w.spec.Packed, w.spec.ConfigMap, w.padding = &v1alpha1.Packed{Shards: 2}, &testConfigMap, inlineBytes/2
	}}
	packedDenylist = form{"shards of a Denylist", func(w *world) {
		denylist.apply(w)
		w.spec.Packed = &v1alpha1.Packed{Shards: 2}
	}}
	everyForm = []form{allowlist, denylist, packedAllowlist, packedDenylist}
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
	w.delete(mirrorID)
}

func ends(state v1alpha1.MirrorState, admitted ...string) func(*world) {
	return func(w *world) {
		w.requireState(state)
		w.requireInForce(append(admitted, keptKey))
	}
}

func reshape(shape *v1alpha1.Packed) func(*world) {
	return func(w *world) {
		w.edit(func(spec *v1alpha1.InventoryMirrorSpec) { spec.Packed = shape })
		w.approve("b", "c") // Rules still read the earlier shape.
		w.bind()
		w.wait(2*unboundGrace + time.Second) // A new process starts the grace afresh.
	}
}

func endsInOneShape(w *world) {
	ends(v1alpha1.StateConfirmed, "b", "c")(w)
	for id := range w.params(w.objects) {
		require.Contains(w.t, append(listObjects(&w.spec), configMapID), id)
	}
}

var stories = []story{
	{
		name: "the first publication", forms: []form{allowlist, packedDenylist},
		given: func(*world) {},
		when:  func(w *world) { w.createMirror(); w.wait(time.Second); w.approve("a", "b") },
		then:  ends(v1alpha1.StateConfirmed, "a", "b"),
	},
	{
		name: "growth", forms: []form{allowlist, packedDenylist},
		given: confirmed,
		when:  func(w *world) { w.approve("a", "b", "c", "d") },
		then:  ends(v1alpha1.StateConfirmed, "a", "b", "c", "d"),
	},
	{
		name: "a withdrawal beside an addition", forms: everyForm,
		given: confirmed,
		when:  func(w *world) { w.approve("c", "d") },
		then:  ends(v1alpha1.StateConfirmed, "c", "d"),
	},
	{
		name: "a renewal", forms: []form{packedAllowlist},
		given: func(w *world) { confirmed(w); w.wait(testLease / 2) },
		when:  func(w *world) { w.approve("a", "b") },
		then:  func(w *world) { w.wait(testLease * 3 / 4); ends(v1alpha1.StateConfirmed, "a", "b")(w) },
	},
	{
		name: "a freeze", forms: everyForm,
		given: func(w *world) { confirmed(w); w.outage() },
		when:  func(w *world) { w.wait(testLease) },
		then:  ends(v1alpha1.StateNarrowed),
	},
	{
		name: "the end of a freeze", forms: []form{allowlist, packedDenylist},
		given: frozen,
		when:  func(w *world) { w.approve("a", "c") },
		then:  ends(v1alpha1.StateConfirmed, "a", "c"),
	},
	{
		name: "a freeze that deletes the list", forms: []form{allowlist, packedDenylist},
		given: func(w *world) { w.spec.OnUnconfirmed.Action = v1alpha1.ActionDelete; confirmed(w); w.outage() },
		when:  func(w *world) { w.wait(testLease) },
		then:  func(w *world) { require.Empty(w.t, w.params(w.objects)) },
	},
	{
		name: "an override", forms: []form{denylist, packedAllowlist},
		given: frozen,
		when:  func(w *world) { w.override(time.Hour) },
		then:  ends(v1alpha1.StateOverridden, "a", "b"),
	},
	{
		name: "an override that is taken back", forms: []form{allowlist, packedDenylist},
		given: func(w *world) { frozen(w); w.override(time.Hour) },
		when:  func(w *world) { w.edit(func(spec *v1alpha1.InventoryMirrorSpec) { spec.Override = nil }) },
		then:  ends(v1alpha1.StateNarrowed),
	},
	{
		name: "a new leader", forms: []form{packedAllowlist},
		given: func(w *world) { confirmed(w); w.replaceLeader() },
		when:  func(w *world) { w.approve("b", "c") },
		then:  ends(v1alpha1.StateConfirmed, "b", "c"),
	},
	{
		name: "a move to one shard", forms: []form{denylist, packedDenylist},
		given: func(w *world) { confirmed(w); w.bind() },
		when:  reshape(&v1alpha1.Packed{Shards: 1}),
		then:  endsInOneShape,
	},
	{
		name: "a move out of shards", forms: []form{packedAllowlist},
		given: func(w *world) { confirmed(w); w.bind() },
		when:  reshape(nil),
		then:  endsInOneShape,
	},
	{
		name: "the loss of the checkpoint", forms: []form{allowlist, packedAllowlist},
		given: confirmed,
		when:  func(w *world) { w.delete(checkpointID) },
		then:  ends(v1alpha1.StateConfirmed, "a", "b"),
	},
	{
		name: "the deletion of a list that a finalizer holds", forms: []form{allowlist},
		given: func(w *world) { w.spec.OnUnconfirmed.Action = v1alpha1.ActionDelete; confirmed(w); w.outage() },
		when: func(w *world) {
			w.leader.due = map[reconcile.Request]time.Time{} // The controller is away until the lease has ended.
			time.Sleep(testLease)
			for id := range w.params(w.objects) {
				held := w.objects[id].DeepCopyObject().(client.Object)
				held.SetFinalizers([]string{"example.com/hold"})
				require.NoError(w.t, w.admin.Update(w.ctx(), held))
			}
			w.wait(time.Second)
		},
		then: func(w *world) { require.Empty(w.t, w.params(w.objects)) },
	},
	{
		name: "the end of an orphan's lease", forms: everyForm,
		given: orphaned,
		when:  func(w *world) { w.wait(testLease) },
		then:  func(w *world) { w.requireInForce([]string{keptKey}) },
	},
	{
		name: "the deletion of an orphan", forms: []form{denylist, packedAllowlist},
		given: orphaned,
		when: func(w *world) {
			w.delete(append(listObjects(&w.spec), configMapID)...)
			if len(w.objects) > 0 { // A process that didn't see the list go waits for a restore.
				w.wait(restoreGrace)
			}
		},
		then: func(w *world) { require.Empty(w.t, w.objects) },
	},
}
