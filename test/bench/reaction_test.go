package bench

import (
	"fmt"
	"net"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/test/harness"
)

// BenchmarkReaction times the way from a change of a watched object, or a call of the receiver, to the first refusal.
func BenchmarkReaction(b *testing.B) {
	const size, rounds = 100, 15
	cluster := startMirrorCluster(b)
	listener, err := new(net.ListenConfig).Listen(b.Context(), "tcp", "127.0.0.1:0")
	require.NoError(b, err)
	require.NoError(b, listener.Close())
	_, err = cluster.StartController("--receiver-bind-address", listener.Addr().String())
	require.NoError(b, err)

	median := func(name, url string, edit func(*v1alpha1.InventoryMirrorSpec), withdraw func(number int)) float64 {
		m, err := harness.SampleMirror(url, 5*time.Minute, 15*time.Minute)
		require.NoError(b, err)
		m.Name = name
		edit(&m.Spec)
		require.NoError(b, cluster.Create(b.Context(), m))
		installRule(b, cluster, name, nodeClasses.rule(name))
		var milliseconds []float64
		for number := size - 1; number >= size-rounds; number-- {
			workload := nodeClasses.workload(name, listedKey(number))
			awaitVerdicts(b, cluster, workload, nodeClasses.workload(name, listedKey(size)))
			time.Sleep(time.Second) // The last round's status and Events are written by then.
			began := time.Now()
			withdraw(number)
			var refusal error
			for ; refusal == nil && time.Since(began) < time.Minute; time.Sleep(2 * time.Millisecond) {
				refusal = cluster.Create(b.Context(), workload.DeepCopy(), client.DryRunAll)
			}
			milliseconds = append(milliseconds, time.Since(began).Seconds()*1000)
			require.ErrorContains(b, refusal, "is not in the inventory")
		}
		slices.Sort(milliseconds)
		b.ReportMetric(milliseconds[rounds-1], name+"-max-ms")
		return milliseconds[rounds/2]
	}

	class := func(number int) *corev1.ConfigMap {
		return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "classes", Name: listedKey(number)}}
	}
	require.NoError(b, cluster.CreateNamespace(b.Context(), "classes"))
	for number := range size {
		require.NoError(b, cluster.Create(b.Context(), class(number)))
	}
	b.ReportMetric(median("watched", "", func(spec *v1alpha1.InventoryMirrorSpec) {
		spec.Source = v1alpha1.Source{Kubernetes: &v1alpha1.KubernetesSource{APIVersion: "v1", Kind: "ConfigMap", Namespace: "classes"}}
		spec.Select = v1alpha1.Selection{Attributes: v1alpha1.Expression(nodeClasses.attributes)}
	}, func(number int) { require.NoError(b, cluster.Delete(b.Context(), class(number))) }), "watched-ms")

	inventory := startListing(b, size, "*")
	b.ReportMetric(median("called", inventory.URL, harness.WithReceiver, func(number int) {
		inventory.size.Store(int64(number))
		code, err := harness.CallReceiver(b.Context(), listener.Addr().String(), "called", harness.InventoryToken, fmt.Sprint(number))
		require.NoError(b, err)
		require.Equal(b, http.StatusAccepted, code)
	}), "called-ms")
	b.ReportMetric(0, "ns/op")
}
