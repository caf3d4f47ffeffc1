package scan

import (
	"hash/maphash"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/vapmirror/vapmirror/internal/input/workload"
)

// evidence is what a workload's running Pods show of the template that they were made from: a hash of
// each container's name and image and, for a Deployment, of each ReplicaSet's template.
type evidence []uint64

var seed = maphash.MakeSeed()

func containersOf(spec *corev1.PodSpec) (hashes evidence) {
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			hashes = append(hashes, maphash.Comparable(seed, [2]string{containers[i].Name, containers[i].Image}))
		}
	}
	return hashes
}

// hashOf ignores the label by which a ReplicaSet's template differs from its Deployment's.
func hashOf(template corev1.PodTemplateSpec) uint64 {
	template.Labels = maps.Clone(template.Labels)
	delete(template.Labels, appsv1.DefaultDeploymentUniqueLabelKey)
	data, _ := template.Marshal() // Encoding to memory doesn't fail.
	return maphash.Bytes(seed, data)
}

func (e evidence) has(wanted ...uint64) bool {
	return !slices.ContainsFunc(wanted, func(hash uint64) bool { return !slices.Contains(e, hash) })
}

func (e evidence) with(more evidence) evidence {
	for _, hash := range more {
		if !e.has(hash) {
			e = append(e, hash)
		}
	}
	return e
}

// forOwner returns the evidence that a running object passes up to its owner. e is that of the object's own Pods.
func (e evidence) forOwner(object runtime.Object) evidence {
	switch object := object.(type) {
	case *corev1.Pod:
		return containersOf(&object.Spec)
	case *appsv1.ReplicaSet:
		if e.has(containersOf(&object.Spec.Template.Spec)...) {
			return append(containersOf(&object.Spec.Template.Spec), hashOf(object.Spec.Template))
		}
	case *corev1.ReplicationController:
		return e
	}
	return nil
}

// showsCurrent reports whether running Pods are known to come from a workload's present template. They
// then say better than the template what the next Pod will be, since they have been through the webhooks.
func (e evidence) showsCurrent(object runtime.Object, workloads workload.Catalog) bool {
	switch object := object.(type) {
	case *appsv1.Deployment:
		return e.has(hashOf(object.Spec.Template))
	case *appsv1.StatefulSet:
		status := object.Status
		return status.ObservedGeneration == object.Generation && status.UpdatedReplicas > 0 && e.has(containersOf(&object.Spec.Template.Spec)...)
	case *appsv1.DaemonSet:
		status := object.Status
		return status.ObservedGeneration == object.Generation && status.UpdatedNumberScheduled > 0 && e.has(containersOf(&object.Spec.Template.Spec)...)
	case *batchv1.Job: // Its template can't change once it runs.
		return e.has(containersOf(&object.Spec.Template.Spec)...)
	case *unstructured.Unstructured: // Nothing more is known of how an operator marks its revisions.
		return !slices.ContainsFunc(workloads.Find(object.GroupVersionKind().GroupKind()), func(kind workload.Kind) bool {
			template, err := kind.TemplateOf(object)
			return err != nil || template != nil && !e.has(containersOf(&template.Spec)...)
		})
	default:
		return false
	}
}
