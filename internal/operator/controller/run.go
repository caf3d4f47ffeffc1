package controller

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/log"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/vapmirror/vapmirror/internal/operator/mirror"
)

// Run runs the controller until ctx ends or leadership is lost. After a restore of etcd it starts afresh, with new caches.
func Run(ctx context.Context, config *rest.Config, options Options) error {
	current := &currentMetrics{}
	if err := ctrlmetrics.Registry.Register(current); err != nil {
		return err
	}
	var observed map[types.UID]mirror.Observed
	for {
		registry, polls := prometheus.NewRegistry(), &pollers{inherited: observed}
		current.Store(registry)
		manager, err := newManager(ctx, config, options, registry, polls)
		if err != nil {
			return fmt.Errorf("setting up: %w", err)
		}
		pause := time.After(rewindCheckEvery)
		err = manager.Start(ctx)
		if !errors.Is(err, errRewound) {
			return err
		}
		log.Log.Error(errRewound, "starting afresh")
		observed = polls.observations()
		select {
		case <-ctx.Done():
			return nil
		case <-pause:
		}
	}
}

// currentMetrics collects from the running manager. Its collectors are unchecked ones, which can't be unregistered.
type currentMetrics struct {
	atomic.Pointer[prometheus.Registry]
}

func (c *currentMetrics) Describe(chan<- *prometheus.Desc) {}

func (c *currentMetrics) Collect(out chan<- prometheus.Metric) { c.Load().Collect(out) }
