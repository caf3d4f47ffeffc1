// Package workload describes the kinds that lead to Pods, and the controllers that make them.
package workload

import (
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Kind is a kind that holds a Pod template.
type Kind struct {
	Group, Kind, Plural string
	// Template is the path of the Pod template.
	Template string
	// Controller is the service account, in kube-system, that creates objects from this kind.
	Controller string
	// Creates is the kind of those objects. It is empty for a custom kind whose operator we don't know.
	Creates string
	// Custom marks a kind that isn't built in. Operator is then the user of its controller, if that is known.
	Custom   bool
	Operator string
}

// GroupKind returns the kind's name.
func (k Kind) GroupKind() schema.GroupKind { return schema.GroupKind{Group: k.Group, Kind: k.Kind} }

// PodOwner returns the kind whose controller sends the Pods: this one, or the one that it creates.
func (k Kind) PodOwner() Kind {
	for _, created := range Kinds {
		if created.Kind == k.Creates {
			return created
		}
	}
	return k
}

// The built-in kinds that a controller creates Pods from, directly or in two steps.
var (
	ReplicationController = Kind{Group: "", Kind: "ReplicationController", Plural: "replicationcontrollers", Template: "spec.template", Controller: "replication-controller", Creates: "Pod"}
	DaemonSet             = Kind{Group: "apps", Kind: "DaemonSet", Plural: "daemonsets", Template: "spec.template", Controller: "daemon-set-controller", Creates: "Pod"}
	Deployment            = Kind{Group: "apps", Kind: "Deployment", Plural: "deployments", Template: "spec.template", Controller: "deployment-controller", Creates: "ReplicaSet"}
	ReplicaSet            = Kind{Group: "apps", Kind: "ReplicaSet", Plural: "replicasets", Template: "spec.template", Controller: "replicaset-controller", Creates: "Pod"}
	StatefulSet           = Kind{Group: "apps", Kind: "StatefulSet", Plural: "statefulsets", Template: "spec.template", Controller: "statefulset-controller", Creates: "Pod"}
	CronJob               = Kind{Group: "batch", Kind: "CronJob", Plural: "cronjobs", Template: "spec.jobTemplate.spec.template", Controller: "cronjob-controller", Creates: "Job"}
	Job                   = Kind{Group: "batch", Kind: "Job", Plural: "jobs", Template: "spec.template", Controller: "job-controller", Creates: "Pod"}
)

// Kinds are all the built-in workload kinds.
var Kinds = []Kind{ReplicationController, DaemonSet, Deployment, ReplicaSet, StatefulSet, CronJob, Job}

// Find returns the built-in workload kind of that name.
func Find(groupKind schema.GroupKind) (Kind, bool) {
	for _, kind := range Kinds {
		if kind.Group == groupKind.Group && kind.Kind == groupKind.Kind {
			return kind, true
		}
	}
	return Kind{}, false
}

// Username returns the user that the kind's controller acts as, or "" if that isn't known.
func (k Kind) Username() string {
	if k.Custom {
		return k.Operator
	}
	return ControllerUsername(k.Controller)
}

// ControllerUsername returns the user of one of kube-controller-manager's service accounts.
func ControllerUsername(serviceAccount string) string {
	return "system:serviceaccount:kube-system:" + serviceAccount
}

// Template returns a built-in workload's Pod template, or nil for any other object.
func Template(object runtime.Object) *corev1.PodTemplateSpec {
	switch object := object.(type) {
	case *corev1.ReplicationController:
		return object.Spec.Template
	case *appsv1.DaemonSet:
		return &object.Spec.Template
	case *appsv1.Deployment:
		return &object.Spec.Template
	case *appsv1.ReplicaSet:
		return &object.Spec.Template
	case *appsv1.StatefulSet:
		return &object.Spec.Template
	case *batchv1.CronJob:
		return &object.Spec.JobTemplate.Spec.Template
	case *batchv1.Job:
		return &object.Spec.Template
	default:
		return nil
	}
}
