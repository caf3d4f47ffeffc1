package lookup

import (
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list/param"
)

// HeadSuffix ends the name of the binding that selects the list's head. The one for its shards has the policy's own name,
// so that no tool which applies them one by one leaves the entries unread.
const HeadSuffix = ".lease"

// Bind makes, from a binding that has no paramRef, the two that select a mirror's shards and its head.
func Bind(template *admissionv1.ValidatingAdmissionPolicyBinding, mirror, operatorNamespace string) []*admissionv1.ValidatingAdmissionPolicyBinding {
	// Under Deny, a missing param refuses whatever the binding's actions are.
	ifMissing := admissionv1.AllowAction
	if slices.Contains(template.Spec.ValidationActions, admissionv1.Deny) {
		ifMissing = admissionv1.DenyAction
	}
	bind := func(role param.Role, suffix string) *admissionv1.ValidatingAdmissionPolicyBinding {
		binding := template.DeepCopy()
		binding.Name += suffix
		metav1.SetMetaDataAnnotation(&binding.ObjectMeta, v1alpha1.ListAnnotation, mirror)
		binding.Spec.ParamRef = &admissionv1.ParamRef{
			Namespace: operatorNamespace, Selector: &metav1.LabelSelector{MatchLabels: role.Labels(mirror)}, ParameterNotFoundAction: new(ifMissing),
		}
		return binding
	}
	return []*admissionv1.ValidatingAdmissionPolicyBinding{bind(param.RoleShard, ""), bind(param.RoleHead, HeadSuffix)}
}

// Partner returns the one of a lookup's bindings that selects the rest of the same list, for the same requests and
// actions: the shards if the given binding selects the head, and the head if it selects the shards. It returns nil if
// there is none.
func Partner(binding *admissionv1.ValidatingAdmissionPolicyBinding, bindings []*admissionv1.ValidatingAdmissionPolicyBinding) *admissionv1.ValidatingAdmissionPolicyBinding {
	mirror, role, _ := param.SelectedBy(binding)
	wanted, hasPartner := map[param.Role]param.Role{param.RoleHead: param.RoleShard, param.RoleShard: param.RoleHead}[role]
	if !hasPartner {
		return nil
	}
	for _, other := range bindings {
		otherMirror, otherRole, _ := param.SelectedBy(other)
		if otherMirror == mirror && otherRole == wanted && other.Spec.ParamRef.Namespace == binding.Spec.ParamRef.Namespace &&
			equality.Semantic.DeepEqual(other.Spec.MatchResources, binding.Spec.MatchResources) &&
			sets.New(other.Spec.ValidationActions...).Equal(sets.New(binding.Spec.ValidationActions...)) {
			return other
		}
	}
	return nil
}
