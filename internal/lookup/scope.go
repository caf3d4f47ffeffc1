package lookup

import (
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// The match conditions that hold a rule's scope, in each of its policies.
const (
	// NamespaceCondition tests the names that end in a *.
	NamespaceCondition = "is-in-the-namespaces"
	// OwnConditionPrefix starts the name of each of the author's conditions, so that none can pass for one of ours.
	OwnConditionPrefix = "match.vapmirror.io/"
)

// The annotations that repeat what NamespaceCondition tests, with commas between the names, for those who don't run CEL.
const (
	NamespacesAnnotation         = "vapmirror.io/namespaces"
	ExcludedNamespacesAnnotation = "vapmirror.io/excluded-namespaces"
)

// Names are names of namespaces, in which a final * stands for any text.
type Names []string

// Cover reports whether one of the names covers a namespace or, given a name with a *, all that it stands for.
func (n Names) Cover(namespace string) bool {
	return slices.ContainsFunc(n, func(name string) bool {
		prefix, isPattern := strings.CutSuffix(name, "*")
		return name == namespace || isPattern && strings.HasPrefix(namespace, prefix)
	})
}

// SkipsNamespace reports whether a rendered policy's NamespaceCondition is false in a namespace.
func SkipsNamespace(policy *admissionv1.ValidatingAdmissionPolicy, namespace string) bool {
	if !slices.ContainsFunc(policy.Spec.MatchConditions, func(c admissionv1.MatchCondition) bool { return c.Name == NamespaceCondition }) {
		return false
	}
	covers := func(annotation string) bool {
		return Names(strings.Split(policy.Annotations[annotation], ",")).Cover(namespace)
	}
	return covers(ExcludedNamespacesAnnotation) || policy.Annotations[NamespacesAnnotation] != "" && !covers(NamespacesAnnotation)
}

// MayApplyIn reports whether a namespace of that name could be in a rendered policy's scope, given the right labels.
func MayApplyIn(policy *admissionv1.ValidatingAdmissionPolicy, namespace string) bool {
	var requirements labels.Requirements
	if match := policy.Spec.MatchConstraints; match != nil {
		if selector, err := metav1.LabelSelectorAsSelector(match.NamespaceSelector); err == nil {
			requirements, _ = selector.Requirements()
		}
	}
	return !SkipsNamespace(policy, namespace) && !slices.ContainsFunc(requirements, func(r labels.Requirement) bool {
		return r.Key() == corev1.LabelMetadataName && !r.Matches(labels.Set{corev1.LabelMetadataName: namespace})
	})
}

// IsOwnCondition reports whether a rendered policy's match condition is one of the author's.
func IsOwnCondition(condition admissionv1.MatchCondition) bool {
	return strings.HasPrefix(condition.Name, OwnConditionPrefix)
}

// SelectsByLabel reports whether a policy chooses namespaces by more than their names.
func SelectsByLabel(policy *admissionv1.ValidatingAdmissionPolicy) bool {
	match := policy.Spec.MatchConstraints
	if match == nil || match.NamespaceSelector == nil {
		return false
	}
	for label := range match.NamespaceSelector.MatchLabels {
		if label != corev1.LabelMetadataName {
			return true
		}
	}
	return slices.ContainsFunc(match.NamespaceSelector.MatchExpressions, func(r metav1.LabelSelectorRequirement) bool { return r.Key != corev1.LabelMetadataName })
}

// ReadsOnlyWhoAndWhere reports whether a condition depends on nothing but the requester and the namespace's name, neither
// of which the requester can choose by what they write.
func ReadsOnlyWhoAndWhere(condition string) bool {
	reads := expr.NewScope(nil).Reads(condition)
	ofRequest := expr.Outside(reads.PathsOf("request"), expr.Path{"userInfo"}, expr.Path{"namespace"})
	return len(ofRequest) == 0 && reads.Field("object") == nil && reads.Field("oldObject") == nil && !reads.Touches(expr.Path{"authorizer", "requestResource"})
}
