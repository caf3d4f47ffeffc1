package controller

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list"
	"github.com/vapmirror/vapmirror/internal/list/param"
)

func TestAnOrphanKeepsWhatItKept(t *testing.T) {
	inWorld(t, func(w *world) {
		longAllowlist.apply(w)
		confirmed(w)
		w.bind(lookupID)
		w.writes = nil
		w.delete(mirrorID)
		require.Equal(w.t, []write{{remove, historyID}}, w.writes)
		w.wait(testLease)
		w.requireInForce([]string{keptKey})

		w.isUnchecked = true // No checkpoint stands behind the kept key.
		w.delete(checkpointID)
		w.createMirror()
		w.outage()
		ends(v1alpha1.StateNarrowed)(w)
	})
}

// unreadableBindings is a live reader that fails for bindings.
type unreadableBindings struct{ client.Reader }

func (r unreadableBindings) List(ctx context.Context, into client.ObjectList, options ...client.ListOption) error {
	if _, isBindings := into.(*admissionv1.ValidatingAdmissionPolicyBindingList); isBindings {
		return errors.New("in a test")
	}
	return r.Reader.List(ctx, into, options...)
}

func TestWhatKeepsAnOrphan(t *testing.T) {
	bindChanged := func(id objectID, edit func(*binding)) func(*world) {
		return func(w *world) { w.bindWith(id, func(_ *policy, b *binding) { edit(b) }) }
	}
	list := objectID{"Allowlist", testName}
	for name, c := range map[string]struct {
		happens func(*world)
		stays   bool
	}{
		"nothing":                        {func(*world) {}, false},
		"a binding of its shards":        {func(w *world) { w.bind(lookupID) }, true},
		"a binding of its Allowlist":     {func(w *world) { w.bind(list) }, true},
		"a binding of old shards":        {func(w *world) { w.bind(oldShardID) }, true},
		"a binding of another list":      {func(w *world) { w.bind(objectID{"Allowlist", "other"}) }, false},
		"a binding whose policy is gone": {bindChanged(lookupID, func(b *binding) { b.Spec.PolicyName = "gone" }), true},
		"a selector of every Allowlist": {
			bindChanged(list, func(b *binding) { b.Spec.ParamRef.Name, b.Spec.ParamRef.Selector = "", &metav1.LabelSelector{} }), true,
		},
		"a selector of every head": {bindChanged(lookupID, func(b *binding) {
			b.Spec.ParamRef.Selector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: v1alpha1.HeadLabel, Operator: metav1.LabelSelectorOpExists}}}
		}), false},
		"bindings that can't be read": {func(w *world) { w.leader.live = unreadableBindings{w.admin} }, true},
		"a binding that the cache lacks": {func(w *world) {
			w.leader.staleCache = w.objects
			w.install(ruleReading(lookupID))
		}, true},
		"a process that didn't see the mirror": {func(w *world) { w.leader = w.newProcess() }, true},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				confirmed(w)
				w.delete(mirrorID)
				w.isUnchecked = !c.stays
				c.happens(w)
				w.wait(2 * unboundGrace)
				if c.stays {
					w.requireInForce([]string{"a", "b", keptKey})
				} else {
					require.Len(w.t, w.objects, len(w.rules))
				}
			})
		})
	}
}

func TestACheckpointThatWasRenewedHereAwaitsNoRestore(t *testing.T) {
	inWorld(t, func(w *world) {
		confirmed(w)
		w.wait(testLease / 2)
		w.approve("a", "b")
		w.force(w.mirror())
		w.leader = w.newProcess()
		w.wait(unboundGrace)
		require.Empty(w.t, w.objects)
	})
}

func TestABoundDenylistKeepsItsGuardWhenItsMirrorIsMadeAgain(t *testing.T) {
	inWorld(t, func(w *world) {
		w.spec.List = v1alpha1.KindDenylist
		w.createMirror()
		w.approve("a")
		w.bind(lookupID)
		w.delete(mirrorID)
		w.wait(2 * restoreGrace)
		w.createMirror()
		w.approve("a", "b", "c")
		require.Equal(w.t, reasonShrinkHeld, w.condition(v1alpha1.ConditionReady).Reason)
	})
}

func TestAHandWrittenListGetsAHeadAndShardsWhileTheyAreSelected(t *testing.T) {
	inWorld(t, func(w *world) {
		w.isUnchecked = true
		list := &v1alpha1.Allowlist{ObjectMeta: metav1.ObjectMeta{Name: testName}, Spec: v1alpha1.AllowlistSpec{
			Entries:    v1alpha1.Entries{"a": {Raw: []byte("{}")}, "b": {Raw: []byte("{}")}, keptKey: {Raw: []byte("{}")}},
			Keep:       map[string]bool{keptKey: true, "a": false},
			ValidUntil: metav1.NewTime(time.Now().Add(testLease)),
		}}
		require.NoError(w.t, w.admin.Create(w.ctx(), list))
		w.wait(time.Second)
		require.Len(w.t, w.objects, 1)

		w.bind(lookupID)
		w.requireInForce([]string{"a", "b", keptKey})
		change(w, list, func(list *v1alpha1.Allowlist) { delete(list.Spec.Entries, "b") })
		written := w.objects[w.listID()]
		w.wait(time.Second)
		w.requireInForce([]string{"a", keptKey})
		w.wait(testLease)
		w.requireInForce([]string{keptKey})

		w.bind()
		w.wait(2 * restoreGrace)
		require.Equal(w.t, snapshot{w.listID(): written}, w.objects)

		w.bind(lookupID)
		w.delete(w.listID())
		require.Len(w.t, w.objects, len(w.rules), "the copy goes with the list")
	})
}

func TestParamsThatSomeoneElseWroteAreLeftAlone(t *testing.T) {
	inWorld(t, func(w *world) {
		w.isUnchecked = true

		written, err := param.Publication{Mirror: testName, Namespace: v1alpha1.DefaultNamespace, Spec: &list.Spec{}}.Objects()
		require.NoError(w.t, err)
		for _, object := range written {
			require.NoError(w.t, w.admin.Create(w.ctx(), object))
		}
		w.wait(2 * restoreGrace)
		w.bind(lookupID)
		require.Empty(w.t, w.writes)
	})
}
