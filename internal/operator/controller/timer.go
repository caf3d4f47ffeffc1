package controller

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/vapmirror/vapmirror/internal/list"
	"github.com/vapmirror/vapmirror/internal/list/param"
)

// A timer is a Job that makes no Pod, and so completes at once. When its time to live has passed, Kubernetes deletes it,
// and with it the head that it owns. That freezes the list even if nothing of ours is running.

const (
	timerKind = "Job"
	// timerPatience is how long Kubernetes may take to complete a timer, or to collect one that has ended.
	timerPatience = 15 * time.Second
	// timerRetry is the pause before a timer that couldn't be written is tried again.
	timerRetry = 2 * time.Second
	// timerHeadStart is the most by which a timer is set early until it completes.
	timerHeadStart = 5 * time.Second
)

var errNoOwner = errors.New("no timer owns the list's head")

var errNotCompleted = fmt.Errorf("a timer's Job hasn't completed within %s; is the Job controller of kube-controller-manager running?", timerPatience)

// newTimer returns a Job whose template passes the restricted Pod Security level, although no Pod is made from it.
func newTimer(metadata metav1.ObjectMeta, secondsToLive int32) *batchv1.Job {
	return &batchv1.Job{ObjectMeta: metadata, Spec: batchv1.JobSpec{
		Completions: new(int32(0)), Parallelism: new(int32(0)), TTLSecondsAfterFinished: &secondsToLive,
		Template: corev1.PodTemplateSpec{Spec: corev1.PodSpec{
			RestartPolicy: corev1.RestartPolicyNever, AutomountServiceAccountToken: new(false),
			SecurityContext: &corev1.PodSecurityContext{RunAsNonRoot: new(true), SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault}},
			Containers: []corev1.Container{{
				Name: "never-started", Image: "vapmirror.invalid/never-started:0", ImagePullPolicy: corev1.PullNever,
				SecurityContext: &corev1.SecurityContext{
					AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
				},
			}},
		}},
	}}
}

func ownedBy(timer *batchv1.Job) []metav1.OwnerReference {
	return []metav1.OwnerReference{{APIVersion: batchv1.SchemeGroupVersion.String(), Kind: timerKind, Name: timer.Name, UID: timer.UID}}
}

// owns reports whether a timer owns a head, which may be nil.
func owns(timer *batchv1.Job, head *corev1.ConfigMap) bool {
	return head != nil && slices.ContainsFunc(head.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.UID == timer.UID })
}

// completedAt returns the time from which a timer's time to live counts.
func completedAt(timer *batchv1.Job) (at time.Time, isComplete bool) {
	for _, condition := range timer.Status.Conditions {
		if condition.Type == batchv1.JobComplete && condition.Status == corev1.ConditionTrue {
			return condition.LastTransitionTime.Time, true
		}
	}
	return time.Time{}, false
}

// secondsToLive returns the time to live with which a timer ends when a state does. Until the timer has completed, that is
// a guess. It errs early, in case nobody is left to correct it, but leaves most of the time in which to do so.
func secondsToLive(timer *batchv1.Job, state *list.Spec) int32 {
	end, _ := param.TimerEnd(state)
	start, isComplete := completedAt(timer)
	left := end.Sub(start)
	if !isComplete {
		start = timer.CreationTimestamp.Time
		if state.ConfirmedAt != nil && state.ConfirmedAt.After(start) {
			start = state.ConfirmedAt.Time
		}
		left = end.Sub(start.Truncate(time.Second))
		left -= min(timerHeadStart, left/4)
	}
	return int32(min(max(0, math.Ceil(left.Seconds())), math.MaxInt32))
}

func (p *plan) needsTimer(state *list.Spec) bool {
	end, hasTimer := param.TimerEnd(state)
	return hasTimer && end.After(p.now)
}

// prepareTimer returns the timer that is to own the head, or nil. One that owns it already is not lengthened yet, since
// the head promises that the timer ends no later than it says. The only error is a conflict: a head is published even
// without a timer.
func (w *publisher) prepareTimer(ctx context.Context, state *list.Spec) (timer *batchv1.Job, conflict error) {
	if !w.needsTimer(state) {
		return timer, nil
	}
	if len(w.current.timers) == 0 {
		unborn := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: metav1.NewTime(w.clock.Now())}}
		timer = newTimer(param.RoleTimer.Metadata(w.name, w.namespace), secondsToLive(unborn, state))
		if err := w.create(ctx, timer); err != nil {
			return nil, w.noteTimerFault("the timer's Job can't be made", err)
		}
		w.current.timers = append(w.current.timers, timer)
		return timer, nil
	}
	head := w.current.liveHead()
	timer = w.current.timers[max(0, slices.IndexFunc(w.current.timers, func(job *batchv1.Job) bool { return owns(job, head) }))]
	if owns(timer, head) && endsEarly(timer, state) {
		return timer, nil
	}
	return w.setTimer(ctx, timer, state)
}

func endsEarly(timer *batchv1.Job, state *list.Spec) bool {
	return ptr.Deref(timer.Spec.TTLSecondsAfterFinished, math.MaxInt32) < secondsToLive(timer, state)
}

// lengthenTimer is setTimer for the timer of a head that has been written.
func (w *publisher) lengthenTimer(ctx context.Context, timer *batchv1.Job, state *list.Spec) (*batchv1.Job, error) {
	if !endsEarly(timer, state) {
		return timer, nil
	}
	return w.setTimer(ctx, timer, state)
}

// setTimer has a timer end with a state. If it can't, and the timer would freeze the list too early, it returns nil.
func (w *publisher) setTimer(ctx context.Context, timer *batchv1.Job, state *list.Spec) (*batchv1.Job, error) {
	set := timer.DeepCopy()
	set.Spec.TTLSecondsAfterFinished = new(secondsToLive(timer, state))
	if ptr.Equal(set.Spec.TTLSecondsAfterFinished, timer.Spec.TTLSecondsAfterFinished) {
		return timer, nil
	}
	err := w.patch(ctx, timer, set)
	if err == nil {
		w.current.timers[slices.Index(w.current.timers, timer)] = set
		return set, nil
	}
	if endsEarly(timer, state) {
		timer = nil
	}
	return timer, w.noteTimerFault("the timer's Job can't be set", err)
}

// noteTimerFault keeps a failure for the condition FailClosed, and returns only a conflict.
func (w *publisher) noteTimerFault(what string, err error) (conflict error) {
	if isWriteConflict(err) {
		return err
	}
	if !errors.Is(err, errDryRun) {
		w.timerErr = fmt.Errorf("%s: %w", what, err)
		w.wakeAt(w.now.Add(timerRetry))
	}
	return nil
}

// checkHeadIsTimed notes a head that is left in force without a timer, as when it couldn't be given its owner.
func (w *publisher) checkHeadIsTimed() {
	head, state := w.current.liveHead(), w.headState()
	if w.timerErr == nil && head != nil && state != nil && w.needsTimer(state) &&
		!slices.ContainsFunc(w.current.timers, func(timer *batchv1.Job) bool { return owns(timer, head) }) {
		w.timerErr = errNoOwner
	}
}

// removeSpareTimers deletes the timers that own no head. It must follow a publication that succeeded.
func (w *publisher) removeSpareTimers(ctx context.Context) error {
	head := w.current.liveHead()
	spare := slices.DeleteFunc(slices.Clone(w.current.timers), func(timer *batchv1.Job) bool { return owns(timer, head) })
	if w.timerErr != nil {
		spare = nil // The one that couldn't be set is tried again.
	}
	return w.discardAll(ctx, asObjects(spare...))
}

// checkTimers notes a timer that Kubernetes hasn't completed in time.
func (p *plan) checkTimers() {
	for _, timer := range p.timers {
		if _, isComplete := completedAt(timer); isComplete {
			continue
		}
		due := timer.CreationTimestamp.Add(timerPatience)
		p.wakeAt(due)
		if !p.now.Before(due) {
			p.clusterErr = errNotCompleted
		}
	}
}
