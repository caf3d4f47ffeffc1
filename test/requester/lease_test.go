package requester

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/vapmirror/vapmirror/internal/input/workload"
	"github.com/vapmirror/vapmirror/internal/list/param"
	"github.com/vapmirror/vapmirror/test/harness"
)

const (
	maxStaleness = 8 * time.Second
	// liveMoves is how many of an episode's moves come before the controller is killed. They leave workloads with a history.
	liveMoves = 15
)

// playPastTheLease has the real controller publish the lists. In each episode it is killed, and most moves come after the
// leases have ended, when only Kubernetes' timers can tell a policy so.
func playPastTheLease(t *testing.T, c *cluster, tenants []*tenant, steps int) {
	ctx := t.Context()
	require.NoError(t, c.Create(ctx, harness.TokenSecret()))
	for _, each := range tenants {
		each.list.inventory = harness.StartInventory()
		t.Cleanup(each.list.inventory.Close)
		mirror, err := harness.SampleMirror(each.list.inventory.URL, 250*time.Millisecond, maxStaleness)
		require.NoError(t, err)
		mirror.Name, mirror.Spec.OnUnconfirmed.Keep = each.namespace, nil
		require.NoError(t, c.Create(ctx, mirror))
	}
	for episode := range max(1, steps/episodeLength) {
		controller, err := c.StartController()
		require.NoError(t, err)
		together(t, tenants, func(each *tenant) error {
			kind := pick(each.Rand, episodes...)
			if episode == 0 && each == tenants[0] { // A forged stamp needs a template that can change.
				kind = workload.Deployment
			}
			if err := each.begin(ctx, kind); err != nil {
				return err
			}
			return each.makeMoves(ctx, liveMoves)
		})
		for _, each := range tenants { // A list that narrowed while the machine was busy has no timer.
			_, err := c.WaitForTimer(ctx, each.list.name)
			require.NoError(t, err)
		}
		controller.Kill()
		together(t, tenants, func(each *tenant) error {
			if err := each.list.awaitLeaseEnd(ctx); err != nil {
				return err
			}
			return errors.Join(each.observe(ctx), each.makeMoves(ctx, episodeLength-liveMoves))
		})
	}
}

// serve has the inventory list exactly these keys.
func (l *list) serve(keys []string) {
	records := make([]harness.Record, len(keys))
	for i, key := range keys {
		records[i] = harness.Record{Name: key, Status: "available", Teams: []string{}}
	}
	l.inventory.SetFault(harness.OnePage(records))
}

// awaitLeaseEnd returns once the list's timer has fired. How soon that happens is TestLease's business, in test/e2e.
func (l *list) awaitLeaseEnd(ctx context.Context) error {
	err := harness.Eventually(ctx, func() error {
		heads, err := l.Params(ctx, l.name, param.RoleHead)
		if err == nil && !slices.ContainsFunc(heads, func(head *corev1.ConfigMap) bool { return head.DeletionTimestamp != nil }) {
			return fmt.Errorf("the timer of %s hasn't fired", l.name)
		}
		return err
	})
	time.Sleep(500 * time.Millisecond) // Admission reads the head from a cache.
	l.frozen = true
	return err
}
