package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/test/harness"
)

const (
	gitClassRule = `apiVersion: vapmirror.io/v1alpha1
kind: SplitRule
metadata: {name: class}
spec:
  actions: [Warn]
  match: {workloads: true, namespaces: [shop]}
  keys: "[variables.podSpec.?nodeSelector[?'example.com/node-class'].orValue('')]"
  lookups:
  - {name: first, mirror: classes}
`
	gitNameRule = `apiVersion: vapmirror.io/v1alpha1
kind: SplitRule
metadata: {name: naming}
spec:
  match: {workloads: true}
  selfContained: [{expression: "object.metadata.name != 'misnamed'"}]
`
	gitWaivers = `apiVersion: vapmirror.io/v1alpha1
kind: Waivers
metadata: {name: legacy}
spec:
  rule: class
  entries: [{kind: Deployment, namespace: shop, name: legacy, until: 2200-01-01, owner: shop, reason: moving}]
`
)

// gitProbes are the node classes of the Deployments that are asked about throughout, by namespace and name.
var gitProbes = map[string]string{
	"shop/listed": "gen6", "pay/listed": "gen6", "shop/unlisted": "gen1", "pay/unlisted": "gen1",
	"shop/legacy": "gen1", "shop/misnamed": "gen6", "shop/gpu": "gpu-a",
}

// TestRulesInGit follows docs/rules/git.md.
func TestRulesInGit(t *testing.T) {
	t.Parallel()
	c := startCluster(t, harness.Options{})
	c.namespace(t, "shop", "pay")
	require.NoError(t, c.InstallKeepAlive(t.Context()))
	c.startController(t)
	r := &ruleRepository{cluster: c, t: t, folder: t.TempDir(), inventory: startInventory(t, "general", "gen6", "gpu-*").URL}
	r.addMirror("classes", v1alpha1.MatchExact)
	defer r.keepProbing()()

	r.write("class.yaml", gitClassRule)
	r.write("naming.yaml", gitNameRule)
	r.release([]string{"shop/misnamed"}, "added: class-lookup-first", "actions: Warn", "added: naming-self-contained")
	eventually(t, func() error {
		verdict, said := c.serverVerdict(t, toJSON(t, harness.Deployment("shop", "unlisted", "gen1", 1)))
		return unless(verdict == report.Warn, "the trial gives %s: %s", verdict, said)
	})

	r.edit("class.yaml", "[Warn]", "[Deny]", ", namespaces: [shop]", "")
	refused := []string{"shop/unlisted", "pay/unlisted", "shop/gpu", "shop/misnamed", "shop/legacy"}
	r.release(refused, "actions: Warn -> Deny", "scope, namespaces")

	r.edit("class.yaml", "name: first", "name: second")
	r.release(refused, "added: class-lookup-second", "left behind: class-lookup-first")
	r.waitForPolicy("class-lookup-second")

	r.write("waivers.yaml", gitWaivers)
	r.release(refused[:4], "waiver added: Deployment.apps shop/legacy")

	r.remove("naming.yaml")
	r.release(refused[:3], "left behind: naming-self-contained")

	// A mirror is renamed.
	r.addMirror("node-classes", v1alpha1.MatchExact)
	r.edit("class.yaml", "name: second, mirror: classes", "name: third, mirror: node-classes")
	r.release(refused[:3], "Allowlist of the mirror node-classes, match Exact")
	r.waitForPolicy("class-lookup-third")
	r.removeMirror("classes")

	// Its match is changed.
	r.addMirror("class-prefixes", v1alpha1.MatchPrefix)
	r.edit("class.yaml", "name: third, mirror: node-classes", "name: fourth, mirror: class-prefixes")
	r.release(refused[:2], "Allowlist of the mirror class-prefixes, match Prefix")
	r.removeMirror("node-classes")
	r.run(0, "lint", r.folder)

	// An apply that doesn't prune is found, with or without the rules.
	r.edit("class.yaml", "name: fourth", "name: fifth")
	r.run(0, "render", r.folder, "-o", r.rendered())
	c.mustKubectl(t, "", "apply", "-k", r.rendered())
	require.Contains(t, r.run(1, "diff", r.folder), "left behind: class-lookup-fourth")
	require.Contains(t, r.run(1, "status"), "policy class-lookup-fourth: left behind")
	require.Equal(t, 1, strings.Count(r.run(1, "lint"), "left-behind"))

	// So are edits by hand. The lookup that was left behind still gives the probes their answers.
	c.mustKubectl(t, "", "delete", "validatingadmissionpolicybinding", "class-lookup-fifth.lease")
	c.mustKubectl(t, "", "patch", "validatingadmissionpolicy", "class-lookup-fifth", "--type=json",
		"-p", `[{"op": "replace", "path": "/spec/validations/1/expression", "value": "true"}]`)
	said := r.run(1, "diff", r.folder)
	require.Contains(t, said, "the binding class-lookup-fifth.lease is missing")
	require.Contains(t, said, "it was edited after it was rendered")
}

// ruleRepository is a folder of rules and mirrors that is deployed to a cluster.
type ruleRepository struct {
	cluster
	t                 *testing.T
	folder, inventory string

	// mu is held during a round of probes. before and after name the probes that are refused on each side of a release.
	mu            sync.Mutex
	before, after []string
}

func (r *ruleRepository) rendered() string { return filepath.Join(r.folder, "rendered") }

func (r *ruleRepository) write(name, content string) {
	require.NoError(r.t, os.WriteFile(filepath.Join(r.folder, name), []byte(content), 0o600))
}

func (r *ruleRepository) edit(name string, replacements ...string) {
	r.write(name, strings.NewReplacer(replacements...).Replace(readFile(r.t, filepath.Join(r.folder, name))))
}

func (r *ruleRepository) remove(name string) {
	require.NoError(r.t, os.Remove(filepath.Join(r.folder, name)))
}

func (r *ruleRepository) addMirror(name string, match v1alpha1.Match) {
	m, err := harness.SampleMirror(r.inventory, time.Minute, time.Hour)
	require.NoError(r.t, err)
	m.Name, m.Spec.Match = name, match
	r.write(name+".json", toJSON(r.t, m))
	require.NoError(r.t, r.Create(r.t.Context(), m))
	r.waitForState(r.t, name, v1alpha1.StateConfirmed)
}

func (r *ruleRepository) removeMirror(name string) {
	r.remove(name + ".json")
	r.mustKubectl(r.t, "", "delete", "inventorymirror", name, "--wait=false")
}

func (r *ruleRepository) run(code int, args ...string) string {
	r.t.Helper()
	outcome := vapmirror(r.t, r.Kubeconfig, "", args...)
	require.Equal(r.t, code, outcome.Code, outcome.Stdout+outcome.Stderr)
	return outcome.Stdout
}

// release deploys the folder as it is now. diff must predict that, and then exactly the given probes must be refused.
func (r *ruleRepository) release(refused []string, predictions ...string) {
	r.t.Helper()
	said := r.run(1, "diff", r.folder)
	for _, prediction := range predictions {
		require.Contains(r.t, said, prediction)
	}
	require.NotContains(r.t, said, "dropped")
	r.run(0, "render", r.folder, "-o", r.rendered())
	r.expect(r.after, refused)
	r.mustKubectl(r.t, "", "apply", "-k", r.rendered(), "--prune", "-l", v1alpha1.RuleLabel,
		"--prune-allowlist=admissionregistration.k8s.io/v1/ValidatingAdmissionPolicy",
		"--prune-allowlist=admissionregistration.k8s.io/v1/ValidatingAdmissionPolicyBinding")
	r.run(0, "diff", r.folder)
	eventually(r.t, func() error { return r.wrongAnswer(r.t.Context(), refused, refused) })
	r.expect(refused, refused)
}

func (r *ruleRepository) waitForPolicy(name string) {
	r.waitForRefusal(r.t, harness.Deployment("shop", "unlisted", "gen1", 1), name)
}

func (r *ruleRepository) expect(before, after []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.before, r.after = before, after
}

// wrongAnswer asks about each probe once. An answer is right if it is the one before a release or the one after it.
func (r *ruleRepository) wrongAnswer(ctx context.Context, before, after []string) error {
	for probe, class := range gitProbes {
		namespace, name, _ := strings.Cut(probe, "/")
		err := r.Create(ctx, harness.Deployment(namespace, name, class, 1), client.DryRunAll)
		isRefused := err != nil
		if isRefused && !strings.Contains(err.Error(), "ValidatingAdmissionPolicy") {
			return fmt.Errorf("%s got no answer: %w", probe, err)
		}
		if isRefused != slices.Contains(before, probe) && isRefused != slices.Contains(after, probe) {
			return fmt.Errorf("%s got the wrong answer: %s", probe, fmt.Sprint(err))
		}
	}
	return nil
}

// keepProbing asks until the returned function is called, several times in each second for which the server keeps its policies.
func (r *ruleRepository) keepProbing() (stop func()) {
	done := make(chan struct{})
	var prober sync.WaitGroup
	prober.Go(func() {
		for isRight := true; isRight; {
			select {
			case <-done:
				return
			case <-time.After(150 * time.Millisecond):
			}
			r.mu.Lock()
			isRight = assert.NoError(r.t, r.wrongAnswer(r.t.Context(), r.before, r.after))
			r.mu.Unlock()
		}
	})
	return func() {
		close(done)
		prober.Wait()
	}
}
