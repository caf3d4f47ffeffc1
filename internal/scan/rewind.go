package scan

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/vapmirror/vapmirror/internal/apiserver"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/workload"
	"github.com/vapmirror/vapmirror/internal/rule"
)

// Rewind removes from a stored object what was set after its creation, and stamps it as created now.
func Rewind(object runtime.Object, metadata metav1.Object, resource kinds.Resource, now time.Time) {
	metadata.SetCreationTimestamp(metav1.NewTime(now))
	metadata.SetResourceVersion("")
	metadata.SetGeneration(min(1, metadata.GetGeneration()))
	metadata.SetDeletionTimestamp(nil)
	metadata.SetDeletionGracePeriodSeconds(nil)

	switch object := object.(type) {
	case *corev1.Pod:
		if !choseItsNode(object) {
			object.Spec.NodeName = ""
		}
		object.Spec.EphemeralContainers = nil
		object.Status = corev1.PodStatus{Phase: corev1.PodPending, QOSClass: object.Status.QOSClass}
	case *corev1.Node: // A kubelet sends a Node's status with its create.
	case *unstructured.Unstructured:
		if !resource.InlineStatus {
			delete(object.Object, "status")
		}
	default:
		if status := reflect.ValueOf(object).Elem().FieldByName("Status"); status.IsValid() {
			status.SetZero()
		}
	}
}

// choseItsNode tells a nodeName that the requester wrote from one that the scheduler bound: a binding
// leaves no trace in managedFields or in kubectl's annotation.
func choseItsNode(pod *corev1.Pod) bool {
	if _, isMirror := pod.Annotations[corev1.MirrorPodAnnotationKey]; isMirror || pod.Spec.NodeName == "" {
		return isMirror
	}
	var applied struct {
		Spec struct {
			NodeName string `json:"nodeName"`
		} `json:"spec"`
	}
	if json.Unmarshal([]byte(pod.Annotations[corev1.LastAppliedConfigAnnotation]), &applied) == nil && applied.Spec.NodeName != "" {
		return true
	}
	return slices.ContainsFunc(pod.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		var fields struct {
			Spec struct {
				NodeName *struct{} `json:"f:nodeName"`
			} `json:"f:spec"`
		}
		return entry.Subresource == "" && entry.FieldsV1 != nil &&
			json.Unmarshal(entry.FieldsV1.GetRawBytes(), &fields) == nil && fields.Spec.NodeName != nil
	})
}

// creatorOf returns who would create the object again: vapmirror's controller, the controller of the object's owner,
// or else an administrator.
func (s *scanner) creatorOf(object metav1.Object) user.Info {
	if publisher, found := s.publisherOf(object); found {
		return publisher
	}
	owner := metav1.GetControllerOfNoCopy(object)
	if owner == nil {
		return apiserver.User("")
	}
	ownerKind := schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind()
	if kind, found := workload.Find(ownerKind); found {
		return apiserver.User(kind.Username())
	}
	switch ownerKind {
	case schema.GroupKind{Kind: "Node"}:
		return apiserver.User("system:node:"+owner.Name, user.NodesGroup)
	case schema.GroupKind{Kind: "Service"}:
		return apiserver.User(workload.ControllerUsername("endpointslice-controller"))
	default:
		return apiserver.User(s.options.Creators[ownerKind])
	}
}

// learnCreators adds the operators that rendered rules exempt. What the caller named takes precedence.
func (s *scanner) learnCreators() {
	creators := map[schema.GroupKind]string{}
	for _, p := range s.evaluator.Policies() {
		for kind, username := range rule.Creators(p.Definition) {
			creators[schema.ParseGroupKind(kind)] = username
		}
	}
	maps.Copy(creators, s.options.Creators)
	s.options.Creators = creators
}
