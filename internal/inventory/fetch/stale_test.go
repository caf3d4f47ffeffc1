package fetch

import (
	"testing"

	"github.com/stretchr/testify/require"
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
		_, ages, err := poll(t, newClient(t, serve(t, withHeaders(sending("a"), header)), nil))
		require.NoError(t, err)
		require.Equal(t, isStale, ages.StaleMark != "", header)
	}
}
