package fetch

import (
	"cmp"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

// Ages holds what the replies of one poll say of how old they are.
type Ages struct {
	// Least and Greatest are values of the Age header.
	Least, Greatest time.Duration
	// Date is the earliest Date header, or zero.
	Date time.Time
	// DatedByRedirect says that Date came from a redirect, and that no page has the same.
	DatedByRedirect bool
	// StaleMark is the name of the first header in which a cache marked a reply as stale, or "".
	StaleMark string

	sawReply bool
}

// add notes how long a cache had held a reply, and fails if that is too long for it to confirm anything.
// A redirect counts as a page does, since an old one may point to an old edition of the list.
//
// The errors leave the age out, since it would change their text on every poll.
func (a *Ages) add(response *http.Response, maxStaleness time.Duration) error {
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
	if !a.sawReply || age < a.Least {
		a.Least = age
	}
	a.Greatest = max(a.Greatest, age)
	a.sawReply = true
	date, err := http.ParseTime(response.Header.Get("Date"))
	if err == nil && (a.Date.IsZero() || date.Before(a.Date) || date.Equal(a.Date) && !isRedirect) {
		a.Date, a.DatedByRedirect = date, isRedirect
	}
	a.StaleMark = cmp.Or(a.StaleMark, staleMark(response.Header))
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
