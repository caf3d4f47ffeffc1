package inventory

import (
	"cmp"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

// ageRange holds what the replies of one poll say of how old they are.
type ageRange struct {
	// least and greatest are values of Age.
	least, greatest time.Duration
	seen            bool
	// date is the earliest Date, or zero.
	date time.Time
	// datedByRedirect says that no page has that Date.
	datedByRedirect bool
	// staleMark is the first header in which a cache marked a reply as stale, or "".
	staleMark string
}

// add notes how long a cache had held a reply, and fails if that is too long for it to confirm anything.
// A redirect counts as a page does, since an old one may point to an old edition of the list.
//
// The errors leave the age out, since it would change their text on every poll.
func (r *ageRange) add(response *http.Response, maxStaleness time.Duration) error {
	if response.StatusCode >= http.StatusBadRequest {
		return nil // The request is repeated, or fails with a better reason.
	}
	age, err := ageOf(response.Header)
	if err != nil {
		return err
	}
	isRedirect := response.StatusCode >= http.StatusMultipleChoices && response.StatusCode != http.StatusNotModified
	// Age is rounded down, so the copy may be up to a second older than it says.
	if age > 0 && age+time.Second > maxStaleness {
		what := "a copy"
		if isRedirect {
			what = "a redirect"
		}
		return pollerr.Errorf(pollerr.OutOfDate, "a cache answered with %s whose Age has reached spec.maxStaleness (%s); "+
			"the inventory behind it may be down, or the cache keeps its answers for too long", what, maxStaleness)
	}
	if !r.seen || age < r.least {
		r.least = age
	}
	r.greatest, r.seen = max(r.greatest, age), true
	date, err := http.ParseTime(response.Header.Get("Date"))
	if err == nil && (r.date.IsZero() || date.Before(r.date) || date.Equal(r.date) && !isRedirect) {
		r.date, r.datedByRedirect = date, isRedirect
	}
	r.staleMark = cmp.Or(r.staleMark, staleMark(response.Header))
	return nil
}

// ageOf returns the greatest value of the Age header, or zero if there is none. RFC 9111 lets a cache
// ignore a value that it can't read, but here that would pass a copy of unknown age as a fresh one.
func ageOf(header http.Header) (age time.Duration, err error) {
	for _, line := range header.Values("Age") {
		for value := range strings.SplitSeq(line, ",") {
			// For a number that is out of range, ParseUint returns the largest one, which is 136 years.
			seconds, err := strconv.ParseUint(strings.TrimSpace(value), 10, 32)
			if err != nil && !errors.Is(err, strconv.ErrRange) {
				return 0, pollerr.Errorf(pollerr.Malformed, "the reply's Age header is not a number of seconds, so the age of the answer is unknown")
			}
			age = max(age, time.Duration(uint32(seconds))*time.Second)
		}
	}
	return age, nil
}
