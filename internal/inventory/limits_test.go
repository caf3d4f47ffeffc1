package inventory

import (
	"fmt"
	"net/http"
	"runtime"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

func TestTheDocumentedLimits(t *testing.T) {
	require.Equal(t, limits{pollBytes: 1 << 30, pages: 10_000, entries: 2_000_000, listBytes: 256 << 20}, newReader(t, "http://127.0.0.1", nil).limits)
}

func TestAPollMayReachALimitButNotPassIt(t *testing.T) {
	threePages := serve(t, func(w http.ResponseWriter, r *http.Request) {
		number, _ := strconv.Atoi(r.URL.Path[1:])
		if number < 3 {
			w.Header().Set("Link", fmt.Sprintf("</%d>; rel=next", number+1))
		}
		fmt.Fprintf(w, "[%d]", number)
	})
	for _, test := range []struct {
		// set gives the limit the value that the three pages need, less short.
		set  func(l *limits, short int)
		want string
	}{
		{func(l *limits, short int) { l.pages = 3 - short }, "the listing has more than 2 pages$"},
		{func(l *limits, short int) { l.entries = 3 - short }, "the list has more than 2 entries$"},
		{func(l *limits, short int) { l.pollBytes = 9 - short }, "MiB in all$"},
		{func(l *limits, short int) { l.listBytes = int64(8 - short) }, "MiB; select fewer entries or attributes$"},
	} {
		reader := newReader(t, threePages, nil)
		test.set(&reader.limits, 0)
		require.Equal(t, "1 2 3", read(t, reader))
		test.set(&reader.limits, 1)
		require.Regexp(t, "^TooLarge: .*"+test.want, read(t, reader))
	}
}

func TestAListMayBeLongerThanOneObject(t *testing.T) {
	answer, err := newReader(t, serve(t, sending(numbered(4000, `"%0500d"`))), nil).Read(t.Context())
	require.NoError(t, err)
	require.Len(t, answer.Entries, 4000)
}

func TestEqualAttributesCountOnce(t *testing.T) {
	address := serve(t, sending(numbered(100, `"%0500d"`)))
	readWith := func(attributes v1alpha1.Expression) error {
		reader := newReader(t, address, func(s *spec) {
			s.Select = v1alpha1.Selection{Key: "int(item)", Attributes: attributes}
		})
		reader.limits.listBytes = 10_000
		_, err := reader.Read(t.Context())
		return err
	}
	require.NoError(t, readWith("{'v': item.substring(0, 490)}"))
	require.ErrorContains(t, readWith("{'v': item}"), "select fewer entries or attributes")
}

func TestPackingIsNoNewSource(t *testing.T) {
	require.Equal(t, Fingerprint(newSpec("", nil)), Fingerprint(newSpec("", func(s *spec) { s.Packed = &v1alpha1.Packed{Shards: 4} })))
}

func TestAListStopsAtTheCeiling(t *testing.T) {
	const pageSize, pageCount = 10_000, 30
	long := func(w http.ResponseWriter, r *http.Request) {
		number, _ := strconv.Atoi(r.URL.Query().Get("page"))
		if number+1 < pageCount {
			w.Header().Set("Link", fmt.Sprintf("<?page=%d>; rel=next", number+1))
		}
		fmt.Fprint(w, numbered(pageSize, `"`+strconv.Itoa(number)+`-%d"`))
	}
	budget := withRoom(4 << 20)
	_, err := sharing(t, budget, long, nil).Read(t.Context())
	require.EqualError(t, err, "the list doesn't fit in the controller's memory; select fewer entries, or raise the controller's memory limit")
	require.Equal(t, pollerr.OutOfMemory, pollerr.ReasonOf(err))
	require.Equal(t, "a", read(t, sharing(t, budget, sending(`["a"]`), nil)))
	requireUnused(t, budget)
}

func TestEntriesShareEqualAttributes(t *testing.T) {
	answer, err := newReader(t, serve(t, sending(`[{"name":"a","v":1},{"name":"b","v":2},{"name":"c","v":1}]`)), byName).Read(t.Context())
	require.NoError(t, err)
	require.Same(t, &answer.Entries["a"].Raw[0], &answer.Entries["c"].Raw[0])
	require.JSONEq(t, `{"v":2}`, string(answer.Entries["b"].Raw))
}

// BenchmarkRead gives the time of one poll, and the memory that its answer holds.
func BenchmarkRead(b *testing.B) {
	const record = `{"name":"k%07d","status":"available","teams":["search"]}`
	records := v1alpha1.Selection{Where: "item.status == 'available'", Key: "item.name", Attributes: "{'teams': item.teams}"}
	for _, size := range []struct {
		name, record string
		count        int
		selection    v1alpha1.Selection
	}{
		{"50000-keys", `"k%07d"`, 50_000, v1alpha1.Selection{}},
		{"50000-records", record, 50_000, records},
		{"1000000-keys", `"k%07d"`, 1_000_000, v1alpha1.Selection{}},
	} {
		b.Run(size.name, func(b *testing.B) {
			reader := newReader(b, serve(b, sending(numbered(size.count, size.record))), func(s *spec) { s.Select = size.selection })
			reader.Share(NewBudget(512 << 20))
			before := liveBytes()
			var answer Answer
			for b.Loop() {
				next, err := reader.Read(b.Context())
				require.NoError(b, err)
				runtime.KeepAlive(answer) // The controller holds the previous list during a poll.
				answer = next
			}
			b.ReportMetric(float64(liveBytes()-before)/(1<<20), "answer-MiB")
			require.Len(b, answer.Entries, size.count)
		})
	}
}

func liveBytes() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}
