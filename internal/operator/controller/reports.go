package controller

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
)

const (
	// Reports are large and change once per scan, so they are neither watched nor read for every scrape.
	reportsReadEvery = time.Minute
	reportsPerPage   = 20
)

var (
	violationsGauge = prometheus.NewDesc("vapmirror_violations", "Findings in the published Reports.", []string{"policy", "result", "cause"}, nil)
	upToDateGauge   = prometheus.NewDesc("vapmirror_scan_up_to_date", "1 if the scan succeeds on schedule and its Reports can be counted.", nil, nil)
)

type violation struct {
	policy, result, cause string
}

// reportMetrics counts what the background scan found, and says whether those counts can be relied on.
type reportMetrics struct {
	reader    client.Reader
	namespace string
	elected   <-chan struct{}

	mu     sync.Mutex
	readAt time.Time
	counts map[violation]int
}

func (m *reportMetrics) Describe(out chan<- *prometheus.Desc) {
	out <- violationsGauge
	out <- upToDateGauge
}

func (m *reportMetrics) Collect(out chan<- prometheus.Metric) {
	if !isClosed(m.elected) {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	upToDate := 1.0
	if err := errors.Join(checkScanJob(ctx, m.reader, m.namespace, time.Now()), m.refresh(ctx)); err != nil {
		log.Log.V(1).Info("the scan's counts are not up to date", "cause", err.Error())
		upToDate = 0
	}
	out <- prometheus.MustNewConstMetric(upToDateGauge, prometheus.GaugeValue, upToDate)
	for v, count := range m.counts {
		out <- prometheus.MustNewConstMetric(violationsGauge, prometheus.GaugeValue, float64(count), v.policy, v.result, v.cause)
	}
}

func (m *reportMetrics) refresh(ctx context.Context) error {
	if len(m.counts) > 0 && time.Since(m.readAt) <= reportsReadEvery {
		return nil
	}
	m.counts, m.readAt = map[violation]int{}, time.Now()
	err := errors.Join(m.count(ctx, "Report"), m.count(ctx, "ClusterReport"))
	if err != nil {
		clear(m.counts) // A partial count would look as if violations had been fixed.
	}
	return err
}

func (m *reportMetrics) count(ctx context.Context, kind string) error {
	for token := ""; ; {
		page := &unstructured.UnstructuredList{}
		page.SetGroupVersionKind(schema.GroupVersionKind{Group: "openreports.io", Version: "v1alpha1", Kind: kind + "List"})
		if err := m.reader.List(ctx, page, client.MatchingLabels{v1alpha1.ManagedByLabel: v1alpha1.ManagedByValue}, client.Limit(reportsPerPage), client.Continue(token)); err != nil {
			return err
		}
		for _, report := range page.Items {
			results, _ := report.Object["results"].([]any)
			for _, result := range results {
				fields, _ := result.(map[string]any)
				policy, _ := fields["policy"].(string)
				outcome, _ := fields["result"].(string)
				cause, _, _ := unstructured.NestedString(fields, "properties", "cause")
				m.counts[violation{policy, outcome, cause}]++
			}
		}
		token = page.GetContinue()
		if token == "" {
			return nil
		}
	}
}

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}
