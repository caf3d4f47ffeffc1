package inventory

import (
	"context"
	"io"
	"net/http"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory/memory"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

const testLimit = 64 << 20

// padded returns a list of one key that takes about size bytes.
func padded(size int) string { return `["a"` + strings.Repeat(" ", size) + "]" }

// withRoom returns a budget whose ceiling is so far above what the tests' process already holds.
func withRoom(bytes int64) *Budget {
	runtime.GC()
	budget := NewBudget(testLimit)
	budget.ceiling = memory.Ceiling(memory.InUse() + bytes)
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
		"text":       {padded(4 << 20), nil},
		"YAML nodes": {strings.Repeat("- a\n", 30_000), asYAML},
		"wide row":   {"name\na" + strings.Repeat(",", 100_000), func(s *spec) { s.Source.Format, s.Select.Key = "CSV", "item.name" }},
		"copies":     {"[[" + strings.Repeat("[],", 50_000) + "[]]]", items("body.flatten().size() > 0 ? ['a'] : []")},
		"replace":    {`["` + strings.Repeat(",", 3000) + `"]`, items("[body[0].replace(',', body[0] + body[0]).size() > 0 ? 'a' : 'b']")},
	} {
		t.Run(name, func(t *testing.T) {
			tight := withRoom(2 << 20)
			_, err := sharing(t, tight, sending(test.body), test.edit).Read(t.Context())
			require.ErrorContains(t, err, "fit in the controller's memory; ask for smaller pages, or raise the controller's memory limit")
			require.Equal(t, pollerr.OutOfMemory, pollerr.ReasonOf(err))
			require.Equal(t, "a", read(t, sharing(t, tight, sending(`["a"]`), nil)))
			requireUnused(t, tight)

			if name != "replace" { // CEL's own cost limit refuses that one, once it has been built.
				roomy := withRoom(128 << 20)
				require.Equal(t, "a", read(t, sharing(t, roomy, sending(test.body), test.edit)))
				requireUnused(t, roomy)
			}
		})
	}
}

func TestAnEstimateRefusesNothing(t *testing.T) {
	commas := "- a # " + strings.Repeat(",", 1<<20) // Each is taken for a node, 450 MiB in all.
	require.Equal(t, "a", read(t, sharing(t, withRoom(32<<20), sending(commas), func(s *spec) { s.Source.Format = "YAML" })))
}

func TestALongCursorIsSent(t *testing.T) {
	cursor := strings.Repeat("x", 512<<10)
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

// awaitQueue returns once a page waits in a lane. A semaphore that has a waiter grants nothing, not even zero bytes.
func awaitQueue(t *testing.T, l lane) {
	assert.Eventually(t, func() bool { return !l.TryAcquire(0) }, time.Minute, time.Millisecond)
}

func TestSmallPagesDoNotWaitBehindLargeOnes(t *testing.T) {
	budget := withRoom(testLimit)
	release, err := budget.reserve(t.Context(), budget.large.size)
	require.NoError(t, err)

	large := sending(padded(2 << 20))
	waiting, result := sharing(t, budget, large, nil), make(chan error)
	go func() {
		_, err := waiting.Read(t.Context())
		result <- err
	}()
	awaitQueue(t, budget.large)
	require.Equal(t, "a", read(t, sharing(t, budget, sending(`["a"]`), nil)))
	release()
	require.NoError(t, <-result)
	requireUnused(t, budget)
}

// deadline is a context whose deadline passes when the channel is closed.
type deadline chan struct{}

func (d deadline) Deadline() (time.Time, bool) { return time.Time{}, false }
func (d deadline) Done() <-chan struct{}       { return d }
func (d deadline) Value(any) any               { return nil }

func (d deadline) Err() error {
	select {
	case <-d:
		return context.DeadlineExceeded
	default:
		return nil
	}
}

func TestAPageThatWaitsTooLongIsOutOfMemory(t *testing.T) {
	budget := withRoom(testLimit)
	release, err := budget.reserve(t.Context(), budget.large.size)
	require.NoError(t, err)
	ctx := make(deadline)
	go func() {
		awaitQueue(t, budget.large)
		close(ctx)
	}()
	_, err = sharing(t, budget, sending(padded(2<<20)), nil).Read(ctx)
	require.ErrorContains(t, err, "waited for memory that other mirrors' pages held")
	require.Equal(t, pollerr.OutOfMemory, pollerr.ReasonOf(err))
	release()
	requireUnused(t, budget)
}

func TestAHungInventoryHoldsNoBudget(t *testing.T) {
	budget, hung, resume, result := withRoom(testLimit), make(chan struct{}), make(chan struct{}), make(chan error)
	body := padded(7 << 20)
	reader := sharing(t, budget, pages(sending(body, "</2>; rel=next"), func(w http.ResponseWriter, _ *http.Request) {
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
	other := read(t, sharing(t, budget, sending(body), nil)) // The budget has room for only one such page.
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
