package controller

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

// This file reports why a mirror learns of changes later than its spec promises.

const (
	reasonLeaseOutlastsWait = "LeaseOutlastsWait"
	reasonLeaseEndsFirst    = "LeaseEndsFirst"
)

// inheritedWait returns the time before which the inventory asked an earlier leader not to poll. It is zero if the spec
// has been edited since, or if someone has asked for a poll.
func inheritedWait(m *v1alpha1.InventoryMirror) time.Time {
	status := &m.Status
	if status.WaitsUntil == nil || status.ObservedGeneration != m.Generation || status.LastPollRequest != m.Annotations[v1alpha1.PollAnnotation] {
		return time.Time{}
	}
	return status.WaitsUntil.Time
}

// waitsUntil is rounded up, since the status holds whole seconds and a successor must not poll early.
func (p *plan) waitsUntil() *metav1.Time {
	if p.polls.waitsUntil.IsZero() {
		return nil
	}
	return new(metav1.NewTime(p.polls.waitsUntil.Add(time.Second - 1).Truncate(time.Second)))
}

func (p *plan) waiting() metav1.Condition {
	until := p.waitsUntil()
	if until == nil {
		return metav1.Condition{}
	}
	asked := "the inventory has asked not to be polled before " + timestamp(*until)
	if p.leaseEnd().After(until.Time) {
		return yes(reasonLeaseOutlastsWait, asked+"; the lease lasts longer")
	}
	return yes(reasonLeaseEndsFirst, asked+"; the lease doesn't last that long, so the list is narrowed until then unless it is overridden")
}

// leaseEnd is when the list narrows if no further poll confirms it, or zero if it has narrowed.
func (p *plan) leaseEnd() time.Time {
	list := p.decision.List
	if list == nil || list.Narrowed {
		return time.Time{}
	}
	end := list.ValidUntil.Time
	// The published lease isn't rewritten after each poll, but it will be extended from the latest poll before it ends.
	if poll := p.polls.Confirmed; poll != nil && p.decision.State == v1alpha1.StateConfirmed {
		if extended := poll.Start.Add(p.mirror.Spec.MaxStaleness.Duration - poll.Age).Truncate(time.Second); extended.After(end) {
			return extended
		}
	}
	return end
}

func (p *plan) unwatched() metav1.Condition {
	cause := p.polls.unwatched
	if cause == nil {
		return metav1.Condition{}
	}
	return yes(string(pollerr.ReasonOf(cause)), "a change waits for the next poll, since "+cause.Error())
}
