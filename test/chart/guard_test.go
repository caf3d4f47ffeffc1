package chart

import (
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/test/harness"
)

// guardObjects returns the guard's policy, its roles and their bindings.
func (i installation) guardObjects() (names []string) {
	listed := i.kubectl("get", "validatingadmissionpolicies,validatingadmissionpolicybindings,clusterroles,clusterrolebindings,roles,rolebindings", "-A", "-o", "name")
	require.Zero(i.t, listed.Code, listed.Stderr)
	for name := range strings.FieldsSeq(listed.Stdout) {
		if strings.HasSuffix(name, "/vapmirror-guard") || strings.HasSuffix(name, "/vapmirror-break-glass") {
			names = append(names, name)
		}
	}
	return names
}

func listByHand() client.Object {
	return &v1alpha1.Allowlist{ObjectMeta: metav1.ObjectMeta{Name: "by-hand"}, Spec: v1alpha1.AllowlistSpec{ValidUntil: metav1.Now()}}
}

func (i installation) requireGuard() {
	i.t.Helper()
	eventually(i.t, "the guard refuses", func() bool {
		err := i.Create(i.t.Context(), listByHand(), client.DryRunAll)
		return err != nil && strings.Contains(err.Error(), "vapmirror-guard")
	})
}

func (i installation) requireNoGuard() {
	i.t.Helper()
	require.Empty(i.t, i.guardObjects())
	require.NoError(i.t, harness.Eventually(i.t.Context(), func() error { return i.Create(i.t.Context(), listByHand(), client.DryRunAll) }))
}

func TestTheRoleForOnCallNeedsItsPolicy(t *testing.T) {
	t.Parallel()
	need(t, "helm")
	require.Nil(t, find[rbacv1.ClusterRole](t, template(t, "--set=guard.enabled=false"), "ClusterRole/vapmirror-on-call"))
}

// testConfigMapTarget returns the replica that has replaced the leader.
func (i installation) testConfigMapTarget(leader replica) replica {
	ctx := i.t.Context()
	require.NoError(i.t, i.CreateNamespace(ctx, "policies"))
	i.helm("upgrade", "vapmirror", chartPath, "--set", "configMapNamespaces={policies}")
	inTarget := func(command string) []string { return strings.Fields(command + " -n policies") }

	i.t.Log("a ConfigMap that exists can be handed over")
	i.mustKubectl(inTarget("create configmap images")...)
	i.mustKubectl(inTarget("annotate configmap images vapmirror.io/mirror=target")...)
	require.NoError(i.t, leader.Signal(syscall.SIGTERM))
	successor := i.startReplica() // Its arguments now name the namespace.
	i.startMirror("target", "  configMap: {namespace: policies, name: images, layout: Lines}\n")

	for _, command := range []string{
		`patch configmap images -p {"data":{"keys":"any"}}`, "delete configmap images",
		"label configmap images app.kubernetes.io/managed-by-", "annotate configmap images vapmirror.io/mirror-",
	} {
		i.refuses("'vapmirror-guard'", inTarget(command+" --dry-run=server")...)
		i.mustKubectl(inTarget(command + " --dry-run=server --as=someone --as-group=vapmirror:break-glass")...)
	}
	i.mustKubectl(inTarget("create configmap other.allowlist.1-of-2")...)
	i.mustKubectl(inTarget("delete configmap other.allowlist.1-of-2")...)
	i.vapmirror(i.Kubeconfig, "scan")
	i.vapmirror(i.Kubeconfig, "lint")

	i.t.Log("nobody takes its name while a freeze has deleted it")
	i.mustKubectl("patch", "mirror", "target", "--type=merge", "-p", `{"spec":{"suspend":true,"maxStaleness":"2s","onUnconfirmed":{"action":"Delete"}}}`)
	i.refuses("not found", inTarget("get configmap images")...)
	i.refuses("the InventoryMirror target writes the ConfigMap of this name", inTarget("create configmap images --dry-run=server")...)
	labelled := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "policies", Name: "images", Labels: map[string]string{v1alpha1.ManagedByLabel: v1alpha1.ManagedByValue}}}
	require.ErrorContains(i.t, i.Create(ctx, labelled), "'vapmirror-guard'")
	i.mustKubectl("patch", "mirror", "target", "--type=merge", "-p", `{"spec":{"suspend":false,"maxStaleness":"1h"}}`)
	eventually(i.t, "the controller has made it again", func() bool { return i.kubectl(inTarget("get configmap images")...).Code == 0 })

	i.t.Log("it doesn't keep its namespace from being deleted")
	i.mustKubectl("delete", "namespace", "policies", "--wait=false")
	i.mustKubectl(inTarget("delete configmap images --ignore-not-found")...)
	return successor
}

func TestTurningTheGuardOff(t *testing.T) {
	t.Parallel()
	released, i := releasedSource(t, firstRelease), newInstallation(t, harness.Options{})
	const off, on = "--set=guard.enabled=false", "--set=guard.enabled=true"

	t.Log("straight from the released chart")
	i.helm("install", "vapmirror", filepath.Join(released, chartPath))
	i.requireGuard()
	i.helm("upgrade", "vapmirror", chartPath, "--reuse-values", off)
	i.requireNoGuard()

	t.Log("from this chart, and back")
	i.helm("upgrade", "vapmirror", chartPath, on)
	i.requireGuard()
	require.Len(t, i.guardObjects(), 6)
	i.helm("upgrade", "vapmirror", chartPath, off)
	i.requireNoGuard()
	i.helm("rollback", "vapmirror")
	i.requireGuard()
	i.helm("rollback", "vapmirror")
	i.requireNoGuard()

	t.Log("after an uninstall, which keeps it")
	i.helm("upgrade", "vapmirror", chartPath, on)
	i.helm("uninstall", "vapmirror")
	require.Len(t, i.guardObjects(), 6)
	i.helm("install", "vapmirror", chartPath, off)
	i.requireNoGuard()

	t.Log("an object of the same name that isn't the release's stays")
	require.Zero(t, i.kubectl("create", "clusterrole", "vapmirror-break-glass", "--verb=get", "--resource=pods").Code)
	i.helm("upgrade", "vapmirror", chartPath, off)
	require.Len(t, i.guardObjects(), 1)
}
