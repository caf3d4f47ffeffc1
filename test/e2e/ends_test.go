package e2e

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/test/harness"
)

// createPaused creates a Deployment that each of the unstamped updates changes.
func (c cluster) createPaused(t *testing.T, deployment *appsv1.Deployment) *appsv1.Deployment {
	t.Helper()
	deployment.Spec.Paused, deployment.Spec.Template.Spec.Containers[0].Env = true, []corev1.EnvVar{{Name: "A", Value: "a"}}
	require.NoError(t, c.Create(t.Context(), deployment))
	return deployment
}

// unstamped returns dry runs of the updates that don't show their time.
func (c cluster) unstamped(t *testing.T, namespace, name string) map[string]func() error {
	const container = "/spec/template/spec/containers/0"
	remove := func(path string) error {
		patch := client.RawPatch(types.JSONPatchType, []byte(`[{"op":"remove","path":"`+path+`"}]`))
		return c.Patch(t.Context(), harness.Deployment(namespace, name, "", 0), patch, client.DryRunAll)
	}
	return map[string]func() error{
		"a backdated patch": func() error {
			operation := `{"op":"add","path":"` + container + `/args","value":["--new"]}`
			return harness.Backdate(t.Context(), c, harness.Deployment(namespace, name, "", 0), time.Now().Add(-time.Hour), operation, client.DryRunAll)
		},
		"a patch that clears the stamps": func() error {
			patch := merge(`{"metadata":{"managedFields":[{}]},"spec":{"template":{"spec":{"hostname":"new"}}}}`)
			return c.Patch(t.Context(), harness.Deployment(namespace, name, "", 0), patch, client.DryRunAll)
		},
		"a resume":  func() error { return remove("/spec/paused") },
		"a removal": func() error { return remove(container + "/env") },
	}
}

// installRegistryRule looks up the registries of the workloads in the namespace that has the mirror's name.
func (c cluster) installRegistryRule(t *testing.T, name, waivers string) {
	t.Helper()
	c.installRule(t, "--namespaces", name, writeFile(t, "rule.yaml", fmt.Sprintf(`
apiVersion: vapmirror.io/v1alpha1
kind: SplitRule
metadata: {name: %[1]s}
spec:
  match: {workloads: true}
  keys: variables.images.map(image, image.split('/')[0])
  lookup: {mirror: %[1]s}
`, name)+waivers))
}

// waiversOf returns the Waivers of one Deployment, for the rule of its namespace.
func waiversOf(namespace, name, key string, until time.Time) string {
	return fmt.Sprintf(`---
apiVersion: vapmirror.io/v1alpha1
kind: Waivers
metadata: {name: %[1]s}
spec:
  rule: %[1]s
  entries: [{kind: Deployment, namespace: %[1]s, name: %[2]s, key: %[3]s, until: %[4]q, owner: shop, reason: test}]
`, namespace, name, key, until.UTC().Format(time.RFC3339))
}

// TestWhatEnds has a workload for each thing that ends, on a registry that has the workload's name. The list of the
// namespace healthy has a lease of an hour, and that of the namespace frozen has none.
func TestWhatEnds(t *testing.T) {
	t.Parallel()
	c, inventory, dead := startCluster(t, harness.Options{Controllers: true}), startInventory(t), startInventory(t)
	dead.SetFault(harness.Unavailable)
	c.namespace(t, "healthy", "frozen")
	workloads := []client.ObjectKey{
		{Namespace: "healthy", Name: "entry"}, {Namespace: "healthy", Name: "waiver"},
		{Namespace: "healthy", Name: "exception"}, {Namespace: "frozen", Name: "exception"},
	}
	for _, w := range workloads {
		c.createPaused(t, deploymentFrom(w.Namespace, w.Name, w.Name+".example"))
	}
	for i := range 11 {
		inventory.Put(fmt.Sprint(i, ".example"), "")
	}
	c.createMirror(t, "healthy", inventory.URL, quickInterval, time.Hour, func(s *v1alpha1.InventoryMirrorSpec) { s.Select.Expires = "item.teams[0]" })
	c.createMirror(t, "frozen", dead.URL, time.Minute, time.Hour)
	c.installRegistryRule(t, "frozen", "")
	controller := c.startController(t)
	endAll := func(end time.Time) {
		inventory.Put("entry.example", end.Format(time.RFC3339))
		for _, name := range []string{"healthy", "frozen"} {
			c.editMirror(t, name, func(m *v1alpha1.InventoryMirror) {
				until := v1alpha1.Override{Until: metav1.NewTime(end), Reason: "test"}
				m.Spec.Exceptions = []v1alpha1.Exception{{Key: "exception.example", Kind: "Deployment", Namespace: name, Name: "exception", Override: until}}
			})
		}
		c.installRegistryRule(t, "healthy", waiversOf("healthy", "waiver", "waiver.example", end))
	}
	eachUpdate := func(t *testing.T, workloads []client.ObjectKey, check func(error) error) (all error) {
		for _, w := range workloads {
			for name, update := range c.unstamped(t, w.Namespace, w.Name) {
				if err := check(update()); err != nil {
					all = errors.Join(all, fmt.Errorf("%s of %s: %w", name, w, err))
				}
			}
		}
		return all
	}
	admitted := func(err error) error { return err }

	endAll(time.Now().Add(2 * time.Hour).UTC())
	c.waitForRefusal(t, podFrom("healthy", "probe", "other.example"), "is not in the inventory")
	c.waitForRefusal(t, podFrom("frozen", "probe", "other.example"), "is unconfirmed")

	t.Run("what outlasts the lease covers an update with no stamp", func(t *testing.T) {
		eventually(t, func() error { return eachUpdate(t, workloads, admitted) })
	})

	t.Run("ten quick releases pass", func(t *testing.T) {
		require.NoError(t, c.Create(t.Context(), deploymentFrom("healthy", "web", "10.example")))
		for i := range 10 {
			c.mustKubectl(t, "", "-n", "healthy", "set", "image", "deployment/web", fmt.Sprintf("app=%d.example/app:1", i))
		}
	})

	t.Run("what ends within the lease can't be used after its end, with the controller dead", func(t *testing.T) {
		end := time.Now().Add(20 * time.Second).Truncate(time.Second).UTC()
		endAll(end)
		eventually(t, func() error {
			return eachUpdate(t, workloads[:3], func(err error) error { return wantRefusal(err, needsTheTime) })
		})
		eventually(t, func() error {
			notAfter := c.waitForTimer(t, "frozen").Annotations[v1alpha1.NotAfterAnnotation]
			return unless(notAfter == end.Format(time.RFC3339), "the timer ends at %s", notAfter)
		})
		controller.Kill()
		require.NoError(t, eachUpdate(t, workloads[3:], admitted), "in a freeze the timer ends with the exception")
		for _, w := range workloads {
			honest := merge(`{"spec":{"template":{"spec":{"hostname":"a"}}}}`)
			require.NoError(t, c.Patch(t.Context(), deploymentFrom(w.Namespace, w.Name, ""), honest, client.DryRunAll), "an update that shows its time")
		}

		time.Sleep(time.Until(end))
		refused := func(err error) error { return wantRefusal(err, needsTheTime) }
		require.NoError(t, eachUpdate(t, workloads[:3], refused))
		eventually(t, func() error { return eachUpdate(t, workloads[3:], refused) })
		require.NoError(t, c.Create(t.Context(), podFrom("healthy", "probe", "0.example"), client.DryRunAll), "the rest of the list is in force")
	})
}
