package chart

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/test/harness"
)

const (
	firstRelease = "72b9d85"
	lastRelease  = "aad9472"
	// releasedRules holds rules.yaml, and in policies.yaml what the last release rendered for it. Each rule has a mirror
	// of its own name.
	releasedRules = "test/chart/testdata/" + lastRelease
)

// releasedSource returns a folder with the files of a release, which it takes from git's history.
func releasedSource(t *testing.T, commit string) string {
	t.Helper()
	need(t, "git")
	folder := t.TempDir()
	archive := filepath.Join(folder, "source.tar")
	if outcome := try(t, "", "", "git", "archive", "--output", archive, commit); outcome.Code != 0 {
		require.Empty(t, os.Getenv("CI"), "CI needs a clone with the commit %s: %s", commit, outcome.Stderr)
		t.Skipf("this clone lacks the commit %s: %s", commit, outcome.Stderr)
	}
	must(t, "", "", "tar", "-xf", archive, "-C", folder)
	return folder
}

const releasedMirror = `apiVersion: vapmirror.io/v1alpha1
kind: InventoryMirror
metadata: {name: %s}
spec:
  source:
    url: %s
    allowPlainHTTP: true
    auth: {secretRef: {name: inventory, key: token}}
    paging: {nextURL: body.next, total: body.count}
  select: {items: body.results, where: item.status == 'available', key: item.name}
  interval: 1s
  %s
`

// startReleasedMirror starts an inventory of the keys, and applies a mirror of it with the fields added to its spec.
func (i installation) startReleasedMirror(name string, fields []string, keys ...string) *harness.Inventory {
	inventory := harness.StartInventory(keys...)
	i.t.Cleanup(inventory.Close)
	require.NoError(i.t, i.ApplyManifests(i.t.Context(), fmt.Sprintf(releasedMirror, name, inventory.URL, strings.Join(fields, "\n  "))))
	_, err := i.WaitForState(i.t.Context(), name, v1alpha1.StateConfirmed)
	require.NoError(i.t, err)
	return inventory
}

// workload has the keys of the rules plain, denied and packed.
func workload(class, container, registry string) client.Object {
	deployment := harness.Deployment("shop", "probe", class, 0)
	deployment.Spec.Template.Spec.Containers[0].Name = container
	deployment.Spec.Template.Spec.Containers[0].Image = registry + "/app:1.0"
	return deployment
}

// ingress has the key of the rule forgotten.
func ingress(host string) client.Object {
	return &networkingv1.Ingress{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "probe"}, Spec: networkingv1.IngressSpec{Rules: []networkingv1.IngressRule{{Host: host}}}}
}

func (i installation) configMapNames() string {
	return i.mustKubectl("get", "configmaps", "-n", harness.OperatorNamespace, "-o", "name")
}

func TestUpgradeFromTheRelease(t *testing.T) {
	t.Parallel()
	need(t, "helm")
	ctx, released := t.Context(), releasedSource(t, lastRelease)
	// With today's versions of its dependencies, which are compiled already, this takes seconds instead of minutes.
	must(t, "", "", "cp", "go.mod", "go.sum", released)
	must(t, "", "", "go", "build", "-C", released, "-buildvcs=false", "./cmd/vapmirror-controller")
	i := newInstallation(t, harness.Options{Controllers: true})
	require.NoError(t, i.CreateNamespace(ctx, "shop"))
	secret := harness.TokenSecret()
	secret.Annotations = nil // The release had no origins.
	require.NoError(t, i.Create(ctx, secret))

	t.Log("the released chart, controller, mirrors and rules")
	i.helm("install", "vapmirror", filepath.Join(released, chartPath))
	old := i.startReplicaFrom(released)
	const hour, inTwo = "maxStaleness: 1h", "packed: {shards: 2}"
	classes := i.startReleasedMirror("plain", []string{hour}, "gen4", "gen5")
	containers := i.startReleasedMirror("denied", []string{hour, "list: Denylist"}, "miner")
	registries := i.startReleasedMirror("packed", []string{hour, inTwo}, "registry.example.com", "a.example.com")
	for n := range 10 { // Past 4 KiB, the release stored a checkpoint's entries in parts.
		registries.Put(fmt.Sprintf("%0500d", n), "*")
	}
	i.startReleasedMirror("forgotten", []string{"maxStaleness: 6s", inTwo}, "a.example.com")
	i.mustKubectl("apply", "-f", releasedRules+"/policies.yaml")
	i.await(probe{workload("gen0", "app", "a.example.com"), "is not in the inventory plain"}, probe{ingress("a.example.com"), ""})
	require.NoError(t, i.Create(ctx, harness.Deployment("shop", "web", "gen4", 1)))
	classes.Withdraw("gen4")
	prober := i.keepProbing(
		probe{workload("gen5", "app", "a.example.com"), ""},
		probe{workload("gen4", "app", "a.example.com"), "is not in the inventory plain"},
		probe{workload("gen5", "miner", "a.example.com"), `rule denied: "miner" is denied`},
		probe{workload("gen5", "app", "b.example.com"), "is not in the inventory packed"},
		probe{ingress("b.example.com"), `rule forgotten: "b.example.com"`},
		probe{listByHand(), "vapmirror-guard"},
	)
	requireWorking := func() {
		i.heals()
		prober.awaitRound()
	}
	eventually(t, "a checkpoint has parts", func() bool {
		return i.mustKubectl("get", "inventorycheckpoint", "packed", "-o", "jsonpath={.spec.parts}") != ""
	})
	inventories := []*harness.Inventory{classes, containers, registries}
	for _, inventory := range inventories {
		inventory.SetFault(harness.Unavailable)
	}

	t.Log("the manual's first step")
	require.Regexp(t, "plain +"+classes.URL+" +<none> +inventory ", i.follow("kubectl get mirrors -o custom-columns"))
	i.mustKubectl("annotate", "secret", secret.Name, "-n", secret.Namespace, "vapmirror.io/origins=http://127.0.0.1:*")

	t.Log("the new chart, with the old controller still leading")
	i.helm("upgrade", "vapmirror", chartPath, "--reuse-values")
	upgraded := i.startReplica()
	requireWorking()
	i.refuses("depends on this namespace", "delete", "namespace", harness.OperatorNamespace, "--dry-run=server")

	t.Log("the new controller publishes each list from its checkpoint")
	require.NoError(t, old.Signal(syscall.SIGTERM))
	eventually(t, "the old controller has stopped", old.Exited)
	eventually(t, "each list has a head", func() bool { return strings.Count(i.follow("-l vapmirror.io/head"), "-head-") == 4 })
	requireWorking()

	t.Log("old shards stay while they are bound, and run out although their inventory answers")
	i.await(probe{ingress("a.example.com"), "its lease ended"})
	_, err := i.WaitForState(ctx, "forgotten", v1alpha1.StateConfirmed)
	require.NoError(t, err)
	require.Equal(t, 4, strings.Count(i.configMapNames(), "-of-2"))
	requireWorking()

	t.Log("one rule is rendered again in place, while three inventories are still down")
	prober.isReloading.Store(true)
	rules := filepath.Join(harness.Root(), releasedRules, "rules.yaml")
	rendered := must(t, "", "", harness.Program("vapmirror"), "render", rules)
	must(t, i.Kubeconfig, rendered, harness.Asset("kubectl"), "apply", "-f", "-", "-l", "vapmirror.io/rule=denied", "--cache-dir", filepath.Join(i.Directory, "cache"))
	i.awaitReload()
	prober.awaitRound()
	prober.isReloading.Store(false)

	t.Log("and all of them as the manual says, with no refusal")
	i.follow("vapmirror render", "rule.yaml", rules, "vapmirror.io/rule=RULE", "vapmirror.io/rule")
	require.NotContains(t, i.mustKubectl("get", "validatingadmissionpolicies,validatingadmissionpolicybindings", "-o", "name"), "2-shards")
	i.await(probe{ingress("a.example.com"), ""})
	requireWorking()

	t.Log("the inventories return with changes")
	classes.Put("gen6", "*")
	containers.Put("spammer", "*")
	registries.Put("c.example.com", "*")
	for _, inventory := range inventories {
		inventory.SetFault(nil)
	}
	i.await(probe{workload("gen6", "app", "c.example.com"), ""}, probe{workload("gen6", "spammer", "c.example.com"), `rule denied: "spammer" is denied`})
	i.mustKubectl("wait", "--timeout=2m", "--for=condition=FailClosed", "inventorymirrors", "--all")

	t.Log("the new chart's own defaults, and the old shards' end")
	i.helm("upgrade", "vapmirror", chartPath, "--reset-values")
	eventually(t, "the old shards are gone", func() bool { return !strings.Contains(i.configMapNames(), "-of-2") })
	requireWorking()
	prober.stop()
	require.NotContains(t, upgraded.Log(), "forbidden")

	t.Log("the namespace can go once the rules and the mirrors have, as its refusal says")
	i.mustKubectl("delete", "validatingadmissionpolicybindings,validatingadmissionpolicies", "-l", "vapmirror.io/rule")
	i.refuses("is published in this namespace", "delete", "namespace", harness.OperatorNamespace, "--dry-run=server")
	i.mustKubectl("delete", "inventorymirrors", "--all")
	eventually(t, "the lists are gone", func() bool {
		return i.mustKubectl("get", "allowlists,denylists,inventorycheckpoints,configmaps,jobs", "-A", "-l", "app.kubernetes.io/managed-by=vapmirror", "-o", "name") == ""
	})
	i.mustKubectl("delete", "namespace", harness.OperatorNamespace, "--timeout=2m")
}
