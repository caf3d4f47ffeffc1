package inventory

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

func TestStaleMarks(t *testing.T) {
	for header, isStale := range map[string]bool{
		`Warning: 110 - "Response is Stale"`:                true,
		`Warning: 214 - "changed", 111 proxy "no answer"`:   true,
		"Cache-Status: Edge; hit; ttl=-30":                  true,
		"Cache-Status: Edge; fwd=stale; fwd-status=503":     true,
		"X-Cache-Status: UPDATING":                          true,
		"CF-Cache-Status: STALE":                            true,
		"X-Cache: MISS, HIT-STALE":                          true,
		"X-Cache: TCP_REFRESH_FAIL_HIT from a":              true,
		`Warning: 299 - "deprecated"`:                       false,
		"Cache-Status: Edge; fwd=stale; fwd-status=304":     false,
		"Cache-Status: Edge; hit; ttl=30":                   false,
		"CF-Cache-Status: EXPIRED":                          false,
		"Cache-Control: stale-while-revalidate=60":          false,
		"CDN-Cache-Control: max-age=1, stale-if-error=3600": false,
	} {
		answer, err := newReader(t, serve(t, withHeaders(page(`["a"]`), header)), nil).Read(t.Context())
		require.Equal(t, isStale, err != nil && pollerr.ReasonOf(err) == pollerr.OutOfDate, header)
		require.Equal(t, isStale, answer.Stale && answer.Withdraws, header)
		require.Contains(t, answer.Entries, "a", header)
	}
}

func TestAnEmptyStaleCopyWithdrawsNothing(t *testing.T) {
	answer, err := newReader(t, serve(t, withHeaders(page(`[]`), "X-Cache: STALE")), nil).Read(t.Context())
	require.Equal(t, pollerr.TooFewEntries, pollerr.ReasonOf(err))
	require.False(t, answer.Withdraws)
}

func TestAnAnswerHasTheDateOfItsOldestPage(t *testing.T) {
	second := withHeaders(page(`["b"]`), "Date: Thu, 01 Jan 2026 12:00:00 GMT")
	answer, err := newReader(t, serve(t, pages(page(`["a"]`, `</2>; rel=next`), second)), nil).Read(t.Context())
	require.NoError(t, err)
	require.Equal(t, time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC), answer.Date.UTC())
}

func TestAnAnswerSaysIfARedirectDatesIt(t *testing.T) {
	const old = "Date: Sat, 01 Jan 2000 12:00:00 GMT"
	redirect := withHeaders(status(http.StatusMovedPermanently, "/2"), old)
	answer, err := newReader(t, serve(t, pages(redirect, page(`["a"]`))), nil).Read(t.Context())
	require.NoError(t, err)
	require.True(t, answer.DatedByRedirect)

	answer, err = newReader(t, serve(t, pages(redirect, withHeaders(page(`["a"]`), old))), nil).Read(t.Context())
	require.NoError(t, err)
	require.False(t, answer.DatedByRedirect)
}
