package inventory

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

func TestAStaleCopyOnlyWithdraws(t *testing.T) {
	answer, err := newReader(t, serve(t, withHeaders(sending(`["a"]`), "X-Cache: STALE")), nil).Read(t.Context())
	require.ErrorContains(t, err, "in the header X-Cache")
	require.Equal(t, pollerr.OutOfDate, pollerr.ReasonOf(err))
	require.True(t, answer.Stale && answer.Withdraws)
	require.Contains(t, answer.Entries, "a")
}

func TestAnAnswerHasTheAgesOfItsPages(t *testing.T) {
	first, second := withHeaders(sending(`["a"]`, `</2>; rel=next`), "Age: 30"), withHeaders(sending(`["b"]`), "Age: 5")
	answer, err := newReader(t, serve(t, pages(first, second)), nil).Read(t.Context())
	require.NoError(t, err)
	require.Equal(t, []time.Duration{30 * time.Second, 5 * time.Second}, []time.Duration{answer.Age, answer.MinAge})
	require.False(t, answer.Stale || answer.Withdraws)

	tooOld := newReader(t, serve(t, withHeaders(sending(`["a"]`), "Age: 3600")), nil)
	require.Contains(t, read(t, tooOld), "OutOfDate: page 1: a cache answered with a copy whose Age has reached spec.maxStaleness (1h0m0s)")
}

func TestAReaderKnowsHowLongItWasAskedToWait(t *testing.T) {
	reader := newReader(t, serve(t, withHeaders(status(http.StatusTooManyRequests, ""), "Retry-After: 3600")), nil)
	require.Contains(t, read(t, reader), "answered 429")
	require.WithinDuration(t, time.Now().Add(time.Hour), reader.NotBefore(), time.Minute)
}

func TestAnEmptyStaleCopyWithdrawsNothing(t *testing.T) {
	answer, err := newReader(t, serve(t, withHeaders(sending(`[]`), "X-Cache: STALE")), nil).Read(t.Context())
	require.Equal(t, pollerr.TooFewEntries, pollerr.ReasonOf(err))
	require.False(t, answer.Withdraws)
}

func TestAnAnswerHasTheDateOfItsOldestPage(t *testing.T) {
	second := withHeaders(sending(`["b"]`), "Date: Thu, 01 Jan 2026 12:00:00 GMT")
	answer, err := newReader(t, serve(t, pages(sending(`["a"]`, `</2>; rel=next`), second)), nil).Read(t.Context())
	require.NoError(t, err)
	require.Equal(t, time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC), answer.Date.UTC())
}

func TestAnAnswerSaysIfARedirectDatesIt(t *testing.T) {
	const old = "Date: Sat, 01 Jan 2000 12:00:00 GMT"
	redirect := withHeaders(status(http.StatusMovedPermanently, "/2"), old)
	answer, err := newReader(t, serve(t, pages(redirect, sending(`["a"]`))), nil).Read(t.Context())
	require.NoError(t, err)
	require.True(t, answer.DatedByRedirect)

	answer, err = newReader(t, serve(t, pages(redirect, withHeaders(sending(`["a"]`), old))), nil).Read(t.Context())
	require.NoError(t, err)
	require.False(t, answer.DatedByRedirect)
}
