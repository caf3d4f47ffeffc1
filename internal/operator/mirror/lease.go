package mirror

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list/pattern"
)

// updateCheckpoint brings the checkpoint up to date. It returns the stored one unless a write is needed.
func updateCheckpoint(in Input) (checkpoint *v1alpha1.Checkpoint, held *v1alpha1.Held) {
	checkpoint = in.Stored
	if checkpoint != nil {
		checkpoint = dropExpired(applyMaxStaleness(expireIfFuture(checkpoint, in), in), in.Now)
	}
	if poll := in.Observed.Confirmed.asOf(in.Now); poll != nil {
		held = hold(in, checkpoint, poll)
		switch {
		case held != nil || isOlderCopy(poll, checkpoint):
			checkpoint = tighten(renewFromEarlier(in, checkpoint), poll)
		case shouldStore(in, checkpoint, poll):
			checkpoint = confirm(in, checkpoint, poll)
		case checkpoint.List == v1alpha1.KindDenylist:
			checkpoint = tighten(checkpoint, poll)
		}
	}
	if checkpoint == nil {
		return nil, nil
	}
	if poll := in.Observed.Unconfirmed.asOf(in.Now); poll != nil && mayTighten(poll, checkpoint) {
		checkpoint = tighten(checkpoint, poll)
	}
	return narrow(checkpoint, in.Spec, in.Now), held
}

// mayTighten reports whether an answer that confirmed nothing may still make a checkpoint refuse more. A Denylist's always
// may. An Allowlist's may not if it is older than the checkpoint, or comes from another source, such as a misspelt one.
func mayTighten(poll *Poll, checkpoint *v1alpha1.Checkpoint) bool {
	return checkpoint.List == v1alpha1.KindDenylist || poll.Source == checkpoint.Source && !poll.Start.Before(checkpoint.ConfirmedAt.Time)
}

// dropExpired takes out the entries that have expired. Poll.asOf does the same to polls, so a guard never counts an
// expiry as a change.
func dropExpired(checkpoint *v1alpha1.Checkpoint, now time.Time) *v1alpha1.Checkpoint {
	rest := *checkpoint
	rest.Entries = unexpired(checkpoint.Entries, now)
	if len(rest.Entries) == len(checkpoint.Entries) {
		return checkpoint
	}
	return &rest
}

// renewFromEarlier is for when the latest poll is not accepted. It renews the lease from the last poll that was, since
// that poll wasn't stored if it changed nothing.
func renewFromEarlier(in Input, stored *v1alpha1.Checkpoint) *v1alpha1.Checkpoint {
	passed := in.Observed.Earlier.asOf(in.Now)
	if passed != nil && isNewer(passed, stored) && !stored.Narrowed && stored.Unconfirmed == 0 && Equal(passed.Entries, stored.Entries) {
		return confirm(in, stored, passed)
	}
	return stored
}

// clockTolerance is how far two leaders' readings of the API server's clock may differ.
const clockTolerance = 2 * time.Second

func isFuture(moment, now time.Time) bool { return moment.After(now.Add(clockTolerance)) }

// expireIfFuture ends the lease of a checkpoint that is dated in the future, as one written under a fast
// clock is. Otherwise the lease would last too long, and every poll until that date would seem older.
func expireIfFuture(checkpoint *v1alpha1.Checkpoint, in Input) *v1alpha1.Checkpoint {
	if !isFuture(latestPollTime(checkpoint), in.Now) {
		return checkpoint
	}
	distrusted := *checkpoint
	past := in.Now.Add(-in.Spec.MaxStaleness.Duration).Truncate(time.Microsecond)
	distrusted.ConfirmedAt, distrusted.WithdrawnAt = metav1.NewMicroTime(past), nil
	return &distrusted
}

// latestPollTime is the time of the newest answer that a checkpoint reflects.
func latestPollTime(checkpoint *v1alpha1.Checkpoint) time.Time {
	if checkpoint.WithdrawnAt != nil {
		return checkpoint.WithdrawnAt.Time
	}
	return checkpoint.ConfirmedAt.Time
}

// ageTolerance is how far the dates of one cached copy may differ between two polls. Age is in whole
// seconds, and a request takes time.
const ageTolerance = 2 * time.Second

// isNewer reports whether the inventory gave every page of a poll after what a checkpoint reflects.
func isNewer(poll *Poll, checkpoint *v1alpha1.Checkpoint) bool {
	at, confirmed := poll.confirmedAt(), checkpoint.ConfirmedAt.Time
	if checkpoint.Narrowed && poll.Age > 0 {
		// If maxStaleness is raised, the same cached copy whose lease has ended must not pass for a newer one and end the freeze.
		confirmed = confirmed.Add(ageTolerance)
	}
	// The poll whose withdrawals were stored counts as newer, so that it can still be approved.
	return at.After(confirmed) && !at.Before(latestPollTime(checkpoint))
}

// isOlderCopy reports whether a poll was made after a checkpoint, but a cache answered it with pages
// that are no newer. Such an answer may list a key that has been withdrawn since. checkpoint may be nil.
func isOlderCopy(poll *Poll, checkpoint *v1alpha1.Checkpoint) bool {
	return checkpoint != nil && poll.Age > 0 && !poll.Start.Before(latestPollTime(checkpoint)) && !isNewer(poll, checkpoint)
}

// confirm returns the checkpoint that records a poll. stored may be nil.
func confirm(in Input, stored *v1alpha1.Checkpoint, poll *Poll) *v1alpha1.Checkpoint {
	lease := in.Spec.MaxStaleness.Duration
	if stored != nil && poll.Source != in.Source {
		// As in applyMaxStaleness, an edit can't lengthen a lease that came from another source.
		lease = min(lease, stored.ValidUntil.Sub(stored.ConfirmedAt.Time))
	}
	checkpoint := &v1alpha1.Checkpoint{
		Entries:     poll.Entries,
		Match:       storedMatch(poll.Match),
		Source:      poll.Source,
		ConfirmedAt: metav1.NewMicroTime(poll.confirmedAt()),
		ReplyDate:   dateAfterConfirming(stored, poll),
		ValidUntil:  leaseEnd(poll.confirmedAt(), lease),
	}
	denies := in.Spec.List == v1alpha1.KindDenylist
	if denies {
		checkpoint.List, checkpoint.Peaks = v1alpha1.KindDenylist, peaksAfter(in, stored, poll)
	}
	if stored != nil && poll.MinAge < poll.Age {
		// The pages differ in age, and what the answer newly refuses may have come from the newest of them.
		change := Diff(stored.Entries, poll.Entries)
		if len(change.Changed) > 0 || denies && len(change.Added) > 0 || !denies && len(change.Withdrawn) > 0 {
			checkpoint.WithdrawnAt = new(metav1.NewMicroTime(poll.newestPageAt()))
		}
	}
	if stored != nil && stored.Narrowed && (!isCurrent(in, poll) || ended(checkpoint, in.Now)) {
		// The poll is too old to end the freeze, but what it refuses still applies.
		if checkpoint.Match != stored.Match {
			return stored
		}
		checkpoint.Narrowed, checkpoint.Kept, checkpoint.ValidUntil = true, stored.Kept, stored.ValidUntil
		if denies || !isExact(stored.Match) { // Otherwise Kept alone stops the frozen list from widening.
			checkpoint.Entries = strictest(stored.List, stored.Match, poll.Entries, stored.Entries)
		}
	}
	if !checkpoint.Narrowed && isApproved(in, stored, poll) {
		checkpoint.UsedApproval = in.Approved
	} else if stored != nil {
		checkpoint.UsedApproval = stored.UsedApproval
	}
	return checkpoint
}

// isCurrent reports whether a poll is the latest that a running poller can have made. An older one comes
// from a leader that was paused. The age of a cached answer plays no part here: it shortens the lease.
func isCurrent(in Input, poll *Poll) bool {
	return in.Observed.Failure == nil && poll.Source == in.Source &&
		in.Now.Sub(poll.Start) <= in.Spec.PollInterval()+in.Spec.PollTimeout()
}

// shouldStore reports whether a poll should replace the checkpoint. An unchanged inventory is stored
// only about twice per lease.
func shouldStore(in Input, stored *v1alpha1.Checkpoint, poll *Poll) bool {
	if stored == nil {
		return true
	}
	gained := poll.confirmedAt().Sub(stored.ConfirmedAt.Time)
	switch {
	case !isNewer(poll, stored):
		return false // Already stored, or a successor has polled since.
	case stored.Narrowed, stored.WithdrawnAt != nil, stored.Unconfirmed > 0:
		return true
	case stored.ConfirmedAt.Time.Before(in.Observed.Since) && !poll.confirmedAt().Before(in.Observed.Since.Truncate(time.Microsecond)):
		return true // A new leader stores its first answer, so that any answer which its predecessor still holds is seen to be older.
	case in.Observed.Failure != nil, !in.Now.Before(renewalDeadline(in.Spec, stored)):
		return true
	default:
		return gained >= in.Spec.MaxStaleness.Duration/2 ||
			poll.Source != stored.Source || !Equal(poll.Entries, stored.Entries)
	}
}

// renewalDeadline is when the latest confirmation is stored even if nothing has changed. Otherwise a poll
// that hangs instead of failing would let the stored lease end, although a later poll had renewed it.
func renewalDeadline(spec *v1alpha1.InventoryMirrorSpec, checkpoint *v1alpha1.Checkpoint) time.Time {
	return checkpoint.ValidUntil.Add(-spec.MaxStaleness.Duration / 5)
}

// leaseEnd rounds down, since the API server stores and stamps whole seconds.
func leaseEnd(confirmedAt time.Time, lease time.Duration) metav1.Time {
	return metav1.NewTime(confirmedAt.Add(lease).Truncate(time.Second).UTC())
}

// applyMaxStaleness applies an edit of maxStaleness. A lease that has ended, or that came from another source,
// can't be lengthened.
func applyMaxStaleness(checkpoint *v1alpha1.Checkpoint, in Input) *v1alpha1.Checkpoint {
	end := leaseEnd(checkpoint.ConfirmedAt.Time, in.Spec.MaxStaleness.Duration)
	mayLengthen := !ended(checkpoint, in.Now) && checkpoint.Source == in.Source
	if end.Equal(&checkpoint.ValidUntil) || !mayLengthen && end.After(checkpoint.ValidUntil.Time) {
		return checkpoint
	}
	resized := *checkpoint
	resized.ValidUntil = end
	return &resized
}

func ended(checkpoint *v1alpha1.Checkpoint, now time.Time) bool {
	return checkpoint.Narrowed || !now.Before(checkpoint.ValidUntil.Time)
}

// narrow records the end of the lease, and from then on lets what is kept only shrink.
func narrow(checkpoint *v1alpha1.Checkpoint, spec *v1alpha1.InventoryMirrorSpec, now time.Time) *v1alpha1.Checkpoint {
	if !ended(checkpoint, now) {
		return checkpoint
	}
	kept := keptKeys(spec, checkpoint)
	if checkpoint.Narrowed && slices.Equal(kept, checkpoint.Kept) {
		return checkpoint
	}
	narrowed := *checkpoint
	narrowed.Narrowed, narrowed.Kept = true, kept
	return &narrowed
}

// keptKeys returns, sorted and in normal form, the patterns that outlive the lease.
func keptKeys(spec *v1alpha1.InventoryMirrorSpec, checkpoint *v1alpha1.Checkpoint) []string {
	// After an edit of match, keep is written for entries that haven't been confirmed yet.
	if spec.OnUnconfirmed.Action == v1alpha1.ActionDelete || storedMatch(spec.Match) != checkpoint.Match {
		return nil
	}
	var kept []string
	for _, written := range spec.OnUnconfirmed.Keep {
		key, err := pattern.Normalize(spec.Match, written)
		if err != nil || checkpoint.Narrowed && !slices.Contains(checkpoint.Kept, key) {
			continue
		}
		if checkpoint.List == v1alpha1.KindDenylist || overlapsListed(checkpoint.Match, checkpoint.Entries, key) {
			kept = append(kept, key)
		}
	}
	slices.Sort(kept)
	return slices.Compact(kept)
}
