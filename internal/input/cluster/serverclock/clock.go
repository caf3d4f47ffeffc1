// Package serverclock tells the time on an API server, which is the clock that a lease is compared with.
package serverclock

import (
	"net/http"
	"sync"
	"time"
)

// Clock follows the Date headers of an API server's replies. Until the first reply it gives the local time.
// The zero value is ready to use, from any number of goroutines.
//
// A reply's Date header is in whole seconds and was written at some moment during the request, so it
// gives an earliest and a latest time. The bounds of all replies are intersected, and carried forward
// on the monotonic clock.
type Clock struct {
	mu sync.Mutex
	// When the local clock read at, the server's clock was between earliest and latest.
	at, earliest, latest time.Time
}

// Wrap returns a transport that sets the clock by the Date header of each reply.
func (c *Clock) Wrap(next http.RoundTripper) http.RoundTripper { return &dateReader{c, next} }

type dateReader struct {
	clock *Clock
	next  http.RoundTripper
}

func (d *dateReader) RoundTrip(request *http.Request) (*http.Response, error) {
	sent := time.Now()
	response, err := d.next.RoundTrip(request)
	if err == nil {
		if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
			d.clock.observe(date, sent, time.Now())
		}
	}
	return response, err
}

// WrappedRoundTripper lets client-go reach the transport below.
func (d *dateReader) WrappedRoundTripper() http.RoundTripper { return d.next }

func (c *Clock) observe(date, sent, received time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	earliest, latest := date, date.Add(time.Second+received.Sub(sent))
	// Bounds that contradict this reply are dropped: a clock was set, or another server answered.
	if knownEarliest, knownLatest := c.bounds(received); !c.at.IsZero() && !knownEarliest.After(latest) && !knownLatest.Before(earliest) {
		if knownEarliest.After(earliest) {
			earliest = knownEarliest
		}
		if knownLatest.Before(latest) {
			latest = knownLatest
		}
	}
	c.at, c.earliest, c.latest = received, earliest, latest
}

func (c *Clock) bounds(local time.Time) (earliest, latest time.Time) {
	elapsed := local.Sub(c.at)
	return c.earliest.Add(elapsed), c.latest.Add(elapsed)
}

// read returns the server's time at a local moment. If the local time lies within the known bounds, the clocks may well
// agree, and it returns that. Otherwise it returns the earliest bound, since a lease counted from there is never too
// long.
func (c *Clock) read(local time.Time) time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	wall := local.Round(0)
	if earliest, latest := c.bounds(local); !c.at.IsZero() && (wall.Before(earliest) || wall.After(latest)) {
		return earliest
	}
	return wall
}

// Now returns the time on the API server.
func (c *Clock) Now() time.Time { return c.read(time.Now()) }

// Skew returns how far the local clock is ahead of the API server's.
func (c *Clock) Skew() time.Duration {
	local := time.Now()
	return local.Round(0).Sub(c.read(local))
}
