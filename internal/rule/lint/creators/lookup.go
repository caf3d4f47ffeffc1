package creators

import (
	"slices"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/workload"
	"github.com/vapmirror/vapmirror/internal/lookup"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
	"github.com/vapmirror/vapmirror/internal/rule/lint"
)

// podLookup is what an installed policy says about those who create Pods.
type podLookup struct {
	*admissionv1.ValidatingAdmissionPolicy
	// bindings are those that match the creation of a Pod.
	bindings []*admissionv1.ValidatingAdmissionPolicyBinding
	exempt   []string
	// path is the field that lists the exempt users.
	path string
}

// exemptUsers returns the users that a policy skips, and the index of the match condition that lists them.
// known is false if the policy tells users apart in a way that render doesn't write.
func exemptUsers(policy *admissionv1.ValidatingAdmissionPolicy) (users []string, index int, known bool) {
	if rendered := lookup.Read(policy); rendered != nil {
		exemption, known := rendered.Exemption()
		return exemption.Users, exemption.Index, known
	}
	var sources []string
	for _, condition := range policy.Spec.MatchConditions {
		sources = append(sources, condition.Expression)
	}
	for _, validation := range policy.Spec.Validations {
		sources = append(sources, validation.Expression)
	}
	reads := expr.NewScope(policy.Spec.Variables).Reads(sources...)
	return nil, 0, !reads.Touches(expr.Path{"request", "userInfo"}) && !reads.Touches(expr.Path{"authorizer"})
}

// operatorsOf returns the exempt users that the rule names for a kind.
func (l *podLookup) operatorsOf(kind schema.GroupKind) (users []string) {
	for line := range strings.SplitSeq(l.Annotations[v1alpha1.CreatorsAnnotation], "\n") {
		if name, user, _ := strings.Cut(line, "="); schema.ParseGroupKind(name) == kind && slices.Contains(l.exempt, user) {
			users = append(users, user)
		}
	}
	return users
}

// expects reports whether the rule's author has said that the Pods of a kind are meant to be looked up.
func (l *podLookup) expects(kind schema.GroupKind) bool {
	names := strings.Fields(strings.ReplaceAll(l.Annotations[v1alpha1.ExpectedOwnersAnnotation], ",", " "))
	return slices.ContainsFunc(names, func(name string) bool { return schema.ParseGroupKind(name) == kind })
}

// lastWritten returns when the policy's spec or metadata last changed.
func (l *podLookup) lastWritten() time.Time {
	last := l.CreationTimestamp.Time
	for _, entry := range l.ManagedFields {
		if entry.Subresource == "" && entry.Time != nil && entry.Time.After(last) {
			last = entry.Time.Time
		}
	}
	return last
}

// applies reports whether the selectors of the policy, and of one of its bindings, cover a Pod.
func (l *podLookup) applies(namespace, pod labels.Set) bool {
	covers := func(match *admissionv1.MatchResources) bool {
		return match == nil || selects(match.NamespaceSelector, namespace) && selects(match.ObjectSelector, pod)
	}
	return covers(l.Spec.MatchConstraints) && !lookup.SkipsNamespace(l.ValidatingAdmissionPolicy, namespace[corev1.LabelMetadataName]) &&
		slices.ContainsFunc(l.bindings, func(b *admissionv1.ValidatingAdmissionPolicyBinding) bool { return covers(b.Spec.MatchResources) })
}

func selects(selector *metav1.LabelSelector, set labels.Set) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return selector == nil || err != nil || parsed.Matches(set)
}

// expectsEverybody reports whether a lookup that exempts nobody is meant to: it was written by hand, or it
// matches a workload kind, whose controller render would have exempted but for when: Always.
func expectsEverybody(policy *admissionv1.ValidatingAdmissionPolicy) bool {
	match := policy.Spec.MatchConstraints
	return !lookup.Is(policy) || slices.ContainsFunc(workload.Kinds, func(kind workload.Kind) bool {
		return matches(match, admissionv1.Create, kind.Group, kind.Plural) && matches(match, admissionv1.Update, kind.Group, kind.Plural)
	})
}

func matchesNewPods(match *admissionv1.MatchResources) bool {
	return matches(match, admissionv1.Create, "", "pods")
}

// matches reports whether a match's rules cover an operation on a resource. A binding without rules narrows nothing.
func matches(match *admissionv1.MatchResources, operation admissionv1.OperationType, group, resource string) bool {
	covers := func(r admissionv1.NamedRuleWithOperations) bool {
		return hasAny(r.APIGroups, group, "*") && hasAny(r.Resources, resource, resource+"/*", "*", "*/*") &&
			hasAny(r.Operations, operation, admissionv1.OperationAll) && len(r.ResourceNames) == 0
	}
	return match == nil || (len(match.ResourceRules) == 0 || slices.ContainsFunc(match.ResourceRules, covers)) && !slices.ContainsFunc(match.ExcludeResourceRules, covers)
}

func hasAny[T comparable](list []T, wanted ...T) bool {
	return slices.ContainsFunc(list, func(item T) bool { return slices.Contains(wanted, item) })
}

// podBindings returns the bindings through which a policy looks up the keys of a new Pod, if it is a lookup at all.
func podBindings(policy *admissionv1.ValidatingAdmissionPolicy, all []*admissionv1.ValidatingAdmissionPolicyBinding, options lint.Options) []*admissionv1.ValidatingAdmissionPolicyBinding {
	bindings := slices.DeleteFunc(slices.Clone(all), func(b *admissionv1.ValidatingAdmissionPolicyBinding) bool {
		return b.Spec.PolicyName != policy.Name || !matchesNewPods(b.Spec.MatchResources)
	})
	if !options.IsLookup(policy, bindings) || lookup.IsAuditOnly(policy) || !matchesNewPods(policy.Spec.MatchConstraints) {
		return nil
	}
	return bindings
}
