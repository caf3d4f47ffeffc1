package controller

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	batchv1 "k8s.io/api/batch/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/cluster/serverclock"
	"github.com/vapmirror/vapmirror/internal/list/param"
)

// ErrNoTimer marks a list that PublishOnce did publish, but without a timer that is known to work. While the controller is
// dead, only the time stamps of requests then end its lease.
var ErrNoTimer = errors.New("the list is published, but its timer doesn't work")

// PublishOnce does the controller's work for one mirror, as when the controller is dead. It publishes the stored checkpoint
// under the mirror's present override and exceptions, and polls nothing. It is safe beside a controller that is running.
// namespace is the operator's.
func PublishOnce(ctx context.Context, config *rest.Config, namespace, mirror string) error {
	scheme, err := newScheme()
	if err != nil {
		return err
	}
	clock := &serverclock.Clock{}
	config = rest.CopyConfig(config)
	config.Wrap(clock.Wrap)
	config.QPS = -1 // A long list takes a write for each shard.
	direct, err := client.New(config, client.Options{Scheme: scheme, FieldOwner: name})
	if err != nil {
		return err
	}
	return newOnce(direct, clock, namespace).publishOnce(log.IntoContext(ctx, logr.Discard()), mirror)
}

func newOnce(direct client.Client, clock *serverclock.Clock, namespace string) *reconciler {
	return &reconciler{
		client: direct, live: direct, clock: clock, namespace: namespace, configMapNamespaces: []string{allNamespaces},
		events: &events.FakeRecorder{}, observer: noPolls{}, interner: &interner{}, divider: newDivision, isStandIn: true,
	}
}

func (r *reconciler) publishOnce(ctx context.Context, name string) error {
	p, err := r.publishWithRetries(ctx, name)
	if err != nil || p.decision.List == nil || !p.needsTimer(p.state) {
		return err
	}
	if p.timerErr == nil {
		// The time to live counts from the moment of completion, so only then can it be set exactly.
		if err := r.awaitTimer(ctx, name); err != nil {
			return fmt.Errorf("%w: %w", ErrNoTimer, err)
		}
		if p, err = r.publishWithRetries(ctx, name); err != nil {
			return err
		}
	}
	if p.timerErr != nil {
		return fmt.Errorf("%w: %w", ErrNoTimer, p.timerErr)
	}
	return nil
}

func (r *reconciler) publishWithRetries(ctx context.Context, name string) (p *plan, err error) {
	err = retry.OnError(wait.Backoff{Steps: 8, Duration: minBackoff, Factor: 2, Jitter: 1}, isWriteConflict, func() error {
		if p, err = r.planFrom(ctx, name, checkpointLive); err != nil {
			return err
		}
		if p.mirror == nil {
			return apierrors.NewNotFound(v1alpha1.GroupVersion.WithResource("inventorymirrors").GroupResource(), name)
		}
		return r.apply(ctx, p)
	})
	return p, err
}

func (r *reconciler) awaitTimer(ctx context.Context, name string) error {
	err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, timerPatience, true, func(ctx context.Context) (bool, error) {
		var timers batchv1.JobList
		err := r.live.List(ctx, &timers, client.InNamespace(r.namespace), client.MatchingLabels(param.RoleTimer.Labels(name)))
		for i := range timers.Items {
			if _, isComplete := completedAt(&timers.Items[i]); !isComplete {
				return false, nil
			}
		}
		return true, err
	})
	if wait.Interrupted(err) && ctx.Err() == nil {
		return errNotCompleted
	}
	return err
}

// noPolls is the observer of a process that asks no inventory.
type noPolls struct{}

func (noPolls) ensure(m *v1alpha1.InventoryMirror) pollResults {
	return pollResults{waitsUntil: inheritedWait(m)}
}
func (noPolls) remember(string, *v1alpha1.Checkpoint, param.Layout) {}
func (noPolls) stop(string)                                         {}
