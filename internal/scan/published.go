package scan

import (
	"cmp"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/apiserver"
)

// publisherOf returns vapmirror's controller for a list, a checkpoint, a ConfigMap or a timer that it wrote. Its label
// counts only where the guard keeps others from setting it, or a tenant could have an object judged as the controller's.
func (s *scanner) publisherOf(object metav1.Object) (_ user.Info, found bool) {
	if object.GetLabels()[v1alpha1.ManagedByLabel] != v1alpha1.ManagedByValue {
		return nil, false
	}
	for _, p := range s.evaluator.Policies() {
		guard := p.Definition
		if guard.Name != v1alpha1.GuardPolicy {
			continue
		}
		controller := cmp.Or(guard.Annotations[v1alpha1.ControllerAnnotation], v1alpha1.DefaultController)
		if isGuarded(object, controller, guard.Spec.MatchConstraints.NamespaceSelector) {
			return apiserver.User(controller), true
		}
	}
	return nil, false
}

func isGuarded(object metav1.Object, controller string, namespaces *metav1.LabelSelector) bool {
	switch object := object.(type) {
	case *unstructured.Unstructured:
		kind := object.GroupVersionKind()
		return kind.Group == v1alpha1.GroupVersion.Group && kind.Kind != "InventoryMirror"
	case *corev1.ConfigMap:
		selector, err := metav1.LabelSelectorAsSelector(namespaces)
		return err == nil && selector.Matches(labels.Set{corev1.LabelMetadataName: object.Namespace})
	case *batchv1.Job: // Unlike ConfigMaps, Jobs are guarded only in the controller's own namespace.
		namespace, _, err := serviceaccount.SplitUsername(controller)
		return err == nil && object.Namespace == namespace
	default:
		return false
	}
}
