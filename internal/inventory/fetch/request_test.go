package fetch

import (
	"compress/gzip"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

func TestFailedRequests(t *testing.T) {
	lostChunk := func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "- a\n")
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	}
	for name, test := range map[string]struct {
		handler http.HandlerFunc
		reason  pollerr.Reason
		text    string
	}{
		"500":              {status(500, ""), pollerr.BadStatus, "answered 500"},
		"206":              {status(206, ""), pollerr.BadStatus, "answered 206"},
		"a hang-up":        {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, pollerr.Unreachable, "can't be reached"},
		"a redirect loop":  {status(302, "/1?"+query), pollerr.BadStatus, "10 redirects"},
		"a bad redirect":   {status(302, "/%zz?"+query), pollerr.Unreachable, "Location"},
		"half a body":      {halfABody, pollerr.Incomplete, "broke off"},
		"a lost chunk":     {lostChunk, pollerr.Incomplete, "broke off"},
		"too large a page": {sending(strings.Repeat(" ", 1<<20+1)), pollerr.TooLarge, "1 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			client := newClient(t, serve(t, test.handler), nil)
			_, _, err := poll(t, client)
			require.ErrorContains(t, err, test.text)
			require.Equal(t, test.reason, pollerr.ReasonOf(err))
			require.NotContains(t, err.Error(), token)
			require.NotContains(t, err.Error(), query)
			_, _, again := poll(t, client)
			require.EqualError(t, again, err.Error())
		})
	}
}

func TestABodyThatBreaksOffIsAskedForAgain(t *testing.T) {
	var attempts atomic.Int32
	require.Equal(t, "whole", read(t, newClient(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		if attempts.Add(1) == 1 {
			halfABody(w, r)
		} else {
			fmt.Fprint(w, "whole")
		}
	}), nil)))
}

func TestGzip(t *testing.T) {
	zipped := func(body string, finish func(*gzip.Writer) error) *Client {
		return newClient(t, serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			writer := gzip.NewWriter(w)
			fmt.Fprint(writer, body)
			_ = finish(writer)
		}), nil)
	}
	require.Equal(t, "a\nb", read(t, zipped("a\nb", (*gzip.Writer).Close)))
	require.Contains(t, read(t, zipped("a\nb", (*gzip.Writer).Flush)), "broke off")
	require.Contains(t, read(t, zipped(strings.Repeat("\n", 1<<20+1), (*gzip.Writer).Close)), "larger than 1 MiB")
}

func TestLargePagesLeaveNoFileAndNeedNone(t *testing.T) {
	directory, body := t.TempDir(), strings.Repeat("ab", spoolInMemory)
	for _, temporary := range []string{directory, filepath.Join(directory, "missing")} {
		t.Setenv("TMPDIR", temporary)
		require.Equal(t, body, read(t, newClient(t, serve(t, sending(body)), nil)))
	}
	left, err := os.ReadDir(directory)
	require.NoError(t, err)
	require.Empty(t, left)
}

func TestABadStatusKeepsNoFileOfAnEarlierAttempt(t *testing.T) {
	var attempts atomic.Int32
	client := newClient(t, serve(t, func(w http.ResponseWriter, _ *http.Request) {
		if attempts.Add(1) > 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		w.Header().Set("Content-Length", strconv.Itoa(3*spoolInMemory))
		fmt.Fprint(w, strings.Repeat(" ", 2*spoolInMemory))
	}), nil)
	reply, err := open(t, client).send(t.Context(), Request{URL: client.URL().String()}, want{types: "*/*", maxBytes: client.maxPageBytes})
	require.NoError(t, err)
	require.Equal(t, http.StatusServiceUnavailable, reply.status)
	require.Nil(t, reply.body)
}
