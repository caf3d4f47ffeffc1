package mirror

import (
	"time"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
)

// Poll is a complete answer from an inventory.
type Poll struct {
	Start, End time.Time
	// Date is the earliest Date header of its replies, on the inventory's clock, or zero if there was none.
	Date time.Time
	// DatedByRedirect says that Date is that of a redirect, and not of a page.
	DatedByRedirect bool
	// Stale says that a cache marked a reply as stale, so the answer may be of any age.
	Stale bool
	// Withdraws says that what the answer lacks is withdrawn from an Allowlist, even if the poll has failed.
	Withdraws bool
	// Age is how long a cache had held the answer's oldest page, and MinAge its newest. Both are zero
	// if the inventory itself answered.
	Age, MinAge time.Duration
	Source      string
	// List and Match are those of the spec that was polled. Entries must be in that match's normal form.
	List    v1alpha1.ListKind
	Match   v1alpha1.Match
	Entries v1alpha1.Entries
}

// asOf returns the poll without the entries that have ended. It is nil for no poll, and for one that a
// fast clock dated in the future.
func (p *Poll) asOf(now time.Time) *Poll {
	if p == nil || isFuture(p.Start, now) {
		return nil
	}
	current := *p
	current.Entries = unexpired(p.Entries, now)
	return &current
}

// confirmedAt is when the inventory gave the answer's oldest page. The lease counts from then. It is
// rounded as a checkpoint stores it, so that a poll compares equal to its own record.
func (p *Poll) confirmedAt() time.Time { return p.Start.Add(-p.Age).Truncate(time.Microsecond) }

// newestPageAt is when the inventory gave the answer's newest page. Any withdrawal that the answer
// shows had happened by then.
func (p *Poll) newestPageAt() time.Time { return p.Start.Add(-p.MinAge).Truncate(time.Microsecond) }

// limitTo handles a cached copy that is no newer than the last answer, which may not have been stored yet. The poll takes
// the last answer's time, so it renews nothing, and it goes on refusing every key that the last answer refused.
func (p *Poll) limitTo(last *Poll) {
	elapsed := p.Start.Sub(last.Start)
	p.Age, p.MinAge = last.Age+elapsed, min(p.MinAge, last.MinAge+elapsed)
	if p.List == v1alpha1.KindDenylist {
		p.Entries = union(last.Entries, p.Entries)
	} else {
		p.Entries = intersect(p.Match, unexpired(last.Entries, p.Start), p.Entries)
	}
}

// Observed is what one process has seen of an inventory. A restart loses it.
type Observed struct {
	// Confirmed is the latest poll that confirmed, or nil.
	Confirmed *Poll
	// Earlier is the latest poll whose entries differ from Confirmed's. If a guard holds
	// Confirmed back, the lease is renewed from this one.
	Earlier *Poll
	// Unconfirmed is the latest answer since Confirmed that was read in full and confirmed nothing, as one with
	// too few entries does. It can only make the list refuse more.
	Unconfirmed *Poll
	// Since is when this process began to poll.
	Since time.Time
	// Finished says whether any poll has finished, and Failure why the latest didn't confirm.
	Finished bool
	Failure  error

	newest newestDate
	// sawUndated says that some answer had no Date.
	sawUndated bool
}

// Record notes the outcome of a poll. One that failed has entries only if they were read in full.
func (o *Observed) Record(poll Poll, failure error) {
	o.Finished, o.Failure = true, failure
	if failure != nil {
		o.noteUnconfirmed(poll)
		return
	}
	last := o.Confirmed
	if last != nil && poll.Start.Before(last.Start) {
		o.newest = newestDate{} // Our clock was set back, so we can't tell for how long the Date has stayed the same.
	}
	follows := last != nil && last.Source == poll.Source && !poll.Start.Before(last.Start)
	repeats := o.noteDate(&poll)
	switch {
	case repeats && !follows: // It repeats an answer that confirmed nothing, so there is no confirmation to limit it to.
		o.Failure, poll.Stale, poll.Withdraws = poll.dateRepeats(), true, true
		o.noteUnconfirmed(poll)
		return
	case repeats:
		if poll.Age == 0 {
			o.Failure = poll.dateRepeats()
		}
		poll.limitTo(last)
	default:
		o.Unconfirmed = nil
		if follows && poll.confirmedAt().Before(last.confirmedAt()) {
			poll.limitTo(last)
		}
	}
	if last != nil && Equal(last.Entries, poll.Entries) {
		poll.Entries = last.Entries
	} else {
		o.Earlier = last
	}
	o.Confirmed = &poll
}

// noteUnconfirmed keeps an answer that confirmed nothing, if it can make the list refuse more.
func (o *Observed) noteUnconfirmed(poll Poll) {
	denies := poll.List == v1alpha1.KindDenylist
	if denies && len(poll.Entries) > 0 || !denies && poll.Withdraws {
		o.noteDate(&poll)
		o.Unconfirmed = &poll
	}
}
