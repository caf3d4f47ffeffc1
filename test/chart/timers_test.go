package chart

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list/param"
	"github.com/vapmirror/vapmirror/test/harness"
)

const (
	breakGlassGroup = "vapmirror:break-glass"
	notAWriter      = "only vapmirror's controller and the group"
	notATimer       = "must finish at once and start no Pod"
)

// guarded is a list's objects, each with only the label of its role.
type guarded struct {
	installation
	timer       *batchv1.Job
	head, shard *corev1.ConfigMap
}

// TestTheGuard runs no controller of ours, and writes in its name instead. So nothing is mended behind the test's back.
func TestTheGuard(t *testing.T) {
	t.Parallel()
	i := newInstallation(t, harness.Options{TypeChecks: true})
	require.NoError(t, i.CreateNamespace(t.Context(), "policies"))
	i.helm("install", "vapmirror", chartPath, "--set", "configMapNamespaces={policies}")
	i.requireGuard()
	g := guarded{i, jobWith(param.RoleTimer.Labels("list")), configMapWith(param.RoleHead.Labels("list")), configMapWith(param.RoleShard.Labels("list"))}
	controller := i.clientAs(v1alpha1.DefaultController)
	require.NoError(t, controller.Create(t.Context(), g.timer))
	g.head.OwnerReferences = []metav1.OwnerReference{{APIVersion: "batch/v1", Kind: "Job", Name: g.timer.Name, UID: g.timer.UID}}
	for _, object := range []client.Object{g.head, g.shard} {
		object.SetFinalizers([]string{v1alpha1.ParamFinalizer})
		require.NoError(t, controller.Create(t.Context(), object))
	}

	for _, step := range []struct {
		name string
		run  func(guarded)
	}{
		{"others can't write", guarded.testOthersAreRefused},
		{"the writers' Jobs start no Pod", guarded.testJobsStartNoPod},
		{"Kubernetes may only collect", guarded.testKubernetesMayOnlyCollect},
		{"Kubernetes ends a lease", guarded.testTheTimerEnds},
		{"the chart's policies pass the type check", guarded.testTypes},
	} {
		t.Run(step.name, func(t *testing.T) { step.run(guarded{installation{i.Cluster, t}, g.timer, g.head, g.shard}) })
	}
}

func configMapWith(labels map[string]string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: harness.OperatorNamespace, GenerateName: "list-", Labels: labels}}
}

// jobWith returns a Job that starts no Pod.
func jobWith(labels map[string]string) *batchv1.Job {
	return &batchv1.Job{ObjectMeta: configMapWith(labels).ObjectMeta, Spec: batchv1.JobSpec{
		Completions: new(int32(0)), Parallelism: new(int32(0)), TTLSecondsAfterFinished: new(int32(3600)),
		Template: corev1.PodTemplateSpec{Spec: corev1.PodSpec{RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{{Name: "none", Image: "none"}}}},
	}}
}

// request is a dry run, which any client can send.
type request func(client.Client) error

func mergePatch(patch string) client.Patch {
	return client.RawPatch(types.MergePatchType, []byte(patch))
}

func copyOf(object client.Object) client.Object { return object.DeepCopyObject().(client.Object) }

func (i installation) creating(object client.Object) request {
	return func(c client.Client) error { return c.Create(i.t.Context(), copyOf(object), client.DryRunAll) }
}

func (i installation) patching(object client.Object, patch string) request {
	return func(c client.Client) error {
		return c.Patch(i.t.Context(), copyOf(object), mergePatch(patch), client.DryRunAll)
	}
}

func (i installation) patchingStatus(object client.Object, patch string) request {
	return func(c client.Client) error {
		return c.Status().Patch(i.t.Context(), copyOf(object), mergePatch(patch), client.DryRunAll)
	}
}

func (i installation) deleting(object client.Object, propagation metav1.DeletionPropagation) request {
	return func(c client.Client) error {
		return c.Delete(i.t.Context(), object, client.PropagationPolicy(propagation), client.DryRunAll)
	}
}

// writes returns, by name, the ways to write a head, a shard or a timer.
func (g guarded) writes() map[string]request {
	writes := map[string]request{
		"plant a timer":               g.creating(jobWith(g.timer.Labels)),
		"extend a timer":              g.patching(g.timer, `{"spec":{"ttlSecondsAfterFinished":99999}}`),
		"write a timer's status":      g.patchingStatus(g.timer, `{"status":{"ready":0}}`),
		"unlabel a timer as a status": g.patchingStatus(g.timer, `{"metadata":{"labels":{"vapmirror.io/timer":null}}}`),
		"orphan a head":               g.deleting(g.timer, metav1.DeletePropagationOrphan),
		"disown a head":               g.patching(g.head, `{"metadata":{"ownerReferences":null}}`),
	}
	for role, object := range map[param.Role]client.Object{param.RoleHead: g.head, param.RoleShard: g.shard} {
		writes["plant a "+role.String()] = g.creating(configMapWith(object.GetLabels()))
		writes["edit a "+role.String()] = g.patching(object, `{"data":{"a":"b"}}`)
		writes["release a "+role.String()] = g.patching(object, `{"metadata":{"finalizers":null}}`)
	}
	for role, object := range map[param.Role]client.Object{param.RoleHead: g.head, param.RoleShard: g.shard, param.RoleTimer: g.timer} {
		writes["annotate a "+role.String()] = g.patching(object, `{"metadata":{"annotations":{"a":"b"}}}`)
		writes["unlabel a "+role.String()] = g.patching(object, fmt.Sprintf(`{"metadata":{"labels":{%q:null}}}`, string(role)))
		writes["hold a "+role.String()] = g.patching(object, `{"metadata":{"finalizers":["vapmirror.io/in-force","example.com/a"]}}`)
		writes["delete a "+role.String()] = g.deleting(object, metav1.DeletePropagationForeground)
	}
	return writes
}

// admitted returns the names of the writes that the guard lets a user make. The user has every right that RBAC can give.
func (g guarded) admitted(user string, groups ...string) (names []string) {
	c := g.clientAs(user, append(groups, "system:masters")...)
	for name, write := range g.writes() {
		if err := write(c); err == nil {
			names = append(names, name)
		} else {
			assert.ErrorContains(g.t, err, notAWriter, "%s: %s", user, name)
		}
	}
	return names
}

func (g guarded) testOthersAreRefused() {
	ctx := g.t.Context()
	require.Empty(g.t, g.admitted("administrator"))
	all := slices.Collect(maps.Keys(g.writes()))
	require.ElementsMatch(g.t, all, g.admitted(v1alpha1.DefaultController))
	require.ElementsMatch(g.t, all, g.admitted("someone", breakGlassGroup))

	job, configMap := jobWith(nil), configMapWith(nil)
	for _, other := range []client.Object{job, configMap} {
		require.NoError(g.t, g.Create(ctx, other))
		require.ErrorContains(g.t, g.DeleteAllOf(ctx, other, client.InNamespace(harness.OperatorNamespace), client.DryRunAll), notAWriter)
	}
	for _, label := range []string{v1alpha1.HeadLabel, v1alpha1.ShardLabel, v1alpha1.TimerLabel, v1alpha1.ManagedByLabel} {
		labels := map[string]string{label: v1alpha1.ManagedByValue}
		patch := `{"metadata":{"labels":` + toJSON(g.t, labels) + `}}`
		for _, write := range []request{g.patching(configMap, patch), g.patching(job, patch), g.patchingStatus(job, patch)} {
			require.ErrorContains(g.t, write(g), notAWriter, label)
		}
		elsewhere := jobWith(labels)
		elsewhere.Namespace = "policies"
		require.NoError(g.t, g.creating(elsewhere)(g), label)
	}
	for _, name := range []string{"long.allowlist.1-of-2", "long.denylist.0-of-4-by-2", "long.checkpoint.0123456789abcdef0123456789abcdef"} {
		named := configMapWith(nil)
		named.Name = name
		require.ErrorContains(g.t, g.creating(named)(g), notAWriter, name)
	}
}

func (g guarded) testJobsStartNoPod() {
	controller, breakGlass := g.clientAs(v1alpha1.DefaultController), g.clientAs("someone", breakGlassGroup)
	administratorInGroup := g.clientAs("administrator", breakGlassGroup, "system:masters")
	working := jobWith(nil)
	working.Spec.Completions, working.Spec.Parallelism, working.Spec.CompletionMode = new(int32(1)), new(int32(0)), new(batchv1.IndexedCompletion)
	require.NoError(g.t, g.Create(g.t.Context(), working))
	for _, writer := range []client.Client{controller, breakGlass} {
		require.NoError(g.t, g.creating(jobWith(g.timer.Labels))(writer))
		require.ErrorContains(g.t, g.patching(g.timer, `{"spec":{"parallelism":1}}`)(writer), notATimer)
		require.ErrorContains(g.t, g.patching(g.timer, `{"spec":{"suspend":true}}`)(writer), notATimer)
		require.ErrorContains(g.t, g.patching(working, `{"spec":{"parallelism":1}}`)(writer), notATimer)
	}
	for _, spec := range []string{
		`{"completions":1}`, `{"completions":null}`, `{"parallelism":1}`, `{"parallelism":null}`, `{"completionMode":"Indexed"}`, `{"suspend":true}`,
		`{"managedBy":"example.com/other"}`,
	} {
		timer, unlabelled := jobWith(g.timer.Labels), jobWith(nil)
		require.NoError(g.t, json.Unmarshal([]byte(spec), &timer.Spec))
		unlabelled.Spec = timer.Spec
		stored := unlabelled.DeepCopy()
		require.NoError(g.t, administratorInGroup.Create(g.t.Context(), stored, client.DryRunAll), spec)
		if timer.Spec.ManagedBy != nil && stored.Spec.ManagedBy == nil {
			continue // Before Kubernetes 1.32 the API server drops this field.
		}
		require.ErrorContains(g.t, g.creating(timer)(administratorInGroup), notATimer, spec)
		for _, writer := range []client.Client{controller, breakGlass} {
			require.ErrorContains(g.t, g.creating(timer)(writer), notATimer, spec)
			require.ErrorContains(g.t, g.creating(unlabelled)(writer), notATimer, spec)
		}
	}
}

func (g guarded) testKubernetesMayOnlyCollect() {
	const account = "system:serviceaccount:kube-system:"
	for user, writes := range map[string][]string{
		account + "job-controller":                {"write a timer's status"},
		account + "ttl-after-finished-controller": {"delete a timer"},
		account + "generic-garbage-collector":     {"delete a head"},
		account + "namespace-controller":          nil,
		"system:kube-controller-manager":          {"write a timer's status", "delete a timer", "delete a head"},
	} {
		require.ElementsMatch(g.t, writes, g.admitted(user), user)
	}

	// The real garbage collector leaves this finalizer alone while the Job isn't being deleted.
	require.NoError(g.t, g.clientAs(v1alpha1.DefaultController).Patch(g.t.Context(), g.timer, mergePatch(`{"metadata":{"finalizers":["foregroundDeletion"]}}`)))
	release := g.patching(g.timer, `{"metadata":{"finalizers":null}}`)
	require.NoError(g.t, release(g.clientAs("system:kube-controller-manager", "system:masters")))
	require.ErrorContains(g.t, release(g), notAWriter)
}

func (g guarded) testTheTimerEnds() {
	ctx := g.t.Context()
	require.NoError(g.t, g.clientAs(v1alpha1.DefaultController).Patch(ctx, g.timer, mergePatch(`{"spec":{"ttlSecondsAfterFinished":0}}`)))
	eventually(g.t, "the timer is gone, and the head is deleted and held", func() bool {
		require.NoError(g.t, g.Get(ctx, client.ObjectKeyFromObject(g.head), g.head))
		return g.head.DeletionTimestamp != nil && apierrors.IsNotFound(g.Get(ctx, client.ObjectKeyFromObject(g.timer), g.timer))
	})
}

func (g guarded) testTypes() {
	var policies admissionv1.ValidatingAdmissionPolicyList
	eventually(g.t, "each has been checked", func() bool {
		require.NoError(g.t, g.List(g.t.Context(), &policies))
		return !slices.ContainsFunc(policies.Items, func(p admissionv1.ValidatingAdmissionPolicy) bool { return p.Status.ObservedGeneration == 0 })
	})
	for _, policy := range policies.Items {
		assert.Empty(g.t, policy.Status.TypeChecking.ExpressionWarnings, policy.Name)
	}
}
