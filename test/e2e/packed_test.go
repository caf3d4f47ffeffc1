package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/test/harness"
)

func class(i int) string { return fmt.Sprintf("class-%06d", i) }

// classes answers with general and the numbered classes from first up to, but not including, end.
func classes(first, end int) http.Handler {
	records := []harness.Record{{Name: "general", Status: "available", Teams: []string{"*"}}}
	for i := first; i < end; i++ {
		records = append(records, harness.Record{Name: class(i), Status: "available", Teams: []string{"shop"}})
	}
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(map[string]any{"count": len(records), "next": nil, "results": records})
	})
}

func inShards(count int32) func(*v1alpha1.InventoryMirrorSpec) {
	return func(spec *v1alpha1.InventoryMirrorSpec) { spec.Packed = &v1alpha1.Packed{Shards: count} }
}

// packedRule returns the file of the sample rule, for that many shards or, with none, for a plain list.
func packedRule(t *testing.T, shards int32) string {
	text := sample(t, "node-class/rule.yaml")
	if shards > 0 {
		text += fmt.Sprintf("    packed: {shards: %d}\n", shards)
	}
	return writeFile(t, "rule.yaml", text)
}

// own returns, by name, the operator's ConfigMaps whose names hold some text.
func (c cluster) own(t *testing.T, text string) map[string]*corev1.ConfigMap {
	var all corev1.ConfigMapList
	require.NoError(t, c.List(t.Context(), &all, client.InNamespace(harness.OperatorNamespace)))
	found := map[string]*corev1.ConfigMap{}
	for i := range all.Items {
		if strings.Contains(all.Items[i].Name, text) {
			found[all.Items[i].Name] = &all.Items[i]
		}
	}
	return found
}

func startForPacking(t *testing.T, options harness.Options, answer http.Handler) (cluster, *harness.Inventory) {
	c, inventory := startCluster(t, options), startInventory(t)
	inventory.SetFault(answer)
	c.namespace(t, "shop")
	c.mustKubectl(t, "", "apply", "-f", "config/configmap-keep-alive.yaml")
	return c, inventory
}

func uses(class string) client.Object { return harness.Deployment("shop", "web", class, 1) }

func TestPackedMirror(t *testing.T) {
	t.Parallel()
	const name, count = "node-classes", 12_000
	c, inventory := startForPacking(t, harness.Options{Controllers: true}, classes(0, count))
	controller := c.startController(t)
	c.createMirror(t, name, inventory.URL, time.Second, 10*time.Minute, inShards(4))
	c.installRule(t, packedRule(t, 4))
	m := c.waitForReason(t, name, v1alpha1.ConditionFailClosed, "BindingsRefuse")
	require.NotContains(t, meta.FindStatusCondition(m.Status.Conditions, v1alpha1.ConditionFailClosed).Message, "ignores the lease")
	require.EqualValues(t, count+1, c.waitForState(t, name, v1alpha1.StateConfirmed).Status.Entries)
	c.waitForRefusal(t, uses("other"), `"other" is not in the inventory`)
	c.waitForAdmission(t, uses(class(1)))
	c.waitForRefusal(t, harness.Deployment("default", "web", class(1), 1), "is not approved")
	require.NoError(t, c.Create(t.Context(), uses(class(1))))
	require.Contains(t, c.kubectl(t, "", "get", "allowlist", name).Stderr, "NotFound")

	t.Log("a withdrawal rewrites one shard and one part of the checkpoint")
	before := c.own(t, name)
	require.Greater(t, len(before), 4+1)
	inventory.SetFault(classes(1, count))
	c.waitForRefusal(t, uses(class(0)), "is not in the inventory")
	c.waitForEvent(t, name, "Updated", `withdrawn: "class-000000"`)
	eventually(t, func() error {
		after, written := c.own(t, name), 0
		for name, object := range after {
			if before[name] == nil || before[name].ResourceVersion != object.ResourceVersion {
				written++
			}
		}
		return unless(len(after) == len(before) && written == 2, "%d of %d were written, and there were %d", written, len(after), len(before))
	})

	t.Log("edits and deletions are undone, with no help from the inventory")
	inventory.SetFault(harness.Unavailable)
	c.waitForState(t, name, v1alpha1.StateStale)
	before = c.own(t, name)
	restored := func() error {
		after := c.own(t, name)
		for name, want := range before {
			if got := after[name]; got == nil || !assert.ObjectsAreEqual([]any{want.Data, want.BinaryData, want.Annotations}, []any{got.Data, got.BinaryData, got.Annotations}) {
				return fmt.Errorf("%s is not as it was", name)
			}
		}
		return nil
	}
	for _, patch := range []string{
		`{"data": {"entries.0": "\nother\n\t\t\t\n"}, "metadata": {"labels": null}}`,
		`{"metadata": {"annotations": {"vapmirror.io/valid-until": "2999-01-01T00:00:00Z"}}}`,
		`{"data": {"keep": "sother"}, "immutable": true, "metadata": {"finalizers": ["example.com/hold"]}}`,
	} {
		c.mustKubectl(t, "", "patch", "configmap", "-n", harness.OperatorNamespace, name+".allowlist.2-of-4", "--type=merge", "-p", patch)
		eventually(t, restored)
	}
	c.waitForEvent(t, name, "Restored", name+".allowlist.2-of-4")
	deleteAll := func(text string) {
		for _, object := range c.own(t, text) {
			require.NoError(t, c.Delete(t.Context(), object))
		}
	}
	deleteAll(name)
	eventually(t, restored)
	for _, lost := range []string{".allowlist.", ".checkpoint."} { // A new process rebuilds either from the other.
		controller.Kill()
		deleteAll(lost)
		controller = c.startController(t)
		eventually(t, restored)
	}
	c.waitForAdmission(t, harness.Deployment("shop", "another", class(1), 1))

	t.Log("a freeze, an exception and an override")
	heals := func() {
		require.NoError(t, c.DeleteAllOf(t.Context(), &corev1.Pod{}, client.InNamespace("shop")))
		_, err := c.WaitForPods(t.Context(), "shop", "web", 1)
		require.NoError(t, err)
	}
	another := func(class string) client.Object { return harness.Deployment("shop", "another", class, 1) }
	c.editMirror(t, name, func(m *v1alpha1.InventoryMirror) { m.Spec.MaxStaleness.Duration = 6 * time.Second })
	c.waitForState(t, name, v1alpha1.StateNarrowed)
	c.waitForRefusal(t, another(class(1)), "is unconfirmed since")
	c.waitForAdmission(t, another("general"))
	heals()
	until := v1alpha1.Override{Until: metav1.NewTime(time.Now().Add(time.Hour)), Reason: "a | test"}
	c.editMirror(t, name, func(m *v1alpha1.InventoryMirror) {
		m.Spec.Exceptions = []v1alpha1.Exception{{Key: "other", Kind: "Deployment", Namespace: "shop", Name: "another", Override: until}}
	})
	c.waitForAdmission(t, another("other"))
	c.editMirror(t, name, func(m *v1alpha1.InventoryMirror) { m.Spec.Exceptions, m.Spec.Override = nil, &until })
	c.waitForAdmission(t, another(class(1)))
	c.waitForRefusal(t, another(class(0)), "is not in the inventory")

	t.Log("each shard's lease ends with no controller")
	inventory.SetFault(classes(1, count))
	c.editMirror(t, name, func(m *v1alpha1.InventoryMirror) { m.Spec.Override = nil })
	c.waitForState(t, name, v1alpha1.StateConfirmed)
	controller.Kill()
	for i := range 12 {
		c.waitForRefusal(t, another(class(1+i)), "its lease ended")
	}
	heals()

	t.Log("what a deleted mirror leaves is narrowed, and goes once its shards do")
	require.NoError(t, c.Delete(t.Context(), m))
	c.startController(t)
	eventually(t, func() error {
		for name, shard := range c.own(t, ".allowlist.") {
			if shard.Annotations[v1alpha1.NarrowedAnnotation] == "" {
				return fmt.Errorf("%s is not narrowed", name)
			}
		}
		return nil
	})
	c.waitForAdmission(t, another("general"))
	deleteAll(".allowlist.")
	eventually(t, func() error {
		return unless(len(c.own(t, name)) == 0 && c.kubectl(t, "", "get", "inventorycheckpoint", name).Code != 0, "the checkpoint or its parts are left")
	})
}

// probe asks the server about listed and unlisted classes until the returned function is called.
func (c cluster) probe(t *testing.T) (stop func() int) {
	ctx, cancel := context.WithCancel(t.Context())
	var done sync.WaitGroup
	probes := 0
	done.Go(func() {
		for ; ctx.Err() == nil; probes++ {
			assert.NoError(t, c.Create(t.Context(), uses(class(100+probes%50)), client.DryRunAll), "admission froze")
			assert.ErrorContains(t, c.Create(t.Context(), uses(fmt.Sprint("other-", probes)), client.DryRunAll), "is not in the inventory", "admission opened")
			time.Sleep(10 * time.Millisecond)
		}
	})
	stop = func() int { cancel(); done.Wait(); return probes }
	t.Cleanup(func() { stop() })
	return stop
}

// TestMovingARuleBetweenShapes follows the steps of docs/mirrors/long-lists.md.
func TestMovingARuleBetweenShapes(t *testing.T) {
	t.Parallel()
	const name = "node-classes"
	c, inventory := startForPacking(t, harness.Options{}, classes(0, 600))
	controller := c.startController(t)
	c.createMirror(t, name, inventory.URL, time.Second, time.Minute)
	c.mustKubectl(t, vapmirror(t, "", "", "render", nodeClassRule).Stdout, "apply", "-f", "-")
	c.waitForAdmission(t, uses(class(1)))
	c.waitForRefusal(t, uses("other"), "is not in the inventory")
	if strings.Contains(c.mustKubectl(t, "", "get", "--raw", "/version"), `"v1.37.`) {
		require.EqualValues(t, 1, c.waitForReason(t, name, v1alpha1.ConditionOutgrown, "SlowsWrites").Status.RecommendedShards)
	}
	stop := c.probe(t)

	for step, shards := range []int32{2, 5, 0} {
		c.editMirror(t, name, func(m *v1alpha1.InventoryMirror) {
			if m.Spec.Packed = nil; shards > 0 {
				inShards(shards)(&m.Spec)
			}
		})
		m := c.waitForState(t, name, v1alpha1.StateConfirmed)
		require.True(t, meta.IsStatusConditionTrue(m.Status.Conditions, v1alpha1.ConditionReady))
		if step == 1 {
			controller.Kill()
			controller = c.startController(t)
		}
		inventory.SetFault(classes(step+1, 600)) // The shape that the rule still reads stays current.
		c.waitForRefusal(t, uses(class(step)), "is not in the inventory")

		rendered := vapmirror(t, "", "", "render", packedRule(t, shards)).Stdout
		c.mustKubectl(t, rendered, "apply", "-f", "-")
		time.Sleep(2 * time.Second) // The server picks up policies once a second.
		c.mustKubectl(t, rendered, "apply", "-f", "-", "--prune", "-l", "vapmirror.io/rule=node-class",
			"--prune-allowlist=admissionregistration.k8s.io/v1/ValidatingAdmissionPolicy",
			"--prune-allowlist=admissionregistration.k8s.io/v1/ValidatingAdmissionPolicyBinding")
		c.waitForReason(t, name, v1alpha1.ConditionFailClosed, "BindingsRefuse")
	}
	eventually(t, func() error { return unless(len(c.own(t, name)) == 0, "shards of an earlier shape are left") })
	require.Greater(t, stop(), 100)
}

func TestAListThatOutgrowsItsShape(t *testing.T) {
	t.Parallel()
	const name = "node-classes"
	c, inventory := startForPacking(t, harness.Options{}, classes(0, 200))
	c.startController(t)
	c.createMirror(t, name, inventory.URL, 3*time.Second, 10*time.Minute, inShards(1))
	c.installRule(t, packedRule(t, 1))
	c.waitForAdmission(t, uses(class(1)))
	c.waitForRefusal(t, uses("other"), "is not in the inventory")
	stop := c.probe(t)

	inventory.SetFault(classes(0, 70_000))
	require.EqualValues(t, 2, c.waitForReason(t, name, v1alpha1.ConditionOutgrown, "NearLimit").Status.RecommendedShards)
	inventory.SetFault(classes(1, 100_000))
	m := c.waitForReason(t, name, v1alpha1.ConditionOutgrown, "PastLimit")
	require.EqualValues(t, 4, m.Status.RecommendedShards)
	require.Contains(t, meta.FindStatusCondition(m.Status.Conditions, v1alpha1.ConditionReady).Message, "use packed: {shards: 4}")

	t.Log("the shard that the rule still reads keeps what it can hold, and loses what is withdrawn")
	c.editMirror(t, name, func(m *v1alpha1.InventoryMirror) { inShards(4)(&m.Spec) })
	m = c.waitForReason(t, name, v1alpha1.ConditionOutgrown, "OldShapeInUse")
	require.True(t, meta.IsStatusConditionTrue(m.Status.Conditions, v1alpha1.ConditionReady))
	c.waitForRefusal(t, uses(class(0)), "is not in the inventory")
	c.installRule(t, packedRule(t, 4))
	time.Sleep(2 * time.Second)
	c.mustKubectl(t, "", "delete", "validatingadmissionpolicy", "node-class-lookup.1-shards")
	c.waitForAdmission(t, uses(class(99_999)))
	stop()

	t.Log("a shard without a binding admits its keys, and the mirror says so")
	c.mustKubectl(t, "", "delete", "validatingadmissionpolicybinding", "node-class-lookup.4-shards.3")
	m = c.waitForReason(t, name, v1alpha1.ConditionFailClosed, "FailsOpen")
	require.Contains(t, meta.FindStatusCondition(m.Status.Conditions, v1alpha1.ConditionFailClosed).Message, "[3] have no binding")

	t.Log("a rule with another number of shards refuses")
	c.installRule(t, packedRule(t, 3))
	c.waitForReason(t, name, v1alpha1.ConditionFailClosed, "LookupDisagrees")
	c.waitForRefusal(t, uses(class(5)), "no params found")
}

func TestPackingNeedsTheRightToWriteShards(t *testing.T) {
	t.Parallel()
	c := startCluster(t, harness.Options{})
	c.startController(t, "--configmap-namespaces=default")
	c.createMirror(t, "classes", startInventory(t, "general").URL, time.Second, time.Minute, inShards(2))
	m := c.waitForReason(t, "classes", v1alpha1.ConditionStalled, "InvalidSpec")
	require.Contains(t, meta.FindStatusCondition(m.Status.Conditions, v1alpha1.ConditionReady).Message, "--configmap-namespaces")
}

func TestDeletingAPackedMirrorKeepsAWithdrawalThatWasNotStored(t *testing.T) {
	t.Parallel()
	const name = "node-classes"
	c, inventory := startForPacking(t, harness.Options{}, classes(0, 20))
	c.startController(t)
	c.createMirror(t, name, inventory.URL, time.Second, 10*time.Minute, inShards(2))
	c.installRule(t, packedRule(t, 2))
	c.waitForRefusal(t, uses("other"), "is not in the inventory")
	c.waitForAdmission(t, uses(class(0)))
	c.apply(t, `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: no-checkpoints}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [vapmirror.io], apiVersions: ["*"], operations: [UPDATE], resources: [inventorycheckpoints]}]}
  validations: [{expression: "false"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: no-checkpoints}
spec: {policyName: no-checkpoints, validationActions: [Deny]}`)
	eventually(t, func() error {
		outcome := c.kubectl(t, "", "annotate", "inventorycheckpoint", name, "--dry-run=server", "a=b")
		return unless(strings.Contains(outcome.Stderr, "no-checkpoints"), "checkpoints can still be written: %s", outcome.Stderr)
	})
	inventory.SetFault(classes(1, 20))
	c.waitForRefusal(t, uses(class(0)), "is not in the inventory")

	c.mustKubectl(t, "", "delete", "inventorymirror", name)
	for range 20 {
		require.ErrorContains(t, c.Create(t.Context(), uses(class(0)), client.DryRunAll), "is not in the inventory")
		time.Sleep(100 * time.Millisecond)
	}
	c.waitForAdmission(t, uses(class(1)))
}
