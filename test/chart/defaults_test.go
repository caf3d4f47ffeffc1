package chart

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/test/harness"
)

// starterMirror is the name of the starter that the default installation gets, and of its mirror.
const starterMirror = "image-repositories"

// TestADefaultInstallation installs the chart and a starter on a compliant cluster. Its steps share that cluster.
func TestADefaultInstallation(t *testing.T) {
	t.Parallel()
	i := newInstallation(t, harness.Options{Controllers: true})
	i.helm("install", "vapmirror", chartPath)
	leader := i.startReplica()
	i.installStarter()

	for _, step := range []struct {
		name string
		run  func(installation)
	}{
		{"scan, lint and status find nothing", installation.testNothingIsFound},
		{"a Secret goes only where it says", installation.testOrigins},
		{"the role for whoever is on call", installation.testOnCall},
		{"a ConfigMap target", func(i installation) { leader = i.testConfigMapTarget(leader) }},
		{"the break-glass group stands in for a dead controller", func(i installation) { i.testBreakGlass(leader) }},
		{"scan finds a list that was made by hand", installation.testScanFindsAListByHand},
		{"the manual's steps uninstall it", installation.testUninstall},
	} {
		t.Run(step.name, func(t *testing.T) { step.run(installation{i.Cluster, t}) })
	}
}

// serveRepositories answers as the starter's inventory, and counts the requests.
func serveRepositories(t *testing.T) (url string, requests *atomic.Int64) {
	requests = &atomic.Int64{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		if r.Header.Get("Authorization") != "Bearer "+harness.InventoryToken {
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprint(w, `{"count": 1, "next": null, "results": [{"repository": "registry.example.com/app", "teams": ["shop"]}]}`)
	}))
	t.Cleanup(server.Close)
	return server.URL, requests
}

// applyStarterMirror applies the starter's mirror under a name, with the Secret of that name and the lines added to its spec.
func (i installation) applyStarterMirror(name, url, moreSpec string) {
	mirror := strings.NewReplacer(
		"url: https://inventory.example.com", "allowPlainHTTP: true\n    url: "+url, "name: "+starterMirror, "name: "+name, "name: inventory", "name: "+name,
	).Replace(read(i.t, filepath.Join("config/starters", starterMirror, "mirror.yaml")))
	require.NoError(i.t, i.ApplyManifests(i.t.Context(), mirror+moreSpec))
}

// startMirror makes a Secret that names a new inventory, and a mirror of it.
func (i installation) startMirror(name, moreSpec string) {
	url, _ := serveRepositories(i.t)
	i.mustKubectl("create", "secret", "generic", name, "-n", harness.OperatorNamespace, "--from-literal=token="+harness.InventoryToken)
	i.mustKubectl("annotate", "secret", name, "-n", harness.OperatorNamespace, "vapmirror.io/origins="+url)
	i.applyStarterMirror(name, url, moreSpec)
	i.mustKubectl("wait", "--timeout=2m", "--for=condition=Ready", "inventorymirror/"+name)
}

func (i installation) installStarter() {
	ctx := i.t.Context()
	i.startMirror(starterMirror, "")
	require.NoError(i.t, i.CreateNamespace(ctx, "shop"))
	i.mustKubectl("label", "namespace", "shop", "example.com/team=shop")
	require.NoError(i.t, i.InstallRule(ctx, filepath.Join("config/starters", starterMirror, "rule.yaml")))
	unlisted := harness.Deployment("shop", "unlisted", "", 0)
	unlisted.Spec.Template.Spec.Containers[0].Image = "registry.example.com/unlisted:1"
	i.await(probe{unlisted, "is not in the inventory"})
	require.NoError(i.t, i.Create(ctx, harness.Deployment("shop", "web", "", 1)))
	_, err := i.WaitForPods(ctx, "shop", "web", 1)
	require.NoError(i.t, err)
	i.waitForControllerPods()
	i.mustKubectl("wait", "--timeout=2m", "--for=condition=FailClosed", "inventorymirror/"+starterMirror)
}

func (i installation) mustKubectl(args ...string) string {
	i.t.Helper()
	outcome := i.kubectl(args...)
	require.Zero(i.t, outcome.Code, outcome.Stderr)
	return outcome.Stdout
}

// refuses waits until kubectl is refused for that reason. The command must be a dry run, or change nothing.
func (i installation) refuses(reason string, args ...string) {
	i.t.Helper()
	require.NoError(i.t, harness.Eventually(i.t.Context(), func() error {
		if outcome := i.kubectl(args...); outcome.Code == 0 || !strings.Contains(outcome.Stderr, reason) {
			return fmt.Errorf("kubectl %q was not refused with %q: %+v", args, reason, outcome)
		}
		return nil
	}))
}

// userWith returns the kubeconfig of a new user who has only these ClusterRoles.
func (i installation) userWith(name string, roles ...string) string {
	kubeconfig, err := i.AddUser(name)
	require.NoError(i.t, err)
	for _, role := range roles {
		i.mustKubectl("create", "clusterrolebinding", name+"-"+role, "--clusterrole", role, "--user", name)
	}
	return kubeconfig
}

func (i installation) clientAs(user string, groups ...string) client.Client {
	config := rest.CopyConfig(i.Config)
	config.Impersonate = rest.ImpersonationConfig{UserName: user, Groups: groups}
	c, err := harness.NewClient(config)
	require.NoError(i.t, err)
	return c
}

func (i installation) vapmirror(kubeconfig, command string) string {
	i.t.Helper()
	return must(i.t, kubeconfig, "", harness.Program("vapmirror"), strings.Fields(command)...)
}

func (i installation) testNothingIsFound() {
	for _, command := range []string{"scan", "lint", "status"} {
		i.vapmirror(i.Kubeconfig, command)
	}

	i.t.Log("the roles that the manual names for a scan are enough")
	require.NoError(i.t, i.ApplyManifests(i.t.Context(), read(i.t, "config/rbac/reader.yaml")))
	i.vapmirror(i.userWith("pipeline", "vapmirror-reader", "vapmirror-object-reader"), "scan")

	i.t.Log("and so are those that it names for a snapshot")
	i.mustKubectl("create", "rolebinding", "auditor", "--role=vapmirror-shard-reader", "--user=auditor", "-n", harness.OperatorNamespace)
	snapshot := filepath.Join(i.t.TempDir(), "snapshot.json")
	i.vapmirror(i.userWith("auditor", "vapmirror-reader"), "snapshot "+snapshot)
	offline := must(i.t, "", toJSON(i.t, harness.Deployment("shop", "new", "", 0)), harness.Program("vapmirror"), "check", "--state", snapshot, "-")
	require.Contains(i.t, offline, starterMirror+"-lookup")
	require.NotContains(i.t, offline, "shard-reader")

	i.t.Log("and for explain")
	i.mustKubectl("create", "rolebinding", "developer", "--role=vapmirror-explainer", "--user=developer", "-n", harness.OperatorNamespace)
	i.mustKubectl("create", "rolebinding", "developer", "--clusterrole=view", "--user=developer", "-n", "shop")
	require.Contains(i.t, i.vapmirror(i.userWith("developer", "vapmirror-explainer"), "explain deploy/web -n shop"), "registry.example.com/app")

	i.t.Log("the background scan")
	i.mustKubectl("apply", "-f", reportCRDs(i.t))
	i.helm("upgrade", "vapmirror", chartPath, "--set", "scan.enabled=true")
	var scan batchv1.CronJob
	require.NoError(i.t, i.Get(i.t.Context(), client.ObjectKey{Namespace: harness.OperatorNamespace, Name: "vapmirror-scan"}, &scan))
	job := scan.Spec.JobTemplate.Spec.Template.Spec
	i.vapmirror(i.kubeconfigOf(job.ServiceAccountName), strings.Join(job.Containers[0].Args, " "))
	require.NotContains(i.t, i.mustKubectl("get", "reports,clusterreports", "-A", "-o", "yaml"), "result: fail")
}

func (i installation) testScanFindsAListByHand() {
	breakGlass := i.clientAs("someone", breakGlassGroup)
	shard := configMapWith(map[string]string{v1alpha1.ShardLabel: "by-hand"})
	require.NoError(i.t, breakGlass.Create(i.t.Context(), listByHand()))
	require.NoError(i.t, breakGlass.Create(i.t.Context(), shard))

	outcome := try(i.t, i.Kubeconfig, "", harness.Program("vapmirror"), "scan")
	require.Equal(i.t, 1, outcome.Code, outcome.Stdout+outcome.Stderr)
	require.Contains(i.t, outcome.Stdout, "Allowlist by-hand")
	require.Contains(i.t, outcome.Stdout, shard.Name)
	require.Equal(i.t, 2, strings.Count(outcome.Stdout, "REJECT"), outcome.Stdout)
}
