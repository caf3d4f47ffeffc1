package controller

import (
	"slices"
	"time"

	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// This file stands in for the Job controller, the TTL controller and the garbage collector.

func endOf(timer *batchv1.Job) (end time.Time, runs bool) {
	start, isComplete := completedAt(timer)
	return start.Add(time.Duration(*timer.Spec.TTLSecondsAfterFinished) * time.Second), isComplete
}

func (w *world) nextTimerEnd() (first time.Time, has bool) {
	for _, timer := range w.objects.published().timers {
		if end, runs := endOf(timer); runs && !w.withoutKubernetes && (!has || end.Before(first)) {
			first, has = end, true
		}
	}
	return first, has
}

func (w *world) complete(timer *batchv1.Job) {
	timer = timer.DeepCopy()
	timer.Status.Conditions = []batchv1.JobCondition{{Type: batchv1.JobComplete, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()}}
	require.NoError(w.t, w.server.Status().Update(w.ctx(), timer))
	require.NoError(w.t, w.refresh(w.ctx(), timer))
}

func (w *world) runKubernetes() {
	if w.withoutKubernetes {
		return
	}
	for _, timer := range w.objects.published().timers {
		if end, runs := endOf(timer); !runs {
			w.complete(timer)
		} else if !time.Now().Before(end) {
			require.NoError(w.t, w.admin.Delete(w.ctx(), timer.DeepCopy()))
		}
	}
	published := w.objects.published()
	for _, head := range published.heads {
		hasOwner := slices.ContainsFunc(published.timers, func(timer *batchv1.Job) bool { return owns(timer, head) })
		if len(head.OwnerReferences) > 0 && !hasOwner && head.DeletionTimestamp == nil {
			require.NoError(w.t, w.admin.Delete(w.ctx(), head.DeepCopy()))
		}
	}
}
