package oncall

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
)

const (
	waitInterval = 200 * time.Millisecond
	// patience is how long a leader gets to publish an override or an exception. One that was killed holds its Lease for
	// a while, and one that hangs may hold it for ever.
	patience = 5 * time.Second
)

// BreakGlassRole names the ClusterRole and the Role that let the break-glass group publish a list.
const BreakGlassRole = "vapmirror-break-glass"

// Waiter sees a change through until it is in force.
type Waiter struct {
	Client *Client
	// Timeout is how long a controller gets. It may be zero for a change that NeedsStandIn.
	Timeout time.Duration
	// Publish does for one mirror what the controller would, with the user's own rights and without a poll.
	Publish func(ctx context.Context, mirror string) error
	// Warn is told at once what the user shouldn't have to wait for.
	Warn func(string)
}

// Outcome is a change that is in force.
type Outcome struct {
	Mirror *v1alpha1.InventoryMirror
	// StoodIn says why the change was published in the controller's place. It is empty if the controller published it.
	StoodIn string
}

// Wait returns once a change is in force. If no controller acts on an override or an exception, it publishes that
// itself. The error is a Failure if the outcome isn't the one that was wanted.
func (w Waiter) Wait(ctx context.Context, applied *Applied) (Outcome, error) {
	if !applied.change.needsNoPoll {
		return w.waitFor(ctx, applied, w.Timeout)
	}
	why, left := applied.absence, w.Timeout
	if why == "" {
		first := min(patience, left)
		outcome, err := w.waitFor(ctx, applied, first)
		if !errors.Is(err, errUnanswered) {
			return outcome, err
		}
		why, left = "no controller acted within "+first.String(), left-first
	}
	publishErr := w.publish(ctx, applied)
	if publishErr == nil {
		outcome, err := w.waitFor(ctx, applied, patience)
		if errors.Is(err, errUnanswered) {
			err = errors.New("the change is stored and was published, but the list doesn't show it")
		}
		outcome.StoodIn = why
		return outcome, err
	}
	// A controller that is slow, or that is just starting, may still act.
	if left > 0 && ctx.Err() == nil {
		w.Warn(fmt.Sprintf("%s, and %v. Waiting up to %s for a controller.", why, publishErr, left))
		outcome, err := w.waitFor(ctx, applied, left)
		if !errors.Is(err, errUnanswered) {
			return outcome, err
		}
	}
	return Outcome{}, fmt.Errorf("the change is stored, but no controller has acted on it, and %w", publishErr)
}

func (w Waiter) publish(ctx context.Context, applied *Applied) error {
	ctx, cancel := context.WithTimeout(ctx, max(w.Timeout, time.Minute)) // A long list takes a while, however short the wait for a controller.
	defer cancel()
	err := w.Client.requireOperatorNamespace(ctx)
	if err == nil {
		err = w.Publish(ctx, applied.written.Name)
	}
	switch {
	case apierrors.IsForbidden(err):
		return fmt.Errorf("only the break-glass group, which has the role %s, may publish in a controller's place (%w)", BreakGlassRole, err)
	case err != nil:
		return fmt.Errorf("publishing in a controller's place failed: %w", err)
	default:
		return nil
	}
}

var errUnanswered = errors.New("the change is stored, but the controller hasn't acted on it")

func (w Waiter) waitFor(ctx context.Context, applied *Applied, timeout time.Duration) (outcome Outcome, err error) {
	name := applied.written.Name
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err = wait.PollUntilContextCancel(limited, waitInterval, true, func(ctx context.Context) (bool, error) {
		if outcome.Mirror, err = w.Client.Mirror(ctx, name); err != nil {
			return false, err
		}
		if outcome.Mirror.UID != applied.written.UID {
			return false, fmt.Errorf("the mirror %s was deleted and made again, so the change is lost", name)
		}
		return applied.change.settled(ctx, w.Client, applied.written, outcome.Mirror)
	})
	if errors.Is(err, context.DeadlineExceeded) && limited.Err() != nil {
		return Outcome{}, fmt.Errorf("%w within %s; is it running?", errUnanswered, timeout)
	}
	return outcome, err
}
