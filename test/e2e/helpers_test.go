// Package e2e tests the built programs against a real etcd, kube-apiserver and kube-controller-manager.
package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	eventsv1 "k8s.io/api/events/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/test/harness"
)

type cluster struct {
	*harness.Cluster
}

func startCluster(t testing.TB, options harness.Options) cluster {
	t.Helper()
	c, err := harness.Start(t.Context(), options)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, c.Stop()) })
	return cluster{c}
}

// together runs subtests that share a cluster at the same time. They mostly wait, so they don't call t.Parallel: the
// flag -parallel then counts clusters, which are what takes the CPU.
type together struct{ sync.WaitGroup }

func (g *together) run(t *testing.T, name string, test func(*testing.T)) {
	g.Go(func() { t.Run(name, test) })
}

func startInventory(t testing.TB, names ...string) *harness.Inventory {
	inventory := harness.StartInventory(names...)
	t.Cleanup(inventory.Close)
	return inventory
}

func (c cluster) startController(t testing.TB, args ...string) *harness.Process {
	t.Helper()
	require.NoError(t, client.IgnoreAlreadyExists(c.Create(t.Context(), harness.TokenSecret())))
	process, err := c.StartController(args...)
	require.NoError(t, err)
	t.Cleanup(func() {
		process.Kill()
		if t.Failed() {
			t.Log(process.Log())
		}
	})
	return process
}

func eventually(t testing.TB, check func() error) {
	t.Helper()
	require.NoError(t, harness.Eventually(t.Context(), check))
}

func (c cluster) apply(t testing.TB, manifests string) {
	t.Helper()
	require.NoError(t, c.ApplyManifests(t.Context(), manifests))
}

const nodeClassRule = "config/samples/node-class/rule.yaml"

func (c cluster) installRule(t testing.TB, args ...string) {
	t.Helper()
	require.NoError(t, errors.Join(c.InstallKeepAlive(t.Context()), c.InstallRule(t.Context(), args...)))
}

func (c cluster) namespace(t testing.TB, names ...string) {
	t.Helper()
	for _, name := range names {
		require.NoError(t, c.CreateNamespace(t.Context(), name))
	}
}

func (c cluster) createMirror(t testing.TB, name, url string, interval, maxStaleness time.Duration, edits ...func(*v1alpha1.InventoryMirrorSpec)) {
	t.Helper()
	m, err := harness.SampleMirror(url, interval, maxStaleness)
	require.NoError(t, err)
	m.Name = name
	for _, edit := range edits {
		edit(&m.Spec)
	}
	require.NoError(t, c.Create(t.Context(), m))
}

func (c cluster) editMirror(t testing.TB, name string, edit func(*v1alpha1.InventoryMirror)) {
	t.Helper()
	m := &v1alpha1.InventoryMirror{}
	require.NoError(t, c.Get(t.Context(), client.ObjectKey{Name: name}, m))
	patch := client.MergeFrom(m.DeepCopy())
	edit(m)
	require.NoError(t, c.Patch(t.Context(), m, patch))
}

func (c cluster) waitForState(t testing.TB, name string, state v1alpha1.MirrorState) *v1alpha1.InventoryMirror {
	t.Helper()
	m, err := c.WaitForState(t.Context(), name, state)
	require.NoError(t, err)
	return m
}

func (c cluster) waitForEntries(t testing.TB, name string, keys ...string) *v1alpha1.Allowlist {
	t.Helper()
	var list *v1alpha1.Allowlist
	eventually(t, func() error {
		list = &v1alpha1.Allowlist{}
		if err := c.Get(t.Context(), client.ObjectKey{Name: name}, list); err != nil {
			return err
		}
		if got := slices.Sorted(maps.Keys(list.Spec.Entries)); !slices.Equal(got, keys) {
			return fmt.Errorf("the Allowlist %s holds %v, not %v", name, got, keys)
		}
		return nil
	})
	return list
}

func (c cluster) waitForEvent(t testing.TB, name, reason string, parts ...string) {
	t.Helper()
	eventually(t, func() error {
		var events eventsv1.EventList
		if err := c.List(t.Context(), &events, client.MatchingFields{"regarding.name": name}); err != nil {
			return err
		}
		var seen []string
		for _, event := range events.Items {
			lacks := func(part string) bool { return !strings.Contains(event.Note, part) }
			if event.Reason == reason && !slices.ContainsFunc(parts, lacks) {
				return nil
			}
			seen = append(seen, event.Reason+": "+event.Note)
		}
		return fmt.Errorf("no Event %s with %q among %q", reason, parts, seen)
	})
}

// waitForRefusal waits until a dry run of the create is refused for that reason.
func (c cluster) waitForRefusal(t testing.TB, object client.Object, because string) {
	t.Helper()
	eventually(t, func() error {
		err := c.Create(t.Context(), object.DeepCopyObject().(client.Object), client.DryRunAll)
		if err == nil || !strings.Contains(err.Error(), because) {
			return fmt.Errorf("want a refusal with %q, got: %w", because, err)
		}
		return nil
	})
}

func (c cluster) waitForAdmission(t testing.TB, object client.Object) {
	t.Helper()
	eventually(t, func() error { return c.Create(t.Context(), object.DeepCopyObject().(client.Object), client.DryRunAll) })
}

// reader returns the kubeconfig of a user who may only get and list, and only these resources.
func (c cluster) reader(t testing.TB, name string, resources ...string) string {
	t.Helper()
	kubeconfig, err := c.AddUser(name)
	require.NoError(t, err)
	c.apply(t, fmt.Sprintf(`
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: %[1]s}
rules: [{apiGroups: ["*"], resources: ["%[2]s"], verbs: [get, list]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: %[1]s}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %[1]s}
subjects: [{kind: User, name: %[1]s}]`, name, strings.Join(resources, `", "`)))
	return kubeconfig
}

func run(t testing.TB, kubeconfig, stdin, program string, args ...string) harness.Outcome {
	t.Helper()
	outcome, err := harness.Command(t.Context(), kubeconfig, stdin, program, args...)
	require.NoError(t, err)
	return outcome
}

func (c cluster) kubectl(t testing.TB, stdin string, args ...string) harness.Outcome {
	t.Helper()
	return run(t, c.Kubeconfig, stdin, harness.Asset("kubectl"), append([]string{"--cache-dir", filepath.Join(c.Directory, "cache")}, args...)...)
}

func (c cluster) mustKubectl(t testing.TB, stdin string, args ...string) string {
	t.Helper()
	outcome := c.kubectl(t, stdin, args...)
	require.Zero(t, outcome.Code, outcome.Stderr)
	return outcome.Stdout
}

func vapmirror(t testing.TB, kubeconfig, stdin string, args ...string) harness.Outcome {
	t.Helper()
	return run(t, kubeconfig, stdin, harness.Program("vapmirror"), args...)
}

func runReport(t testing.TB, kubeconfig, stdin string, args ...string) (*report.Report, int) {
	t.Helper()
	outcome := vapmirror(t, kubeconfig, stdin, append(args, "-o", "json")...)
	result := &report.Report{}
	require.NoError(t, json.Unmarshal([]byte(outcome.Stdout), result), outcome.Stderr)
	return result, outcome.Code
}

func withVerdict(r *report.Report, verdict report.Verdict) []string {
	var names []string
	for _, result := range r.Results {
		if result.Verdict == verdict {
			names = append(names, result.String())
		}
	}
	return names
}

func writeFile(t testing.TB, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func readFile(t testing.TB, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}

func sample(t testing.TB, path string) string {
	t.Helper()
	content, err := harness.Sample(path)
	require.NoError(t, err)
	return content
}

// requireNoTypeWarning returns the installed policies. Kubernetes compiles every variable again for each validation and each
// kind, which takes minutes for a few lookups on a busy machine.
func (c cluster) requireNoTypeWarning(t *testing.T) []admissionv1.ValidatingAdmissionPolicy {
	var policies admissionv1.ValidatingAdmissionPolicyList
	isUnchecked := func(p admissionv1.ValidatingAdmissionPolicy) bool { return p.Status.TypeChecking == nil }
	require.NoError(t, wait.PollUntilContextTimeout(t.Context(), time.Second, 10*time.Minute, true, func(ctx context.Context) (bool, error) {
		err := c.List(ctx, &policies)
		return !slices.ContainsFunc(policies.Items, isUnchecked), err
	}), "waiting for the type checks")
	for _, p := range policies.Items {
		require.Empty(t, p.Status.TypeChecking.ExpressionWarnings, p.Name)
	}
	return policies.Items
}
