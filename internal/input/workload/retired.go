package workload

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// IsRetired reports whether an object is only a record of the past, which nothing will create again.
func IsRetired(object runtime.Object) bool {
	switch object := object.(type) {
	case *corev1.Pod:
		return object.Status.Phase == corev1.PodSucceeded || object.Status.Phase == corev1.PodFailed
	case *appsv1.ReplicaSet:
		return object.Spec.Replicas != nil && *object.Spec.Replicas == 0
	default:
		return false
	}
}
