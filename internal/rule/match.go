package rule

import (
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/workload"
)

func resourceRule(group, version string, resources ...string) admissionv1.NamedRuleWithOperations {
	return admissionv1.NamedRuleWithOperations{RuleWithOperations: admissionv1.RuleWithOperations{
		Operations: writes,
		Rule:       admissionv1.Rule{APIGroups: []string{group}, APIVersions: []string{version}, Resources: resources},
	}}
}

func (r *Rule) operators() (operators []v1alpha1.ExemptOperator) {
	for _, l := range r.Lookups {
		operators = append(operators, l.Exempt...)
	}
	return operators
}

// CustomKinds returns the custom kinds that the rule treats as workloads: those in match.workloadKinds, those of its
// exempt operators and, with match.workloads, the well-known ones such as Argo's Rollout.
func (r *Rule) CustomKinds() (custom []v1alpha1.WorkloadKind) {
	all := slices.Clone(r.Spec.Match.WorkloadKinds)
	for _, operator := range r.operators() {
		all = append(all, kindOf(operator))
	}
	if r.Spec.Match.Workloads {
		all = append(all, workload.WellKnown...)
	}
	for _, kind := range all {
		if !slices.ContainsFunc(custom, func(k v1alpha1.WorkloadKind) bool { return k.Group == kind.Group && k.Resource == kind.Resource }) {
			custom = append(custom, kind)
		}
	}
	return custom
}

func (r *Rule) resourceRules() []admissionv1.NamedRuleWithOperations {
	rules := slices.Clone(r.Spec.Match.ResourceRules)
	if r.Spec.Match.Workloads {
		plurals := map[string][]string{"": {"pods", "podtemplates"}}
		for _, kind := range workload.Kinds {
			plurals[kind.Group] = append(plurals[kind.Group], kind.Plural)
		}
		for _, group := range []string{"", "apps", "batch"} {
			rules = append(rules, resourceRule(group, "v1", plurals[group]...))
		}
		for _, kind := range r.CustomKinds() {
			rules = append(rules, resourceRule(kind.Group, "*", kind.Resource))
		}
	}
	if matches(rules, "", "pods", admissionv1.Update) {
		// Both change a Pod's spec without a request for the Pod itself.
		subresources := resourceRule("", "v1", "pods/ephemeralcontainers", "pods/resize")
		subresources.Operations = []admissionv1.OperationType{admissionv1.Update}
		rules = append(rules, subresources)
	}
	return rules
}

func matches(rules []admissionv1.NamedRuleWithOperations, group, resource string, operation admissionv1.OperationType) bool {
	has := func(list []string, name string) bool {
		return slices.Contains(list, name) || slices.Contains(list, "*")
	}
	return slices.ContainsFunc(rules, func(rule admissionv1.NamedRuleWithOperations) bool {
		return has(rule.APIGroups, group) && has(rule.Resources, resource) && slices.Contains(rule.Operations, operation) && len(rule.ResourceNames) == 0
	})
}

// covers reports whether the rule sees every write of a kind.
func (r *Rule) covers(group, resource string) bool {
	rules := r.resourceRules()
	return matches(rules, group, resource, admissionv1.Create) && matches(rules, group, resource, admissionv1.Update)
}
