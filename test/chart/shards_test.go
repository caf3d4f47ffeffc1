package chart

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/test/harness"
)

func TestShardsPublishWhatOneScanWould(t *testing.T) {
	t.Parallel()
	ctx, i := t.Context(), newInstallation(t, harness.Options{Controllers: true})
	require.Zero(t, i.kubectl("apply", "-f", reportCRDs(t)).Code)
	const namespaces, shards = 8, 3
	for n := range namespaces {
		require.NoError(t, i.CreateNamespace(ctx, fmt.Sprint("team-", n)))
		require.NoError(t, i.Create(ctx, harness.Deployment(fmt.Sprint("team-", n), "web", "", 0)))
	}
	i.helm("install", "vapmirror", chartPath, "--set", fmt.Sprint("scan.enabled=true,scan.shards=", shards))
	leader := i.startReplica()
	allowed := i.runOnRefusedKeys()
	i.waitForMetric(leader, "vapmirror_scan_up_to_date 1")
	i.mustKubectl("patch", "cronjob/vapmirror-scan", "-n", harness.OperatorNamespace, "--subresource=status", "-p", `{"status":{"lastSuccessfulTime":"2020-01-01T00:00:00Z"}}`)

	require.Zero(t, i.kubectl("create", "job", "now", "--from=cronjob/vapmirror-scan", "-n", harness.OperatorNamespace).Code)
	var pods corev1.PodList
	eventually(t, "the Job has a Pod for each shard", func() bool {
		require.NoError(t, i.List(ctx, &pods, client.MatchingLabels{batchv1.JobNameLabel: "now"}))
		return len(pods.Items) == shards
	})
	i.waitForMetric(leader, "vapmirror_scan_up_to_date 0")
	for _, pod := range pods.Items { // As a kubelet would.
		container := pod.Spec.Containers[0]
		require.Equal(t, "JOB_COMPLETION_INDEX", container.Env[len(container.Env)-1].Name)
		args := strings.ReplaceAll(strings.Join(container.Args, " "), "$(JOB_COMPLETION_INDEX)", pod.Annotations[batchv1.JobCompletionIndexAnnotation])
		require.Contains(t, must(t, i.kubeconfigOf(pod.Spec.ServiceAccountName), "", harness.Program("vapmirror"), strings.Fields(args)...), "this is shard")
		i.mustKubectl("patch", "pod", pod.Name, "-n", pod.Namespace, "--subresource=status", "-p", `{"status":{"phase":"Succeeded"}}`)
	}
	i.waitForMetric(leader, "vapmirror_scan_up_to_date 1")
	i.requireRefusedKeysCounted(leader)
	whole := try(t, i.Kubeconfig, "", harness.Program("vapmirror"), "scan", "--publish")
	require.Contains(t, whole.Stderr, fmt.Sprintf("0 written, %d unchanged, 0 removed", namespaces+1))
	i.testUnansweredLookups(allowed)
}
