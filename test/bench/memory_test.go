package bench

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/test/harness"
)

// startLargePage serves one page of 30 MiB, in which one record in a hundred is available.
func startLargePage(b *testing.B) *httptest.Server {
	var records bytes.Buffer
	count := 0
	for ; records.Len() < 30<<20; count++ {
		status := "retired"
		if count%100 == 0 {
			status = "available"
		}
		fmt.Fprintf(&records, `,{"id":%d,"name":%q,"status":%q,"teams":["search"],"site":{"id":7,"rack":"r12"}}`, count, listedKey(count), status)
	}
	page := fmt.Appendf(nil, `{"count":%d,"next":null,"results":[%s]}`, count, records.Bytes()[1:])
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(page) }))
	b.Cleanup(server.Close)
	return server
}

// BenchmarkMirrorsOfLargePages runs ten mirrors of 30 MiB pages under the chart's memory limit, beside a
// small mirror with a short lease.
func BenchmarkMirrorsOfLargePages(b *testing.B) {
	const mirrors, length = 10, 70 * time.Second
	cluster, large := startMirrorCluster(b), startLargePage(b)
	controller := startBesideHealthyMirror(b, cluster)
	for number := range mirrors {
		createMirror(b, cluster, fmt.Sprintf("large-%d", number), large.URL, 30*time.Second, 5*time.Minute)
	}

	var confirmed, allConfirmedAfter float64
	for started := time.Now(); time.Since(started) < length; time.Sleep(250 * time.Millisecond) {
		confirmed = 0
		for _, m := range otherMirrors(b, cluster) {
			if m.Status.State == v1alpha1.StateConfirmed {
				confirmed++
			}
		}
		if confirmed == mirrors && allConfirmedAfter == 0 {
			allConfirmedAfter = time.Since(started).Seconds()
		}
	}
	peak := runningPeakMiB(b, controller)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(peak, "peak-MiB")
	b.ReportMetric(confirmed, "confirmed")
	b.ReportMetric(allConfirmedAfter, "all-confirmed-s")
	require.Less(b, peak, 512.0)
	require.NotZero(b, confirmed, "no large page was read")
}

// BenchmarkMirrorsOfDensePages runs the pages and expressions that take the most memory for their size,
// two mirrors of each at once. Any of them may fail, but not the controller or the small mirror beside them.
func BenchmarkMirrorsOfDensePages(b *testing.B) {
	const length = 70 * time.Second
	fill := func(unit string, mib int) string { return strings.Repeat(unit, (mib<<20-100)/len(unit)) }
	cluster := startMirrorCluster(b)
	controller := startBesideHealthyMirror(b, cluster)
	for name, dense := range map[string]struct {
		format v1alpha1.Format
		page   string
		items  v1alpha1.Expression
	}{
		"yaml-nodes": {v1alpha1.FormatYAML, "[" + fill("0,", 4) + "0]", "[body[0]]"},
		"yaml-maps":  {v1alpha1.FormatYAML, "[" + fill("{a},", 4) + "0]", "[size(body)]"},
		"copies":     {v1alpha1.FormatJSON, "[" + fill("[],", 32) + "[]]", "body.reverse()"},
		"split":      {v1alpha1.FormatJSON, `"` + fill(",", 32) + `"`, "body.split(',')"},
		"cells":      {v1alpha1.FormatCSV, "name\na" + fill(",", 32), "[body[0].name]"},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, dense.page) }))
		b.Cleanup(server.Close)
		for number := range 2 {
			m, err := harness.SampleMirror(server.URL, 10*time.Second, 5*time.Minute)
			require.NoError(b, err)
			m.Name = fmt.Sprintf("%s-%d", name, number)
			m.Spec.Source.Format, m.Spec.Source.Paging, m.Spec.Select = dense.format, v1alpha1.Paging{}, v1alpha1.Selection{Items: dense.items}
			require.NoError(b, cluster.Create(b.Context(), m))
		}
	}
	outOfMemory := map[string]bool{}
	for started := time.Now(); time.Since(started) < length; time.Sleep(250 * time.Millisecond) {
		for _, m := range otherMirrors(b, cluster) {
			if ready := meta.FindStatusCondition(m.Status.Conditions, "Ready"); ready != nil && ready.Reason == "OutOfMemory" {
				outOfMemory[m.Name] = true
			}
		}
	}
	peak := runningPeakMiB(b, controller)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(peak, "peak-MiB")
	b.ReportMetric(float64(len(outOfMemory)), "out-of-memory")
	require.Less(b, peak, 512.0)
	require.NotEmpty(b, outOfMemory, "no page reached the limit")
}

// startBesideHealthyMirror starts a controller under the chart's memory limit, with a small mirror that has a short lease.
func startBesideHealthyMirror(b *testing.B, cluster *harness.Cluster) *harness.Process {
	createMirror(b, cluster, "healthy", startListing(b, 100, "search").URL, time.Second, 10*time.Second)
	controller, err := cluster.StartController("--memory-limit=512Mi")
	require.NoError(b, err)
	_, err = cluster.WaitForState(b.Context(), "healthy", v1alpha1.StateConfirmed)
	require.NoError(b, err)
	return controller
}

// otherMirrors requires that the healthy mirror is Confirmed, and returns the rest.
func otherMirrors(b *testing.B, cluster *harness.Cluster) (others []v1alpha1.InventoryMirror) {
	var list v1alpha1.InventoryMirrorList
	require.NoError(b, cluster.List(b.Context(), &list))
	for _, m := range list.Items {
		if m.Name == "healthy" {
			require.Equal(b, v1alpha1.StateConfirmed, m.Status.State, "%v", m.Status.Conditions)
		} else {
			others = append(others, m)
		}
	}
	return others
}

// BenchmarkFetchOfLargePage measures vapmirror fetch on one page of 30 MiB.
func BenchmarkFetchOfLargePage(b *testing.B) {
	mirror, file := filepath.Join(b.TempDir(), "mirror.yaml"), filepath.Join(b.TempDir(), "figures")
	require.NoError(b, os.WriteFile(mirror, fmt.Appendf(nil, `
apiVersion: vapmirror.io/v1alpha1
kind: InventoryMirror
metadata: {name: large}
spec:
  source: {url: %q, allowPlainHTTP: true}
  select: {items: body.results, where: item.status == 'available', key: item.name, attributes: "{'teams': item.teams}"}
  maxStaleness: 5m
`, startLargePage(b).URL), 0o600))
	outcome, err := harness.Command(b.Context(), "", "", build(b, "meter"), file, harness.Program("vapmirror"), "fetch", mirror)
	require.NoError(b, err)
	require.Zero(b, outcome.Code, outcome.Stderr)
	require.Contains(b, outcome.Stdout, listedKey(100))
	figures := readFigures(b, file)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(figures.cpu, "cpu-s")
	b.ReportMetric(figures.mib, "peak-MiB")
	require.Less(b, figures.mib, 250.0)
}
