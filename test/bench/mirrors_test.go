package bench

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/test/harness"
)

// BenchmarkManyMirrors starts a controller on 200 mirrors at once, as after a restart. The lease is
// short enough for every list to be renewed during the run.
func BenchmarkManyMirrors(b *testing.B) {
	const (
		mirrors, entries       = 200, 1000
		interval, maxStaleness = 10 * time.Second, 40 * time.Second
		length                 = 40 * time.Second
	)
	cluster := startMirrorCluster(b)
	inventory := startListing(b, entries, "search")
	for number := range mirrors {
		name := fmt.Sprintf("mirror-%d", number)
		createMirror(b, cluster, name, inventory.URL+"/"+name, interval, maxStaleness)
	}
	started := time.Now()
	controller, err := cluster.StartController()
	require.NoError(b, err)
	time.Sleep(length)
	ended := time.Now()
	b.ReportMetric(runningPeakMiB(b, controller), "peak-MiB")
	controller.Kill()

	var list v1alpha1.InventoryMirrorList
	require.NoError(b, cluster.List(b.Context(), &list))
	var strays []time.Duration
	var lastToStart time.Duration
	var confirmed, unpolled float64
	for _, m := range list.Items {
		if m.Status.State == v1alpha1.StateConfirmed && m.Status.Entries == entries {
			confirmed++
		}
		polls := inventory.pollsOf("/" + m.Name)
		if len(polls) == 0 {
			unpolled++
			continue
		}
		lastToStart = max(lastToStart, polls[0].Sub(started))
		for index := 1; index < len(polls); index++ {
			strays = append(strays, (polls[index].Sub(polls[index-1]) - interval).Abs())
		}
		// A poll that never came leaves no gap to measure.
		if overdue := ended.Sub(polls[len(polls)-1]) - interval; overdue > 0 {
			strays = append(strays, overdue)
		}
	}
	require.NotEmpty(b, strays, controller.Log())
	slices.Sort(strays)
	b.ReportMetric(confirmed, "confirmed")
	b.ReportMetric(unpolled, "never-polled")
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(lastToStart.Seconds(), "last-first-poll-s")
	b.ReportMetric(strays[len(strays)/2].Seconds()*1000, "stray-median-ms")
	b.ReportMetric(strays[len(strays)*99/100].Seconds()*1000, "stray-p99-ms")
	b.ReportMetric(strays[len(strays)-1].Seconds()*1000, "stray-max-ms")
}

func startMirrorCluster(b *testing.B) *harness.Cluster {
	if _, err := os.Stat("/proc/self/status"); err != nil {
		b.Skip("the controller's memory is read from /proc")
	}
	cluster, err := harness.Start(b.Context(), harness.Options{Controllers: true})
	require.NoError(b, err)
	b.Cleanup(func() { require.NoError(b, cluster.Stop()) })
	require.NoError(b, cluster.Create(b.Context(), harness.TokenSecret()))
	return cluster
}

func createMirror(b *testing.B, cluster *harness.Cluster, name, url string, interval, maxStaleness time.Duration) {
	m, err := harness.SampleMirror(url, interval, maxStaleness)
	require.NoError(b, err)
	m.Name = name
	require.NoError(b, cluster.Create(b.Context(), m))
}

// runningPeakMiB returns the most memory that a running process has held.
func runningPeakMiB(b *testing.B, process *harness.Process) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", process.Pid))
	require.NoError(b, err, process.Log())
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kib float64
	_, err = fmt.Sscan(rest, &kib)
	require.NoError(b, err)
	return kib / 1024
}

// listing serves the same long list under every path, and notes when each poll starts.
type listing struct {
	*httptest.Server
	size atomic.Int64

	mu    sync.Mutex
	polls map[string][]time.Time
	// firstSeen is when a poll first began at each size.
	firstSeen map[int]time.Time
}

func listedKey(number int) string { return fmt.Sprintf("k%05d", number) }

func startListing(b *testing.B, size int, team string) *listing {
	const pageSize = 1000
	// Encoded once, so that the inventory takes little of the processors that it shares.
	records := make([]string, size)
	for number := range records {
		record, err := json.Marshal(harness.Record{Name: listedKey(number), Status: "available", Teams: []string{team}})
		require.NoError(b, err)
		records[number] = string(record)
	}
	l := &listing{polls: map[string][]time.Time{}, firstSeen: map[int]time.Time{}}
	l.size.Store(int64(size))
	l.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		offset, _ := strconv.Atoi(r.URL.Query().Get("offset"))
		count := int(l.size.Load())
		if offset == 0 {
			l.mu.Lock()
			l.polls[r.URL.Path] = append(l.polls[r.URL.Path], time.Now())
			if l.firstSeen[count].IsZero() {
				l.firstSeen[count] = time.Now()
			}
			l.mu.Unlock()
		}
		end, next := min(offset+pageSize, count), "null"
		if end < count {
			next = fmt.Sprintf(`"?offset=%d"`, end)
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"count":%d,"next":%s,"results":[%s]}`, count, next, strings.Join(records[offset:end], ","))
	}))
	b.Cleanup(l.Close)
	return l
}

func (l *listing) pollsOf(path string) []time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.polls[path])
}

func (l *listing) firstPollAt(size int) time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.firstSeen[size]
}
