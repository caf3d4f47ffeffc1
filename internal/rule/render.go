package rule

import (
	"maps"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/excuse"
)

// Options say how a rule is enforced.
type Options struct {
	// Action, if set, takes the place of the rule's own actions.
	Action admissionv1.ValidationAction
	// Namespaces, if any, narrow the rule's own scope to those of them that it covers.
	Namespaces []string
	// OperatorNamespace defaults to vapmirror-system.
	OperatorNamespace string
	// Pipeline includes a lookup that is marked enforce: Pipeline.
	Pipeline bool
	// Waivers holds each lookup's waivers, by the lookup's PolicyName. waiver.Set.Render fills it in.
	Waivers map[string]excuse.Table
}

// Bound is one of a rule's policies with its bindings, ready to install.
type Bound struct {
	Policy *admissionv1.ValidatingAdmissionPolicy
	// Bindings has one binding or, for a lookup, one for the list's shards and then one for its head.
	Bindings []*admissionv1.ValidatingAdmissionPolicyBinding
}

// Render returns the policy of the rule's self-contained checks, then those of each lookup, and last the no-bypass
// policy. It leaves out those that the rule doesn't need.
func (r *Rule) Render(options Options) []Bound {
	var halves []Bound
	if len(r.Spec.SelfContained) > 0 {
		halves = append(halves, r.selfContained(options))
	}
	var inCluster []Lookup
	for _, l := range r.Lookups {
		if l.Enforce == v1alpha1.EnforceCluster || options.Pipeline {
			halves = append(halves, l.audited(l.render(options), r.actions(options))...)
		}
		if l.Enforce == v1alpha1.EnforceCluster {
			inCluster = append(inCluster, l)
		}
	}
	if bound, needed := r.noBypass(inCluster, options); needed {
		halves = append(halves, bound)
	}
	return halves
}

// PolicyName returns the name of a half's policy.
func (r *Rule) PolicyName(half v1alpha1.Half, lookupName string) string {
	return strings.TrimSuffix(r.Metadata.Name+"-"+string(half)+"-"+lookupName, "-")
}

// skeleton returns a policy that has only its name and the requests that it matches, with its binding.
func (r *Rule) skeleton(half v1alpha1.Half, lookupName string, options Options) Bound {
	metadata := metav1.ObjectMeta{Name: r.PolicyName(half, lookupName), Labels: maps.Clone(r.Metadata.Labels), Annotations: maps.Clone(r.Metadata.Annotations)}
	metav1.SetMetaDataLabel(&metadata, v1alpha1.RuleLabel, r.Metadata.Name)
	metav1.SetMetaDataLabel(&metadata, v1alpha1.HalfLabel, string(half))
	typed := func(kind string) metav1.TypeMeta {
		return metav1.TypeMeta{APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: kind}
	}
	policy := &admissionv1.ValidatingAdmissionPolicy{
		TypeMeta: typed("ValidatingAdmissionPolicy"), ObjectMeta: *metadata.DeepCopy(),
		Spec: admissionv1.ValidatingAdmissionPolicySpec{
			FailurePolicy:    new(admissionv1.Fail),
			MatchConstraints: &admissionv1.MatchResources{NamespaceSelector: r.namespaces(options), ResourceRules: r.resourceRules()},
		},
	}
	r.recordWorkloads(policy)
	r.recordNamespaces(&policy.ObjectMeta)
	own := v1alpha1.GroupVersion.Group
	if matches(r.resourceRules(), own, "allowlists", admissionv1.Update) || matches(r.resourceRules(), own, "denylists", admissionv1.Update) {
		// Leave out vapmirror's own kinds, or a frozen list would refuse the very update of the list that ends the freeze.
		policy.Spec.MatchConstraints.ExcludeResourceRules = []admissionv1.NamedRuleWithOperations{resourceRule(own, "*", "*")}
	}
	policy.Spec.MatchConditions = r.scopeConditions(r.Spec.Match.Conditions)
	if matches(r.resourceRules(), "", "pods", admissionv1.Create) {
		condition := matchCondition("not-a-mirror-pod")
		condition.Expression = r.orNoWrite(condition.Expression)
		policy.Spec.MatchConditions = append(policy.Spec.MatchConditions, condition)
	}
	if r.Spec.Match.Workloads {
		policy.Spec.MatchConditions = append(policy.Spec.MatchConditions, matchCondition("has-a-template"))
	}
	return Bound{policy, []*admissionv1.ValidatingAdmissionPolicyBinding{{
		TypeMeta: typed("ValidatingAdmissionPolicyBinding"), ObjectMeta: metadata,
		Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{PolicyName: metadata.Name, ValidationActions: r.actions(options)},
	}}}
}

// defines reports whether the rule's author has a variable of that name.
func (r *Rule) defines(name string) bool {
	return slices.ContainsFunc(r.Spec.Variables, func(v admissionv1.Variable) bool { return v.Name == name })
}

// ownVariables returns, in this order, the provided variable images, the author's variables, and the variable keys.
func (r *Rule) ownVariables(keys string) []admissionv1.Variable {
	variables := r.providedVariables()
	for _, variable := range r.Spec.Variables {
		variables = append(variables, admissionv1.Variable{Name: variable.Name, Expression: strings.TrimSpace(variable.Expression)})
	}
	if keys != "" {
		variables = append(variables, admissionv1.Variable{Name: "keys", Expression: strings.TrimSpace(keys)})
	}
	return variables
}

// oneLine joins the lines of a message, since the API server allows no line break in one.
func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
