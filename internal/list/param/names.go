package param

import (
	"crypto/sha256"
	"fmt"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
)

// Role is what an object is to its list. Its value is the label that marks such objects.
type Role string

// The values of Role.
const (
	RoleHead  Role = v1alpha1.HeadLabel
	RoleShard Role = v1alpha1.ShardLabel
	RoleTimer Role = v1alpha1.TimerLabel
)

// String returns "head", "shard" or "timer".
func (r Role) String() string { return string(r[strings.IndexByte(string(r), '/')+1:]) }

// Labels returns the labels that select a mirror's objects of this role.
func (r Role) Labels(mirror string) map[string]string {
	return map[string]string{string(r): labelValue(mirror)}
}

// labelValue shortens a name that a label can't hold. No name has an underscore, so the result is no other mirror's.
func labelValue(mirror string) string {
	if len(mirror) <= validation.LabelValueMaxLength {
		return mirror
	}
	return fmt.Sprintf("%.30s_%.16x", mirror, sha256.Sum256([]byte(mirror)))
}

// namePrefix leaves room in a Job's 63 characters for the role and a suffix. The API server warns of a Job with a dot in its name.
func namePrefix(mirror string) string {
	return strings.ReplaceAll(mirror[:min(len(mirror), 44)], ".", "-")
}

// Metadata returns what every object of this role has. The name is left to the API server, since a deleted object
// keeps its name until its successor is there.
func (r Role) Metadata(mirror, namespace string) metav1.ObjectMeta {
	metadata := metav1.ObjectMeta{
		Namespace: namespace, GenerateName: namePrefix(mirror) + "-" + r.String() + "-",
		Labels: r.Labels(mirror), Annotations: map[string]string{v1alpha1.ListAnnotation: mirror},
	}
	metadata.Labels[v1alpha1.ManagedByLabel] = v1alpha1.ManagedByValue
	if r != RoleTimer {
		metadata.Finalizers = []string{v1alpha1.ParamFinalizer}
	}
	return metadata
}

// Of returns the mirror whose head, shard or timer an object is, by the labels that a binding would select it with.
func Of(object metav1.Object) (mirror string, role Role, found bool) {
	return named(object.GetLabels(), object.GetAnnotations())
}

// SelectedBy returns the mirror whose head or shards a binding selects. It finds none if the selector has any further
// requirement, since that may leave some of them out.
func SelectedBy(binding *admissionv1.ValidatingAdmissionPolicyBinding) (mirror string, role Role, found bool) {
	ref := binding.Spec.ParamRef
	if ref == nil || ref.Selector == nil || len(ref.Selector.MatchLabels) != 1 || len(ref.Selector.MatchExpressions) > 0 {
		return "", "", false
	}
	return named(ref.Selector.MatchLabels, binding.Annotations)
}

func named(labels, annotations map[string]string) (mirror string, role Role, found bool) {
	for _, role := range []Role{RoleHead, RoleShard, RoleTimer} {
		value := labels[string(role)]
		if value == "" {
			continue
		}
		if whole := annotations[v1alpha1.ListAnnotation]; labelValue(whole) == value {
			return whole, role, true
		}
		return value, role, true
	}
	return "", "", false
}
