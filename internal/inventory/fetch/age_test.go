package fetch

import (
	"fmt"
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

func aged(handler http.HandlerFunc, ages ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header()["Age"] = ages
		handler(w, r)
	}
}

func TestAge(t *testing.T) {
	a, b, linked := sending(`["a"]`), sending(`["b"]`), sending(`["a"]`, `</2>; rel="next"`)
	for name, test := range map[string]struct {
		handler     http.HandlerFunc
		age, minAge int
		reason      pollerr.Reason
	}{
		"no cache":               {handler: a},
		"a brief stay":           {handler: aged(a, "20"), age: 20, minAge: 20},
		"an older first page":    {handler: pages(aged(linked, "30"), aged(b, "5")), age: 30, minAge: 5},
		"an older last page":     {handler: pages(linked, aged(b, "30")), age: 30},
		"a cached redirect":      {handler: pages(aged(status(302, "/2"), "40"), b), age: 40},
		"several values":         {handler: aged(a, "1, 50", "7"), age: 50, minAge: 50},
		"a second to spare":      {handler: aged(a, "3599"), age: 3599, minAge: 3599},
		"maxStaleness itself":    {handler: aged(a, "3600"), reason: pollerr.OutOfDate},
		"too old a last page":    {handler: pages(linked, aged(b, "86400")), reason: pollerr.OutOfDate},
		"too old a redirect":     {handler: pages(aged(status(301, "/2"), "86400"), b), reason: pollerr.OutOfDate},
		"more than a Duration":   {handler: aged(a, "9223372037"), reason: pollerr.OutOfDate},
		"more than 64 bits":      {handler: aged(a, "99999999999999999999999"), reason: pollerr.OutOfDate},
		"negative":               {handler: aged(a, "-1"), reason: pollerr.Malformed},
		"empty":                  {handler: aged(a, ""), reason: pollerr.Malformed},
		"not a number":           {handler: aged(a, "1h"), reason: pollerr.Malformed},
		"a cached error's cause": {handler: aged(status(404, ""), "86400"), reason: pollerr.BadStatus},
	} {
		t.Run(name, func(t *testing.T) {
			_, got, err := poll(t, newClient(t, serve(t, test.handler), nil))
			if test.reason != "" {
				require.Error(t, err)
				require.Equal(t, test.reason, pollerr.ReasonOf(err), err.Error())
				return
			}
			require.NoError(t, err)
			require.Equal(t, time.Duration(test.age)*time.Second, got.Greatest)
			require.Equal(t, time.Duration(test.minAge)*time.Second, got.Least)
		})
	}
}

func TestA304HasItsOwnAge(t *testing.T) {
	ages := make(chan int, 1)
	client := newClient(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		if age := <-ages; age > 0 {
			w.Header().Set("Age", strconv.Itoa(age))
		}
		w.Header().Set("ETag", `"1"`)
		if r.Header.Get("If-None-Match") == `"1"` {
			w.WriteHeader(http.StatusNotModified)
			return
		}
		sending(`["a"]`)(w, r)
	}), nil)
	for _, age := range []int{100, 0, 200} {
		ages <- age
		_, got, err := poll(t, client)
		require.NoError(t, err)
		require.Equal(t, time.Duration(age)*time.Second, got.Greatest)
	}
	ages <- 7200
	_, _, err := poll(t, client)
	require.ErrorContains(t, err, "a cache answered with a copy whose Age has reached spec.maxStaleness (1h0m0s)")
}

func TestCachesAreAskedToRevalidate(t *testing.T) {
	echo := func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Header.Get("Cache-Control")) }
	for want, headers := range map[string][]v1alpha1.Header{"no-cache": nil, "max-age=60": {{Name: "cache-control", Value: "max-age=60"}}} {
		address := serve(t, pages(status(302, "/2"), echo))
		require.Equal(t, want, read(t, newClient(t, address, func(s *source) { s.Headers = headers })))
	}
}
