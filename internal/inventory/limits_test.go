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

func packedIn(shards int32) func(*spec) {
	return func(s *spec) { s.Packed = &v1alpha1.Packed{Shards: shards} }
}

func TestAPackedListMayBeLonger(t *testing.T) {
	oneToAPage := func(w http.ResponseWriter, r *http.Request) {
		number, _ := strconv.Atoi(r.URL.Query().Get("page"))
		if number < MaxPages {
			w.Header().Set("Link", fmt.Sprintf("<?page=%d>; rel=next", number+1))
		}
		fmt.Fprintf(w, "[%d]", number)
	}
	for name, test := range map[string]struct {
		handler http.HandlerFunc
		want    int
	}{
		"entries": {page(numbered(MaxEntries+1, "%d")), MaxEntries + 1},
		"bytes":   {page(numbered(4000, `"%0500d"`)), 4000},
		"pages":   {oneToAPage, MaxPages + 1},
	} {
		t.Run(name, func(t *testing.T) {
			answer, err := newReader(t, serve(t, test.handler), packedIn(2)).Read(t.Context())
			require.NoError(t, err)
			require.Len(t, answer.Entries, test.want)
		})
	}
}

func TestAPackedListHasLimitsToo(t *testing.T) {
	address := serve(t, page(numbered(9000, `"%0500d"`)))
	_, err := newReader(t, address, packedIn(1)).Read(t.Context())
	require.ErrorContains(t, err, "more than 4 MiB; select fewer attributes, or raise spec.packed.shards")
	require.Equal(t, pollerr.TooLarge, pollerr.ReasonOf(err))
	_, err = newReader(t, address, packedIn(5)).Read(t.Context())
	require.NoError(t, err)

	limits := limitsOf(newSpec("", packedIn(16)))
	require.NoError(t, limits.checkList(2_000_000, 0))
	require.EqualError(t, limits.checkList(2_000_001, 0), "the list has more than 2000000 entries")
}

func TestEqualAttributesCountOnceInAPackedList(t *testing.T) {
	address := serve(t, page(numbered(9000, `"%0500d"`)))
	readWith := func(attributes v1alpha1.Expression) error {
		_, err := newReader(t, address, func(s *spec) {
			packedIn(1)(s)
			s.Select = v1alpha1.Selection{Key: "int(item)", Attributes: attributes}
		}).Read(t.Context())
		return err
	}
	require.NoError(t, readWith("{'v': item.substring(0, 490)}"))
	require.ErrorContains(t, readWith("{'v': item}"), "raise spec.packed.shards")
}

func TestPackingIsNoNewSource(t *testing.T) {
	require.Equal(t, Fingerprint(newSpec("", nil)), Fingerprint(newSpec("", packedIn(4))))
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
	budget := withRoom(8 << 20)
	_, err := sharing(t, budget, long, packedIn(16)).Read(t.Context())
	require.EqualError(t, err, "the list doesn't fit in the controller's memory; select fewer entries, or raise the controller's memory limit")
	require.Equal(t, pollerr.OutOfMemory, pollerr.ReasonOf(err))
	require.Equal(t, "a", read(t, sharing(t, budget, page(`["a"]`), nil)))
	requireUnused(t, budget)
}

func TestEntriesShareEqualAttributes(t *testing.T) {
	answer, err := newReader(t, serve(t, page(`[{"name":"a","v":1},{"name":"b","v":2},{"name":"c","v":1}]`)), byName).Read(t.Context())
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
			reader := newReader(b, serve(b, page(numbered(size.count, size.record))), func(s *spec) { packedIn(16)(s); s.Select = size.selection })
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
