package controller

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/history"
	"github.com/vapmirror/vapmirror/internal/list"
	"github.com/vapmirror/vapmirror/internal/operator/mirror"
)

// This file works out what a reconcile has changed, once all its writes are done. It logs that, and hands it to the
// historian. It sends no request.

// noted is the state of a mirror's list as this process last recorded it, and the time of that step.
type noted struct {
	history.Snapshot
	mirror types.UID
	time   time.Time
}

// countChanges returns the changeCount of a status that follows another. It rises only if the status differs anyway, so
// it costs no write.
func countChanges(previous, next *v1alpha1.InventoryMirrorStatus) int64 {
	if recordedPartOf(previous) == recordedPartOf(next) {
		return previous.ChangeCount
	}
	return previous.ChangeCount + 1
}

// recordedPart is what a status shows of the things that a history records.
type recordedPart struct {
	revision, confirmed, held, override string
	exceptions                          int32
	isFrozen, isUnpublished             bool
}

func recordedPartOf(status *v1alpha1.InventoryMirrorStatus) recordedPart {
	part := recordedPart{
		revision: status.Revision, override: overrideInForce(status.Conditions), exceptions: status.Exceptions,
		isFrozen: meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionNarrowed),
	}
	if status.Checkpoint != nil {
		part.confirmed = status.Checkpoint.Revision
	}
	if status.Held != nil {
		part.held = status.Held.Revision
	}
	if ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady); ready != nil {
		part.isUnpublished = ready.Reason == reasonPublishFailed
	}
	return part
}

// hasNoted reports whether this process has seen every change that the mirror's status counts.
func (p *plan) hasNoted() bool {
	last := p.memo.noted
	return last != nil && last.mirror == p.mirror.UID && last.ChangeCount >= p.mirror.Status.ChangeCount
}

// noteChanges records how the list came to a status. publishErr says why rules may not read the decision's list.
func (r *reconciler) noteChanges(ctx context.Context, p *plan, status *v1alpha1.InventoryMirrorStatus, publishErr error) {
	if r.isStandIn { // It ends too soon to store anything. The status tells the next controller that there is a gap.
		return
	}
	after := history.Take(p.input, p.decision, status.Held)
	if ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady); ready != nil {
		after.Cause = fmt.Sprintf("%.*s", causeShown, ready.Message)
	}
	var before noted
	var step history.Step
	isResumed := !p.hasNoted()
	if isResumed {
		before, step = r.resume(ctx, p, after)
	} else {
		before, step = *p.memo.noted, history.Step{From: p.memo.noted.State}
	}
	if publishErr != nil {
		after = before.Snapshot
		after.Unpublished, after.Cause = true, fmt.Sprintf("%.*s", causeShown, publishErr)
	}
	after.ChangeCount = status.ChangeCount
	for _, record := range history.Between(before.Snapshot, after, p.leaseEndAfter(before.time), p.now) {
		step.Records = append(step.Records, record.Cut())
	}
	for _, record := range step.Records {
		log.FromContext(ctx).Info("history", "mirror", p.name, "list", p.kind, "record", record)
	}
	step.To, step.Time = after.State, before.time
	if len(step.Records) > 0 || !step.From.Equal(step.To) || before.time.IsZero() {
		step.Time = before.time.Add(time.Nanosecond)
		if p.now.After(step.Time) {
			step.Time = p.now
		}
	}
	if isResumed || !step.Time.Equal(before.time) {
		r.historian.add(p.mirror, step)
	}
	p.memo.noted = &noted{Snapshot: after, mirror: p.mirror.UID, time: step.Time}
}

// leaseEndAfter returns the end of the lease that the reconcile found published, if that lies between a time and now.
func (p *plan) leaseEndAfter(since time.Time) time.Time {
	head := p.stateOfHead(p.kind)
	if head == nil || since.IsZero() || head.ValidUntil.Time.Before(since) || p.now.Before(head.ValidUntil.Time) {
		return time.Time{}
	}
	return head.ValidUntil.Time
}

// resume finds where another process left the history, and begins the step that goes on from there. If the entries of
// that state can't be found any more, or the status counts changes that the history lacks, the step begins with a gap.
func (r *reconciler) resume(ctx context.Context, p *plan, after history.Snapshot) (before noted, step history.Step) {
	object, _ := get[corev1.ConfigMap](ctx, r.client, client.ObjectKey{Namespace: r.namespace, Name: history.Name(p.name)})
	stored, err := history.Read(object, p.mirror.UID)
	found, find := p.stateFound(after), p.entriesFinder(after)
	if err != nil {
		stored = &history.History{State: found}
	}
	before.time, step.From = stored.Through, stored.State
	for _, state := range []history.State{stored.State, found, after.State} {
		entries, hasEntries := find(state.Revision)
		confirmed, hasConfirmed := find(state.Confirmed)
		if hasEntries && hasConfirmed {
			before.Snapshot = history.Snapshot{State: stored.State, Entries: entries, ConfirmedEntries: confirmed}
			before.Revision, before.Confirmed = state.Revision, state.Confirmed
			break
		}
	}
	if err != nil {
		step.From = before.State
	} else if !before.Equal(stored.State) || stored.State.ChangeCount < found.ChangeCount {
		step.Records = []history.Record{history.GapBetween(stored.State, before.State, p.now)}
	}
	return before, step
}

// stateFound returns what the mirror's status said of the entries before this reconcile.
func (p *plan) stateFound(after history.Snapshot) history.State {
	part := recordedPartOf(&p.mirror.Status)
	state := history.State{ChangeCount: p.mirror.Status.ChangeCount, Revision: part.revision, Confirmed: part.confirmed, Match: after.Match}
	if p.mirror.Status.State == "" { // A new mirror's list is empty until it is first published.
		state.Revision = mirror.Revision(nil)
	}
	if part.isFrozen && part.confirmed != "" {
		state.Freeze = "unknown"
		if after.Freeze != "" {
			state.Freeze = after.Freeze
		}
	}
	return state
}

// entriesFinder returns a function that finds entries by their revision, among those that the reconcile has at hand.
func (p *plan) entriesFinder(after history.Snapshot) func(revision string) (v1alpha1.Entries, bool) {
	known := map[string]v1alpha1.Entries{mirror.Revision(nil): nil, after.Confirmed: after.ConfirmedEntries, after.Revision: after.Entries, "": nil}
	others := []v1alpha1.Entries{entriesOf(p.published())}
	if stored := p.input.Stored; stored != nil {
		whole := &list.Spec{Entries: stored.Entries, Match: stored.Match, Keep: map[string]bool{}}
		for _, key := range stored.Kept {
			whole.Keep[key] = true
		}
		others = append(others, stored.Entries)
		if stored.Narrowed && p.kind != v1alpha1.KindDenylist {
			others = append(others, mirror.Narrow(p.kind, whole).Entries)
		}
	}
	return func(revision string) (v1alpha1.Entries, bool) {
		entries, isKnown := known[revision]
		for !isKnown && len(others) > 0 { // The digest of a long list takes a second, so it is made only if needed.
			known[mirror.Revision(others[0])], others = others[0], others[1:]
			entries, isKnown = known[revision]
		}
		return entries, isKnown
	}
}
