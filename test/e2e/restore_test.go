package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/test/harness"
)

// TestEtcdIsRestored takes etcd back to before a withdrawal, under a leader that lives through it.
func TestEtcdIsRestored(t *testing.T) {
	t.Parallel()
	const name = "node-classes"
	c, inventory, metrics := startCluster(t, harness.Options{}), startInventory(t, "general", "gen5", "gen6"), freeAddress(t)
	controller := c.startController(t, "--leader-elect", "--leader-elect-lease-duration=3m", "--metrics-bind-address", metrics)
	c.namespace(t, "shop")
	c.createMirror(t, name, inventory.URL, quickInterval, time.Hour)
	c.installRule(t, "--namespaces", "shop", nodeClassRule)
	c.waitForRefusal(t, uses("gen7"), "is not in the inventory")
	c.waitForAdmission(t, uses("gen5"))
	backup, err := c.BackUpEtcd()
	require.NoError(t, err)

	for i := range 100 { // So that the restored cluster doesn't catch up with its former version during the test.
		c.namespace(t, fmt.Sprint("later-", i))
	}
	inventory.Withdraw("gen5")
	c.waitForRefusal(t, uses("gen5"), "is not in the inventory")
	inventory.SetFault(harness.Unavailable) // Only the leader's memory has the withdrawal now.
	c.waitForState(t, name, v1alpha1.StateStale)

	require.NoError(t, controller.Signal(syscall.SIGSTOP)) // It sees nothing between the two steps, as if the API server were down.
	require.NoError(t, c.RestoreEtcd(backup))
	require.NoError(t, c.RestartAPIServer())
	require.NoError(t, controller.Signal(syscall.SIGCONT))
	c.waitForAdmission(t, uses("gen6"))
	c.waitForRefusal(t, uses("gen5"), "is not in the inventory")

	t.Log("the watches work again")
	inventory.SetFault(nil)
	c.editMirror(t, name, func(m *v1alpha1.InventoryMirror) { m.Spec.Select.Where = "item.name == 'general'" })
	c.waitForRefusal(t, uses("gen6"), "is not in the inventory")
	waitForMetric(t, metrics, `vapmirror_mirror_entries{mirror="node-classes"} 1`)

	t.Log("an API server that isn't restarted is named in the log")
	logged := len(controller.Log())
	require.NoError(t, c.RestoreEtcd(backup))
	eventually(t, func() error {
		return unless(strings.Contains(controller.Log()[logged:], "must be restarted"), "the restore went unnoticed")
	})
	require.False(t, controller.Exited())
}

// testRestoreInAnyOrder makes a mirror's objects again from a backup, one at a time, while the inventory is down.
func testRestoreInAnyOrder(t *testing.T, c cluster, prefix string, inventory *harness.Inventory) {
	inventory.SetFault(classes(0, 300))
	orders := []string{
		"list checkpoint mirror", "list mirror checkpoint", "checkpoint list mirror", "checkpoint mirror list", "mirror checkpoint list",
		"head shards list checkpoint mirror", "shards head checkpoint mirror", "checkpoint head mirror shards", "shards mirror checkpoint head",
	}
	backups := map[string]map[string][]client.Object{}
	for i, order := range orders {
		name := fmt.Sprint(prefix, "-", i)
		c.createMirror(t, name, inventory.URL, time.Hour, 2*time.Hour, func(s *v1alpha1.InventoryMirrorSpec) {
			if !strings.Contains(order, "list") { // Then only the shards hold the entries.
				s.Select.Attributes = padded(70)
			}
		})
		backups[order] = c.takeAway(t, name)
	}
	c.waitUntilNothingIsLeft(t, prefix)
	inventory.SetFault(harness.Unavailable)

	for order, backup := range backups {
		name, restored := backup["mirror"][0].GetName(), map[string]bool{}
		for piece := range strings.FieldsSeq(order) {
			for _, object := range backup[piece] {
				object.SetResourceVersion("")
				object.SetUID("")
				err := c.Create(t.Context(), object)
				if piece == "list" && restored["mirror"] {
					err = client.IgnoreAlreadyExists(err) // The mirror has one by now.
				}
				require.NoError(t, err, order)
			}
			if restored[piece] = true; piece == "mirror" {
				c.waitForReason(t, name, v1alpha1.ConditionReady, "BadStatus")
			} else {
				time.Sleep(100 * time.Millisecond) // The controller rightly does nothing that could be waited for.
			}
			if restored["mirror"] && restored["list"] {
				list := &v1alpha1.Allowlist{}
				require.NoError(t, c.Get(t.Context(), client.ObjectKey{Name: name}, list))
				require.True(t, list.Spec.Keep["general"] || order == "mirror checkpoint list", "%s: a kept key is refused", order)
			}
		}
		require.EqualValues(t, 301, c.waitForState(t, name, v1alpha1.StateStale).Status.Entries, order)
	}
}

// takeAway deletes a mirror, and returns all that the cluster held of it.
func (c cluster) takeAway(t *testing.T, name string) map[string][]client.Object {
	m, checkpoint := c.waitForState(t, name, v1alpha1.StateConfirmed), named[v1alpha1.InventoryCheckpoint](name)
	require.NoError(t, c.Get(t.Context(), client.ObjectKeyFromObject(checkpoint), checkpoint))
	backup := map[string][]client.Object{"mirror": {m}, "checkpoint": {checkpoint}, "head": {c.waitForHead(t, name)}}
	for _, shard := range c.waitForOneSet(t, name) {
		backup["shards"] = append(backup["shards"], shard)
	}
	if len(checkpoint.Spec.Parts) == 0 {
		list := &v1alpha1.Allowlist{}
		require.NoError(t, c.Get(t.Context(), client.ObjectKey{Name: name}, list))
		backup["list"] = []client.Object{list}
	}
	require.NoError(t, c.Delete(t.Context(), m))
	return backup
}
