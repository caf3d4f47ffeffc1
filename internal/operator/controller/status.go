package controller

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
	"github.com/vapmirror/vapmirror/internal/list"
	"github.com/vapmirror/vapmirror/internal/list/param"
	"github.com/vapmirror/vapmirror/internal/operator/mirror"
)

// The reasons of conditions, beside those of package pollerr.
const (
	reasonConfirmed      = "Confirmed"
	reasonPolling        = "Polling"
	reasonPublishFailed  = "PublishFailed"
	reasonLeaseValid     = "LeaseValid"
	reasonLeaseEnded     = "LeaseEnded"
	reasonSuspended      = "Suspended"
	reasonGrowthHeld     = "GrowthHeld"
	reasonShrinkHeld     = "ShrinkHeld"
	reasonUnpublishable  = "Unpublishable"
	reasonOverridden     = "Overridden"
	reasonSourceChanged  = "SourceChanged"
	reasonNeverConfirmed = "NeverConfirmed"
	reasonCheckpointLost = "CheckpointLost"
)

// maxMessage is the most bytes that an Event's note may hold.
const maxMessage = 1024

// status works out a mirror's whole status, given what is now published and the error of any write that failed.
func (p *plan) status(published *list.Spec, writeErr error) v1alpha1.InventoryMirrorStatus {
	previous := p.mirror.Status.DeepCopy()
	status := v1alpha1.InventoryMirrorStatus{
		ObservedGeneration: previous.ObservedGeneration,
		State:              p.decision.State,
		Conditions:         previous.Conditions,
		Held:               previous.Held,
		ChangeCount:        previous.ChangeCount,
		LastPollRequest:    previous.LastPollRequest,
		LastCallAt:         previous.LastCallAt,
		WaitsUntil:         p.waitsUntil(),
		ConfigMapUID:       p.configMap.uid(),
		Checkpoint:         mirror.Summarize(&p.mirror.Spec, p.decision),
	}
	if p.polls.Finished {
		status.ObservedGeneration, status.Held, status.LastPollRequest = p.polls.generation, p.decision.Held, p.polls.request
	}
	if published != nil {
		status.Entries, status.Exceptions = int32(len(mirror.Listed(published.Entries))), int32(len(published.Exceptions)) //nolint:gosec // etcd holds no larger list.
		status.Revision = published.Revision
	}
	if checkpoint := p.decision.Checkpoint; checkpoint != nil {
		status.LastConfirmedAt = new(metav1.NewTime(checkpoint.ConfirmedAt.Truncate(time.Second)))
		if list := p.decision.List; list != nil && !list.Narrowed {
			status.NarrowsAt = new(list.ValidUntil)
		}
	}
	if writeErr != nil {
		// The new lease isn't in force, and a status that moved with it would be written on every poll.
		status.LastConfirmedAt, status.NarrowsAt = previous.LastConfirmedAt, previous.NarrowsAt
	}

	set := func(conditionType string, condition metav1.Condition) {
		if condition.Status == "" {
			meta.RemoveStatusCondition(&status.Conditions, conditionType)
			return
		}
		condition.Type, condition.Message = conditionType, truncate(condition.Message)
		condition.ObservedGeneration = max(0, status.ObservedGeneration)
		if conditionType == v1alpha1.ConditionOverridden { // It waits for no poll, since an override is needed most when the inventory hangs.
			condition.ObservedGeneration = p.mirror.Generation
		}
		condition.LastTransitionTime = metav1.NewTime(p.now)
		meta.SetStatusCondition(&status.Conditions, condition)
	}
	ready, stalled := p.ready(cmp.Or(p.division.err, writeErr, p.configMap.fault)), metav1.Condition{}
	if ready.Reason == string(pollerr.InvalidSpec) {
		stalled = yes(ready.Reason, ready.Message)
	}
	narrowed, failClosed := p.narrowed(), p.failClosed()
	if ready.Reason == reasonPublishFailed {
		status.State, failClosed = unpublished(status.State, failClosed)
	}
	if narrowed.Status == metav1.ConditionTrue && published != nil && !published.Narrowed && p.now.Before(published.ValidUntil.Time) {
		// The freeze comes before the end of the published lease, as when an override is taken back, and the list's write has failed.
		status.State, status.NarrowsAt = v1alpha1.StateUnpublished, new(published.ValidUntil)
		narrowed = metav1.Condition{
			Status: metav1.ConditionUnknown, Reason: reasonPublishFailed,
			Message: "the list should be narrowed, but a write has failed, so it may stay in force until " + timestamp(*status.NarrowsAt),
		}
	}
	set(v1alpha1.ConditionReady, ready)
	set(v1alpha1.ConditionNarrowed, narrowed)
	set(v1alpha1.ConditionFailClosed, failClosed)
	set(v1alpha1.ConditionStalled, stalled)
	set(v1alpha1.ConditionOverridden, p.overridden())
	set(v1alpha1.ConditionClockSkewed, p.clockSkewed())
	set(v1alpha1.ConditionOutgrown, p.outgrown)
	set(v1alpha1.ConditionWaiting, p.waiting())
	set(v1alpha1.ConditionUnwatched, p.unwatched())
	return status
}

// unpublished corrects the state and the condition FailClosed after a failed write, when policies may still read an older list.
func unpublished(state v1alpha1.MirrorState, failClosed metav1.Condition) (v1alpha1.MirrorState, metav1.Condition) {
	if state == v1alpha1.StateConfirmed || state == v1alpha1.StateOverridden {
		state = v1alpha1.StateUnpublished
	}
	if failClosed.Status == metav1.ConditionTrue {
		failClosed = no(reasonPublishFailed, "the list can't be written, so a withdrawal or a narrowing may not reach its bindings; only a policy that checks the lease is sure to freeze")
	}
	return state, failClosed
}

func failureReason(err error) string {
	switch {
	case errors.Is(err, errSuspended):
		return reasonSuspended
	case errors.Is(err, mirror.ErrDateRepeats):
		return string(pollerr.OutOfDate)
	case errors.Is(err, param.ErrTooLarge):
		return string(pollerr.TooLarge)
	case errors.Is(err, mirror.ErrUnpublishable), errors.Is(err, param.ErrUnwritable):
		return reasonUnpublishable
	default:
		return string(pollerr.ReasonOf(err))
	}
}

func (p *plan) overridden() metav1.Condition {
	switch override := p.mirror.Spec.Override; {
	case override == nil || !p.now.Before(override.Until.Truncate(time.Second)):
		return metav1.Condition{}
	case p.decision.Overridden:
		return yes(reasonOverridden, "the last confirmed list is trusted until "+timestamp(override.Until)+": "+override.Why())
	case p.decision.Checkpoint == nil:
		return no(reasonNeverConfirmed, "there is no confirmed list to restore")
	case p.decision.Checkpoint.Source == "":
		return no(reasonCheckpointLost, "the checkpoint was deleted, and what is left of the list would admit keys that it refused")
	default:
		return no(reasonSourceChanged, "the last confirmed list came from another source, selection or match; undo that edit to restore it")
	}
}

// skewReported is the skew above which ClockSkewed is set. Less could come from the Date header's rounding.
const skewReported = 2 * time.Second

func (p *plan) clockSkewed() metav1.Condition {
	const remedy = " the API server's by more than 2s; leases follow the API server's"
	switch {
	case p.skew > skewReported:
		return yes("Ahead", "the controller's clock is ahead of"+remedy)
	case p.skew < -skewReported:
		return yes("Behind", "the controller's clock is behind"+remedy)
	default:
		return metav1.Condition{}
	}
}

func (p *plan) ready(writeErr error) metav1.Condition {
	previous := meta.FindStatusCondition(p.mirror.Status.Conditions, v1alpha1.ConditionReady)
	switch failure := p.decision.Failure; {
	case writeErr != nil:
		return no(reasonPublishFailed, writeErr.Error())
	case failure != nil:
		return no(failureReason(failure), failure.Error())
	case p.decision.Held != nil:
		return p.held()
	case p.decision.State == v1alpha1.StateConfirmed:
		return yes(reasonConfirmed, "the last poll confirmed the inventory")
	case p.decision.State == v1alpha1.StatePending:
		return metav1.Condition{Status: metav1.ConditionUnknown, Reason: reasonPolling, Message: "the first poll has not finished"}
	case !p.polls.Finished && previous != nil && previous.Status == metav1.ConditionFalse && previous.Reason != reasonPublishFailed:
		return *previous
	case p.polls.Confirmed != nil && p.polls.Confirmed.Age > 0:
		return no(string(pollerr.OutOfDate), "a cache answered with a copy that is too old to renew the lease")
	default:
		return no(reasonPolling, "no poll has finished in time")
	}
}

func (p *plan) held() metav1.Condition {
	held := p.decision.Held
	approve := fmt.Sprintf("run: kubectl annotate --overwrite inventorymirror %s %s=%s", p.mirror.Name, v1alpha1.ApproveAnnotation, held.Revision)
	switch {
	case p.kind != v1alpha1.KindDenylist:
		return no(reasonGrowthHeld, fmt.Sprintf("%d additions exceed spec.guards.maxGrowthPercent; if they are right, %s", held.Additions, approve))
	case p.decision.Checkpoint.LostRevision != "":
		return no(reasonShrinkHeld, "the answer differs from the list that was lost, and may drop any part of it; if it is right, "+approve)
	case held.Longest > 0:
		return no(reasonShrinkHeld, fmt.Sprintf("the list had %d entries within the last day, and with %d more removals its loss exceeds spec.guards.maxShrinkPercent; if they are right, %s",
			held.Longest, held.Removals, approve))
	default:
		return no(reasonShrinkHeld, fmt.Sprintf("%d removals exceed spec.guards.maxShrinkPercent; if they are right, %s", held.Removals, approve))
	}
}

func (p *plan) narrowed() metav1.Condition {
	denies := p.kind == v1alpha1.KindDenylist
	switch checkpoint := p.decision.Checkpoint; {
	case checkpoint == nil && len(p.decision.List.Keep) > 0:
		return yes(reasonNeverConfirmed, "the list has no checkpoint, so every key outside keep is refused until the inventory is first confirmed")
	case checkpoint == nil && denies:
		return yes(reasonNeverConfirmed, "every key is refused until the inventory is first confirmed")
	case checkpoint == nil:
		return yes(reasonNeverConfirmed, "the list is empty until the inventory is first confirmed")
	case !checkpoint.Narrowed:
		return no(reasonLeaseValid, "the last confirmed list is in force")
	case p.decision.Overridden:
		return no(reasonOverridden, "the lease has ended, and spec.override keeps the list in force")
	case checkpoint.LostRevision != "" && denies:
		return yes(reasonCheckpointLost, "the checkpoint was deleted, and the whole list couldn't be recovered")
	case checkpoint.LostRevision != "":
		return yes(reasonCheckpointLost, "the checkpoint was deleted, and at most the kept entries could be recovered")
	case p.decision.List == nil:
		return yes(reasonLeaseEnded, "the lease ended at "+timestamp(checkpoint.ValidUntil)+"; the "+string(p.kind)+" is deleted, and so is its head")
	case denies:
		return yes(reasonLeaseEnded, "the lease ended at "+timestamp(checkpoint.ValidUntil)+"; every key outside keep is refused")
	default:
		return yes(reasonLeaseEnded, "the lease ended at "+timestamp(checkpoint.ValidUntil)+"; only kept entries are allowed")
	}
}

func yes(reason, message string) metav1.Condition {
	return metav1.Condition{Status: metav1.ConditionTrue, Reason: reason, Message: message}
}

func no(reason, message string) metav1.Condition {
	return metav1.Condition{Status: metav1.ConditionFalse, Reason: reason, Message: message}
}

func timestamp(t metav1.Time) string { return t.UTC().Format(time.RFC3339) }
