package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/test/harness"
)

// policy returns a policy on creates of the resources.
func policy(name, resources, spec string) string {
	return fmt.Sprintf(`
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: %s}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: ["*"], apiVersions: ["*"], operations: [CREATE], resources: [%s]}]
  %s
`, name, resources, spec)
}

func binding(name, spec string) string {
	return fmt.Sprintf(`
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: %[1]s}
spec: {policyName: %[1]s, %[2]s}
`, name, spec)
}

func TestScan(t *testing.T) {
	t.Parallel()
	ctx, c := t.Context(), startCluster(t, harness.Options{Controllers: true})
	c.namespace(t, "shop", "lab")
	c.mustKubectl(t, "", "label", "namespace", "shop", "tier=production")
	for _, d := range []struct{ namespace, name, class string }{{"shop", "good", "gen5"}, {"shop", "bad", ""}, {"lab", "bad", ""}} {
		require.NoError(t, c.Create(ctx, harness.Deployment(d.namespace, d.name, d.class, 2)))
		_, err := c.WaitForPods(ctx, d.namespace, d.name, 2)
		require.NoError(t, err)
	}
	reader := c.reader(t, "reader", "*")
	podsNeedAClass := policy("pods", "pods", `validations: [{expression: "has(object.spec.nodeSelector)", messageExpression: "object.metadata.name + ' has no class'"}]`)

	t.Run("Pods roll up to their top owner, through kinds that no policy matches", func(t *testing.T) {
		result, code := runReport(t, reader, podsNeedAClass, "scan", "-p", "-")
		require.Equal(t, 1, code)
		require.Equal(t, []string{"Deployment lab/bad", "Deployment shop/bad"}, withVerdict(result, report.Reject))
		require.Len(t, result.Results[0].Findings, 1)
		require.Equal(t, map[string]int{"Pod": 2}, result.Results[0].Findings[0].Objects)
		require.Contains(t, result.Notices[0], "as if bound with Deny")
	})

	t.Run("an export gives the same results", func(t *testing.T) {
		policies := writeFile(t, "policy.yaml", podsNeedAClass)
		live, _ := runReport(t, reader, "", "scan", "-p", policies)
		for _, format := range []string{"yaml", "json"} {
			export := c.mustKubectl(t, "", "get", "namespaces,deployments,replicasets,pods", "-A", "-o", format)
			offline, code := runReport(t, "", export, "scan", "-p", policies, "--state", "-")
			require.Equal(t, 1, code)
			require.Equal(t, live.Results, offline.Results)
		}
	})

	t.Run("selectors, actions and -n", func(t *testing.T) {
		warn := podsNeedAClass + binding("pods", "validationActions: [Warn], matchResources: {namespaceSelector: {matchLabels: {tier: production}}}")
		result, code := runReport(t, reader, warn, "scan", "-p", "-")
		require.Zero(t, code)
		require.Equal(t, []string{"Deployment shop/bad"}, withVerdict(result, report.Warn))

		result, _ = runReport(t, reader, podsNeedAClass, "scan", "-p", "-", "-n", "lab")
		require.Equal(t, []string{"Deployment lab/bad"}, withVerdict(result, report.Reject))
		_, code = runReport(t, reader, podsNeedAClass, "scan", "-p", "-", "-n", "labb")
		require.Equal(t, 2, code)
	})

	t.Run("a kind that may not be listed is not clean", func(t *testing.T) {
		limited := c.reader(t, "deployments-only", "deployments")
		both := policy("any", "pods, deployments", `validations: [{expression: "true"}]`)
		result, code := runReport(t, limited, both, "scan", "-p", "-")
		require.Equal(t, 2, code)
		var unchecked []string
		for _, gap := range result.Coverage().NotChecked {
			unchecked = append(unchecked, gap.What)
			require.Contains(t, gap.Reason, "forbidden")
		}
		require.Equal(t, []string{"cronjobs.batch", "daemonsets.apps", "jobs.batch", "pods", "replicasets.apps", "replicationcontrollers", "statefulsets.apps"}, unchecked)

		_, code = runReport(t, limited, policy("any", "deployments", `validations: [{expression: "true"}]`), "scan", "-p", "-")
		require.Zero(t, code, "only the kinds that a policy matches are read")

		ignoring := policy("p", "deployments", `failurePolicy: Ignore
  paramKind: {apiVersion: v1, kind: ConfigMap}
  validations: [{expression: "false"}]`) + binding("p", "validationActions: [Deny], paramRef: {name: x, parameterNotFoundAction: Allow}")
		result, code = runReport(t, limited, ignoring, "scan", "-p", "-")
		require.Equal(t, 2, code, "a param that may not be read is not a missing one")
		require.Len(t, withVerdict(result, report.Error), 3)

		_, code = runReport(t, c.Kubeconfig, both, "scan", "-p", "-", "--as", "deployments-only")
		require.Equal(t, 2, code)
	})

	t.Run("a Pod is judged as its creator sent it", func(t *testing.T) {
		pods, err := c.WaitForPods(ctx, "shop", "good", 2)
		require.NoError(t, err)
		for _, name := range []string{"scheduled", "pinned", "finished"} {
			pod := corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name}, Spec: harness.PodSpec("gen5")}
			if name != "scheduled" {
				pod.Spec.NodeName = "node-1"
			}
			require.NoError(t, c.Create(ctx, &pod))
			pods = append(pods, pod)
		}
		for _, pod := range pods[:3] {
			require.NoError(t, c.SubResource("binding").Create(ctx, &pod, &corev1.Binding{Target: corev1.ObjectReference{Kind: "Node", Name: "node-1"}}))
		}
		pods[4].Status.Phase = corev1.PodSucceeded
		require.NoError(t, c.Status().Update(ctx, &pods[4]))

		result, _ := runReport(t, reader, policy("unpinned", "pods", `validations: [{expression: "!has(object.spec.nodeName)"}]`), "scan", "-p", "-")
		require.Equal(t, []string{"Pod shop/pinned"}, withVerdict(result, report.Reject))

		byController := `validations: [{expression: "request.userInfo.username == 'system:serviceaccount:kube-system:replicaset-controller'"}]`
		result, _ = runReport(t, reader, policy("creator", "pods", byController), "scan", "-p", "-")
		require.Equal(t, []string{"Pod shop/pinned", "Pod shop/scheduled"}, withVerdict(result, report.Reject))
	})

	t.Run("installed policies, with their params, over several pages", func(t *testing.T) {
		for i := range 1100 {
			require.NoError(t, c.Create(ctx, &corev1.ConfigMap{
				ObjectMeta: metav1.ObjectMeta{Namespace: "lab", Name: fmt.Sprintf("c%04d", i)}, Data: map[string]string{"rest": fmt.Sprint(i % 500)},
			}))
		}
		c.apply(t, `{apiVersion: vapmirror.io/v1alpha1, kind: Allowlist, metadata: {name: banned}, spec: {entries: {"7": {}}, validUntil: "2999-01-01T00:00:00Z"}}`+
			policy("rest", "configmaps", `paramKind: {apiVersion: vapmirror.io/v1alpha1, kind: Allowlist}
  validations: [{expression: "!(object.?data.?rest.orValue('') in params.spec.entries)"}]`)+
			binding("rest", "validationActions: [Deny], paramRef: {name: banned, parameterNotFoundAction: Deny}"))
		result, code := runReport(t, reader, "", "scan")
		require.Equal(t, 1, code)
		require.Equal(t, []string{"ConfigMap lab/c0007", "ConfigMap lab/c0507", "ConfigMap lab/c1007"}, withVerdict(result, report.Reject))
	})
}
