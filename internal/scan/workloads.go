package scan

import (
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/vapmirror/vapmirror/internal/apiserver"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/workload"
	"github.com/vapmirror/vapmirror/internal/report"
)

// rolloutPod takes the place of report.FuturePod for a Deployment, or its like, that has running Pods. Refusing it blocks
// only the next rollout, since the ReplicaSet goes on replacing those Pods from its older template.
const rolloutPod = "next rollout's Pod"

func nextPodOf(resource kinds.Resource, running bool) string {
	if running && slices.ContainsFunc(workload.Catalog{}.Find(resource.GroupKind()), func(kind workload.Kind) bool {
		return kind.Creates == "ReplicaSet" || kind.Creates == "ReplicationController"
	}) {
		return rolloutPod
	}
	return report.FuturePod
}

// pass is the listing of one kind.
type pass struct {
	apiserver.Target
	// judged says that policies match the kind itself, and forPods that they match the Pods made from it.
	judged, forPods bool
}

// withWorkloads adds, if policies judge Pods, the kinds that Pods come from. Owned kinds come before
// their owners, so that each workload is known to have Pods or not by the time it is seen.
func withWorkloads(targets []apiserver.Target, custom []kinds.Resource) []pass {
	var passes []pass
	for _, target := range targets {
		passes = append(passes, pass{Target: target, judged: true})
	}
	indexOf := func(resource kinds.Resource) int {
		return slices.IndexFunc(passes, func(p pass) bool { return p.Resource.GroupKind() == resource.GroupKind() })
	}
	if indexOf(kinds.Pods) < 0 {
		return passes
	}
	var resources []kinds.Resource
	for _, kind := range workload.Kinds {
		resources = append(resources, kinds.V1(kind.Group, kind.Kind))
	}
	for _, resource := range append(resources, custom...) {
		if indexOf(resource) < 0 {
			passes = append(passes, pass{Target: apiserver.Target{Resource: resource}})
		}
		passes[indexOf(resource)].forPods = true
	}
	slices.SortStableFunc(passes, func(a, b pass) int { return stepsToPods(a.Resource) - stepsToPods(b.Resource) })
	return passes
}

// stepsToPods says how far above its Pods a kind is: 1 for a ReplicaSet, 2 for a Deployment, and 3 for a custom kind.
func stepsToPods(resource kinds.Resource) int {
	if resource.GroupKind() == podKind {
		return 0
	}
	switch kind, builtin := workload.Find(resource.GroupKind()); {
	case kind.Creates == podKind.Kind:
		return 1
	case builtin:
		return 2
	default:
		return 3
	}
}

// willCreatePods says whether a workload's template may give a Pod unlike those that run,
// since it may have changed after they were made. That isn't so for a ReplicaSet or a Job that another workload
// owns, which keeps the template that it was given.
func willCreatePods(object runtime.Object, owner *metav1.OwnerReference, running bool) bool {
	if isFinished(object) {
		return false
	}
	if owner == nil || !running {
		return true
	}
	return len(workload.Catalog{}.Find(schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind())) == 0
}

// isFinished is true of a Job that will start no more Pods. One that needs no completions, such as a list's timer, starts none.
func isFinished(object runtime.Object) bool {
	job, isJob := object.(*batchv1.Job)
	if isJob && ptr.Deref(job.Spec.Completions, 1) == 0 && ptr.Deref(job.Spec.CompletionMode, "") != batchv1.IndexedCompletion {
		return true
	}
	return isJob && slices.ContainsFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool {
		return (c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed) && c.Status == corev1.ConditionTrue
	})
}

// hasEnded is true of a finished Job, and of the ReplicationControllers that a DeploymentConfig keeps as its history.
func hasEnded(object runtime.Object) bool {
	controller, isController := object.(*corev1.ReplicationController)
	return isFinished(object) || isController && ptr.Deref(controller.Spec.Replicas, 1) == 0
}

// countNextPodOnce keeps a Pod that is yet to be made among a finding's objects only if no other Pod has the finding.
func countNextPodOnce(objects map[string]int) {
	counted := objects[podKind.Kind] > 0
	for _, kind := range []string{report.FuturePod, rolloutPod} {
		if objects[kind] > 0 && !counted {
			objects[kind], counted = 1, true
		} else {
			delete(objects, kind)
		}
	}
}
