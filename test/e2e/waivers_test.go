package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/rule/waiver"
	"github.com/vapmirror/vapmirror/test/harness"
)

// answersAlike requires one verdict of the API server and of check, which is admission unless the refusal has some text.
func (c cluster) answersAlike(t *testing.T, manifest, refusal string, as ...string) {
	t.Helper()
	eventually(t, func() error {
		outcome := c.kubectl(t, manifest, slices.Concat([]string{"apply", "--dry-run=server", "-f", "-"}, as)...)
		return unless((outcome.Code == 0) == (refusal == "") && strings.Contains(outcome.Stderr, refusal), "want %q, got %+v", refusal, outcome)
	})
	checked := vapmirror(t, c.Kubeconfig, manifest, slices.Concat([]string{"check", "--cluster", "--server-only", "-"}, as)...)
	require.Equal(t, min(len(refusal), report.ExitRejected), checked.Code, "%+v", checked)
	require.Contains(t, checked.Stdout, refusal)
}

func (c cluster) heals(t *testing.T, name string) []corev1.Pod {
	t.Helper()
	require.NoError(t, c.DeleteAllOf(t.Context(), &corev1.Pod{}, client.InNamespace("shop"), client.MatchingLabels{"app": name}))
	pods, err := c.WaitForPods(t.Context(), "shop", name, 1)
	require.NoError(t, err)
	return pods
}

func releaseOf(t *testing.T, name, class, tag string) string {
	deployment := harness.Deployment("shop", name, class, 1)
	deployment.Spec.Template.Spec.Containers[0].Image = "registry.example.com/app:" + tag
	return toJSON(t, deployment)
}

const noClass = "no node class is declared"

func TestWaivers(t *testing.T) {
	t.Parallel()
	c, inventory := startCluster(t, harness.Options{TypeChecks: true}), startInventory(t, "general", "gen6")
	c.namespace(t, "shop")
	controller := c.startController(t)
	c.createMirror(t, "node-classes", inventory.URL, time.Second, time.Hour)
	c.waitForEntries(t, "node-classes", "gen6", "general")
	controller.Kill() // Nothing below needs it.
	for name, class := range map[string]string{"classless": "", "retired": "gen4", "fine": "gen6"} {
		c.mustKubectl(t, releaseOf(t, name, class, "1"), "apply", "-f", "-")
		c.heals(t, name)
	}
	pod := harness.Deployment("shop", "nightly", "", 0).Spec.Template
	pod.Spec.RestartPolicy = corev1.RestartPolicyNever
	require.NoError(t, c.Create(t.Context(), &batchv1.CronJob{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "nightly"},
		Spec:       batchv1.CronJobSpec{Schedule: "0 0 30 2 *", JobTemplate: batchv1.JobTemplateSpec{Spec: batchv1.JobSpec{Template: pod}}},
	}))

	t.Log("scan, waive, render, apply")
	written := vapmirror(t, c.Kubeconfig, "", "scan", "-p", nodeClassRule, "--waive", "30d")
	require.Zero(t, written.Code, written.Stderr)
	require.Contains(t, written.Stderr, "Wrote 3 waivers")
	c.installRule(t, nodeClassRule, writeFile(t, "waivers.yaml", written.Stdout))
	c.answersAlike(t, releaseOf(t, "new", "", "1"), noClass)
	c.answersAlike(t, releaseOf(t, "new", "gen4", "1"), "is not in the inventory")
	require.Zero(t, vapmirror(t, c.Kubeconfig, "", "lint").Code)
	eventually(t, func() error {
		var policy admissionv1.ValidatingAdmissionPolicy
		require.NoError(t, c.Get(t.Context(), client.ObjectKey{Name: "node-class-self-contained"}, &policy))
		return unless(policy.Status.TypeChecking == nil || len(policy.Status.TypeChecking.ExpressionWarnings) == 0, "%+v", policy.Status)
	})

	t.Log("waived workloads roll out and heal, and take on no other violation")
	for name, class := range map[string]string{"classless": "", "retired": "gen4"} {
		c.answersAlike(t, releaseOf(t, name, class, "2"), "")
		c.mustKubectl(t, releaseOf(t, name, class, "2"), "apply", "-f", "-")
		eventually(t, func() error {
			return unless(slices.ContainsFunc(c.heals(t, name), func(p corev1.Pod) bool { return strings.HasSuffix(p.Spec.Containers[0].Image, ":2") }), "no Pod of the new release")
		})
	}
	c.answersAlike(t, releaseOf(t, "retired", "gen3", "3"), "is not in the inventory")
	c.answersAlike(t, releaseOf(t, "retired", "", "3"), noClass)
	c.answersAlike(t, releaseOf(t, "classless-too", "", "1"), noClass)

	t.Log("only the controller can claim the owner")
	running := c.heals(t, "classless")[0]
	claim := &corev1.Pod{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"},
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "claim", Labels: running.Labels, OwnerReferences: running.OwnerReferences},
		Spec:       harness.PodSpec(""),
	}
	as := func(controller string) []string {
		return []string{"--as", "system:serviceaccount:kube-system:" + controller, "--as-group", "system:masters"}
	}
	c.answersAlike(t, toJSON(t, claim), noClass)
	c.answersAlike(t, toJSON(t, claim), noClass, as("job-controller")...)
	c.answersAlike(t, toJSON(t, claim), "", as("replicaset-controller")...)
	claim.OwnerReferences = []metav1.OwnerReference{{APIVersion: "batch/v1", Kind: "Job", Name: "nightly-29000000", UID: "any", Controller: new(true)}}
	c.answersAlike(t, toJSON(t, claim), "", as("job-controller")...)
	claim.OwnerReferences[0].Name = "nightly-extra"
	c.answersAlike(t, toJSON(t, claim), noClass, as("job-controller")...)

	t.Log("a scan shows them, foretells their end, and extends nothing")
	scanned, code := runReport(t, c.Kubeconfig, "", "scan")
	require.Zero(t, code)
	require.Equal(t, 3, scanned.Summary().Waived)
	scanned, _ = runReport(t, c.Kubeconfig, "", "scan", "--at", "31d")
	require.Equal(t, []string{"CronJob shop/nightly", "Deployment shop/classless", "Deployment shop/retired"}, withVerdict(scanned, report.Reject))
	require.Equal(t, written.Stdout, vapmirror(t, c.Kubeconfig, "", "scan", "-p", nodeClassRule, "--waive", "90d").Stdout)
	require.Contains(t, vapmirror(t, c.Kubeconfig, "", "explain", "deploy/retired", "-n", "shop").Stdout, "it is waived until")

	t.Log("a waiver ends on time")
	end := time.Now().Add(20 * time.Second).UTC().Truncate(time.Second)
	c.installRule(t, nodeClassRule, writeFile(t, "waivers.yaml", fmt.Sprintf(`
apiVersion: vapmirror.io/v1alpha1
kind: Waivers
metadata: {name: brief}
spec:
  rule: node-class
  entries:
  - {kind: Deployment, namespace: shop, name: classless, until: %[1]q, owner: shop, reason: A test}
  - {kind: Deployment, namespace: shop, name: brief, until: %[1]q, owner: shop, reason: A test}`, end.Format(time.RFC3339))))
	c.waitForAdmission(t, harness.Deployment("shop", "brief", "", 1))
	for refused := false; !refused; time.Sleep(50 * time.Millisecond) {
		sent := time.Now()
		if refused = c.Create(t.Context(), harness.Deployment("shop", "brief", "", 1), client.DryRunAll) != nil; refused {
			require.False(t, time.Now().Before(end), "it ended early")
		} else {
			require.True(t, sent.Before(end), "it was admitted late")
		}
	}
	c.answersAlike(t, releaseOf(t, "classless", "", "4"), noClass)
	require.Contains(t, c.kubectl(t, "", "patch", "deployment", "classless", "-n", "shop", "--type=json", "-p",
		`[{"op":"replace","path":"/spec/template/spec/containers/0/image","value":"other"},{"op":"replace","path":"/metadata/managedFields","value":[{}]}]`).Stderr, noClass)
	linted := vapmirror(t, c.Kubeconfig, "", "lint")
	require.Equal(t, report.ExitRejected, linted.Code)
	require.Contains(t, linted.Stdout, "waiver-ended")
	c.mustKubectl(t, "", "patch", "deployment", "classless", "-n", "shop", "-p", `{"spec":{"replicas":0}}`)
	c.mustKubectl(t, "", "delete", "deployment", "classless", "-n", "shop")
}

// A plain policy judges every update, also those of the controllers and those that change nothing.
func TestWaiversOfAPlainPolicyAndAPlan(t *testing.T) {
	t.Parallel()
	c := startCluster(t, harness.Options{Controllers: true})
	c.namespace(t, "shop")
	c.mustKubectl(t, releaseOf(t, "old", "", "1"), "apply", "--server-side", "-f", "-")
	c.heals(t, "old")
	policy := writeFile(t, "policy.yaml", `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: classes}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: ["", apps], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods, replicasets, deployments]}]
  validations:
  - expression: "has((request.kind.kind == 'Pod' ? dyn(object) : dyn(object).spec.template).spec.nodeSelector)"`)
	written := vapmirror(t, c.Kubeconfig, "", "scan", "-p", policy, "--waive", "30d")
	require.Zero(t, written.Code, written.Stderr)
	planned := vapmirror(t, c.Kubeconfig, "", "scan", "-p", policy, "-p", writeFile(t, "waivers.yaml", written.Stdout), "--plan")
	require.Contains(t, planned.Stdout, "Deny everywhere, new namespaces included", planned.Stderr)
	c.mustKubectl(t, planned.Stdout, "apply", "-f", "-")

	c.namespace(t, "later")
	c.answersAlike(t, toJSON(t, harness.Deployment("later", "old", "", 1)), "failed expression: has((request.kind.kind")
	c.mustKubectl(t, releaseOf(t, "old", "", "1"), "apply", "--server-side", "-f", "-")
	c.mustKubectl(t, releaseOf(t, "old", "", "2"), "apply", "--server-side", "-f", "-")
	eventually(t, func() error {
		return unless(slices.ContainsFunc(c.heals(t, "old"), func(p corev1.Pod) bool { return strings.HasSuffix(p.Spec.Containers[0].Image, ":2") }), "no Pod of the new release")
	})
	c.mustKubectl(t, "", "delete", "deployment", "old", "-n", "shop")
	require.Contains(t, vapmirror(t, c.Kubeconfig, "", "lint").Stdout, "waiver-names-nothing")
}

// The most waivers that a rule may have, with long names, fill several tables and stay within the cost of a request.
func TestTheMostWaivers(t *testing.T) {
	t.Parallel()
	c := startCluster(t, harness.Options{})
	c.namespace(t, "shop")
	name := func(i int) string { return fmt.Sprintf("%s-%04d", strings.Repeat("a", 50), i) }
	file := func(count int) string {
		var text strings.Builder
		text.WriteString("apiVersion: vapmirror.io/v1alpha1\nkind: Waivers\nmetadata: {name: many}\nspec:\n  rule: node-class\n  entries:\n")
		for i := range count {
			fmt.Fprintf(&text, "  - {kind: Deployment, namespace: shop, name: %s, until: 2099-01-01, owner: %[1]s, reason: Old}\n", name(i))
		}
		return writeFile(t, "waivers.yaml", text.String())
	}
	refused := vapmirror(t, "", "", "render", nodeClassRule, file(waiver.MaxEntries+1))
	require.Contains(t, refused.Stderr, "holds at most 2000")
	require.Empty(t, refused.Stdout)

	rendered := vapmirror(t, "", "", "render", nodeClassRule, file(waiver.MaxEntries), "--half", "self-contained")
	require.Contains(t, rendered.Stderr, "--server-side")
	c.mustKubectl(t, rendered.Stdout, "apply", "--server-side", "-f", "-")
	c.answersAlike(t, releaseOf(t, name(waiver.MaxEntries), "", "1"), noClass)
	for _, i := range []int{0, waiver.MaxEntries / 2, waiver.MaxEntries - 1} {
		c.answersAlike(t, releaseOf(t, name(i), "", "1"), "")
	}
}
