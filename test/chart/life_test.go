package chart

import (
	"encoding/json"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list/param"
	"github.com/vapmirror/vapmirror/test/harness"
)

func TestLifeOfAnInstallation(t *testing.T) {
	t.Parallel()
	ctx, i := t.Context(), newInstallation(t, harness.Options{Controllers: true, Audit: true})
	inventory := harness.StartInventory("general", "gen4", "gen5")
	t.Cleanup(inventory.Close)
	require.NoError(t, i.CreateNamespace(ctx, "shop"))
	require.Zero(t, i.kubectl("apply", "-f", reportCRDs(t), "-f", "config/install/namespace.yaml").Code)

	require.Contains(t, i.helm("install", "vapmirror", chartPath, "--set", "scan.enabled=true,configMapNamespaces={shop}"), "kubectl wait")
	i.waitForControllerPods() // The namespace admits only restricted Pods.
	leader := i.startReplica()
	mirror, err := harness.SampleMirror(inventory.URL, 500*time.Millisecond, time.Minute)
	require.NoError(t, err)
	mirror.Spec.ConfigMap = &v1alpha1.ConfigMapTarget{Namespace: "shop", Name: "classes"}
	require.NoError(t, i.Create(ctx, harness.TokenSecret()))
	eventually(t, "the CRDs are served", func() bool { return i.Create(ctx, mirror) == nil })
	require.Zero(t, i.kubectl("wait", "--for=condition=Ready", "inventorymirror/node-classes").Code)
	standby := i.startReplica()
	require.NoError(t, i.InstallRule(ctx, "config/samples/node-class/rule.yaml"))
	i.waitFor("gen0", "is not in the inventory")
	require.NoError(t, i.Create(ctx, harness.Deployment("shop", "web", "gen4", 1)))
	inventory.Withdraw("gen4")
	i.waitFor("gen4", "is not in the inventory")

	prober := i.keepProbing(probe{harness.Deployment("shop", "probe", "gen4", 0), `rule node-class: "gen4"`})

	t.Log("the guard")
	require.Contains(t, i.kubectl("delete", "allowlist", "node-classes").Stderr, "vapmirror-guard")
	require.Zero(t, i.kubectl("delete", "allowlist", "node-classes", "--dry-run=server", "--as=someone", "--as-group=vapmirror:break-glass").Code)
	require.ErrorContains(t, i.Create(ctx, &v1alpha1.Denylist{ObjectMeta: metav1.ObjectMeta{Name: "by-hand"}, Spec: v1alpha1.DenylistSpec{ValidUntil: metav1.Now()}}), "vapmirror-guard")
	require.ErrorContains(t, i.DeleteAllOf(ctx, &corev1.ConfigMap{}, client.InNamespace(harness.OperatorNamespace)), "vapmirror-guard")
	require.ErrorContains(t, i.DeleteAllOf(ctx, &batchv1.Job{}, client.InNamespace(harness.OperatorNamespace)), "vapmirror-guard")
	for _, beyond := range []string{"list secrets -n shop", "update validatingadmissionpolicybindings", "create configmaps -n default", "create jobs -n shop", "create pods -n vapmirror-system", "update inventorymirrors"} {
		require.False(t, i.mayController(beyond), beyond)
	}

	t.Log("the timer")
	i.mustKubectl("wait", "--timeout=2m", "--for=condition=FailClosed", "inventorymirror/node-classes")
	i.requireRestrictedTimer()

	t.Log("the background scan, and the metrics that alerts and the dashboard name")
	var scan batchv1.CronJob
	require.NoError(t, i.Get(ctx, client.ObjectKey{Namespace: harness.OperatorNamespace, Name: "vapmirror-scan"}, &scan))
	job := scan.Spec.JobTemplate.Spec.Template.Spec
	must(t, i.kubeconfigOf(job.ServiceAccountName), "", harness.Program("vapmirror"), job.Containers[0].Args...)
	require.Regexp(t, `vapmirror-1 +0 +1 `, i.kubectl("get", "reports", "-n", "shop").Stdout)
	exported := i.fetch(leader.metrics) + i.kubectl("get", "--raw", "/metrics").Stdout
	for _, name := range regexp.MustCompile(`\b(?:vapmirror|apiserver)_\w+`).FindAllString(read(t, chartPath+"/files/alerts.yaml")+read(t, chartPath+"/files/dashboard.json")+read(t, "docs/operate/runbook.md"), -1) {
		if name == "vapmirror_receiver_calls_total" {
			continue // The receiver is off here. Its own test reads this metric.
		}
		require.True(t, regexp.MustCompile(`(?m)^`+name+`(_bucket)?[{ ]`).MatchString(exported), "%s is not exported", name)
	}
	require.NotContains(t, i.fetch(standby.metrics), "vapmirror_")

	t.Log("the leader is killed")
	leader.Kill()
	killed := time.Now()
	inventory.Put("gen6", "*")
	eventually(t, "the standby polls", func() bool {
		require.NoError(t, i.create(ctx, "gen5"))
		return i.create(ctx, "gen6") == nil
	})
	t.Logf("the standby had polled and published %s after the kill", time.Since(killed))
	require.Less(t, time.Since(killed), 20*time.Second)

	t.Log("an outage")
	inventory.SetFault(harness.Unavailable)
	i.setLease("4s")
	i.waitFor("gen5", "lease ended")
	i.heals()
	inventory.SetFault(nil)
	i.waitFor("gen5", "")

	t.Log("an upgrade")
	i.setLease("6s")
	i.helm("upgrade", "vapmirror", chartPath, "--set", "scan.enabled=true,configMapNamespaces={shop},logLevel=warn,networkPolicy.enabled=true")
	upgraded := i.startReplica()
	require.NoError(t, standby.Signal(syscall.SIGTERM))
	inventory.Put("gen7", "*")
	i.waitFor("gen7", "")
	i.heals()
	for line := range strings.Lines(must(t, "", "", "cat", i.AuditLog)) {
		var event auditv1.Event
		if json.Unmarshal([]byte(line), &event) == nil && strings.HasPrefix(event.User.Username, "system:serviceaccount:vapmirror-system:") && event.ResponseStatus != nil {
			require.NotEqualValues(t, http.StatusForbidden, event.ResponseStatus.Code, line)
		}
	}

	t.Log("helm uninstall leaves the rule in force, and the timer ends its lease")
	upgraded.Kill()
	i.helm("uninstall", "vapmirror")
	eventually(t, "the head is deleted, and held", func() bool {
		heads, err := i.Params(ctx, "node-classes", param.RoleHead)
		require.NoError(t, err)
		return slices.ContainsFunc(heads, func(head *corev1.ConfigMap) bool { return head.DeletionTimestamp != nil })
	})
	i.waitFor("gen5", "lease ended")
	i.waitFor("general", "")
	require.Contains(t, i.kubectl("delete", "allowlist", "node-classes").Stderr, "vapmirror-guard")
	require.Contains(t, i.kubectl("delete", "namespace", harness.OperatorNamespace).Stderr, "To uninstall vapmirror, first delete the rules")
	i.heals()
	prober.stop()

	t.Log("the manual's steps remove the rest")
	i.testUninstall()
	i.waitFor("gen4", "")
}

func (i installation) testUninstall() {
	i.follow("helm uninstall")
	left := i.mustKubectl("get", "namespaces,crds,validatingadmissionpolicies,validatingadmissionpolicybindings", "-o", "name") +
		i.mustKubectl("get", "clusterroles,clusterrolebindings,roles,rolebindings", "-A", "-l", "app.kubernetes.io/managed-by=Helm", "-o", "name")
	require.Equal(i.t, []string{"vapmirror-keep-alive", "vapmirror-keep-alive"}, regexp.MustCompile(`vapmirror.*|[^/]*-lookup.*`).FindAllString(left, -1))
	// One of the chart's policies took bindings as params. The API server must still watch those, as it wouldn't ConfigMaps.
	i.awaitReload()
}

// requireRestrictedTimer creates a copy of a timer. Pod Security only ever warns of a Job, since it enforces on Pods.
func (i installation) requireRestrictedTimer() {
	var timers batchv1.JobList
	require.NoError(i.t, i.List(i.t.Context(), &timers, client.MatchingLabels(param.RoleTimer.Labels("node-classes"))))
	require.NotEmpty(i.t, timers.Items)
	timer := &batchv1.Job{TypeMeta: metav1.TypeMeta{APIVersion: "batch/v1", Kind: "Job"}, ObjectMeta: param.RoleTimer.Metadata("node-classes", harness.OperatorNamespace), Spec: timers.Items[0].Spec}
	timer.Spec.Selector, timer.Spec.Template.Labels = nil, nil // The API server fills these in.
	create := func() harness.Outcome {
		return try(i.t, i.Kubeconfig, toJSON(i.t, timer), harness.Asset("kubectl"), "create", "-f", "-", "--dry-run=server", "--as="+v1alpha1.DefaultController,
			"--cache-dir", filepath.Join(i.Directory, "cache"))
	}
	outcome := create()
	require.Zero(i.t, outcome.Code)
	require.Empty(i.t, outcome.Stderr)

	timer.Spec.Template.Spec.Containers[0].SecurityContext = nil
	require.Contains(i.t, create().Stderr, `would violate PodSecurity "restricted:latest"`, "the namespace must be one that warns")
}
