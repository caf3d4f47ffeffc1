// Package faults breaks the inventory, the lists, the controllers and the control plane at random. It checks that no workload
// can start to use a key after its lease has ended, that nothing freezes without a cause, and that Pods can always be
// replaced. See docs/evidence/testing.md.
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
	interval     = 500 * time.Millisecond
	maxStaleness = 4 * time.Second
	// grace is how long after maxStaleness a key may still be admitted. A backdated update has timerGrace more, since it is
	// stopped by a controller manager that shares the CPU with all the rest.
	grace, timerGrace = time.Second, time.Second

	// With these pauses the test leaves some of two cores idle. Without that, leases would run out for want of CPU time.
	changePause = 1500 * time.Millisecond
	strikePause = 700 * time.Millisecond
	probePause  = 80 * time.Millisecond
)

func TestFaults(t *testing.T) {
	t.Logf("-seed %d -faults %d", *seed, *faultCount)
	cluster, err := harness.Start(t.Context(), harness.Options{Controllers: true, Compacts: true})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, cluster.Stop()) })
	require.NoError(t, cluster.Create(t.Context(), harness.TokenSecret()))

	seen := newStats()
	var all []*tenant
	for number := range tenants {
		all = append(all, startTenant(t, cluster, number, seen))
	}
	wire, plane := &tripwire{}, &controlPlane{cluster: cluster}
	controllers := &replicas{cluster: cluster, kubeconfig: all[watchedTenant].startProxy(t, wire)}
	healer, err := cluster.NewHealer()
	require.NoError(t, err)
	require.NoError(t, plane.awaitTimers(t.Context()))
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
	background.Go(func() { heal(ctx, healer, all, seen) })
	for number, n := range all {
		background.Go(func() { n.probe(ctx, rand.New(rand.NewPCG(*seed, uint64(1+tenants+number)))) })
		background.Go(func() {
			for sleep(ctx, changePause) {
				n.inventory.change()
			}
		})
	}

	injectors, began := injectors{all, controllers, plane, wire}, time.Now()
	for round := range slices.Chunk(plan(*seed, *faultCount), roundSize) {
		t.Log(time.Now().Format(time.TimeOnly+".000"), round)
		injectors.run(ctx, t, round, seen)
		require.NoError(t, plane.awaitTimers(ctx))
		ended := time.Now()
		require.NoError(t, awaitRecovery(ctx, all), "no recovery")
		seen.recovered(slices.ContainsFunc(round, func(f fault) bool { return f.kind == restartServer }), time.Since(ended))
	}
	t.Logf("time for each fault: %s", (time.Since(began) / time.Duration(*faultCount)).Round(time.Millisecond))

	var lease coordinationv1.Lease
	require.NoError(t, cluster.Get(ctx, client.ObjectKey{Namespace: harness.OperatorNamespace, Name: "vapmirror-controller"}, &lease))
	t.Logf("changes of leader: %d", *lease.Spec.LeaseTransitions)
	if *faultCount >= deckSize {
		assert.Positive(t, *lease.Spec.LeaseTransitions, "changes of leader")
	}
}

// injectors are all that a fault can strike.
type injectors struct {
	tenants     []*tenant
	controllers *replicas
	plane       *controlPlane
	wire        *tripwire
}

// run injects a round's faults at the same time, and returns when the last has ended. Meanwhile the lists that the last
// round left long shrink again.
func (i injectors) run(ctx context.Context, t *testing.T, round []fault, seen *stats) {
	for _, n := range i.tenants {
		n.inventory.setBallast(0)
	}
	var running sync.WaitGroup
	for _, f := range round {
		running.Go(func() {
			sleep(ctx, f.delay)
			excuse(f, round, i.tenants)
			if assert.NoError(t, i.inject(ctx, f), "%s", f) {
				seen.injected(f.kind)
			}
		})
	}
	running.Wait()
}

func (i injectors) inject(ctx context.Context, f fault) error {
	n := i.tenants[f.tenant]
	switch f.kind {
	case deleteCheckpoint:
		return n.deleteCheckpoints(ctx, f)
	case resize:
		return n.resize(ctx, f)
	case deleteShard, deleteHead:
		return n.deleteParams(ctx, f)
	case deleteTimer:
		return n.deleteTimers(ctx, f)
	case editList:
		return n.editList(ctx, f)
	case stopManager, pauseManager, restartServer:
		return i.plane.inject(ctx, f)
	case killMidWrite:
		return i.wire.killMidWrite(ctx, f, n, i.controllers)
	case killLeader, killBoth, pauseLeader, pauseBoth, handOver:
		return i.controllers.inject(ctx, f)
	default:
		return n.inventory.inject(ctx, f)
	}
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
