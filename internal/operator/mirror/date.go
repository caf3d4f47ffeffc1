package mirror

import (
	"errors"
	"time"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
)

// This file finds the copies of a cache that sends no Age. An inventory's clock may be wrong by any amount, so its
// Date headers are compared with one another, and not with our clock.

// ErrDateStands is the failure of a poll whose reply is dated no later than an earlier one, with no Age to say why.
var ErrDateStands = errors.New("the reply's Date is no later than an earlier reply's, so it doesn't renew the lease; " +
	"a cache may be answering for an inventory that is down, or the inventory's clock was set back")

// repeats reports whether a poll's Date shows it to be no newer than a reply of that date, which had arrived by seen.
func (p *Poll) repeats(date, seen time.Time) bool {
	switch {
	case p.Date.IsZero() || p.Date.After(date):
		return false
	case p.Date.Equal(date):
		// Date is in whole seconds, so a live inventory repeats it to a poll that a call has brought forward.
		return p.Start.Sub(seen) >= time.Second
	default:
		// A fast clock that has been put right would otherwise confirm nothing until it had caught up with itself.
		wasPutRight := isFuture(date, p.End) && !isFuture(p.Date, p.End)
		return !wasPutRight
	}
}

// after returns the observations, with their Dates compared to that in a checkpoint which an earlier process or
// mirror has stored. Otherwise each restart would let the same copy earn another lease. stored may be nil.
func (o Observed) after(stored *v1alpha1.Checkpoint) Observed {
	if stored == nil || !stored.ConfirmedAt.Time.Before(o.Since) {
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
			o.Failure = ErrDateStands
		}
		poll.Age = max(poll.Age, poll.Start.Sub(stored.ConfirmedAt.Time))
		o.Confirmed = &poll
	}
	return o
}
