package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/workload"
	"github.com/vapmirror/vapmirror/internal/list"
	"github.com/vapmirror/vapmirror/test/harness"
)

// publish writes a list by hand, as the controller would have.
func (c cluster) publish(t testing.TB, name string, validUntil time.Time, keep string, keys ...string) {
	t.Helper()
	spec := &list.Spec{Entries: v1alpha1.Entries{}, Keep: map[string]bool{keep: true}, ValidUntil: metav1.NewTime(validUntil)}
	for _, key := range append(keys, keep) {
		spec.Entries[key] = runtime.RawExtension{Raw: json.RawMessage(`{"teams":["*"]}`)}
	}
	require.NoError(t, c.PublishList(t.Context(), list.NewObject(v1alpha1.KindAllowlist, list.Metadata(name), spec)))
}

func podFrom(namespace, name, registry string) *corev1.Pod {
	pod := &corev1.Pod{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}, ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Spec: harness.PodSpec("")}
	pod.Spec.Containers[0].Image = registry + "/app:1"
	return pod
}

func deploymentFrom(namespace, name, registry string) *appsv1.Deployment {
	deployment := harness.Deployment(namespace, name, "", 1)
	deployment.Spec.Template.Spec, deployment.Finalizers = podFrom("", "", registry).Spec, []string{"example.com/hold"}
	return deployment
}

func (c cluster) as(t testing.TB, username string, groups ...string) client.Client {
	t.Helper()
	config := rest.CopyConfig(c.Config)
	config.Impersonate = rest.ImpersonationConfig{UserName: username, Groups: append(groups, "system:masters")}
	as, err := client.New(config, client.Options{Scheme: c.Scheme(), Mapper: c.RESTMapper()})
	require.NoError(t, err)
	return as
}

// whenRequests are the rows of docs/rules/when.md, as dry runs on objects that use old.example.
func (c cluster) whenRequests(t *testing.T) map[string]func(namespace string) error {
	ctx := t.Context()
	patch := func(object func(namespace, name, registry string) client.Object, body string) func(string) error {
		return func(namespace string) error {
			return c.Patch(ctx, object(namespace, "old", ""), client.RawPatch(types.StrategicMergePatchType, []byte(body)), client.DryRunAll, client.FieldOwner("editor"))
		}
	}
	pod := func(namespace, name, registry string) client.Object { return podFrom(namespace, name, registry) }
	deployment := func(namespace, name, registry string) client.Object { return deploymentFrom(namespace, name, registry) }
	image := func(name string) string { return `{"spec":{"containers":[{"name":"app","image":"` + name + `"}]}}` }
	template := func(body string) string { return `{"spec":{"template":` + body + `}}` }
	create := func(by client.Client, object func(string, string, string) client.Object) func(string) error {
		return func(namespace string) error {
			return by.Create(ctx, object(namespace, "new", "old.example"), client.DryRunAll)
		}
	}
	release := func(apiVersion, kind, spec string) func(string) error {
		return func(namespace string) error {
			held := &unstructured.Unstructured{Object: map[string]any{"apiVersion": apiVersion, "kind": kind}}
			held.SetNamespace(namespace)
			held.SetName("held")
			return c.Patch(ctx, held, client.RawPatch(types.MergePatchType, []byte(`{"spec":`+spec+`}`)), client.DryRunAll, client.FieldOwner("editor"))
		}
	}
	return map[string]func(string) error{
		"Resume a paused Deployment":                            release("apps/v1", "Deployment", `{"paused":null}`),
		"Clear `spec.paused` of an exempt operator's kind":      release("example.com/v1", "Fleet", `{"paused":false}`),
		"Lower a StatefulSet's `partition`":                     release("apps/v1", "StatefulSet", `{"updateStrategy":{"rollingUpdate":{"partition":1}}}`),
		"Change a DaemonSet from `OnDelete` to `RollingUpdate`": release("apps/v1", "DaemonSet", `{"updateStrategy":{"type":"RollingUpdate"}}`),
		"Resume a suspended Job":                                release("batch/v1", "Job", `{"suspend":false}`),
		"Pause a Deployment":                                    patch(deployment, `{"spec":{"paused":true}}`),

		"Scale up a Deployment's earlier, empty ReplicaSet": release("apps/v1", "ReplicaSet", `{"replicas":1}`),

		"Create a workload": create(c, deployment),
		"Create a bare Pod": create(c, pod),
		"Change a workload to another key that isn't allowed": patch(deployment, template(image("other.example/app:1"))),
		"Change a Pod's image to a key that isn't allowed":    patch(pod, image("other.example/app:1")),
		"Add an ephemeral container with a key that isn't allowed": func(namespace string) error {
			return c.debug(t, namespace, "other.example")
		},
		"Change a workload's Pod spec, keeping its keys": patch(deployment, template(image("old.example/app:2"))),
		"Change a Pod's image, keeping its keys":         patch(pod, image("old.example/app:2")),
		"Change a workload to an allowed key":            patch(deployment, template(image("kept.example/app:1"))),
		"Scale a workload":                               patch(deployment, `{"spec":{"replicas":5}}`),
		"Restart a rollout":                              patch(deployment, template(`{"metadata":{"annotations":{"kubectl.kubernetes.io/restartedAt":"now"}}}`)),
		"Remove a finalizer":                             patch(deployment, `{"metadata":{"finalizers":null}}`),
		"A controller creates a Pod":                     create(c.as(t, workload.ControllerUsername("replicaset-controller")), pod),
		"A controller creates a ReplicaSet": create(c.as(t, workload.ControllerUsername("deployment-controller")), func(namespace, name, registry string) client.Object {
			d := deploymentFrom(namespace, name, registry)
			return &appsv1.ReplicaSet{ObjectMeta: d.ObjectMeta, Spec: appsv1.ReplicaSetSpec{Selector: d.Spec.Selector, Template: d.Spec.Template}}
		}),
		"A kubelet creates a mirror Pod": create(c.as(t, "system:node:node-1", "system:nodes"), mirrorPod),
	}
}

func mirrorPod(namespace, name, registry string) client.Object {
	pod := podFrom(namespace, name, registry)
	pod.Annotations, pod.Spec.NodeName = map[string]string{corev1.MirrorPodAnnotationKey: "hash"}, "node-1"
	return pod
}

func (c cluster) debug(t *testing.T, namespace, registry string) error {
	body := `{"spec":{"ephemeralContainers":[{"name":"debug","image":"` + registry + `/debug:1"}]}}`
	return c.SubResource("ephemeralcontainers").Patch(t.Context(), podFrom(namespace, "old", ""), client.RawPatch(types.StrategicMergePatchType, []byte(body)), client.DryRunAll)
}

// whenTable returns the column names and the rows of the table in docs/rules/when.md whose first heading is corner.
func whenTable(t *testing.T, corner string) (columns []string, rows [][]string) {
	_, table, found := strings.Cut(readFile(t, "../../docs/rules/when.md"), "\n| "+corner+" |")
	require.True(t, found)
	table, _, _ = strings.Cut(table, "\n\n")
	for line := range strings.Lines(table) {
		rows = append(rows, strings.Split(strings.Trim(line, "| \n"), " | "))
	}
	return rows[0], rows[2:]
}

// heldBack are workloads that use old.example, and whose Pods wait for an update.
const heldBack = `
{apiVersion: apps/v1, kind: Deployment, metadata: {name: held}, spec: {paused: true, SELECTOR, TEMPLATE}}}}
---
{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: held}, spec: {updateStrategy: {rollingUpdate: {partition: 2}}, SELECTOR, TEMPLATE}}}}
---
{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: held}, spec: {updateStrategy: {type: OnDelete}, SELECTOR, TEMPLATE}}}}
---
{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: held}, spec: {replicas: 0, SELECTOR, TEMPLATE}}}}
---
{apiVersion: batch/v1, kind: Job, metadata: {name: held}, spec: {suspend: true, TEMPLATE, restartPolicy: Never}}}}
---
{apiVersion: example.com/v1, kind: Fleet, metadata: {name: held}, spec: {paused: true, TEMPLATE}}}}
`

func (c cluster) createHeldBack(t *testing.T, namespace string) {
	objects, err := harness.Objects(strings.NewReplacer(
		"SELECTOR", "selector: {matchLabels: {pod-template-hash: held}}",
		"TEMPLATE", `template: {metadata: {labels: {pod-template-hash: held}}, spec: {containers: [{name: app, image: "old.example/app:1"}]`,
	).Replace(heldBack))
	require.NoError(t, err)
	for _, object := range objects {
		object.SetNamespace(namespace)
		eventually(t, func() error { return c.Create(t.Context(), object) }) // The CRD may not be served yet.
	}
}

func TestWhen(t *testing.T) {
	t.Parallel()
	c := startCluster(t, harness.Options{})
	modes, rows := whenTable(t, "Request")
	requests := c.whenRequests(t)
	require.Len(t, rows, len(requests))

	c.apply(t, fleetCRD)
	future := time.Now().Add(time.Hour)
	for _, when := range modes {
		namespace := strings.ToLower(when)
		c.namespace(t, namespace)
		require.NoError(t, c.Create(t.Context(), podFrom(namespace, "old", "old.example")))
		require.NoError(t, c.Create(t.Context(), deploymentFrom(namespace, "old", "old.example")))
		c.createHeldBack(t, namespace)
		rule := strings.Replace(sample(t, "image-registry/rule.yaml"), "name: image-registry", "name: "+namespace, 1) + "    when: " + when + "\n"
		if when != string(v1alpha1.WhenAlways) {
			rule += "    exempt: [{user: fleet-operator, group: example.com, kind: Fleet, resource: fleets}]\n"
		}
		c.installRule(t, writeFile(t, "rule.yaml", rule), "--namespaces", namespace)
	}

	for cause, publish := range map[string]func(){
		"is not in the inventory": func() { c.publish(t, "image-registries", future, "kept.example") },
		"lease ended": func() {
			c.publish(t, "image-registries", time.Now().Add(-time.Hour), "kept.example", "old.example", "other.example")
		},
	} {
		publish()
		for column, when := range modes {
			c.waitForRefusal(t, podFrom(strings.ToLower(when), "probe", "old.example"), cause)
			for _, row := range rows {
				if column+1 == len(row) { // The last cell is empty.
					continue
				}
				err, cell := requests[row[0]](strings.ToLower(when)), fmt.Sprintf("%s, under %s, when the key %s", row[0], when, cause)
				if row[column+1] == "admitted" {
					require.NoError(t, err, cell)
				} else {
					require.Error(t, err, cell)
					// Until admission's cache has lost the earlier list, the server may give that list's cause.
					eventually(t, func() error { return wantRefusal(requests[row[0]](strings.ToLower(when)), cause) })
				}
			}
		}
	}

	t.Run("an ephemeral container may bring in an allowed key", func(t *testing.T) {
		c.publish(t, "image-registries", future, "kept.example", "old.example", "other.example")
		c.waitForAdmission(t, podFrom("rollout", "probe", "other.example"))
		require.NoError(t, c.debug(t, "rollout", "old.example"))
		require.NoError(t, c.debug(t, "rollout", "kept.example"))
		require.NoError(t, c.debug(t, "rollout", "other.example"))
	})

	t.Run("nothing that a requester writes is an exemption", func(t *testing.T) {
		forged := mirrorPod("rollout", "forged", "unlisted.example")
		forged.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: "x", UID: "1", Controller: new(true)}})
		forged.SetLabels(map[string]string{corev1.LabelMetadataName: "kube-system"})
		require.ErrorContains(t, c.Create(t.Context(), forged), "is not in the inventory")
	})
}
