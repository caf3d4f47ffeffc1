package controller

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
)

const (
	// probeName is that of the probe's Job and ConfigMap. No mirror's name has an underscore, as probeLabel does.
	probeName, probeLabel = "vapmirror-timer-probe", "timer_probe"
	probeEvery            = 2 * time.Minute
)

var (
	errNotDeleted   = fmt.Errorf("a timer that had ended wasn't deleted within %s; is the ttl-after-finished controller of kube-controller-manager running?", timerPatience)
	errNotCollected = fmt.Errorf("the ConfigMap of a deleted timer wasn't collected within %s; is the garbage collector of kube-controller-manager running?", timerPatience)
)

// timerProbe shows that Kubernetes ends timers, which a healthy mirror never lets it do. It makes a timer that ends at
// once and owns a ConfigMap, and waits until both are gone.
type timerProbe struct {
	client client.Client
	live   client.Reader
	key    client.ObjectKey
	fault  atomic.Pointer[error]
}

// lastFault returns why timers don't work, or nil. The probe may be nil.
func (t *timerProbe) lastFault() error {
	if t == nil || t.fault.Load() == nil {
		return nil
	}
	return *t.fault.Load()
}

// run probes until ctx ends, and calls changed whenever lastFault changes.
func (t *timerProbe) run(ctx context.Context, changed func()) {
	report := func(fault error) {
		if fmt.Sprint(fault) != fmt.Sprint(t.lastFault()) && ctx.Err() == nil {
			t.fault.Store(&fault)
			changed()
		}
	}
	// await repeats a step until it succeeds, and reports its failure only once that has lasted.
	await := func(step func(context.Context) error) {
		began := time.Now()
		_ = wait.PollUntilContextCancel(ctx, timerRetry, true, func(ctx context.Context) (bool, error) { // It fails only when ctx ends.
			err := step(ctx)
			if err != nil && time.Since(began) >= timerPatience {
				report(err)
			}
			return err == nil, nil
		})
	}
	wait.UntilWithContext(ctx, func(context.Context) {
		await(t.start)
		await(t.checkGone)
		report(nil)
	}, probeEvery)
}

// start takes over the timer of an earlier leader, if that is still there.
func (t *timerProbe) start(ctx context.Context) error {
	metadata := metav1.ObjectMeta{Namespace: t.key.Namespace, Name: t.key.Name, Labels: map[string]string{v1alpha1.ManagedByLabel: v1alpha1.ManagedByValue}}
	owned, timer := &corev1.ConfigMap{ObjectMeta: *metadata.DeepCopy()}, newTimer(metadata, 0)
	timer.Labels[v1alpha1.TimerLabel] = probeLabel
	err := t.client.Create(ctx, timer)
	if apierrors.IsAlreadyExists(err) {
		err = t.live.Get(ctx, t.key, timer)
	}
	if err != nil {
		return fmt.Errorf("a timer's Job can't be made: %w", err)
	}
	owned.OwnerReferences = ownedBy(timer)
	if err = client.IgnoreNotFound(t.client.Delete(ctx, owned)); err == nil {
		err = t.client.Create(ctx, owned)
	}
	if err != nil {
		return fmt.Errorf("the ConfigMap that tests timers can't be made: %w", err)
	}
	return nil
}

// checkGone names the first step that Kubernetes has yet to take.
func (t *timerProbe) checkGone(ctx context.Context) error {
	timer, timerErr := get[batchv1.Job](ctx, t.live, t.key)
	owned, ownedErr := get[corev1.ConfigMap](ctx, t.live, t.key)
	if err := errors.Join(timerErr, ownedErr); err != nil {
		return fmt.Errorf("timers can't be tested: %w", err)
	}
	if timer != nil && timer.DeletionTimestamp == nil {
		if _, isComplete := completedAt(timer); isComplete {
			return errNotDeleted
		}
		return errNotCompleted
	}
	if owned != nil {
		return errNotCollected
	}
	return nil
}
