package inventory

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

const testLimit = 64 << 20

// padded returns a list of one key that takes about size bytes.
func padded(size int) string { return `["a"` + strings.Repeat(" ", size) + "]" }

// withRoom returns a budget whose ceiling is so far above what the tests' process already holds.
func withRoom(bytes int64) *Budget {
	runtime.GC()
	budget := NewBudget(testLimit)
	budget.ceiling = ceiling(memoryInUse() + bytes)
	return budget
}

func sharing(t *testing.T, budget *Budget, handler http.HandlerFunc, edit func(*spec)) *Reader {
	reader := newReader(t, serve(t, handler), edit)
	reader.Share(budget)
	return reader
}

func requireUnused(t *testing.T, budget *Budget) {
	require.True(t, budget.small.TryAcquire(budget.small.size) && budget.large.TryAcquire(budget.large.size), "pages")
	require.True(t, budget.cache.TryAcquire(testLimit/16), "cache")
}

// Each of these is refused only for want of memory, and never by a fixed limit or an estimate.
func TestAPageIsRefusedOnlyIfItCannotFit(t *testing.T) {
	asYAML := func(s *spec) { s.Source.Format = "YAML" }
	items := func(items v1alpha1.Expression) func(*spec) { return func(s *spec) { s.Select.Items = items } }
	for name, test := range map[string]struct {
		body string
		edit func(*spec)
	}{
		"text":       {padded(13 << 20), nil},
		"YAML nodes": {strings.Repeat("- a\n", 150_000), asYAML},
		"wide row":   {"name\na" + strings.Repeat(",", 400_000), func(s *spec) { s.Source.Format, s.Select.Key = "CSV", "item.name" }},
		"copies":     {"[[" + strings.Repeat("[],", 220_000) + "[]]]", items("body.flatten().size() > 0 ? ['a'] : []")},
		"replace":    {`["` + strings.Repeat(",", 3000) + `"]`, items("[body[0].replace(',', body[0] + body[0]).size() > 0 ? 'a' : 'b']")},
	} {
		t.Run(name, func(t *testing.T) {
			tight := withRoom(8 << 20)
			_, err := sharing(t, tight, page(test.body), test.edit).Read(t.Context())
			require.ErrorContains(t, err, "fit in the controller's memory; ask for smaller pages, or raise the controller's memory limit")
			require.Equal(t, pollerr.OutOfMemory, pollerr.ReasonOf(err))
			require.Equal(t, "a", read(t, sharing(t, tight, page(`["a"]`), nil)))
			requireUnused(t, tight)

			if name != "replace" { // CEL's own cost limit refuses that one, once it has been built.
				roomy := withRoom(128 << 20)
				require.Equal(t, "a", read(t, sharing(t, roomy, page(test.body), test.edit)))
				requireUnused(t, roomy)
			}
		})
	}
}

func TestAnEstimateRefusesNothing(t *testing.T) {
	commas := "- a # " + strings.Repeat(",", 1<<20) // Each is taken for a node, 450 MiB in all.
	require.Equal(t, "a", read(t, sharing(t, withRoom(32<<20), page(commas), func(s *spec) { s.Source.Format = "YAML" })))
}

func TestALongCursorIsSent(t *testing.T) {
	cursor := strings.Repeat("x", 2*maxHeaderBytes)
	handler := func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("after") == cursor {
			_, _ = io.WriteString(w, `{"keys":["a"],"next":null}`)
		} else {
			_, _ = io.WriteString(w, `{"keys":[],"next":"?after=`+cursor+`"}`)
		}
	}
	require.Equal(t, "a", read(t, sharing(t, withRoom(testLimit), handler, func(s *spec) {
		s.Select.Items, s.Source.Paging.NextURL = "body.keys", "body.next"
	})))
}

func TestSmallPagesDoNotWaitBehindLargeOnes(t *testing.T) {
	budget := withRoom(testLimit)
	release, err := budget.reserve(t.Context(), budget.large.size)
	require.NoError(t, err)
	require.Equal(t, "a", read(t, sharing(t, budget, page(`["a"]`), nil)))

	large := page(padded(2 << 20))
	_, err = sharing(t, budget, large, func(s *spec) { s.Source.Timeout = &metav1.Duration{Duration: time.Second} }).Read(t.Context())
	require.ErrorContains(t, err, "waited for memory that other mirrors' pages held")
	require.Equal(t, pollerr.OutOfMemory, pollerr.ReasonOf(err))

	time.AfterFunc(50*time.Millisecond, release)
	require.Equal(t, "a", read(t, sharing(t, budget, large, nil)))
	requireUnused(t, budget)
}

func TestAHungInventoryHoldsNoBudget(t *testing.T) {
	budget, hung, resume, result := withRoom(testLimit), make(chan struct{}), make(chan struct{}), make(chan error)
	body := padded(7 << 20)
	reader := sharing(t, budget, pages(page(body, "</2>; rel=next"), func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, body[:len(body)-1])
		close(hung)
		<-resume
		_, _ = io.WriteString(w, "]")
	}), nil)
	go func() {
		_, err := reader.Read(t.Context())
		result <- err
	}()
	<-hung
	other := read(t, sharing(t, budget, page(body), nil)) // The budget has room for only one such page.
	close(resume)
	require.Equal(t, "a", other)
	require.NoError(t, <-result)
	requireUnused(t, budget)
}

func TestCachedPagesShareTheBudget(t *testing.T) {
	var unchanged atomic.Int32
	tagged := func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", `"1"`)
		if r.Header.Get("If-None-Match") != "" {
			unchanged.Add(1)
			w.WriteHeader(http.StatusNotModified)
			return
		}
		_, _ = io.WriteString(w, padded(800<<10))
	}
	budget := withRoom(testLimit)
	readers := make([]*Reader, 7)
	for i := range readers {
		readers[i] = sharing(t, budget, tagged, nil)
	}
	for range 3 {
		for _, reader := range readers {
			require.Equal(t, "a", read(t, reader))
		}
	}
	require.EqualValues(t, 2*5, unchanged.Load(), "five pages fit in 4 MiB")
	for _, reader := range readers {
		reader.Close()
	}
	requireUnused(t, budget)
}

func TestRecordIDsStopAtTheCeiling(t *testing.T) {
	budget := withRoom(8 << 20)
	ids := recordIDs{ceiling: budget.ceiling}
	var err error
	for n := 0; err == nil && n < 1_000_000; n++ {
		_, err = ids.add(strconv.Itoa(n))
	}
	require.ErrorContains(t, err, "no memory left to remember more records")
	byItem := func(s *spec) { s.Source.Paging.RecordID = "item" }
	require.Equal(t, "a", read(t, sharing(t, budget, page(`["a"]`), byItem)), "a small mirror needs no share")
}

func TestLargePagesLeaveNoFileAndNeedNone(t *testing.T) {
	directory := t.TempDir()
	for _, temporary := range []string{directory, filepath.Join(directory, "missing")} {
		t.Setenv("TMPDIR", temporary)
		require.Equal(t, temporary == directory, CheckTempDir() == nil)
		require.Equal(t, "a", read(t, newReader(t, serve(t, page(padded(2*headBytes))), nil)))
	}
	left, err := os.ReadDir(directory)
	require.NoError(t, err)
	require.Empty(t, left)
}

func TestABadStatusKeepsNoFileOfAnEarlierAttempt(t *testing.T) {
	var attempts atomic.Int32
	reader := newReader(t, serve(t, func(w http.ResponseWriter, _ *http.Request) {
		if attempts.Add(1) > 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		w.Header().Set("Content-Length", strconv.Itoa(3*headBytes))
		_, _ = io.WriteString(w, padded(2*headBytes))
	}), nil)
	session, err := reader.openSession(t.Context())
	require.NoError(t, err)
	defer session.close()
	reply, err := session.send(t.Context(), newListing(reader, session).firstPage(), "")
	require.NoError(t, err)
	require.Equal(t, http.StatusServiceUnavailable, reply.status)
	require.Nil(t, reply.download.rest)
}
