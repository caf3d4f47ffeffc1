package e2e

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/internal/rule/bundle"
	"github.com/vapmirror/vapmirror/test/harness"
)

// bundleWorkloads returns a Pod and an object of each kind that has a template. They comply with every bundle unless they share the host's PIDs.
func bundleWorkloads(t *testing.T, namespace, name string, hostPID bool) []*unstructured.Unstructured {
	spec := func(restart string) string {
		return fmt.Sprintf(`spec: {hostPID: %t, restartPolicy: %s, securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}},
  containers: [{name: app, image: "app:1", resources: {limits: {cpu: 1, memory: 1Gi}}, ports: [{containerPort: 80}], readinessProbe: {tcpSocket: {port: 80}},
  securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}}]}`, hostPID, restart)
	}
	template, job := "template: {metadata: {labels: {app: a}}, "+spec("Always")+"}", "spec: {suspend: true, template: {"+spec("Never")+"}}"
	selected := "spec: {selector: {matchLabels: {app: a}}, " + template + "}"
	var text strings.Builder
	for _, kind := range [][3]string{
		{"v1", "Pod", spec("Always")}, {"v1", "PodTemplate", template}, {"v1", "ReplicationController", "spec: {" + template + "}"},
		{"apps/v1", "Deployment", selected}, {"apps/v1", "ReplicaSet", selected}, {"apps/v1", "StatefulSet", selected}, {"apps/v1", "DaemonSet", selected},
		{"batch/v1", "Job", job}, {"batch/v1", "CronJob", "spec: {schedule: '@yearly', jobTemplate: {" + job + "}}"},
	} {
		fmt.Fprintf(&text, "---\napiVersion: %s\nkind: %s\nmetadata: {namespace: %s, name: %s, finalizers: [example.com/hold]}\n%s\n", kind[0], kind[1], namespace, name, kind[2])
	}
	objects, err := harness.Objects(text.String())
	require.NoError(t, err)
	return objects
}

func TestBundles(t *testing.T) {
	t.Parallel()
	ctx, c := t.Context(), startCluster(t, harness.Options{TypeChecks: true, WithoutCRDs: true})
	require.NoError(t, errors.Join(c.CreateNamespace(ctx, "team"), c.CreateNamespace(ctx, "kube-system")))
	old := bundleWorkloads(t, "team", "old", true)
	for _, object := range old {
		require.NoError(t, c.Create(ctx, object))
	}
	for _, b := range bundle.List() {
		content, err := bundle.Manifests(b.Name)
		require.NoError(t, err)
		require.NoError(t, c.ApplyManifests(ctx, string(content)))
	}

	var policies admissionv1.ValidatingAdmissionPolicyList
	require.NoError(t, c.List(ctx, &policies))
	for _, policy := range policies.Items {
		require.NoError(t, harness.Eventually(ctx, func() error {
			if err := c.Get(ctx, client.ObjectKeyFromObject(&policy), &policy); err != nil || policy.Status.ObservedGeneration == policy.Generation {
				return err
			}
			return fmt.Errorf("%s is not type-checked yet", policy.Name)
		}))
		if checked := policy.Status.TypeChecking; checked != nil {
			assert.Empty(t, checked.ExpressionWarnings, policy.Name)
		}
	}
	// The last policy to be installed shows that all are in force.
	require.NoError(t, harness.Eventually(ctx, func() error {
		pod := bundleWorkloads(t, "team", "new", false)[0]
		pod.Object["spec"].(map[string]any)["containers"].([]any)[0].(map[string]any)["securityContext"].(map[string]any)["readOnlyRootFilesystem"] = false
		if err := c.Create(ctx, pod, client.DryRunAll); !strings.Contains(fmt.Sprint(err), "must be read-only: container app") {
			return errors.Join(errors.New("not in force"), err)
		}
		return nil
	}))

	const refusal = "host namespaces must not be shared: hostPID"
	for _, object := range bundleWorkloads(t, "team", "new", true) {
		assert.ErrorContains(t, c.Create(ctx, object, client.DryRunAll), refusal, object.GetKind())
	}
	for _, object := range append(bundleWorkloads(t, "team", "new", false), bundleWorkloads(t, "kube-system", "new", true)...) {
		assert.NoError(t, c.Create(ctx, object, client.DryRunAll), object.GetKind())
	}
	patch := func(object client.Object, text string) error {
		return c.Patch(ctx, object, client.RawPatch(types.MergePatchType, []byte(text)))
	}
	for _, object := range old {
		assert.NoError(t, patch(object, `{"metadata": {"finalizers": null}}`), object.GetKind())
		if object.GetKind() == "Deployment" {
			assert.NoError(t, patch(object, `{"spec": {"replicas": 3}}`))
			assert.ErrorContains(t, patch(object, `{"spec": {"template": {"metadata": {"annotations": {"restarted": "now"}}}}}`), refusal)
		}
	}

	pod := bundleWorkloads(t, "team", "debugged", false)[0]
	require.NoError(t, c.Create(ctx, pod))
	debug := func(escalate bool) error {
		return c.SubResource("ephemeralcontainers").Patch(ctx, pod, client.RawPatch(types.MergePatchType, fmt.Appendf(nil,
			`{"spec": {"ephemeralContainers": [{"name": "debug", "image": "debug:1", "securityContext":
			{"allowPrivilegeEscalation": %t, "readOnlyRootFilesystem": true, "capabilities": {"drop": ["ALL"]}}}]}}`, escalate)))
	}
	assert.ErrorContains(t, debug(true), "allowPrivilegeEscalation must be false: container debug")
	assert.NoError(t, debug(false))
}
