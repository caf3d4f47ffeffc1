package chart

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/test/harness"
)

const releasedCommit = "72b9d85"

// releasedSource returns a folder with the files of the release, which it takes from git's history.
func releasedSource(t *testing.T) string {
	t.Helper()
	need(t, "git")
	folder := t.TempDir()
	archive := filepath.Join(folder, "source.tar")
	if outcome := try(t, "", "", "git", "archive", "--output", archive, releasedCommit); outcome.Code != 0 {
		require.Empty(t, os.Getenv("CI"), "CI needs a clone with the commit %s: %s", releasedCommit, outcome.Stderr)
		t.Skipf("this clone lacks the commit %s: %s", releasedCommit, outcome.Stderr)
	}
	must(t, "", "", "tar", "-xf", archive, "-C", folder)
	return folder
}

// probe is a create that must always get the same answer: a refusal with that text or, for "", admission.
type probe struct {
	object  client.Object
	refusal string
}

func (i installation) send(ctx context.Context, p probe) error {
	err := i.Create(ctx, p.object.DeepCopyObject().(client.Object), client.DryRunAll)
	switch {
	case p.refusal == "":
		return err
	case err == nil:
		return fmt.Errorf("admitted what should be refused with %q", p.refusal)
	case !strings.Contains(err.Error(), p.refusal):
		return err
	}
	return nil
}

// sampleProbes has, for each sample rule, a key that only a freeze would refuse, and one that isn't listed.
func sampleProbes() []probe {
	from := func(registry string) client.Object {
		deployment := harness.Deployment("shop", "probe", "general", 0)
		deployment.Spec.Template.Spec.Containers[0].Image = registry + "/app:1.0"
		return deployment
	}
	ingress := func(host string) client.Object {
		return &networkingv1.Ingress{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "probe"}, Spec: networkingv1.IngressSpec{Rules: []networkingv1.IngressRule{{Host: host}}}}
	}
	return []probe{
		{harness.Deployment("shop", "probe", "gen5", 0), ""},
		{harness.Deployment("shop", "probe", "gen4", 0), "not in the inventory node-classes"},
		{from("a.example.com"), ""},
		{from("b.example.com"), "not in the inventory image-registries"},
		{ingress("a.example.com"), ""},
		{ingress("b.example.com"), "not in the inventory ingress-hosts"},
		{listByHand(), "vapmirror-guard"},
	}
}

// keepProbing sends the probes in turn until the test ends, and fails it at the first wrong answer.
// The function that it returns waits until each has been sent once more.
func (i installation) keepProbing(probes []probe) (awaitRound func()) {
	for _, p := range probes {
		require.NoError(i.t, harness.Eventually(i.t.Context(), func() error { return i.send(i.t.Context(), p) }))
	}
	var rounds atomic.Int64
	var sender sync.WaitGroup
	sender.Go(func() {
		for ctx := i.t.Context(); ; rounds.Add(1) {
			for _, p := range probes {
				if err := i.send(ctx, p); ctx.Err() != nil || !assert.NoError(i.t, err) {
					return
				}
				time.Sleep(5 * time.Millisecond)
			}
		}
	})
	i.t.Cleanup(func() {
		sender.Wait()
		i.t.Logf("%d probes were sent", int(rounds.Load())*len(probes))
	})
	return func() {
		begun := rounds.Load()
		eventually(i.t, "the probes have gone round", func() bool { return rounds.Load() > begun+1 || i.t.Failed() })
	}
}

// applyReleasedSample applies a sample's mirror as the release had it, and the policies that the release rendered.
func (i installation) applyReleasedSample(released, sample, url string) {
	content, err := os.ReadFile(filepath.Join(released, "config", "samples", sample, "mirror.yaml"))
	require.NoError(i.t, err)
	objects, err := harness.Objects(string(content))
	require.NoError(i.t, err)
	mirror := objects[0]
	require.NoError(i.t, unstructured.SetNestedField(mirror.Object, url, "spec", "source", "url"))
	require.NoError(i.t, unstructured.SetNestedField(mirror.Object, true, "spec", "source", "allowPlainHTTP"))
	require.NoError(i.t, unstructured.SetNestedField(mirror.Object, "1s", "spec", "interval"))
	require.NoError(i.t, i.ApplyManifests(i.t.Context(), toJSON(i.t, mirror)))
	require.NoError(i.t, i.ApplyManifests(i.t.Context(), read(i.t, "test/released/testdata/"+releasedCommit+"/policies/"+sample+".yaml")))
}

// awaitRenewals waits until each of the three mirrors has been confirmed since a time, and is fail-closed.
func (i installation) awaitRenewals(since time.Time) {
	require.NoError(i.t, harness.Eventually(i.t.Context(), func() error {
		for _, name := range []string{"node-classes", "image-registries", "ingress-hosts"} {
			var mirror v1alpha1.InventoryMirror
			var checkpoint v1alpha1.InventoryCheckpoint
			require.NoError(i.t, i.Get(i.t.Context(), client.ObjectKey{Name: name}, &mirror))
			if err := i.Get(i.t.Context(), client.ObjectKey{Name: name}, &checkpoint); err != nil {
				return err
			}
			if !checkpoint.Spec.ConfirmedAt.After(since) || !meta.IsStatusConditionTrue(mirror.Status.Conditions, v1alpha1.ConditionFailClosed) {
				return fmt.Errorf("%s was last confirmed at %s: %+v", name, checkpoint.Spec.ConfirmedAt, mirror.Status)
			}
		}
		return nil
	}))
}

func serveJSON(t *testing.T, answer string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, answer) }))
	t.Cleanup(server.Close)
	return server.URL
}

func TestUpgradeFromTheRelease(t *testing.T) {
	t.Parallel()
	need(t, "helm")
	ctx, released := t.Context(), releasedSource(t)
	// With today's versions of its dependencies, which are compiled already, this takes seconds instead of minutes.
	must(t, "", "", "cp", "go.mod", "go.sum", released)
	must(t, "", "", "go", "build", "-C", released, "-buildvcs=false", "./cmd/vapmirror-controller")
	classes := harness.StartInventory("general", "gen4", "gen5")
	t.Cleanup(classes.Close)
	inventories := map[string]string{
		"node-class":     classes.URL,
		"image-registry": serveJSON(t, `[{"host":"registry.example.com","trusted":true},{"host":"a.example.com","trusted":true}]`),
		"ingress-host":   serveJSON(t, `[{"fqdn":"a.example.com","teams":["shop"]}]`),
	}
	i := newInstallation(t, harness.Options{Controllers: true})
	require.NoError(t, i.CreateNamespace(ctx, "shop"))
	secret := harness.TokenSecret()
	secret.Annotations = nil // The release had no origins.
	require.NoError(t, i.Create(ctx, secret))

	t.Log("the released chart, controller, mirrors and rules")
	i.helm("install", "vapmirror", filepath.Join(released, chartPath))
	old := i.startReplicaFrom(released)
	for sample, url := range inventories {
		i.applyReleasedSample(released, sample, url)
	}
	i.waitFor("gen0", "is not in the inventory")
	i.waitFor("gen4", "")
	require.NoError(t, i.Create(ctx, harness.Deployment("shop", "web", "gen4", 1)))
	classes.Withdraw("gen4")
	awaitRound := i.keepProbing(sampleProbes())
	// Each step ends with a change of the inventory, which shows that admission isn't living on what it had cached.
	requireWorking := func(newClass string) {
		classes.Put(newClass, "*")
		i.waitFor(newClass, "")
		i.heals()
		awaitRound()
	}

	t.Log("the manual's first step")
	_, listing, _ := strings.Cut(read(t, "docs/operate/install.md"), "kubectl get mirrors -o custom-columns='")
	columns, _, _ := strings.Cut(listing, "'")
	require.Regexp(t, "node-classes +"+classes.URL+" +<none> +inventory ", i.mustKubectl("get", "mirrors", "-o", "custom-columns="+columns))
	i.mustKubectl("annotate", "secret", secret.Name, "-n", secret.Namespace, "vapmirror.io/origins="+classes.URL)

	t.Log("the new chart, with the old controller still leading")
	i.helm("upgrade", "vapmirror", chartPath, "--reuse-values")
	upgraded := i.startReplica()
	requireWorking("gen6")

	t.Log("the new controller")
	require.NoError(t, old.Signal(syscall.SIGTERM))
	eventually(t, "the old controller has stopped", old.Exited)
	handover := time.Now()
	i.awaitRenewals(handover)
	requireWorking("gen7")

	t.Log("the rules, rendered again")
	for sample := range inventories {
		require.NoError(t, i.InstallRule(ctx, filepath.Join(released, "config", "samples", sample, "rule.yaml")))
	}
	i.awaitRenewals(handover)
	requireWorking("gen8")

	t.Log("the new chart's own defaults")
	i.helm("upgrade", "vapmirror", chartPath, "--reset-values")
	requireWorking("gen9")
	require.NotContains(t, upgraded.Log(), "forbidden")
}
