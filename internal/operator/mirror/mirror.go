// Package mirror decides what to publish. It is pure: given a spec, the stored checkpoint, what the
// polls saw and the time, it returns the checkpoint to store and the list to publish.
//
// The list is worked out from the checkpoint alone. So the next decision undoes a hand edit, and a
// controller that stores the checkpoint before it publishes can crash at any point without harm.
package mirror

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list"
	"github.com/vapmirror/vapmirror/internal/list/pattern"
)

// Input is everything that a decision depends on.
type Input struct {
	Spec *v1alpha1.InventoryMirrorSpec
	// Source is the fingerprint of Spec's source and selection.
	Source string
	// Stored is the checkpoint, or nil before the first confirmation. Recover rebuilds one that was deleted.
	Stored   *v1alpha1.Checkpoint
	Observed Observed
	// Published is the list in the cluster, or nil. It matters only while there is no checkpoint.
	Published *list.Spec
	// Approved is the revision that an administrator has let past a guard.
	Approved string
	// Previous is the state last reported. A new process goes on reporting it until its first poll ends.
	Previous v1alpha1.MirrorState
	Now      time.Time
	// LastRevision caches the digest of the entries between decisions. It may be nil, and doesn't affect the result.
	LastRevision *LastRevision
}

// Decision is what should be stored and published, in that order.
type Decision struct {
	State v1alpha1.MirrorState
	// Checkpoint is Input.Stored itself when nothing needs storing.
	Checkpoint *v1alpha1.Checkpoint
	// List is the list to publish. It is nil when there should be none, and has no index if it is too long for one object.
	List *list.Spec
	// AnsweredAt is the time of the newest answer that the checkpoint agrees with, or zero if there is no checkpoint.
	AnsweredAt time.Time
	// revision is the digest of the checkpoint's entries.
	revision string
	// Held is the answer that waits for approval, or nil.
	Held *v1alpha1.Held
	// Failure says why the latest poll didn't confirm, or is nil.
	Failure error
	// Overridden says that the spec's override is in force.
	Overridden bool
	// Next is when the decision changes if nothing else does, or zero for never.
	Next time.Time
}

// Decide works out what to store and publish.
func Decide(in Input) Decision {
	in.LastRevision = cmp.Or(in.LastRevision, &LastRevision{})
	in.Observed = in.Observed.discountCopies(in.Stored)
	var adopted *v1alpha1.Checkpoint
	if in.Stored == nil {
		adopted = adopt(in)
		in.Stored = adopted
	}
	in.Stored = foldCheckpoint(in.Stored)
	checkpoint, held := updateCheckpoint(in)
	decision := Decision{Checkpoint: checkpoint, List: publish(in, checkpoint), Held: held, Failure: in.Observed.Failure}
	if adopted != nil && held == nil && !latestPollTime(checkpoint).After(adopted.ConfirmedAt.Time) {
		// The checkpoint was made up from the published list, and no poll is newer than that. It isn't stored, since the
		// real one may yet be restored from a backup.
		decision.List = frozen(checkpoint.List, wholeList(in, checkpoint))
		decision.Checkpoint, checkpoint = nil, nil
	}
	if checkpoint != nil && !checkpoint.Narrowed {
		decision.wakeAt(checkpoint.ValidUntil.Time, in.Now)
		decision.wakeAt(renewalDeadline(in.Spec, checkpoint), in.Now)
	}
	if checkpoint != nil {
		decision.revision = in.LastRevision.of(checkpoint.Entries)
		decision.wakeAt(nextExpiry(checkpoint.Entries), in.Now)
		decision.AnsweredAt = latestPollTime(checkpoint)
		// A poll that changes nothing isn't stored.
		if poll := in.Observed.Confirmed; poll != nil && held == nil && poll.confirmedAt().After(decision.AnsweredAt) {
			decision.AnsweredAt = poll.confirmedAt()
		}
	}
	if held != nil { // A guard may let the answer through once one of its entries expires, or a peak does.
		decision.wakeAt(nextExpiry(unexpired(in.Observed.Confirmed.Entries, in.Now)), in.Now)
		for _, peak := range checkpoint.Peaks {
			decision.wakeAt(peak.Until.Time, in.Now)
		}
	}
	decision.applyOverride(in)
	decision.applyExceptions(in)
	if decision.List != nil && len(decision.List.Entries) <= maxObjectEntries {
		pattern.Index(in.Spec.List, decision.List)
	}
	decision.State = stateOf(in, decision)
	return decision
}

// ConfirmedRevision returns the digest of the checkpoint's entries, or "" if there is no checkpoint.
func (d *Decision) ConfirmedRevision() string { return d.revision }

func (d *Decision) wakeAt(moment, now time.Time) {
	if moment.After(now) && (d.Next.IsZero() || moment.Before(d.Next)) {
		d.Next = moment
	}
}

func stateOf(in Input, decision Decision) v1alpha1.MirrorState {
	checkpoint, polled := decision.Checkpoint, in.Observed.Finished
	switch {
	case checkpoint == nil && !polled && in.Previous != v1alpha1.StateNarrowed:
		return v1alpha1.StatePending
	case decision.Overridden && checkpoint.Narrowed:
		return v1alpha1.StateOverridden
	case checkpoint == nil || checkpoint.Narrowed:
		return v1alpha1.StateNarrowed
	case decision.Held != nil:
		return v1alpha1.StateStale
	case polled && in.Observed.Failure == nil, !polled && in.Previous == v1alpha1.StateConfirmed:
		return v1alpha1.StateConfirmed
	default:
		return v1alpha1.StateStale
	}
}

// DecideOrphan handles a list whose mirror is gone. It narrows when its lease ends, and is not deleted, since without
// its param a policy refuses even the Pods that replace lost ones.
func DecideOrphan(stored *v1alpha1.Checkpoint, published *list.Spec, now time.Time) Decision {
	switch {
	case published == nil:
		return Decision{}
	case stored == nil:
		return Decision{List: published} // Written by hand, or never confirmed.
	}
	stored, published = dropExpired(foldCheckpoint(stored), now), FoldList(published)
	// The controller may have stopped between storing a change and publishing it.
	confirmed := *published
	confirmed.Entries, confirmed.Match = stored.Entries, stored.Match
	list := Restrict(stored.List, published, &confirmed, now)
	decision := Decision{State: v1alpha1.StateStale, Checkpoint: stored, List: list}
	if !now.Before(list.ValidUntil.Time) {
		// The freeze is recorded in the checkpoint, so that a new mirror of this name can't widen the list with a longer keep.
		kept := &v1alpha1.InventoryMirrorSpec{Match: list.Match, OnUnconfirmed: v1alpha1.OnUnconfirmed{Keep: slices.Collect(maps.Keys(list.Keep))}}
		decision = Decision{State: v1alpha1.StateNarrowed, Checkpoint: narrow(stored, kept, now), List: Narrow(stored.List, list)}
	}
	decision.AnsweredAt = latestPollTime(stored)
	decision.wakeAt(list.ValidUntil.Time, now)
	decision.wakeAt(nextExpiry(decision.List.Entries), now)
	return decision
}

// FirstDecision is what a mirror's first confirmed poll leads to, at the moment that it started. The
// poll's entries must be in normal form. Its List and Match are taken from the spec.
func FirstDecision(spec *v1alpha1.InventoryMirrorSpec, poll Poll) Decision {
	in := Input{Spec: spec, Source: poll.Source, Now: poll.Start}
	poll.List, poll.Match = spec.List, spec.Match
	in.Observed.Record(poll, nil)
	return Decide(in)
}
