package e2e

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/test/harness"
)

func withHeader(inventory *harness.Inventory, name, value string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set(name, value)
		inventory.ServePage(w, r)
	}
}

func testDateStands(t *testing.T, c cluster, name string, inventory *harness.Inventory) {
	inventory.SetFault(withHeader(inventory, "Date", time.Now().Add(-time.Hour).UTC().Format(http.TimeFormat)))
	c.createMirror(t, name, inventory.URL, quickInterval, time.Hour)
	c.waitForCondition(t, name, v1alpha1.ConditionReady, metav1.ConditionFalse, "Date is no later")
	lease := c.waitForState(t, name, v1alpha1.StateStale).Status.NarrowsAt

	inventory.Put("gen7", "*")
	inventory.Withdraw("gen5")
	require.Equal(t, *lease, c.waitForEntries(t, name, "gen6", "general").Spec.ValidUntil)

	t.Log("a mirror that is made again knows the Date from the checkpoint")
	time.Sleep(time.Second) // Within a second of a confirmation, a live inventory repeats its Date too.
	require.NoError(t, c.Delete(t.Context(), named[v1alpha1.InventoryMirror](name)))
	c.createMirror(t, name, inventory.URL, quickInterval, time.Hour)
	c.waitForCondition(t, name, v1alpha1.ConditionReady, metav1.ConditionFalse, "Date is no later")
	require.Equal(t, *lease, c.waitForEntries(t, name, "gen6", "general").Spec.ValidUntil)

	inventory.SetFault(nil)
	c.waitForEntries(t, name, "gen6", "gen7", "general")
}

func testMarkedStale(t *testing.T, c cluster, name string, inventory *harness.Inventory) {
	c.createMirror(t, name, inventory.URL, quickInterval, time.Hour)
	c.waitForState(t, name, v1alpha1.StateConfirmed)
	inventory.SetFault(withHeader(inventory, "X-Cache-Status", "STALE"))
	c.waitForCondition(t, name, v1alpha1.ConditionReady, metav1.ConditionFalse, "marked its copy as stale")
	lease := c.waitForState(t, name, v1alpha1.StateStale).Status.NarrowsAt

	inventory.Put("gen7", "*")
	inventory.Withdraw("gen5")
	require.Equal(t, *lease, c.waitForEntries(t, name, "gen6", "general").Spec.ValidUntil)
}

func testDrainingDenylist(t *testing.T, c cluster, name string, _ *harness.Inventory) {
	feed := startInventory(t)
	create := func(url string) {
		c.createMirror(t, name, url, quickInterval, time.Hour, func(s *v1alpha1.InventoryMirrorSpec) { s.List = v1alpha1.KindDenylist })
	}
	shrinkTo := func(length int) {
		feed.SetFault(classes(1, length))
		eventually(t, func() error {
			entries := int(c.waitForState(t, name, v1alpha1.StateConfirmed).Status.Entries)
			return unless(entries == length, "the list has %d entries", entries)
		})
	}
	feed.SetFault(classes(1, 100))
	create(feed.URL)
	shrinkTo(100)
	shrinkTo(60)
	feed.SetFault(classes(1, 40))
	require.EqualValues(t, 100, c.waitForReason(t, name, v1alpha1.ConditionReady, "ShrinkHeld").Status.Held.Longest)

	require.NoError(t, c.Delete(t.Context(), named[v1alpha1.InventoryMirror](name)))
	create(feed.URL + "/another")
	status := c.waitForReason(t, name, v1alpha1.ConditionReady, "ShrinkHeld").Status
	require.EqualValues(t, 60, status.Entries)

	c.annotate(t, name, v1alpha1.ApproveAnnotation, status.Held.Revision)
	shrinkTo(40)
	shrinkTo(30)
}

func mirrorOfConfigMaps(name, namespace, more string) string {
	return fmt.Sprintf(`
apiVersion: vapmirror.io/v1alpha1
kind: InventoryMirror
metadata: {name: %s}
spec: {source: {kubernetes: {apiVersion: v1, kind: ConfigMap, namespace: %s}}, interval: 1h, maxStaleness: 2h, %s}`, name, namespace, more)
}

func testLastObject(t *testing.T, c cluster) {
	const name = "last-object"
	c.namespace(t, name)
	c.mustKubectl(t, "", "create", "configmap", "only", "-n", name)
	c.apply(t, mirrorOfConfigMaps(name, name, "onUnconfirmed: {keep: [only]}"))
	c.waitForEntries(t, name, "only")

	c.apply(t, mirrorOfConfigMaps(name, "misspelt", "onUnconfirmed: {keep: [only]}"))
	require.EqualValues(t, 1, c.waitForState(t, name, v1alpha1.StateStale).Status.Entries, "an edit withdrew the key")
	c.apply(t, mirrorOfConfigMaps(name, name, "onUnconfirmed: {keep: [only]}"))
	c.waitForState(t, name, v1alpha1.StateConfirmed)

	c.mustKubectl(t, "", "delete", "configmap", "only", "-n", name)
	require.Empty(t, c.waitForEntries(t, name).Spec.Keep)
	c.waitForReason(t, name, v1alpha1.ConditionReady, "TooFewEntries")
	c.mustKubectl(t, "", "create", "configmap", "next", "-n", name)
	c.waitForEntries(t, name, "next")
}

func testMissingNamespace(t *testing.T, c cluster) {
	const name = "bans"
	mirror := mirrorOfConfigMaps(name, name, "list: Denylist, guards: {minEntries: 0}")
	c.apply(t, mirror)
	c.waitForCondition(t, name, v1alpha1.ConditionReady, metav1.ConditionFalse, "there is no namespace bans")
	c.waitForDenylist(t, name, true)
	require.Contains(t, vapmirror(t, c.Kubeconfig, mirror, "fetch", "-").Stderr, "there is no namespace bans")

	c.namespace(t, name)
	c.waitForDenylist(t, name, false)

	c.mustKubectl(t, "", "create", "configmap", "mallory", "-n", name)
	c.waitForDenylist(t, name, false, "mallory")
	c.mustKubectl(t, "", "delete", "namespace", name, "--wait=false")
	c.mustKubectl(t, "", "delete", "configmap", "mallory", "-n", name)
	c.waitForCondition(t, name, v1alpha1.ConditionReady, metav1.ConditionFalse, "it is being deleted")
	c.waitForDenylist(t, name, false, "mallory")
}
