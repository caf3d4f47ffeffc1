package e2e

import (
	"maps"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/test/harness"
)

func objectKey(name string) client.ObjectKey { return client.ObjectKey{Name: name} }

func configMap(name string, data map[string]string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name}, Data: data}
}

func (c cluster) waitForData(t testing.TB, name string, want map[string]string) (found *corev1.ConfigMap) {
	t.Helper()
	eventually(t, func() error {
		found = configMap(name, nil)
		err := c.Get(t.Context(), client.ObjectKeyFromObject(found), found)
		return unless(err == nil && maps.Equal(found.Data, want), "the ConfigMap %s holds %v (%v)", name, found.Data, err)
	})
	return found
}

func writes(name string, layout v1alpha1.Layout) func(*v1alpha1.InventoryMirrorSpec) {
	return func(s *v1alpha1.InventoryMirrorSpec) {
		s.ConfigMap, s.Select.Attributes = &v1alpha1.ConfigMapTarget{Namespace: "default", Name: name, Layout: layout}, ""
	}
}

func TestConfigMapTarget(t *testing.T) {
	t.Parallel()
	c := startCluster(t, harness.Options{})
	c.startController(t, "--configmap-namespaces", "default")
	var subtests together
	defer subtests.Wait()
	parallel := func(name string, test func(*testing.T, string, *harness.Inventory)) {
		subtests.run(t, name, func(t *testing.T) {
			test(t, name, startInventory(t, "general", "gen5"))
		})
	}
	both, kept := map[string]string{"gen5": "{}", "general": "{}"}, map[string]string{"general": "{}"}

	parallel("narrows", func(t *testing.T, name string, inventory *harness.Inventory) {
		c.createMirror(t, name, inventory.URL, quickInterval, shortLease, writes(name, ""))
		c.waitForState(t, name, v1alpha1.StateConfirmed)
		c.mustKubectl(t, "", "patch", "configmap", name, "--type=merge", "-p", `{"metadata":{"labels":null,"annotations":null},"data":{"forged":""}}`)
		c.waitForData(t, name, both)
		c.mustKubectl(t, "", "patch", "configmap", name, "--type=merge", "-p", `{"immutable":true,"data":{"forged":""}}`)
		c.waitForData(t, name, both)

		inventory.SetFault(harness.Unavailable)
		lease := c.waitForEntries(t, name, "general").Spec.ValidUntil
		require.Equal(t, lease.UTC().Format(time.RFC3339), c.waitForData(t, name, kept).Annotations[v1alpha1.ValidUntilAnnotation])
		c.editMirror(t, name, func(m *v1alpha1.InventoryMirror) { m.Spec.OnUnconfirmed.Action = v1alpha1.ActionDelete })
		c.waitUntilGone(t, configMap(name, nil))
	})

	parallel("abandoned", func(t *testing.T, name string, inventory *harness.Inventory) {
		c.createMirror(t, name, inventory.URL, quickInterval, shortLease, writes(name, v1alpha1.LayoutJSON))
		c.waitForData(t, name, map[string]string{"keys": `["gen5","general"]`})
		c.editMirror(t, name, func(m *v1alpha1.InventoryMirror) { writes("moved", "")(&m.Spec) })
		c.waitForData(t, name, map[string]string{"keys": `["general"]`})
		c.waitForData(t, "moved", both)
		require.NoError(t, c.Delete(t.Context(), named[v1alpha1.InventoryMirror](name)))
		c.waitForData(t, "moved", kept)
	})

	parallel("foreign", func(t *testing.T, name string, inventory *harness.Inventory) {
		theirs := map[string]string{"theirs": "1"}
		require.NoError(t, c.Create(t.Context(), configMap(name, theirs)))
		c.createMirror(t, name, inventory.URL, quickInterval, time.Hour, writes(name, ""))
		c.waitForCondition(t, name, v1alpha1.ConditionReady, metav1.ConditionFalse, "isn't this mirror's")
		c.waitForEntries(t, name, "gen5", "general")
		c.waitForState(t, name, v1alpha1.StateUnpublished)
		c.waitForData(t, name, theirs)
		c.mustKubectl(t, "", "annotate", "configmap", name, v1alpha1.MirrorAnnotation+"="+name)
		c.waitForData(t, name, both)

		c.editMirror(t, name, func(m *v1alpha1.InventoryMirror) { m.Spec.ConfigMap.Namespace = "kube-system" })
		c.waitForCondition(t, name, v1alpha1.ConditionReady, metav1.ConditionFalse, "wasn't installed to write ConfigMaps in kube-system")
	})

	parallel("separator", func(t *testing.T, name string, inventory *harness.Inventory) {
		c.createMirror(t, name, inventory.URL, quickInterval, time.Hour, writes(name, v1alpha1.LayoutCommas))
		c.waitForState(t, name, v1alpha1.StateConfirmed)
		inventory.Put("cheap,gpu", "*")
		c.waitForCondition(t, name, v1alpha1.ConditionReady, metav1.ConditionFalse, `no way to write the key "cheap,gpu"`)
		c.waitForData(t, name, map[string]string{"keys": "gen5,general"})
	})
}

// TestConfigMapWatch reproduces kubernetes/kubernetes#130887, and shows that the keep-alive policy prevents it.
func TestConfigMapWatch(t *testing.T) {
	t.Parallel()
	lookup := policy("classes", "deployments", `paramKind: {apiVersion: v1, kind: ConfigMap}
  validations: [{expression: "object.spec.template.spec.nodeSelector['example.com/node-class'] in params.data", message: unlisted}]`)
	bound := binding("classes", "validationActions: [Deny], paramRef: {name: classes, namespace: default, parameterNotFoundAction: Deny}")
	on := func(class string) client.Object { return harness.Deployment("default", "web", class, 0) }

	for name, guarded := range map[string]bool{"without the guard": false, "with it": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c, inventory := startCluster(t, harness.Options{Controllers: guarded}), startInventory(t, "general", "gen5")
			c.createMirror(t, "classes", inventory.URL, quickInterval, time.Hour, writes("classes", ""))
			c.startController(t)
			c.apply(t, lookup+bound)
			c.waitForCondition(t, "classes", v1alpha1.ConditionFailClosed, metav1.ConditionFalse, "goes on using the old list")
			require.Contains(t, vapmirror(t, c.Kubeconfig, "", "lint").Stdout, "configmap-watch")
			if guarded {
				c.mustKubectl(t, "", "apply", "-f", "config/configmap-keep-alive.yaml")
				c.waitForCondition(t, "classes", v1alpha1.ConditionFailClosed, metav1.ConditionTrue, "ignores the lease")
			}
			c.waitForRefusal(t, on("gen0"), "unlisted")
			c.waitForAdmission(t, on("gen5"))

			c.mustKubectl(t, bound, "delete", "-f", "-")
			c.waitForAdmission(t, on("gen0"))
			c.apply(t, bound)
			c.waitForRefusal(t, on("gen0"), "unlisted")
			inventory.Withdraw("gen5")
			c.waitForData(t, "classes", map[string]string{"general": "{}"})
			if guarded {
				c.waitForRefusal(t, on("gen5"), "unlisted")
				return
			}
			waitForPolls(t, inventory, 8)
			require.NoError(t, c.Create(t.Context(), on("gen5")), "if this is refused, Kubernetes has mended the fault and the guard can go")
		})
	}
}
