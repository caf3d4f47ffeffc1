package bench

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/history"
	"github.com/vapmirror/vapmirror/internal/list/param"
	"github.com/vapmirror/vapmirror/test/harness"
)

// BenchmarkWithdrawal times the way from the poll that sees a withdrawal to the API server's first refusal.
func BenchmarkWithdrawal(b *testing.B) {
	cluster := startMirrorCluster(b)
	startBesideHealthyMirror(b, cluster)
	median := func(list *mirroredList) float64 {
		var seconds []float64
		for range 5 {
			seconds = append(seconds, list.withdraw(b))
		}
		slices.Sort(seconds)
		return seconds[len(seconds)/2]
	}
	short, long := median(mirrorList(b, cluster, 10)), median(mirrorList(b, cluster, 50_000))
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(short, "s/10-entries")
	b.ReportMetric(long, "s/50000-entries")
	ratio(b, "x-10-entries", long, short)
}

// BenchmarkMirrorOfAMillion publishes a million entries and changes them, under the chart's memory limit and
// beside a small mirror with a short lease.
func BenchmarkMirrorOfAMillion(b *testing.B) {
	cluster := startMirrorCluster(b)
	controller := startBesideHealthyMirror(b, cluster)
	began := time.Now()
	list := mirrorList(b, cluster, 1_000_000)
	b.ReportMetric(time.Since(began).Seconds(), "publish-s")
	before, size := storedConfigMaps(b, cluster, nil)
	b.ReportMetric(size, "stored-MiB")
	b.ReportMetric(list.withdraw(b), "withdrawal-s")
	_, size = storedConfigMaps(b, cluster, before)
	b.ReportMetric(size, "rewritten-MiB")
	list.withdraw(b)
	list.withdraw(b)
	b.ReportMetric(list.renew(b), "renewal-KiB")
	peak := runningPeakMiB(b, controller)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(peak, "peak-MiB")
	require.Less(b, peak, 512.0)
}

// storedConfigMaps returns the versions of the heads and shards, and the MiB of those that an earlier call didn't see.
func storedConfigMaps(b *testing.B, cluster *harness.Cluster, earlier []string) (versions []string, mib float64) {
	var list corev1.ConfigMapList
	require.NoError(b, cluster.List(b.Context(), &list, client.InNamespace(harness.OperatorNamespace)))
	for _, object := range slices.DeleteFunc(list.Items, func(object corev1.ConfigMap) bool { return history.IsName(object.Name) }) {
		if versions = append(versions, object.ResourceVersion); !slices.Contains(earlier, object.ResourceVersion) {
			mib += float64(object.Size()) / (1 << 20)
		}
	}
	return versions, mib
}

// mirroredList is an inventory with its mirror, and a rule that is enforced in the namespace of the same name.
type mirroredList struct {
	cluster   *harness.Cluster
	inventory *listing
	name      string
}

func mirrorList(b *testing.B, cluster *harness.Cluster, size int) *mirroredList {
	list := &mirroredList{cluster, startListing(b, size, "*"), fmt.Sprint("list-of-", size)}
	m, err := harness.SampleMirror(list.inventory.URL, time.Hour, 3*time.Hour)
	require.NoError(b, err)
	m.Name = list.name
	require.NoError(b, cluster.Create(b.Context(), m))
	list.await(b, func() bool {
		return slices.ContainsFunc(otherMirrors(b, cluster), func(m v1alpha1.InventoryMirror) bool {
			return m.Name == list.name && m.Status.State == v1alpha1.StateConfirmed
		})
	})
	installRule(b, cluster, list.name, nodeClasses.rule(list.name))
	awaitVerdicts(b, cluster, nodeClasses.workload(list.name, listedKey(size-1)), nodeClasses.workload(list.name, listedKey(size)))
	return list
}

// withdraw takes the last key out, asks for a poll, and returns the seconds from its start to the first refusal.
func (l *mirroredList) withdraw(b *testing.B) float64 {
	size := int(l.inventory.size.Add(-1))
	m := &v1alpha1.InventoryMirror{}
	m.Name = l.name
	require.NoError(b, l.cluster.Patch(b.Context(), m, client.RawPatch(client.Merge.Type(),
		fmt.Appendf(nil, `{"metadata": {"annotations": {%q: "%d"}}}`, v1alpha1.PollAnnotation, size))))
	var refusal error
	l.await(b, func() bool {
		refusal = l.cluster.Create(b.Context(), nodeClasses.workload(l.name, listedKey(size)), client.DryRunAll)
		return refusal != nil
	})
	seconds := time.Since(l.inventory.firstPollAt(size)).Seconds()
	require.ErrorContains(b, refusal, "is not in the inventory")
	return seconds
}

// renew lengthens the lease, and returns the KiB of the list's objects that were written for it, as JSON.
func (l *mirroredList) renew(b *testing.B) (kib float64) {
	objects := func() map[string]int {
		time.Sleep(10 * time.Second) // What follows a change of the head has been written by then.
		sizes := map[string]int{}
		for _, kind := range []schema.GroupVersionKind{
			corev1.SchemeGroupVersion.WithKind("ConfigMap"), batchv1.SchemeGroupVersion.WithKind("Job"), v1alpha1.GroupVersion.WithKind("Allowlist"),
			v1alpha1.GroupVersion.WithKind("InventoryCheckpoint"), v1alpha1.GroupVersion.WithKind("InventoryMirror"),
		} {
			var all unstructured.UnstructuredList
			all.SetGroupVersionKind(kind)
			require.NoError(b, l.cluster.List(b.Context(), &all))
			for _, object := range all.Items {
				if text, _ := object.MarshalJSON(); strings.HasPrefix(object.GetName(), l.name) {
					sizes[kind.Kind+object.GetResourceVersion()] = len(text)
				}
			}
		}
		return sizes
	}
	before, m := objects(), &v1alpha1.InventoryMirror{}
	m.Name = l.name
	require.NoError(b, l.cluster.Patch(b.Context(), m, client.RawPatch(client.Merge.Type(), []byte(`{"spec": {"maxStaleness": "4h"}}`))))
	l.await(b, func() bool {
		heads, err := l.cluster.Params(b.Context(), l.name, param.RoleHead)
		require.NoError(b, err)
		head, err := param.ReadHead(heads[0])
		return err == nil && time.Until(head.ValidUntil.Time) > 3*time.Hour
	})
	for version, size := range objects() {
		if before[version] == 0 {
			kib += float64(size) / (1 << 10)
		}
	}
	return kib
}

// await pauses for longer as time goes by, so that it times a short wait exactly and doesn't slow a long one.
func (l *mirroredList) await(b *testing.B, done func() bool) {
	for began := time.Now(); !done(); time.Sleep(time.Since(began) / 20) {
		if time.Since(began) > time.Second {
			others := otherMirrors(b, l.cluster)
			require.Less(b, time.Since(began), 3*time.Minute, "%v", others)
		}
	}
}
