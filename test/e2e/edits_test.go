package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/internal/input/workload"
	"github.com/vapmirror/vapmirror/test/harness"
)

// installWorkloadRule installs a rule that has the name of the one namespace that it applies in.
func (c cluster) installWorkloadRule(t *testing.T, namespace, spec string) {
	rule := "{apiVersion: vapmirror.io/v1alpha1, kind: SplitRule, metadata: {name: " + namespace + "}, spec: {match: {workloads: true}, " + spec + "}}"
	c.installRule(t, writeFile(t, "rule.yaml", "---\n"+rule), "--namespaces", namespace)
}

// updates are the rows of the last table in docs/rules/when.md, as dry runs on what createOld made.
func (c cluster) updates(t *testing.T, user client.Client) map[string]func(namespace string) error {
	patch := func(by client.Client, body string) func(string) error {
		return func(namespace string) error {
			return by.Patch(t.Context(), deploymentFrom(namespace, "old", ""), client.RawPatch(types.StrategicMergePatchType, []byte(body)), client.DryRunAll)
		}
	}
	const annotate = `{"metadata":{"annotations":{"new":"a"}}}`
	return map[string]func(string) error{
		"Change the image":       patch(user, `{"spec":{"template":{"spec":{"containers":[{"name":"app","image":"old.example/app:2"}]}}}}`),
		"Resume it":              patch(user, `{"spec":{"paused":null}}`),
		"Change `spec.replicas`": patch(user, `{"spec":{"replicas":5}}`),
		"Add an annotation":      patch(user, annotate),
		"Add a finalizer":        patch(user, `{"metadata":{"finalizers":["example.com/other"]}}`),
		"Remove a finalizer":     patch(user, `{"metadata":{"finalizers":null}}`),
		"Change nothing":         patch(user, `{}`),

		"Remove a finalizer and change `spec.replicas`": patch(user, `{"metadata":{"finalizers":null},"spec":{"replicas":5}}`),
		"Remove a finalizer and an annotation":          patch(user, `{"metadata":{"finalizers":null,"annotations":null}}`),
		"A controller adds an annotation":               patch(c.as(t, workload.ControllerUsername("deployment-controller")), annotate),
		"`kubectl scale`, which uses a subresource": func(namespace string) error {
			return user.SubResource("scale").Patch(t.Context(), deploymentFrom(namespace, "old", ""), client.RawPatch(types.MergePatchType, []byte(`{"spec":{"replicas":5}}`)),
				client.DryRunAll, client.WithSubResourceBody(&autoscalingv1.Scale{}))
		},
	}
}

func (c cluster) createOld(t *testing.T, namespace string) {
	c.namespace(t, namespace)
	old := deploymentFrom(namespace, "old", "old.example")
	old.Spec.Paused, old.Annotations = true, map[string]string{"old": "a"}
	require.NoError(t, c.Create(t.Context(), old))
}

func TestWhenChecksReadMoreThanTheObject(t *testing.T) {
	t.Parallel()
	ctx, c := t.Context(), startCluster(t, harness.Options{TypeChecks: true})
	const object, requester = "has(variables.podSpec.hostname)", "request.userInfo.username == 'pipeline'"
	const namespace = "namespaceObject.metadata.?labels.?open.hasValue()"
	checks := map[string]string{
		"Object": object, "Namespace": namespace, "Requester": requester,
		"Object and namespace": object + " || " + namespace, "Object and requester": object + " || " + requester,
		"Authorizer": "!authorizer.group('').resource('secrets').check('get').allowed()",
	}
	columns, rows := whenTable(t, "Update")
	updates := c.updates(t, c)
	require.Len(t, rows, len(updates))
	nameOf := func(column string) string { return strings.ToLower(strings.ReplaceAll(column, " ", "-")) }
	for _, column := range columns {
		c.createOld(t, nameOf(column))
		c.installWorkloadRule(t, nameOf(column), fmt.Sprintf("selfContained: [{expression: %q, message: the check fails}]", checks[column]))
	}
	for i, column := range columns {
		c.waitForRefusal(t, podFrom(nameOf(column), "probe", "old.example"), "the check fails")
		for _, row := range rows {
			if err := updates[row[0]](nameOf(column)); row[i+1] == "admitted" {
				assert.NoError(t, err, "%s: %s", column, row[0])
			} else {
				assert.ErrorContains(t, err, "the check fails", "%s: %s", column, row[0])
			}
		}
	}

	t.Run("each check is decided by itself", func(t *testing.T) {
		c.createOld(t, "both")
		c.installWorkloadRule(t, "both", fmt.Sprintf("selfContained: [{expression: %q}, {expression: %q}]", object, requester))
		c.waitForRefusal(t, podFrom("both", "probe", "old.example"), "failed expression: "+object)
		require.ErrorContains(t, updates["Change `spec.replicas`"]("both"), "failed expression: "+requester)
		byPipeline := c.updates(t, c.as(t, "pipeline"))
		require.NoError(t, byPipeline["Change `spec.replicas`"]("both"))
		require.ErrorContains(t, byPipeline["Change the image"]("both"), "failed expression: "+object)
	})

	t.Run("a lookup", func(t *testing.T) {
		c.publish(t, "list", time.Now().Add(time.Hour), "kept")
		const image = `"variables.podSpec.containers.map(c, 'kept')"`
		for name, lookup := range map[string]struct {
			keys, expression string
			everyEdit        bool
		}{
			"requester-key":      {`"[request.userInfo.username]"`, "true", true},
			"namespace-key":      {`"[namespaceObject.metadata.?labels.?team.orValue('')]"`, "!has(variables.podSpec.hostname)", true},
			"requester-approval": {image, "request.userInfo.username in entry.teams", true},
			"namespace-approval": {image, namespace, false},
		} {
			c.createOld(t, name)
			c.installWorkloadRule(t, name, fmt.Sprintf("keys: %s, lookup: {mirror: list, when: NewKeys, expression: %q}", lookup.keys, lookup.expression))
			c.waitForRefusal(t, podFrom(name, "probe", "old.example"), "rule "+name)
			if err := updates["Change `spec.replicas`"](name); lookup.everyEdit {
				assert.ErrorContains(t, err, "rule "+name)
			} else {
				assert.NoError(t, err, name)
			}
			assert.NoError(t, updates["Remove a finalizer"](name), name)
			assert.NoError(t, updates["A controller adds an annotation"](name), name)
		}
	})

	t.Run("no type-check warning", func(t *testing.T) {
		c.requireNoTypeWarning(t)
	})

	t.Run("the garbage collector and the namespace controller finish", func(t *testing.T) {
		c.namespace(t, "closing")
		owner := deploymentFrom("closing", "owner", "old.example")
		owner.Finalizers = nil
		require.NoError(t, c.Create(ctx, owner))
		_, err := c.WaitForPods(ctx, "closing", "owner", 1)
		require.NoError(t, err)
		c.installWorkloadRule(t, "closing", fmt.Sprintf("selfContained: [{expression: %q}]", requester))
		c.waitForRefusal(t, podFrom("closing", "probe", "old.example"), requester)
		// To orphan the ReplicaSet, the garbage collector must update it and then remove its owner's finalizer.
		require.NoError(t, c.Delete(ctx, owner, client.PropagationPolicy(metav1.DeletePropagationOrphan)))
		c.waitUntilGone(t, owner)
		closing := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "closing"}}
		require.NoError(t, c.Delete(ctx, closing))
		c.waitUntilGone(t, closing)
	})
}
