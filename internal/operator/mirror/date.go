package mirror

import (
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
)

// This file detects answers that come from a cache which sends no Age. An inventory's clock may be wrong by any amount, so its
// Date headers are compared with one another, and not with our clock.

// ErrDateRepeats is the failure of a poll whose reply is dated no later than an earlier one, with no Age to say why.
var ErrDateRepeats = errors.New("the reply's Date is no later than an earlier reply's, so it doesn't renew the lease; " +
	"a cache may be answering for an inventory that is down, or the inventory's clock was set back")

// dateRepeats returns the failure of a poll that repeats an earlier one.
func (p *Poll) dateRepeats() error {
	if p.DatedByRedirect {
		return fmt.Errorf("%w; the Date is that of a redirect, so if a cache keeps that, set spec.source.url to the final address", ErrDateRepeats)
	}
	return ErrDateRepeats
}

// newestDate is the highest Date that a source has given, and the end of the first poll that showed it.
type newestDate struct {
	source      string
	date, since time.Time
}

// noteDate reports whether a poll's Date shows it to be a copy of an earlier answer. If so, it sets the poll's Date to the
// highest seen.
func (o *Observed) noteDate(poll *Poll) (repeats bool) {
	if poll.Date.IsZero() {
		o.sawUndated = true
		return false
	}
	isComparable := o.newest.source == poll.Source
	repeats = isComparable && poll.repeats(o.newest.date, o.newest.since)
	if repeats || isComparable && poll.Date.Equal(o.newest.date) {
		poll.Date = o.newest.date
	} else {
		o.newest = newestDate{source: poll.Source, date: poll.Date, since: poll.End}
	}
	return repeats
}

// repeats reports whether a poll's Date shows it to be no newer than a reply of that date, which had arrived by seen.
func (p *Poll) repeats(date, seen time.Time) bool {
	switch {
	case p.Date.IsZero() || p.Date.After(date):
		return false
	case p.Date.Equal(date):
		// Date is in whole seconds, so a live inventory repeats it to a poll that a call has brought forward.
		return p.Start.Sub(seen) >= time.Second
	default:
		// If the inventory's clock was fast and has been corrected, its Dates fall. They are accepted, or no poll would
		// confirm until the clock had reached the wrong time again.
		isRight := !isFuture(p.Date, p.End) && !isFuture(p.confirmedAt().Truncate(time.Second), p.Date)
		wasPutRight := isFuture(date, p.End) && isRight
		return !wasPutRight
	}
}

// discountCopies returns the observations with no credit for a poll whose Date is no later than the one in a checkpoint
// that an earlier process or mirror stored. Otherwise each restart would let the same cached copy earn another lease.
// stored may be nil.
func (o Observed) discountCopies(stored *v1alpha1.Checkpoint) Observed {
	// If this process stored the confirmation, noteDate has already compared with its Date. The exception is a reply with
	// no Date, after which the checkpoint may carry an older one that this process never saw.
	if stored == nil || !stored.ConfirmedAt.Time.Before(o.Since) && !o.sawUndated {
		return o
	}
	repeats := func(poll *Poll) bool {
		return poll != nil && poll.Source == stored.Source && poll.repeats(stored.ReplyDate.Time, stored.ConfirmedAt.Time)
	}
	if repeats(o.Earlier) {
		o.Earlier = nil
	}
	if repeats(o.Confirmed) {
		poll := *o.Confirmed
		if poll.Age == 0 && o.Failure == nil {
			o.Failure = poll.dateRepeats()
		}
		poll.Age = max(poll.Age, poll.Start.Sub(stored.ConfirmedAt.Time))
		o.Confirmed = &poll
	}
	return o
}

// dateAfterConfirming returns the replyDate of the checkpoint that records a poll. stored may be nil.
func dateAfterConfirming(stored *v1alpha1.Checkpoint, poll *Poll) metav1.Time {
	if poll.Date.IsZero() && stored != nil && stored.Source == poll.Source {
		return stored.ReplyDate
	}
	return metav1.NewTime(poll.Date)
}

// dateAfterTightening returns a replyDate that keeps any older copy from undoing what a poll withdrew. It stops a
// second short of the poll's own Date, so that a poll which a guard holds can still be approved.
func dateAfterTightening(stored *v1alpha1.Checkpoint, poll *Poll) metav1.Time {
	if date := poll.Date.Add(-time.Second); stored.Source == poll.Source && date.After(stored.ReplyDate.Time) {
		return metav1.NewTime(date)
	}
	return stored.ReplyDate
}
