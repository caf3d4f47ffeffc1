package inventory

import (
	"time"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

// Answer is an inventory's whole list.
type Answer struct {
	Entries v1alpha1.Entries
	// Age is how long a cache had held the oldest page, and MinAge the newest. Both are zero if no
	// cache said that it had held any.
	Age, MinAge time.Duration
	// Date is the earliest Date header of the replies, or zero if they had none.
	Date time.Time
	// DatedByRedirect says that Date is that of a redirect, and not of a page.
	DatedByRedirect bool
	// Stale says that a cache marked a reply as stale, so the answer confirms nothing.
	Stale bool
	// Withdraws says that the keys which the answer lacks are known to be gone. An Allowlist should then lose
	// them even if the poll failed.
	Withdraws bool
}

func (r *Reader) checkMinEntries(entries v1alpha1.Entries) error {
	if len(entries) < r.minEntries {
		return pollerr.Errorf(pollerr.TooFewEntries, "the inventory gave %d entries; spec.guards.minEntries is %d", len(entries), r.minEntries)
	}
	return nil
}
