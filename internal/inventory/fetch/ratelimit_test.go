package fetch

import (
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestAskedWait(t *testing.T) {
	now := time.Unix(1_800_000_000, 0)
	inAnHour := now.Add(time.Hour)
	reset := strconv.FormatInt(inAnHour.Unix(), 10)
	for name, test := range map[string]struct {
		status  int
		headers []string
		want    time.Duration
	}{
		"seconds":                         {429, []string{"Retry-After", "120"}, 2 * time.Minute},
		"a date":                          {503, []string{"Retry-After", inAnHour.UTC().Format(http.TimeFormat)}, time.Hour},
		"a date on a clock that is ahead": {503, []string{"Retry-After", inAnHour.UTC().Format(http.TimeFormat), "Date", now.Add(50 * time.Minute).UTC().Format(http.TimeFormat)}, 10 * time.Minute},
		"a date in the past":              {503, []string{"Retry-After", now.Add(-time.Hour).UTC().Format(http.TimeFormat)}, 0},
		"Retry-After beside a success":    {200, []string{"Retry-After", "120"}, 0},
		"not a number":                    {429, []string{"Retry-After", "NaN"}, 0},
		"beyond reason":                   {429, []string{"Retry-After", "1e300"}, maxWait},
		"GitHub with calls left":          {200, []string{"X-Ratelimit-Remaining", "7", "X-Ratelimit-Reset", reset}, 0},
		"GitHub's last call":              {200, []string{"X-Ratelimit-Remaining", "0", "X-Ratelimit-Reset", reset}, time.Hour},
		"GitHub's refusal":                {403, []string{"X-Ratelimit-Remaining", "0", "X-Ratelimit-Reset", reset}, time.Hour},
		"GitHub's secondary limit":        {403, []string{"Retry-After", "60", "X-Ratelimit-Remaining", "7", "X-Ratelimit-Reset", reset}, time.Minute},
		"a reset in milliseconds":         {429, []string{"X-Ratelimit-Reset", reset + "000"}, time.Hour},
		"a reset as a length":             {429, []string{"X-Ratelimit-Reset", "30"}, 30 * time.Second},
	} {
		response := &http.Response{StatusCode: test.status, Header: http.Header{}}
		for i := 0; i < len(test.headers); i += 2 {
			response.Header.Set(test.headers[i], test.headers[i+1])
		}
		require.Equal(t, test.want, askedWait(response, now), name)
	}
}

func TestAUsedUpRateLimit(t *testing.T) {
	usedUp := func(next http.HandlerFunc) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("X-Ratelimit-Remaining", "0")
			w.Header().Set("X-Ratelimit-Reset", "3600")
			next(w, r)
		}
	}
	first := sending(`["a"]`, `</2>; rel="next"`)

	client := newClient(t, serve(t, pages(first, usedUp(sending(`["b"]`)))), nil)
	text, _, err := poll(t, client)
	require.NoError(t, err)
	require.Equal(t, `["a"]["b"]`, text)
	require.WithinDuration(t, time.Now().Add(time.Hour), client.NotBefore(), time.Minute)

	client = newClient(t, serve(t, pages(usedUp(first), func(http.ResponseWriter, *http.Request) { t.Error("the next page was asked for") })), nil)
	_, _, err = poll(t, client)
	require.ErrorContains(t, err, "used up before the last page")
	require.WithinDuration(t, time.Now().Add(time.Hour), client.NotBefore(), time.Minute)
}
