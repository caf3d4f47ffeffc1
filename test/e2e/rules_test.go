package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/test/harness"
)

// sampleRule is one of the three samples, in a namespace of its own name. Its inventory lists the keys
// kept and listed for everyone, and theirs for another team.
type sampleRule struct {
	name, mirror string
	key          func(role string) string
	object       func(namespace, name, key string) client.Object
	// malformed is a key that the self-contained half refuses.
	malformed    string
	usesApproval bool
}

var sampleRules = []sampleRule{
	{
		name: "node-class", mirror: "node-classes", malformed: "Listed", usesApproval: true,
		key:    func(role string) string { return role },
		object: func(namespace, name, key string) client.Object { return harness.Deployment(namespace, name, key, 0) },
	},
	{
		name: "image-registry", mirror: "image-registries", malformed: "listed.example/app:latest",
		key: func(role string) string { return role + ".example" },
		object: func(namespace, name, key string) client.Object {
			pod := podFrom(namespace, name, key)
			if strings.Contains(key, "/") {
				pod.Spec.Containers[0].Image = key
			}
			return pod
		},
	},
	{
		name: "ingress-host", mirror: "ingress-hosts", malformed: "*.example", usesApproval: true,
		key: func(role string) string { return role + ".example" },
		object: func(namespace, name, key string) client.Object {
			return &networkingv1.Ingress{
				TypeMeta: metav1.TypeMeta{APIVersion: "networking.k8s.io/v1", Kind: "Ingress"}, ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
				Spec: networkingv1.IngressSpec{Rules: []networkingv1.IngressRule{{Host: key}}},
			}
		},
	},
}

// expect asks the server and check about a create with each key, and wants from both a refusal with
// that text or, for "", admission.
func (c cluster) expect(t *testing.T, wanted func(rule sampleRule) map[string]string) {
	t.Helper()
	var input strings.Builder
	var messages []string
	for _, rule := range sampleRules {
		for key, message := range wanted(rule) {
			object := rule.object(rule.name, fmt.Sprint("request-", len(messages)), key)
			if message == "" {
				c.waitForAdmission(t, object)
			} else {
				c.waitForRefusal(t, object, message)
			}
			messages = append(messages, message)
			input.WriteString(toJSON(t, object) + "\n")
		}
	}
	result, _ := runReport(t, c.Kubeconfig, input.String(), "check", "--cluster", "--server-only", "-")
	for i, message := range messages {
		r := result.Results[i]
		require.Equal(t, message == "", r.Verdict == report.Admit, "%+v", r)
		if message != "" {
			require.Equal(t, report.Reject, r.Verdict)
			require.Contains(t, r.Findings[0].Message+r.Findings[0].Policy+r.Findings[len(r.Findings)-1].Policy, message)
		}
	}
}

func TestRulesInEveryState(t *testing.T) {
	t.Parallel()
	ctx, c, inventory := t.Context(), startCluster(t, harness.Options{TypeChecks: true}), startInventory(t)
	inventory.SetFault(harness.Unavailable)
	for _, rule := range sampleRules {
		c.namespace(t, rule.name)
		inventory.Put(rule.key("kept"), "node-class", "ingress-host")
		inventory.Put(rule.key("listed"), "node-class", "ingress-host")
		inventory.Put(rule.key("theirs"), "another-team")
		c.createMirror(t, rule.mirror, inventory.URL, quickInterval, time.Hour, func(s *v1alpha1.InventoryMirrorSpec) { s.OnUnconfirmed.Keep = []string{rule.key("kept")} })
		c.installRule(t, "config/samples/"+rule.name+"/rule.yaml", "--namespaces", rule.name)
	}
	controller := c.startController(t)
	reach := func(state v1alpha1.MirrorState, edit func(*v1alpha1.InventoryMirrorSpec)) {
		for _, rule := range sampleRules {
			c.editMirror(t, rule.mirror, func(m *v1alpha1.InventoryMirror) { edit(&m.Spec) })
		}
		for _, rule := range sampleRules {
			c.waitForState(t, rule.mirror, state)
		}
	}
	lease := func(length time.Duration) func(*v1alpha1.InventoryMirrorSpec) {
		return func(s *v1alpha1.InventoryMirrorSpec) { s.MaxStaleness.Duration = length }
	}
	trusted := func(rule sampleRule) map[string]string {
		wanted := map[string]string{
			rule.key("kept"): "", rule.key("listed"): "", rule.malformed: rule.name + "-",
			rule.key("absent"): fmt.Sprintf("rule %s: %q is not in the inventory %s", rule.name, rule.key("absent"), rule.mirror),
		}
		if rule.usesApproval {
			wanted[rule.key("theirs")] = "is not approved for this workload"
		}
		return wanted
	}
	frozen := func(rule sampleRule) map[string]string {
		return map[string]string{rule.key("kept"): "", rule.key("listed"): "is unconfirmed since 20", rule.key("absent"): "its lease ended at 20"}
	}

	t.Run("never confirmed", func(t *testing.T) {
		reach(v1alpha1.StateNarrowed, lease(time.Hour))
		c.expect(t, func(rule sampleRule) map[string]string {
			return map[string]string{rule.key("kept"): "it has never answered"}
		})
	})
	t.Run("Confirmed", func(t *testing.T) {
		inventory.SetFault(nil)
		reach(v1alpha1.StateConfirmed, lease(time.Hour))
		c.expect(t, trusted)
	})
	t.Run("no type-check warning, and lint is content", func(t *testing.T) {
		require.Len(t, c.requireNoTypeWarning(t), 9)
		outcome := vapmirror(t, c.Kubeconfig, "", "lint")
		require.Zero(t, outcome.Code, outcome.Stdout+outcome.Stderr)
	})
	t.Run("Stale", func(t *testing.T) {
		inventory.SetFault(harness.Unavailable)
		reach(v1alpha1.StateStale, lease(time.Hour))
		c.expect(t, trusted)
	})
	t.Run("Narrowed", func(t *testing.T) {
		reach(v1alpha1.StateNarrowed, lease(2*time.Second))
		c.expect(t, frozen)
	})
	t.Run("the controller dead", func(t *testing.T) {
		inventory.SetFault(nil)
		reach(v1alpha1.StateConfirmed, lease(shortLease))
		controller.Kill()
		c.expect(t, func(rule sampleRule) map[string]string {
			wanted := frozen(rule)
			delete(wanted, rule.key("absent")) // Both the head and a shard refuse it, and the server names either.
			return wanted
		})
	})
	t.Run("Deleted", func(t *testing.T) {
		inventory.SetFault(harness.Unavailable)
		controller = c.startController(t)
		reach(v1alpha1.StateNarrowed, func(s *v1alpha1.InventoryMirrorSpec) { s.OnUnconfirmed.Action = v1alpha1.ActionDelete })
		// The binding that finds no head refuses, and so do the shards. The server names either.
		c.expect(t, func(rule sampleRule) map[string]string {
			return map[string]string{rule.key("kept"): rule.name + "-lookup"}
		})
		healer, err := c.NewHealer()
		require.NoError(t, err)
		_, refusal := healer.Replace(ctx, "node-class", "kept")
		require.ErrorContains(t, refusal, "no params found", "this action also stops healing")
	})
	t.Run("the backstop holds with the controller, the Allowlist and the lookup all gone", func(t *testing.T) {
		controller.Kill()
		c.mustKubectl(t, "", "delete", "validatingadmissionpolicybindings", "-l", "vapmirror.io/half=lookup")
		c.expect(t, func(rule sampleRule) map[string]string {
			return map[string]string{rule.malformed: rule.name + "-self-contained", rule.key("absent"): ""}
		})
	})
}

func TestHealingInAFreeze(t *testing.T) {
	t.Parallel()
	ctx, c := t.Context(), startCluster(t, harness.Options{Controllers: true})
	c.namespace(t, "shop")
	c.publish(t, "node-classes", time.Now().Add(time.Hour), "general", "gen5")
	c.installRule(t, nodeClassRule)
	c.waitForRefusal(t, harness.Deployment("shop", "probe", "gen0", 0), "is not in the inventory")
	c.apply(t, readFile(t, "testdata/workloads.yaml"))

	// Before the freeze no workload has Pods. They come from scaling, a new node and resuming.
	c.publish(t, "node-classes", time.Now().Add(-time.Hour), "general", "gen5")
	c.waitForRefusal(t, harness.Deployment("shop", "probe", "gen5", 0), leaseEnded)
	c.mustKubectl(t, "", "-n", "shop", "scale", "--replicas=1", "deployment/deployment", "statefulset/statefulset", "replicationcontroller/replicationcontroller")
	c.mustKubectl(t, "", "-n", "shop", "patch", "job/job", "cronjob/cronjob", "-p", `{"spec":{"suspend":false}}`)
	c.mustKubectl(t, "", "-n", "shop", "patch", "cronjob/cronjob", "--subresource=status", "--type=merge", "-p", `{"status":{"lastScheduleTime":"`+time.Now().Add(-2*time.Minute).UTC().Format(time.RFC3339)+`"}}`)
	require.NoError(t, c.Create(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "node-1", Labels: map[string]string{harness.NodeClassLabel: "gen5"}}}))
	c.mustKubectl(t, "", "taint", "node", "node-1", "node.kubernetes.io/not-ready-")
	for _, name := range []string{"deployment", "statefulset", "replicationcontroller", "daemonset", "job", "cronjob"} {
		pods, err := c.WaitForPods(ctx, "shop", name, 1)
		require.NoError(t, err)
		require.NoError(t, c.SubResource("binding").Create(ctx, &pods[0], &corev1.Binding{Target: corev1.ObjectReference{Kind: "Node", Name: "node-1"}}))
	}

	result, code := runReport(t, c.Kubeconfig, "", "scan", "--half", "self-contained")
	require.Zero(t, code, "a Pod is not faulted for having been scheduled: %+v", result.Results)
	result, _ = runReport(t, c.Kubeconfig, "", "scan")
	require.Len(t, withVerdict(result, report.Reject), 6)
	require.NotContains(t, toJSON(t, result.Results), `"Pod"`, "their Pods can be replaced")
	c.mustKubectl(t, "", "-n", "shop", "patch", "pod/statefulset-0", "--type=json", "-p", `[{"op":"add","path":"/spec/tolerations/-","value":{"key":"other","operator":"Exists"}}]`)
}

// fleetCRD is the kind of an operator that creates Pods.
const fleetCRD = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: fleets.example.com}, spec: {group: example.com, scope: Namespaced,
	names: {kind: Fleet, plural: fleets}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`

func TestTrialAndOperators(t *testing.T) {
	t.Parallel()
	c := startCluster(t, harness.Options{WithoutCRDs: true})
	c.namespace(t, "trial", "shop")

	t.Run("a trial refuses nothing, even with no CRD", func(t *testing.T) {
		c.installRule(t, nodeClassRule, "--action", "Warn", "--namespaces", "trial")
		eventually(t, func() error {
			verdict, said := c.serverVerdict(t, toJSON(t, harness.Deployment("trial", "web", "", 0)))
			require.NotEqual(t, report.Reject, verdict, said)
			return unless(verdict == report.Warn, "no warning yet")
		})
	})

	t.Run("an exempt operator's own kind is checked in its place", func(t *testing.T) {
		c.mustKubectl(t, "", "apply", "-f", "config/crd")
		c.apply(t, fleetCRD)
		c.publish(t, "node-classes", time.Now().Add(time.Hour), "general") // A scan is undecided while a trial has no list.
		c.publish(t, "image-registries", time.Now().Add(time.Hour), "kept.example")
		c.installRule(t, "--namespaces", "shop", writeFile(t, "rule.yaml", sample(t, "image-registry/rule.yaml")+
			"    exempt: [{user: fleet-operator, group: example.com, kind: Fleet, resource: fleets, template: spec.server}]\n"))
		fleet, err := harness.Objects(`{apiVersion: example.com/v1, kind: Fleet, metadata: {name: a, namespace: shop}, spec: {server: {spec: {containers: [{image: "old.example/a:1"}]}}}}`)
		require.NoError(t, err)
		c.waitForRefusal(t, fleet[0], `"old.example" is not in the inventory`)

		pod := podFrom("shop", "a", "old.example")
		pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "example.com/v1", Kind: "Fleet", Name: "a", UID: "1", Controller: new(true)}}
		require.Error(t, c.Create(t.Context(), pod.DeepCopy()))
		require.NoError(t, c.as(t, "fleet-operator").Create(t.Context(), pod))
		result, code := runReport(t, c.Kubeconfig, "", "scan", "-n", "shop")
		require.Equal(t, report.ExitRejected, code, "%+v", result.Coverage())
		require.Equal(t, []string{"Fleet shop/a"}, withVerdict(result, report.Reject))
		require.Equal(t, report.ImpactRunning, result.Results[0].Impact, "the Pod runs, and its operator may replace it")
	})
}
