package e2e

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/workload"
	"github.com/vapmirror/vapmirror/test/harness"
)

func merge(body string) client.Patch { return client.RawPatch(types.MergePatchType, []byte(body)) }

const bypassRules = `
apiVersion: vapmirror.io/v1alpha1
kind: SplitRule
metadata: {name: registry}
spec:
  match: {workloads: true}
  keys: variables.images.map(image, image.split('/')[0])
  lookup:
    mirror: registries
    exempt:
    - {user: fleet-operator, group: example.com, kind: Fleet, resource: fleets}
    - {user: argo-rollouts, group: argoproj.io, kind: Rollout, resource: rollouts}
---
apiVersion: vapmirror.io/v1alpha1
kind: SplitRule
metadata: {name: claims}
spec:
  match:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], resources: [persistentvolumeclaims, services]}
    - {apiGroups: [""], apiVersions: [v1], resources: [persistentvolumeclaims/*]}
  selfContained:
  - {expression: "dyn(object).?status.?phase.orValue('') != 'Lost' || object.metadata.?labels.?lost.hasValue()", message: a claim is never lost}
---
apiVersion: vapmirror.io/v1alpha1
kind: SplitRule
metadata: {name: centre}
spec:
  match:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [namespaces, services]}]
  keys: "[object.metadata.?labels.?centre.orValue('')].filter(centre, centre != '')"
  selfContained:
  - {expression: "!object.metadata.?annotations.orValue({}).exists(name, name.startsWith('debug'))", message: no debugging}
  lookup: {mirror: registries}
`

// With no controller manager, the test sends each controller's request itself. test/requester has the real ones.
func TestNoWayRound(t *testing.T) {
	t.Parallel()
	c, ctx := startCluster(t, harness.Options{}), t.Context()
	c.namespace(t, "shop")
	c.apply(t, fleetCRD)
	c.apply(t, strings.NewReplacer("fleets", "rollouts", "Fleet", "Rollout", "example.com", "argoproj.io", "served: true", "served: true, subresources: {status: {}}").Replace(fleetCRD))
	deployments, sets := c.as(t, workload.Deployment.Username()), c.as(t, workload.StatefulSet.Username())
	const template = `template: {metadata: {labels: {app: web, pod-template-hash: h}}, spec: {containers: [{name: app, image: old.example/app}]}}`
	replicaSet := func(name, desired string, replicas ...int) *unstructured.Unstructured {
		set := objectOf(t, `{apiVersion: apps/v1, kind: ReplicaSet, metadata: {namespace: shop, name: %s, annotations: {deployment.kubernetes.io/desired-replicas: %q},
    ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: web, uid: "1", controller: true}]},
    spec: {replicas: %d, selector: {matchLabels: {app: web, pod-template-hash: h}}, %s}}`, name, desired, replicas[0], template)
		require.NoError(t, c.Create(ctx, set))
		require.NoError(t, c.Patch(ctx, set, merge(fmt.Sprintf(`{"spec":{"replicas":%d}}`, replicas[len(replicas)-1]))))
		return set
	}
	statefulSet := func(name, status string) *unstructured.Unstructured {
		set := objectOf(t, `{apiVersion: apps/v1, kind: StatefulSet, metadata: {namespace: shop, name: %s}, spec: {selector: {matchLabels: {app: web}}, %s}}`, name, template)
		require.NoError(t, c.Create(ctx, set))
		require.NoError(t, c.Status().Patch(ctx, set, merge(`{"status":{"replicas":1,"updateRevision":"new",`+status+`}}`)))
		return set
	}
	retired, parked, unscaled, running := replicaSet("retired", "3", 3, 0), replicaSet("parked", "0", 3, 0), replicaSet("unscaled", "3", 0), replicaSet("running", "3", 1)
	stuck, rolling, settled := statefulSet("stuck", `"currentRevision":"old"`), statefulSet("rolling", `"currentRevision":"old","currentReplicas":1`), statefulSet("settled", `"currentRevision":"new"`)
	web, pod := deploymentFrom("shop", "web", "new.example"), podFrom("shop", "old", "new.example")
	fleet := objectOf(t, `{apiVersion: example.com/v1, kind: Fleet, metadata: {namespace: shop, name: ships}, spec: {%s}}`, template)
	service := objectOf(t, `{apiVersion: v1, kind: Service, metadata: {namespace: shop, name: web}, spec: {ports: [{port: 80}]}}`)
	member := podFrom("shop", "db-0", "new.example")
	claim := objectOf(t, `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {namespace: shop, name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`)
	rollout := objectOf(t, `{apiVersion: argoproj.io/v1, kind: Rollout, metadata: {namespace: shop, name: web}, spec: {%s}}`, template)
	for _, object := range []client.Object{web, pod, member, fleet, service, claim, rollout} {
		eventually(t, func() error { return c.Create(ctx, object) }) // The CRD may not be served yet.
	}
	c.publish(t, "registries", time.Now().Add(time.Hour), "kept.example", "new.example")
	c.installRule(t, writeFile(t, "rules.yaml", bypassRules))

	dry := func(object client.Object) client.Object { return object.DeepCopyObject().(client.Object) }
	patch := func(by client.Client, object client.Object, body string) error {
		return by.Patch(ctx, dry(object), merge(body), client.DryRunAll, client.FieldOwner("editor"))
	}
	through := func(subresource string, by client.Client, object client.Object, body string) error {
		return by.SubResource(subresource).Patch(ctx, dry(object), merge(body), client.DryRunAll)
	}
	const one, notListed = `{"spec":{"replicas":2}}`, "is not in the inventory"
	eventually(t, func() error { // This policy was installed last.
		if through("status", c, service, `{"metadata":{"labels":{"centre":"x"}}}`) == nil {
			return errors.New("the rules aren't in force")
		}
		return nil
	})
	c.waitForRefusal(t, podFrom("shop", "probe", "old.example"), notListed)

	t.Run("a controller is exempt only for what it creates", func(t *testing.T) {
		const back = `{"spec":{"template":{"spec":{"containers":[{"name":"app","image":"other.example/app"}]}}}}`
		require.ErrorContains(t, patch(deployments, web, back), notListed)
		require.ErrorContains(t, patch(c.as(t, "system:kube-controller-manager"), web, back), notListed)
		require.ErrorContains(t, deployments.Create(ctx, podFrom("shop", "p", "old.example"), client.DryRunAll), notListed)

		operator := c.as(t, "fleet-operator")
		require.ErrorContains(t, patch(operator, fleet, back), notListed)
		ownedBy := func(kind string) *corev1.Pod {
			pod := podFrom("shop", "p", "old.example")
			pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "example.com/v1", Kind: kind, Name: "x", UID: "1", Controller: new(true)}}
			return pod
		}
		require.NoError(t, operator.Create(ctx, ownedBy("Fleet"), client.DryRunAll))
		require.ErrorContains(t, operator.Create(ctx, ownedBy("Experiment"), client.DryRunAll), notListed)
	})

	t.Run("an earlier ReplicaSet stays empty", func(t *testing.T) {
		require.ErrorContains(t, patch(c, retired, one), notListed)
		require.ErrorContains(t, patch(c, parked, one), notListed)
		require.ErrorContains(t, through("scale", c, retired, one), "a template that no Pod runs")
		require.ErrorContains(t, patch(deployments, retired, one), notListed)
		const forged = `{"metadata":{"annotations":{"deployment.kubernetes.io/desired-replicas":"0"}}}`
		require.ErrorContains(t, patch(c, retired, forged), "only the Deployment controller")
		require.ErrorContains(t, through("status", c, retired, forged), "only the Deployment controller")

		require.NoError(t, patch(deployments, parked, one), "a Deployment scales up from zero")
		require.NoError(t, patch(deployments, unscaled, one), "a restart without surge goes on")
		require.NoError(t, through("scale", c, running, one))
	})

	t.Run("a StatefulSet's earlier revision stays away", func(t *testing.T) {
		const raise = `{"spec":{"updateStrategy":{"rollingUpdate":{"partition":1}}}}`
		require.ErrorContains(t, patch(c, stuck, raise), "a higher partition")
		require.NoError(t, patch(c, rolling, raise))
		require.NoError(t, patch(c, settled, raise))
		require.ErrorContains(t, through("status", c, stuck, `{"status":{"currentReplicas":1}}`), "only the StatefulSet controller")
		require.NoError(t, through("status", sets, stuck, `{"status":{"currentReplicas":1}}`))
		require.ErrorContains(t, patch(c, member, `{"metadata":{"labels":{"`+appsv1.StatefulSetRevisionLabel+`":"old"}}}`), "only a controller may set the label")
		numbered := podFrom("shop", "db-24567", "new.example")
		numbered.Labels = map[string]string{appsv1.StatefulSetRevisionLabel: "old"}
		require.ErrorContains(t, c.as(t, workload.ReplicaSet.Username()).Create(ctx, numbered, client.DryRunAll), "only a controller may set the label")
		require.NoError(t, sets.Create(ctx, numbered, client.DryRunAll))

		revision := func(owner, data string) client.Object {
			return objectOf(t, `{apiVersion: apps/v1, kind: ControllerRevision, metadata: {namespace: shop, name: old, ownerReferences: [%s]}, revision: 1, data: %s}`, owner, data)
		}
		const fleets, anyTemplate = `{apiVersion: example.com/v1, kind: Fleet, name: x, uid: "1", controller: true}`, "{Spec: {}}"
		operator := c.as(t, "system:serviceaccount:elsewhere:operator")
		require.ErrorContains(t, c.Create(ctx, revision("", anyTemplate), client.DryRunAll), "only a controller may write")
		require.ErrorContains(t, c.Create(ctx, revision(fleets, anyTemplate), client.DryRunAll), "only a controller may write")
		require.ErrorContains(t, operator.Create(ctx, revision("", anyTemplate), client.DryRunAll), "only a controller may write")
		disguised := strings.Replace(fleets, "Fleet", "StatefulSet", 1)
		require.ErrorContains(t, operator.Create(ctx, revision(disguised, anyTemplate), client.DryRunAll), "only a controller may write")
		require.NoError(t, c.Create(ctx, revision("", "{other: 1}"), client.DryRunAll))
		require.NoError(t, sets.Create(ctx, revision("", anyTemplate), client.DryRunAll))
		owned := revision(fleets, anyTemplate)
		require.NoError(t, operator.Create(ctx, owned))
		require.ErrorContains(t, patch(operator, owned, `{"metadata":{"ownerReferences":null}}`), "only a controller may write")
	})

	t.Run("a subresource changes no label or annotation unseen", func(t *testing.T) {
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop"}}
		const label, annotation = `{"metadata":{"labels":{"centre":"x"}}}`, `{"metadata":{"annotations":{"debug":"on"}}}`
		for _, object := range []client.Object{service, namespace} {
			require.ErrorContains(t, through("status", c, object, label), "not through a subresource")
			require.ErrorContains(t, through("status", c, object, annotation), "no debugging")
			require.NoError(t, through("status", c, object, `{"metadata":{"labels":{"other":"x"}}}`))
		}
		require.NoError(t, c.Get(ctx, client.ObjectKeyFromObject(namespace), namespace))
		namespace.Labels["centre"] = "x"
		require.ErrorContains(t, c.SubResource("finalize").Update(ctx, namespace, client.DryRunAll), "not through a subresource")
	})

	t.Run("a status that the author names is judged in full", func(t *testing.T) {
		require.ErrorContains(t, through("status", c, claim, `{"status":{"phase":"Lost"}}`), "a claim is never lost")
	})

	t.Run("an annotation of a Pod doesn't pass for an image that it has", func(t *testing.T) {
		require.NoError(t, c.Status().Patch(ctx, pod, merge(`{"metadata":{"annotations":{"sidecar.istio.io/proxyImage":"old.example/app"}}}`)))
		require.ErrorContains(t, c.debug(t, "shop", "old.example"), notListed)
	})

	t.Run("only Argo's controller chooses the stable ReplicaSet", func(t *testing.T) {
		const stable = `{"status":{"stableRS":"old"}}`
		require.ErrorContains(t, through("status", c, rollout, stable), "which ReplicaSet is stable")
		require.NoError(t, through("status", c, rollout, `{"status":{"abort":true}}`))
		require.NoError(t, through("status", c.as(t, "argo-rollouts"), rollout, stable))
	})

	t.Run("an exception covers its Deployment's rollback, and no kind of another group", func(t *testing.T) {
		except := func(kind, group, name string) {
			list := &v1alpha1.Allowlist{}
			require.NoError(t, c.Get(ctx, client.ObjectKey{Name: "registries"}, list))
			list.Spec.Exceptions = append(list.Spec.Exceptions, v1alpha1.Exception{
				Key: "old.example", Kind: kind, Group: group, Namespace: "shop", Name: name,
				Override: v1alpha1.Override{Until: metav1.NewTime(time.Now().Add(time.Hour)), Reason: "test"},
			})
			require.NoError(t, c.PublishList(ctx, list))
		}
		named := func(name string) client.Object {
			return objectOf(t, `{apiVersion: example.com/v1, kind: Fleet, metadata: {namespace: shop, name: %s}, spec: {%s}}`, name, template)
		}
		except("Fleet", "example.org", "theirs")
		except("Fleet", "example.com", "ours")
		except("Fleet", "", "unnamed")
		except("Deployment", "", "web")
		eventually(t, func() error { return patch(deployments, retired, one) })
		require.ErrorContains(t, patch(c, retired, one), notListed)
		require.ErrorContains(t, c.Create(ctx, named("theirs"), client.DryRunAll), notListed)
		require.NoError(t, c.Create(ctx, named("ours"), client.DryRunAll))
		require.NoError(t, c.Create(ctx, named("unnamed"), client.DryRunAll))
	})
}
