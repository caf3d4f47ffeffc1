package controller

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list/param"
	"github.com/vapmirror/vapmirror/internal/operator/mirror"
)

func TestAWithdrawalIsTheFirstWrite(t *testing.T) {
	inWorld(t, func(w *world) {
		confirmed(w)
		w.writes, w.fault = nil, &fault{failure: crash, write: write{update, checkpointID}}
		w.approved = []string{"b", "c", keptKey}
		w.poll()
		w.reconcile(w.leader, mirrorRequest)
		require.Equal(w.t, []write{{create, firstShardID}, {update, checkpointID}}, w.writes)
		require.Equal(w.t, []string{"b", keptKey}, w.param(w.objects, lookupID).admitted())

		// Only that shard has the withdrawal, and the next leader can't ask the inventory.
		w.isUnchecked = true
		w.replaceLeader()
		w.outage()
		require.Equal(w.t, []string{"b", keptKey}, w.param(w.objects, lookupID).admitted())
		w.approve("a", "b")
		ends(v1alpha1.StateConfirmed, "a", "b")(w)
	})
}

func TestShardsDontPileUpWhileTheCheckpointCantBeWritten(t *testing.T) {
	inWorld(t, func(w *world) {
		longAllowlist.apply(w)
		w.createMirror()
		w.approve("a", "b")
		w.lock(checkpointID)
		for _, keys := range [][]string{{"b", "c"}, {"b", "d"}, {"b", "c", "d"}, {"c", "d"}} {
			w.approve(keys...)
			require.LessOrEqual(w.t, len(w.objects.published().shards), 2+len(keys))
			require.Subset(w.t, []string{"b", keptKey}, w.param(w.objects, lookupID).admitted())
			w.leader = w.newProcess()
			w.leader.pollers.ensure(w.mirror())
		}
	})
}

func TestACacheThatIsStuckMakesNoDuplicates(t *testing.T) {
	inWorld(t, func(w *world) {
		longAllowlist.apply(w)
		w.createMirror()
		w.leader.staleCache = w.objects
		for _, keys := range [][]string{{"a", "b"}, {"b", "c", "d"}, {"a", "b"}} {
			w.approve(keys...)
			w.requireInForce(append(keys, keptKey))
			published := w.objects.published()
			require.Equal(w.t, []int{1, len(keys), 1}, []int{len(published.heads), len(published.shards), len(published.timers)})
		}
	})
}

// The first leader is paused just before it releases a shard, which its successor then needs again.
func TestAStaleLeaderCantReleaseWhatItsSuccessorReliesOn(t *testing.T) {
	for _, f := range []form{allowlist, longAllowlist} {
		for skip := range 2 { // Before it removes the finalizer, and before it deletes.
			inWorld(t, func(w *world) {
				f.apply(w)
				confirmed(w)
				w.isUnchecked = true
				w.fault = &fault{failure: deposed, write: []write{{update, firstShardID}, {remove, firstShardID}}[skip], skip: 1 - skip, successorApproves: []string{"a", "b"}}
				w.approve("b", "c")
				require.True(w.t, w.fault.fired)
				require.Equal(w.t, []string{"a", "b", keptKey}, w.param(w.fault.afterStaleWrite, lookupID).admitted())
				require.Empty(w.t, w.unjudged(w.fault.afterStaleWrite))
				require.NotNil(w.t, w.fault.afterStaleWrite.checkpoint().Entries)
				w.requireInForce([]string{"a", "b", keptKey})
			})
		}
	}
}

func TestEditsAreUndone(t *testing.T) {
	edits := map[string]func(*corev1.ConfigMap){
		"labels":      func(c *corev1.ConfigMap) { c.Labels = nil },
		"annotations": func(c *corev1.ConfigMap) { c.Annotations = nil },
		"finalizers":  func(c *corev1.ConfigMap) { c.Finalizers = nil },
		"keep":        func(c *corev1.ConfigMap) { c.Annotations[v1alpha1.KeepAnnotation] = "a" },
		"narrowed":    func(c *corev1.ConfigMap) { c.Annotations[v1alpha1.NarrowedAnnotation] = "true" },
		"no owner":    func(c *corev1.ConfigMap) { c.OwnerReferences = nil },
		"an owner": func(c *corev1.ConfigMap) {
			c.OwnerReferences = append(c.OwnerReferences, metav1.OwnerReference{APIVersion: "v1", Kind: "Secret", Name: "s", UID: "s"})
		},
		"mutability": func(c *corev1.ConfigMap) { c.Immutable = new(c.Immutable == nil) },
		"data":       func(c *corev1.ConfigMap) { c.Data["kind"], c.Immutable = "Denylist", nil },
	}
	// describe leaves out what differs between an object and its successor.
	describe := func(objects []*corev1.ConfigMap) (all []*corev1.ConfigMap) {
		for _, object := range objects {
			c := object.DeepCopy()
			c.Name, c.UID, c.ResourceVersion, c.CreationTimestamp, c.ManagedFields = "", "", "", metav1.Time{}, nil
			delete(c.Annotations, fenceAnnotation)
			all = append(all, c)
		}
		return all
	}
	for name, edit := range edits {
		for i, role := range []param.Role{param.RoleHead, param.RoleShard} {
			t.Run(name+" of the "+role.String(), func(t *testing.T) {
				inWorld(t, func(w *world) {
					confirmed(w)
					w.isUnchecked = true
					params := func() []*corev1.ConfigMap {
						return slices.Concat(w.objects.published().heads, w.objects.published().shards)
					}
					before, names := params(), w.objects.names()
					change(w, before[i], edit)
					w.wait(time.Second)
					require.Equal(w.t, describe(before), describe(params()))
					require.Equal(w.t, names, w.objects.names())
				})
			})
		}
	}
}

func TestAWriteThatKeepsFailingCausesNoOthers(t *testing.T) {
	for _, failing := range []write{{create, headID}, {remove, firstShardID}, {remove, timerID}, {update, timerID}} {
		t.Run(failing.String(), func(t *testing.T) {
			inWorld(t, func(w *world) {
				w.isUnchecked = true
				if failing.object != headID {
					confirmed(w)
				}
				w.fault, w.refuse = &fault{failure: locked}, func(attempted write) error {
					if attempted == failing {
						return errInjected
					}
					return nil
				}
				if failing.object == headID {
					confirmed(w)
				}
				w.approve("b", "c")
				w.freeze() // It fails if the controller never comes to rest.
				require.Contains(w.t, w.writes, failing)
			})
		})
	}
}

func TestADenylistWhoseAdditionsDontFitIsFrozen(t *testing.T) {
	inWorld(t, func(w *world) {
		denylist.apply(w)
		w.spec.OnUnconfirmed.Keep = []string{"a", keptKey}
		w.isUnchecked = true
		confirmed(w)
		answer := v1alpha1.Entries{"a": {Raw: []byte(`{"` + v1alpha1.ExpiresAttribute + `":"never"}`)}}
		w.pollerSees(func(results *pollResults) {
			results.Record(mirror.Poll{Start: time.Now(), List: v1alpha1.KindDenylist, Entries: answer}, param.ErrUnwritable)
		})
		ends(v1alpha1.StateNarrowed)(w)
		w.replaceLeader()
		w.outage()
		ends(v1alpha1.StateNarrowed)(w)
		w.approve("b")
		ends(v1alpha1.StateConfirmed, "b")(w)
	})
}

func TestATerminatingNamespaceWaitsOnlyForWhatIsBound(t *testing.T) {
	inWorld(t, func(w *world) {
		confirmed(w)
		w.bind(lookupID)
		terminating := apierrors.NewForbidden(corev1.Resource("configmaps"), "", errInjected)
		terminating.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: corev1.NamespaceTerminatingCause}}
		w.isUnchecked, w.fault, w.refuse = true, &fault{failure: locked}, func(attempted write) error {
			if attempted.verb == create {
				return terminating
			}
			return nil
		}
		w.delete(headID, firstShardID, timerID)
		require.Equal(w.t, []string{keptKey}, w.param(w.objects, lookupID).admitted())
		w.bind()
		require.Empty(w.t, w.objects.published())
	})
}

// A list has two heads. The first writer keeps one and is paused before it releases the other, which the second then keeps.
func TestTwoWritersNeverReleaseEachOthersHead(t *testing.T) {
	for pausedAt := 2; pausedAt <= 3; pausedAt++ { // Before it removes the finalizer, and before it deletes.
		inWorld(t, func(w *world) {
			confirmed(w)
			w.isUnchecked = true
			spare := w.objects.published().heads[0].DeepCopy()
			spare.Name, spare.UID, spare.ResourceVersion = "", "", ""
			require.NoError(t, w.admin.Create(w.ctx(), spare))
			writes := 0
			w.refuse = func(attempted write) error {
				if attempted.object == headID {
					if writes++; writes == pausedAt {
						heads := w.objects.published().heads
						kept := slices.IndexFunc(heads, func(head *corev1.ConfigMap) bool { return head.Annotations[fenceAnnotation] != "" })
						require.NoError(t, w.admin.Delete(w.ctx(), heads[kept].DeepCopy()))
						w.reconcile(w.newProcess(), mirrorRequest)
					}
				}
				return nil
			}
			w.reconcile(w.leader, mirrorRequest)
			require.Greater(t, writes, pausedAt)
			require.NotNil(t, w.objects.published().liveHead())
		})
	}
}

// Nothing can then tell the new list from one that was edited by hand.
func TestAListFreezesIfItsCheckpointIsLostBeforeItsStatusIsWritten(t *testing.T) {
	inWorld(t, func(w *world) {
		confirmed(w)
		w.isUnchecked = true
		w.fault = &fault{failure: crash, write: write{updateStatus, mirrorID}}
		w.approved = []string{"b", "c", keptKey}
		w.poll()
		w.reconcile(w.leader, mirrorRequest)
		require.True(t, w.fault.fired)
		w.force(w.objects[checkpointID])
		w.replaceLeader()
		require.Equal(t, []string{keptKey}, w.param(w.objects, lookupID).admitted())
		w.approve("b", "c")
		w.requireInForce([]string{"b", "c", keptKey})
	})
}
