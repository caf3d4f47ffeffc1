package controller

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/cluster/serverclock"
)

const scrapeTimeout = 5 * time.Second

// gauge is a figure that is read from a mirror's status when it is scraped.
type gauge struct {
	description *prometheus.Desc
	value       func(m *v1alpha1.InventoryMirror, now time.Time) float64
}

func newGauge(name, help string, value func(*v1alpha1.InventoryMirror, time.Time) float64) gauge {
	return gauge{prometheus.NewDesc("vapmirror_mirror_"+name, help, []string{"mirror"}, nil), value}
}

func number(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

func isTrue(conditionType string) func(*v1alpha1.InventoryMirror, time.Time) float64 {
	return func(m *v1alpha1.InventoryMirror, _ time.Time) float64 {
		return number(meta.IsStatusConditionTrue(m.Status.Conditions, conditionType))
	}
}

var gauges = []gauge{
	newGauge("entries", "Entries in the published list.", func(m *v1alpha1.InventoryMirror, _ time.Time) float64 { return float64(m.Status.Entries) }),
	newGauge("seconds_until_narrowing", "Time left on the lease; 0 once narrowed.", func(m *v1alpha1.InventoryMirror, now time.Time) float64 {
		if m.Status.NarrowsAt == nil {
			return 0
		}
		return max(0, m.Status.NarrowsAt.Sub(now).Seconds())
	}),
	newGauge("max_staleness_seconds", "spec.maxStaleness.", func(m *v1alpha1.InventoryMirror, _ time.Time) float64 { return m.Spec.MaxStaleness.Seconds() }),
	newGauge("held_additions", "Keys that the growth guard holds back.", func(m *v1alpha1.InventoryMirror, _ time.Time) float64 {
		return float64(ptr.Deref(m.Status.Held, v1alpha1.Held{}).Additions)
	}),
	newGauge("held_removals", "Keys that the shrink guard keeps in a Denylist.", func(m *v1alpha1.InventoryMirror, _ time.Time) float64 {
		return float64(ptr.Deref(m.Status.Held, v1alpha1.Held{}).Removals)
	}),
	newGauge("exceptions", "Exceptions in force.", func(m *v1alpha1.InventoryMirror, _ time.Time) float64 { return float64(m.Status.Exceptions) }),
	newGauge("override_active", "1 while an override is in force.", isTrue(v1alpha1.ConditionOverridden)),
	newGauge("outgrown", "1 while a binding reads an Allowlist or a Denylist that is too small for the list.", isTrue(v1alpha1.ConditionOutgrown)),
	newGauge("waits_past_lease", "1 while the inventory's rate limit puts the next poll off until after the lease has ended.", func(m *v1alpha1.InventoryMirror, _ time.Time) float64 {
		waiting := meta.FindStatusCondition(m.Status.Conditions, v1alpha1.ConditionWaiting)
		return number(waiting != nil && waiting.Reason == reasonLeaseEndsFirst)
	}),
	newGauge("unwatched", "1 while a source inside the cluster can be listed but not watched.", isTrue(v1alpha1.ConditionUnwatched)),
	newGauge("ready", "1 if the last poll confirmed the inventory and its list is published.", isTrue(v1alpha1.ConditionReady)),
	newGauge("fail_closed", "1 if every binding of the list refuses when it narrows.", isTrue(v1alpha1.ConditionFailClosed)),
}

var (
	stateGauge = prometheus.NewDesc("vapmirror_mirror_state", "1 for the mirror's state, 0 for the others.", []string{"mirror", "state"}, nil)
	skewGauge  = prometheus.NewDesc("vapmirror_clock_skew_seconds", "How far the controller's clock is ahead of the API server's.", nil, nil)
	states     = []v1alpha1.MirrorState{
		v1alpha1.StatePending, v1alpha1.StateConfirmed, v1alpha1.StateStale, v1alpha1.StateNarrowed, v1alpha1.StateOverridden, v1alpha1.StateUnpublished,
	}
)

// metrics is the controller's collector. Only the leader reports, so that no series is counted twice.
type metrics struct {
	reader    client.Reader
	elected   <-chan struct{}
	clock     *serverclock.Clock
	polls     *prometheus.CounterVec
	durations *prometheus.HistogramVec
}

func newMetrics(reader client.Reader, elected <-chan struct{}, clock *serverclock.Clock) *metrics {
	return &metrics{
		reader: reader, elected: elected, clock: clock,
		polls: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "vapmirror_polls_total", Help: "Finished polls, by Complete or the cause of failure.",
		}, []string{"mirror", "result"}),
		durations: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "vapmirror_poll_duration_seconds", Help: "How long a poll took, with all its pages.", Buckets: prometheus.ExponentialBuckets(0.025, 3, 8),
		}, []string{"mirror"}),
	}
}

func (m *metrics) observePoll(mirror string, failure error, took time.Duration) {
	result := "Complete"
	if failure != nil {
		result = failureReason(failure)
	}
	m.polls.WithLabelValues(mirror, result).Inc()
	m.durations.WithLabelValues(mirror).Observe(took.Seconds())
}

func (m *metrics) forget(mirror string) {
	m.polls.DeletePartialMatch(prometheus.Labels{"mirror": mirror})
	m.durations.DeleteLabelValues(mirror)
}

// Describe says nothing, which makes this an unchecked collector: its series come and go with leadership.
func (m *metrics) Describe(chan<- *prometheus.Desc) {}

func (m *metrics) Collect(out chan<- prometheus.Metric) {
	if !isClosed(m.elected) {
		return
	}
	m.polls.Collect(out)
	m.durations.Collect(out)
	out <- prometheus.MustNewConstMetric(skewGauge, prometheus.GaugeValue, m.clock.Skew().Seconds())

	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	var mirrors v1alpha1.InventoryMirrorList
	if err := m.reader.List(ctx, &mirrors, client.UnsafeDisableDeepCopy); err != nil {
		out <- prometheus.NewInvalidMetric(stateGauge, err)
	}
	for i := range mirrors.Items {
		mirror := &mirrors.Items[i]
		for _, g := range gauges {
			out <- prometheus.MustNewConstMetric(g.description, prometheus.GaugeValue, g.value(mirror, m.clock.Now()), mirror.Name)
		}
		for _, state := range states {
			out <- prometheus.MustNewConstMetric(stateGauge, prometheus.GaugeValue, number(mirror.Status.State == state), mirror.Name, string(state))
		}
	}
}
