package controller

import (
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"
)

// scrape returns a collector's gauges and counters, by their names followed by the values of their labels.
func scrape(t *testing.T, collector prometheus.Collector) map[string]float64 {
	registry := prometheus.NewRegistry()
	require.NoError(t, registry.Register(collector))
	families, err := registry.Gather()
	require.NoError(t, err)
	series := map[string]float64{}
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			name := strings.TrimPrefix(family.GetName(), "vapmirror_")
			for _, label := range metric.GetLabel() {
				name += " " + label.GetValue()
			}
			series[name] = metric.GetGauge().GetValue() + metric.GetCounter().GetValue()
		}
	}
	return series
}

func TestMetrics(t *testing.T) {
	inWorld(t, func(w *world) {
		t, elected := w.t, make(chan struct{})
		collector := newMetrics(w.admin, elected, w.leader.clock)
		w.leader.pollers.metrics = collector
		confirmed(w)
		collector.observePoll(testName, nil, time.Second)
		collector.observePoll(testName, errDown, time.Second)
		require.Empty(t, scrape(t, collector), "a replica that doesn't lead")

		close(elected)
		w.wait(9 * time.Second)
		require.Subset(t, scrape(t, collector), map[string]float64{
			"mirror_entries teams": 3, "mirror_ready teams": 1, "mirror_fail_closed teams": 0, "mirror_seconds_until_narrowing teams": 50,
			"mirror_state teams Confirmed": 1, "mirror_state teams Narrowed": 0, "mirror_waits_past_lease teams": 0,
			"polls_total teams Complete": 1, "polls_total teams Unreachable": 1,
		})

		w.pollerSees(func(results *pollResults) { results.waitsUntil = time.Now().Add(time.Hour) })
		time.Sleep(testLease)
		require.Subset(t, scrape(t, collector), map[string]float64{"mirror_seconds_until_narrowing teams": 0, "mirror_waits_past_lease teams": 1},
			"the status hasn't caught up with the end of the lease")
		w.wait(time.Second)
		require.Subset(t, scrape(t, collector), map[string]float64{
			"mirror_entries teams": 1, "mirror_ready teams": 0, "mirror_state teams Confirmed": 0, "mirror_state teams Narrowed": 1,
		})

		w.delete(mirrorID)
		require.Equal(t, map[string]float64{"clock_skew_seconds": 0}, scrape(t, collector), "a deleted mirror leaves no series")
	})
}
