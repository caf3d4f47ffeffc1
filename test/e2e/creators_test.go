package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/test/harness"
)

// runWorkload installs the sample rule, and a Deployment that it admits.
func (c cluster) runWorkload(t *testing.T) *harness.Inventory {
	inventory := startInventory(t, "general", "gen4")
	c.namespace(t, "shop")
	c.startController(t)
	c.createMirror(t, "node-classes", inventory.URL, time.Second, time.Hour)
	c.installRule(t, nodeClassRule)
	c.waitForRefusal(t, harness.Deployment("shop", "web", "gen0", 1), "is not in the inventory")
	c.waitForAdmission(t, harness.Deployment("shop", "web", "gen4", 1))
	require.NoError(t, c.Create(t.Context(), harness.Deployment("shop", "web", "gen4", 1)))
	_, err := c.WaitForPods(t.Context(), "shop", "web", 1)
	require.NoError(t, err)
	return inventory
}

func waitForLint(t *testing.T, kubeconfig string, code int, text string, args ...string) {
	t.Helper()
	eventually(t, func() error {
		outcome := vapmirror(t, kubeconfig, "", append([]string{"lint"}, args...)...)
		output := outcome.Stdout + outcome.Stderr
		return unless(outcome.Code == code && strings.Contains(output, text), "exit code %d: %s", outcome.Code, output)
	})
}

func TestLintFindsAnOperatorThatIsNotExempt(t *testing.T) {
	t.Parallel()
	c := startCluster(t, harness.Options{Controllers: true})
	c.runWorkload(t)
	pipeline, err := c.AddUser("pipeline")
	require.NoError(t, err)
	c.mustKubectl(t, "", "apply", "-f", "config/rbac/reader.yaml")
	c.mustKubectl(t, "", "create", "clusterrolebinding", "reader", "--clusterrole", "vapmirror-reader", "--user", "pipeline")
	waitForLint(t, pipeline, 0, "Left out: creator-not-exempt for Pods: listing pods: pods is forbidden")
	waitForLint(t, pipeline, 0, "the check is disabled", "--disable", "creator-not-exempt")
	c.mustKubectl(t, "", "create", "clusterrolebinding", "objects", "--clusterrole", "vapmirror-object-reader", "--user", "pipeline")
	waitForLint(t, pipeline, 0, "0 rejected")

	// The garbage collector leaves alone a Pod whose owner is of a kind that isn't served.
	owner := metav1.OwnerReference{APIVersion: "example.com/v1", Kind: "Database", Name: "orders", UID: "1", Controller: new(true)}
	require.NoError(t, c.Create(t.Context(), &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "orders-0", OwnerReferences: []metav1.OwnerReference{owner}}, Spec: harness.PodSpec("gen4"),
	}, client.FieldOwner("database-operator")))
	const finding = "exempts nobody for the Pods of a Database.example.com (shop/orders-0, written by database-operator)"
	waitForLint(t, pipeline, report.ExitRejected, finding)

	snapshot := func(args ...string) string {
		return writeFile(t, "snapshot.json", vapmirror(t, c.Kubeconfig, "", append([]string{"snapshot"}, args...)...).Stdout)
	}
	waitForLint(t, "", report.ExitRejected, finding, snapshot("--objects"))
	waitForLint(t, "", 0, "creator-not-exempt for Pods", snapshot())

	expecting := strings.Replace(sample(t, "node-class/rule.yaml"), "metadata:\n", "metadata:\n  annotations: {vapmirror.io/expected-owners: Database.example.com}\n", 1)
	c.installRule(t, writeFile(t, "rule.yaml", expecting))
	waitForLint(t, pipeline, 0, "0 rejected")
}

func TestLintFindsControllersUnderAnotherName(t *testing.T) {
	t.Parallel()
	c := startCluster(t, harness.Options{})
	// Without service accounts of their own, these controllers act as the administrator.
	_, err := c.Run(harness.Asset("kube-controller-manager"), "--kubeconfig="+c.Kubeconfig, "--secure-port=0", "--leader-elect=false", "--controllers=deployment,replicaset")
	require.NoError(t, err)
	inventory := c.runWorkload(t)
	waitForLint(t, c.Kubeconfig, report.ExitUndecided, "don't come from system:serviceaccount:kube-system:replicaset-controller")

	inventory.Withdraw("gen4")
	c.waitForRefusal(t, harness.Deployment("shop", "new", "gen4", 1), "is not in the inventory")
	require.NoError(t, c.DeleteAllOf(t.Context(), &corev1.Pod{}, client.InNamespace("shop")))
	eventually(t, func() error {
		output := vapmirror(t, c.Kubeconfig, "", "lint").Stdout
		return unless(strings.Contains(output, "creator-not-exempt: the lookup refused the controller of the ReplicaSet shop/web-"), "%s", output)
	})
}
