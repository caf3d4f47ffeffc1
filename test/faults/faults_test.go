// Package faults breaks the inventory, the controllers and the API server at random, and checks that no
// workload can start to use a key after its lease has ended. See docs/evidence/testing.md.
package faults

import (
	"context"
	"flag"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/test/harness"
)

var (
	faultCount = flag.Int("faults", deckSize, "how many faults to inject")
	seed       = flag.Uint64("seed", 1, "the seed of the faults' kinds, order and lengths")
)

const (
	tenants      = 7
	interval     = 250 * time.Millisecond
	maxStaleness = 3 * time.Second
	bound        = maxStaleness + time.Second

	changePause = 700 * time.Millisecond
	probePause  = 50 * time.Millisecond
)

func TestFaults(t *testing.T) {
	t.Logf("-seed %d -faults %d", *seed, *faultCount)
	cluster, err := harness.Start(t.Context(), harness.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, cluster.Stop()) })
	require.NoError(t, cluster.Create(t.Context(), harness.TokenSecret()))

	seen := newStats()
	var all []*tenant
	for number := range tenants {
		all = append(all, startTenant(t, cluster, number, seen))
	}
	controllers, wire := &replicas{cluster: cluster, kubeconfig: all[watchedTenant].startProxy(t)}, startTripwire(t, cluster, all)
	require.NoError(t, controllers.restartExited())

	ctx, cancel := context.WithCancel(t.Context())
	var background sync.WaitGroup
	defer func() {
		cancel()
		background.Wait()
		seen.report(t)
		assert.Empty(t, controllers.crashes, "controllers panicked")
		if t.Failed() {
			for _, controller := range controllers.both() {
				log := controller.Log()
				t.Log(log[max(0, len(log)-8000):])
			}
		} else if *faultCount >= deckSize {
			seen.checkCoverage(t)
		}
	}()
	background.Go(func() {
		for sleep(ctx, restartDelay) {
			assert.NoError(t, controllers.restartExited())
		}
	})
	background.Go(func() { all[watchedTenant].keepStored(ctx) })
	require.NoError(t, awaitRecovery(ctx, all), "before any fault")
	for number, n := range all {
		background.Go(func() { n.probe(ctx, rand.New(rand.NewPCG(*seed, uint64(1+tenants+number)))) })
		background.Go(func() {
			for sleep(ctx, changePause) {
				n.inventory.change()
			}
		})
	}

	for round := range slices.Chunk(plan(*seed, *faultCount), roundSize) {
		t.Log(time.Now().Format(time.TimeOnly+".000"), round)
		for number, n := range all {
			n.bothCopiesStruck.Store(strikes(round, number, deleteShard, editShard) && strikes(round, number, deleteCheckpoint, deletePart, editPart))
		}
		injectRound(ctx, t, round, all, controllers, wire, seen)
		ended := time.Now()
		require.NoError(t, awaitRecovery(ctx, all), "no recovery")
		seen.recovered(slices.ContainsFunc(round, func(f fault) bool { return f.kind == restartServer }), time.Since(ended))
	}

	var lease coordinationv1.Lease
	require.NoError(t, cluster.Get(ctx, client.ObjectKey{Namespace: harness.OperatorNamespace, Name: "vapmirror-controller"}, &lease))
	t.Logf("changes of leader: %d", *lease.Spec.LeaseTransitions)
	if *faultCount >= deckSize {
		assert.Positive(t, *lease.Spec.LeaseTransitions, "changes of leader")
	}
}

// strikes reports whether a round has a fault of one of some kinds for a tenant.
func strikes(round []fault, tenant int, kinds ...kind) bool {
	return slices.ContainsFunc(round, func(f fault) bool { return f.tenant == tenant && slices.Contains(kinds, f.kind) })
}

// injectRound runs a round's faults at the same time, and returns when the last has ended.
func injectRound(ctx context.Context, t *testing.T, round []fault, all []*tenant, controllers *replicas, wire *tripwire, seen *stats) {
	var running sync.WaitGroup
	for _, f := range round {
		n, inject := all[f.tenant], controllers.inject
		switch {
		case slices.Contains(inventoryKinds, f.kind), slices.Contains(watchKinds, f.kind):
			inject = n.inventory.inject
		case f.kind == deleteCheckpoint:
			inject = n.deleteCheckpoints
		case f.kind == deleteShard:
			inject = n.deleteShards
		case f.kind == editShard:
			inject = n.editShard
		case f.kind == deletePart, f.kind == editPart:
			inject = n.spoilParts
		case f.kind == killBetweenShards:
			inject = func(ctx context.Context, f fault) error { return wire.killBetweenShards(ctx, f, n, controllers) }
		}
		running.Go(func() {
			sleep(ctx, f.delay)
			if assert.NoError(t, inject(ctx, f), "%s", f) {
				seen.injected(f.kind)
			}
		})
	}
	running.Wait()
}

// sleep reports whether ctx outlived the pause.
func sleep(ctx context.Context, pause time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(pause):
		return true
	}
}
