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

var violationsGauge = prometheus.NewDesc("vapmirror_violations", "Findings in the published Reports.", []string{"policy", "result"}, nil)

type violation struct {
	policy, result string
}

// reportMetrics counts what the background scan found.
type reportMetrics struct {
	reader  client.Reader
	elected <-chan struct{}

	mu     sync.Mutex
	readAt time.Time
	counts map[violation]int
}

func (m *reportMetrics) Describe(out chan<- *prometheus.Desc) { out <- violationsGauge }

func (m *reportMetrics) Collect(out chan<- prometheus.Metric) {
	if !isClosed(m.elected) {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.counts) == 0 || time.Since(m.readAt) > reportsReadEvery {
		ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
		defer cancel()
		m.counts, m.readAt = map[violation]int{}, time.Now()
		// After a failure nothing is reported, since a partial count would look as if violations had been fixed.
		if err := errors.Join(m.count(ctx, "Report"), m.count(ctx, "ClusterReport")); err != nil {
			log.Log.V(1).Info("the Reports can't be counted", "cause", err.Error())
			clear(m.counts)
		}
	}
	for v, count := range m.counts {
		out <- prometheus.MustNewConstMetric(violationsGauge, prometheus.GaugeValue, float64(count), v.policy, v.result)
	}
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
				m.counts[violation{policy, outcome}]++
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
