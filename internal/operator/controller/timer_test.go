package controller

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
)

func TestATimerErrsEarlyUntilItCompletes(t *testing.T) {
	inWorld(t, func(w *world) {
		w.withoutKubernetes = true
		confirmed(w)
		w.wait(2 * time.Second)
		w.complete(w.objects.published().timers[0])
		end, _ := w.objects.published().timerEnd()
		leaseEnd := w.mirror().Status.NarrowsAt.Time
		require.WithinRange(w.t, end, leaseEnd.Add(-timerHeadStart), leaseEnd)

		w.wait(time.Second)
		end, _ = w.objects.published().timerEnd()
		require.Equal(w.t, leaseEnd, end)
	})
}

func TestATimerThatCantBeLengthenedDoesntFreezeTheList(t *testing.T) {
	inWorld(t, func(w *world) {
		confirmed(w)
		w.lock(timerID)
		for range 4 {
			w.wait(testLease / 2)
			w.approve("a", "b")
			require.Equal(w.t, 1, count(w.writes, write{create, headID}))
		}
		ends(v1alpha1.StateConfirmed, "a", "b")(w)
	})
}

func TestAHeadThatNoTimerOwnsIsNotFailClosed(t *testing.T) {
	inWorld(t, func(w *world) {
		confirmed(w)
		w.bindRendered()
		require.Equal(w.t, reasonBindingsRefuse, w.condition(v1alpha1.ConditionFailClosed).Reason)
		w.isUnchecked = true
		w.lock(headID)
		change(w, w.objects.published().heads[0], func(head *corev1.ConfigMap) { head.OwnerReferences = nil })
		w.wait(time.Second)
		require.Equal(w.t, reasonTimerFails, w.condition(v1alpha1.ConditionFailClosed).Reason)
	})
}

func TestPublishOnceMakesNoConfigMapThatTheControllerWouldNotNarrow(t *testing.T) {
	inWorld(t, func(w *world) {
		confirmed(w)
		change(w, w.mirror(), func(m *v1alpha1.InventoryMirror) {
			m.Spec.ConfigMap = &v1alpha1.ConfigMapTarget{Namespace: "elsewhere", Name: "copy", Layout: v1alpha1.LayoutKeys}
		})
		w.isUnchecked = true
		p := w.newProcess()
		require.NoError(w.t, newOnce(p.client, p.clock, v1alpha1.DefaultNamespace).publishOnce(w.ctx(), testName))
		require.NotContains(w.t, w.objects, objectID{"ConfigMap", "copy"})
	})
}

func TestPublishOnce(t *testing.T) {
	for _, f := range bothKinds {
		inWorld(t, func(w *world) {
			f.apply(w)
			confirmed(w)
			w.down = true
			time.Sleep(testLease) // The controller is dead.
			w.runKubernetes()
			w.spec.Override = &v1alpha1.Override{Reason: "an outage"}
			w.spec.Override.Until.Time = time.Now().Add(time.Hour)
			change(w, w.mirror(), func(m *v1alpha1.InventoryMirror) { m.Spec = w.spec })

			p := w.newProcess()
			once := newOnce(p.client, p.clock, v1alpha1.DefaultNamespace)
			once.divider = w.divider
			require.ErrorIs(w.t, once.publishOnce(w.ctx(), testName), ErrNoTimer, "no Job completes")
			ends(v1alpha1.StateOverridden, "a", "b")(w)

			w.runKubernetes()
			require.NoError(w.t, once.publishOnce(w.ctx(), testName))
			end, _ := w.objects.published().timerEnd()
			require.WithinDuration(w.t, w.spec.Override.Until.Time, end, 0)
			require.True(w.t, apierrors.IsNotFound(once.publishOnce(w.ctx(), "other")))
		})
	}
}

func TestTheProbeNamesTheStepThatIsMissing(t *testing.T) {
	inWorld(t, func(w *world) {
		probe := &timerProbe{client: w.admin, live: w.admin, key: client.ObjectKey{Namespace: v1alpha1.DefaultNamespace, Name: probeName}}
		ctx, stop := context.WithCancel(w.ctx())
		defer stop()
		timerID, ownedID := objectID{"Job", probeName}, objectID{"ConfigMap", probeName}
		// Each step answers one report, on the probe's own goroutine: the fake cluster has no lock.
		began := time.Now()
		steps := []func(){
			func() {
				require.GreaterOrEqual(w.t, time.Since(began), timerPatience)
				w.complete(w.objects[timerID].(*batchv1.Job))
			},
			func() { w.force(w.objects[timerID]) },
			func() { w.force(w.objects[ownedID]) },
			func() {},
			stop,
		}
		var faults []error
		probe.run(ctx, func() {
			faults = append(faults, probe.lastFault())
			steps[len(faults)-1]()
		})
		require.Equal(w.t, []error{errNotCompleted, errNotDeleted, errNotCollected, nil, errNotCompleted}, faults)
	})
}
