package inventory

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

// read returns a poll's keys joined by spaces, or its reason and error.
func read(t *testing.T, reader *Reader) string {
	answer, err := reader.Read(t.Context())
	if err != nil {
		return fmt.Sprintf("%s: %s", pollerr.ReasonOf(err), err)
	}
	return strings.Join(slices.Sorted(maps.Keys(answer.Entries)), " ")
}

func TestOffset(t *testing.T) {
	all := []string{"a", "b", "c"}
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Contains(t, r.URL.RawQuery, query+";x&")
		from, _ := strconv.Atoi(r.URL.Query().Get("skip"))
		assert.NoError(t, json.NewEncoder(w).Encode(all[from:min(from+2, len(all))]))
	})
	for paging, want := range map[[2]string]string{
		{"skip", ""}: "a b c", {"skip", "3"}: "a b c", {"skip", "4"}: "announced 4 records and gave 3", {"ignored", "4"}: "the pages loop",
	} {
		require.Contains(t, read(t, newReader(t, address, func(s *spec) {
			s.Source.URL += ";x"
			s.Source.Paging = v1alpha1.Paging{Offset: &v1alpha1.Offset{Parameter: paging[0]}, Total: v1alpha1.Expression(paging[1])}
		})), want)
	}
}

func TestACursorThatStandsStill(t *testing.T) {
	require.Contains(t, read(t, newReader(t, serve(t, page(`["a"]`)), func(s *spec) {
		s.Source.Paging.Cursor = &v1alpha1.Cursor{Next: "body[0]", Parameter: "after"}
	})), "the pages loop")
}

func TestConfirmSeesTheTime(t *testing.T) {
	for age, want := range map[string]string{"1h": "a", "-1h": "Incomplete: page 1: spec.source.confirm: is false, so the answer is partial or out of date"} {
		require.Equal(t, want, read(t, newReader(t, serve(t, page(`["a"]`)), func(s *spec) {
			s.Source.Confirm = v1alpha1.Expression(fmt.Sprintf("now - timestamp('%s') < duration('%s')", time.Now().Format(time.RFC3339), age))
		})))
	}
}

func TestETags(t *testing.T) {
	bodies := []string{`["a","b"]`, `["c"]`}
	var statuses []int
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		number, _ := strconv.Atoi(r.URL.Path[1:])
		etag := strconv.Quote(bodies[number-1])
		if r.Header.Get("If-None-Match") == etag {
			statuses = append(statuses, 304)
			w.WriteHeader(http.StatusNotModified)
			return
		}
		statuses = append(statuses, 200)
		w.Header().Set("ETag", etag)
		if number < len(bodies) {
			w.Header().Set("Link", fmt.Sprintf("</%d>; rel=next", number+1))
		}
		fmt.Fprint(w, bodies[number-1])
	})
	reader := newReader(t, address, nil)
	poll := func(keys string, want ...int) {
		t.Helper()
		statuses = nil
		require.Equal(t, keys, read(t, reader))
		require.Equal(t, want, statuses)
	}
	poll("a b c", 200, 200)
	poll("a b c", 304, 304)
	bodies[1] = `["d","e"]`
	poll("a b d e", 304, 200)
	bodies = append(bodies, `["f"]`) // The full last page gains a successor, and keeps its ETag.
	poll("a b d e f", 304, 200, 200)
	reader.secrets = secrets{"inventory": "rotated"}
	poll("a b d e f", 200, 200, 200)
	for range maxReuses {
		poll("a b d e f", 304, 304, 304)
	}
	poll("a b d e f", 200, 200, 200)

	require.Contains(t, read(t, newReader(t, serve(t, status(304, "")), nil)), "answered 304")
}

func TestGzip(t *testing.T) {
	zipped := func(body string, finish func(*gzip.Writer) error) *Reader {
		return newReader(t, serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			writer := gzip.NewWriter(w)
			fmt.Fprint(writer, body)
			_ = finish(writer)
		}), func(s *spec) { s.Source.Format = v1alpha1.FormatLines })
	}
	require.Equal(t, "a b", read(t, zipped("a\nb", (*gzip.Writer).Close)))
	require.Contains(t, read(t, zipped("a\nb", (*gzip.Writer).Flush)), "broke off")
	require.Contains(t, read(t, zipped(strings.Repeat("\n", MaxPageBytes+1), (*gzip.Writer).Close)), "32 MiB")
}
