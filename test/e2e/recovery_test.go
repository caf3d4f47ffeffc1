package e2e

import (
	"errors"
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/test/harness"
)

// TestLosingTheCheckpoint takes a frozen mirror, and one whose growth is held, through ever worse losses.
func TestLosingTheCheckpoint(t *testing.T) {
	t.Parallel()
	ctx, c := t.Context(), startCluster(t, harness.Options{})
	dead, growing := startInventory(t, "general", "gen5", "gen6"), startInventory(t, "general", "gen5")
	guard := func(s *v1alpha1.InventoryMirrorSpec) { s.Guards.MaxGrowthPercent = new(int32(0)) }
	controller := c.startController(t)
	c.createMirror(t, "frozen", dead.URL, quickInterval, shortLease, guard)
	c.createMirror(t, "held", growing.URL, quickInterval, time.Hour, guard)
	c.createMirror(t, "orphan", dead.URL, quickInterval, shortLease)
	for _, name := range []string{"frozen", "held", "orphan"} {
		c.waitForState(t, name, v1alpha1.StateConfirmed)
	}
	require.NoError(t, c.Delete(ctx, named[v1alpha1.InventoryMirror]("orphan")))
	require.NoError(t, c.Delete(ctx, named[v1alpha1.InventoryCheckpoint]("orphan")))
	dead.SetFault(harness.Unavailable)
	growing.Put("gen7", "*")
	c.waitForState(t, "held", v1alpha1.StateStale)
	c.waitForState(t, "frozen", v1alpha1.StateNarrowed)
	c.waitForEntries(t, "orphan", "general")
	c.editMirror(t, "frozen", func(m *v1alpha1.InventoryMirror) {
		m.Spec.MaxStaleness.Duration, m.Spec.OnUnconfirmed.Keep = time.Hour, []string{"general", "gen5"}
	})
	c.waitForState(t, "frozen", v1alpha1.StateNarrowed)

	leave := func(*v1alpha1.Allowlist) error { return nil }
	remove := func(list *v1alpha1.Allowlist) error { return c.Delete(ctx, list) }
	removeAll := func(list *v1alpha1.Allowlist) error { return errors.Join(remove(list), c.Unpublish(ctx, list.Name)) }
	forge := func(list *v1alpha1.Allowlist) error {
		return c.Patch(ctx, list, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"entries":{"forged":{}},"keep":{"forged":true},"narrowed":false}}`)))
	}
	for _, loss := range []struct {
		name         string
		restart      bool
		allowlist    func(*v1alpha1.Allowlist) error
		frozen, held []string
	}{
		{"under a running leader", false, leave, []string{"general"}, []string{"gen5", "general"}},
		{"with the Allowlist", false, remove, []string{"general"}, []string{"gen5", "general"}},
		{"after a restart", true, leave, []string{"general"}, []string{"gen5", "general"}},
		{"after a restart, with an edited Allowlist", true, forge, []string{"general"}, []string{"gen5", "general"}},
		{"after a restart, with the Allowlist", true, remove, []string{"general"}, []string{"gen5", "general"}},
		{"after a restart, with the Allowlist, the head and the shards", true, removeAll, nil, nil},
	} {
		t.Log(loss.name)
		if loss.restart {
			controller.Kill()
		}
		for _, name := range []string{"frozen", "held"} {
			require.NoError(t, c.Delete(ctx, named[v1alpha1.InventoryCheckpoint](name)))
			require.NoError(t, loss.allowlist(named[v1alpha1.Allowlist](name)))
		}
		if loss.restart {
			controller = c.startController(t)
		}
		for name, keys := range map[string][]string{"frozen": loss.frozen, "held": loss.held} {
			eventually(t, func() error { return c.Get(ctx, client.ObjectKey{Name: name}, &v1alpha1.InventoryCheckpoint{}) })
			c.annotate(t, name, v1alpha1.PollAnnotation, loss.name)
			eventually(t, func() error {
				m := &v1alpha1.InventoryMirror{}
				require.NoError(t, c.Get(ctx, client.ObjectKey{Name: name}, m))
				return unless(m.Status.LastPollRequest == loss.name, "%s hasn't been polled since the loss", name)
			})
			c.waitForEntries(t, name, keys...)
		}
	}
	c.waitForEvent(t, "frozen", "CheckpointRebuilt")

	dead.SetFault(nil)
	c.waitForEntries(t, "frozen", "gen5", "gen6", "general") // The list that was lost doesn't count as growth.
	c.annotate(t, "held", v1alpha1.ApproveAnnotation, c.waitForState(t, "held", v1alpha1.StateNarrowed).Status.Held.Revision)
	c.waitForEntries(t, "held", "gen5", "gen7", "general")
}

func testBehindACache(t *testing.T, c cluster, name string, inventory *harness.Inventory) {
	cache := func(age func() time.Duration) {
		inventory.SetFault(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Age", strconv.Itoa(int(age().Seconds())))
			inventory.ServePage(w, r)
		}))
	}
	c.createMirror(t, name, inventory.URL, quickInterval, shortLease)
	c.waitForState(t, name, v1alpha1.StateConfirmed)

	died := time.Now()
	cache(func() time.Duration { return time.Since(died) })
	list := c.waitForEntries(t, name, "general")
	require.False(t, list.Spec.ValidUntil.After(died.Add(shortLease+time.Second)), "the cache renewed the lease")
	c.waitForCondition(t, name, v1alpha1.ConditionReady, "False", "Age has reached spec.maxStaleness")

	inventory.Withdraw("gen5")
	cache(func() time.Duration { return time.Second })
	c.waitForEntries(t, name, "gen6", "general")
}
