package fetch

import (
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

// maxWait is the longest that an inventory can put off the next poll, since a header may be wrong.
const maxWait = 24 * time.Hour

// askedWait returns how long a reply asks the client to wait before its next request.
func askedWait(response *http.Response, now time.Time) time.Duration {
	header := response.Header
	// A time in a header is on the inventory's clock, which may differ from ours.
	if date, err := http.ParseTime(header.Get("Date")); err == nil {
		now = date
	}
	var seconds float64
	if response.StatusCode >= http.StatusBadRequest {
		value := header.Get("Retry-After")
		if date, err := http.ParseTime(value); err == nil {
			seconds = date.Sub(now).Seconds()
		} else {
			seconds = positive(value)
		}
	}
	// GitHub sends the reset with every reply, so it counts only once nothing remains, or if nothing else explains a 429.
	remaining := header.Get("X-Ratelimit-Remaining")
	if remaining == "0" || remaining == "" && seconds == 0 && response.StatusCode == http.StatusTooManyRequests {
		seconds = max(seconds, untilReset(positive(header.Get("X-Ratelimit-Reset")), now))
	}
	return time.Duration(min(max(seconds, 0), maxWait.Seconds()) * float64(time.Second))
}

// untilReset tells by its size whether a reset is a Unix time, in milliseconds or seconds, or a number of seconds to wait.
func untilReset(reset float64, now time.Time) (seconds float64) {
	switch {
	case reset > 1e12:
		return reset/1000 - float64(now.Unix())
	case reset > 1e9:
		return reset - float64(now.Unix())
	default:
		return reset
	}
}

// positive returns 0 for text that is not a positive number.
func positive(text string) float64 {
	if number, err := strconv.ParseFloat(text, 64); err == nil && number > 0 {
		return number
	}
	return 0
}

// fitsInPoll reports whether a wait leaves at least half of the poll's remaining time for the requests after it.
func fitsInPoll(ctx context.Context, wait time.Duration) bool {
	deadline, limited := ctx.Deadline()
	return !limited || wait <= time.Until(deadline)/2
}

// awaitReset holds the next page back when an earlier one has used up the rate limit.
func (s *Session) awaitReset(ctx context.Context) error {
	wait := time.Until(s.transports.notBefore)
	if wait <= 0 {
		return nil
	}
	if !fitsInPoll(ctx, wait) {
		return pollerr.Errorf(pollerr.BadStatus, "the inventory's rate limit was used up before the last page; ask for larger pages, or less often")
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(wait):
		return nil
	}
}
