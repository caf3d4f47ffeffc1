package rule

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// Options say how a rule is enforced.
type Options struct {
	// Action defaults to Deny.
	Action admissionv1.ValidationAction
	// Namespaces, if any, are the only ones that the rule applies in.
	Namespaces []string
	// OperatorNamespace defaults to vapmirror-system.
	OperatorNamespace string
	// Pipeline includes a lookup that is marked enforce: Pipeline.
	Pipeline bool
}

// Bound is one half of a rule, ready to install.
type Bound struct {
	Policy *admissionv1.ValidatingAdmissionPolicy
	// Bindings has one binding, or one for each shard of a packed list.
	Bindings []*admissionv1.ValidatingAdmissionPolicyBinding
}

// Render returns the rule's self-contained half, then each lookup, and last the policy that refuses the ways round them.
func (r *Rule) Render(options Options) []Bound {
	options.Action = cmp.Or(options.Action, admissionv1.Deny)
	var halves []Bound
	if len(r.Spec.SelfContained) > 0 {
		halves = append(halves, r.selfContained(options))
	}
	var inCluster []Lookup
	for _, l := range r.Lookups {
		if l.Enforce == v1alpha1.EnforceCluster || options.Pipeline {
			halves = append(halves, l.render(options))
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

func (r *Rule) selfContained(options Options) Bound {
	bound := r.skeleton(v1alpha1.HalfSelfContained, "", options)
	spec := &bound.Policy.Spec
	var sources []string
	for _, check := range r.Spec.SelfContained {
		sources = append(sources, check.Expression)
		spec.Validations = append(spec.Validations, admissionv1.Validation{
			Expression: strings.TrimSpace(check.Expression), Message: oneLine(check.Message), MessageExpression: strings.TrimSpace(check.MessageExpression),
		})
	}
	variables, changed := slices.Concat(r.timeVariables(), r.templateVariables(), r.ownVariables(r.Spec.Keys)), r.changedOrRolledOut(r.reads(r.Spec.Keys, sources...))
	checkReads := make([]*expr.ReadSet, len(sources))
	for i, source := range sources {
		checkReads[i] = r.reads(r.Spec.Keys, source)
	}
	if slices.ContainsFunc(checkReads, r.judgesEveryEdit) {
		// A match condition would turn all the checks on or off together, so each gets a condition of its own.
		// The underscore keeps these names apart from the author's.
		variables = append(variables,
			admissionv1.Variable{Name: "_changed", Expression: createdOr(changed)},
			admissionv1.Variable{Name: "_edited", Expression: createdOr(r.edited())},
		)
		for i, reads := range checkReads {
			condition := "variables._changed"
			if r.judgesEveryEdit(reads) {
				condition = anyOf("variables._edited", r.changed(reads, false))
			}
			runOnlyIf(&spec.Validations[i], condition)
		}
	} else {
		spec.MatchConditions = append(spec.MatchConditions, whenChanged(changed))
	}
	r.judgeStatuses(spec, sources)
	spec.Variables = used(variables, spec.Validations)
	return bound
}

// runOnlyIf makes a validation pass wherever the condition is false.
func runOnlyIf(validation *admissionv1.Validation, condition string) {
	// The API server's default message quotes the expression, and should quote only the author's part.
	validation.Message = cmp.Or(validation.Message, "failed expression: "+oneLine(validation.Expression))
	validation.Expression = "!(" + condition + ") ||\n" + expr.Group(validation.Expression)
}

// AsWritten returns a validation's expression without the condition that runOnlyIf put before it.
func AsWritten(expression string) string {
	if _, own, found := strings.Cut(expression, ") ||\n("); found && (strings.HasPrefix(expression, "!(variables._changed") || strings.HasPrefix(expression, "!(variables._edited")) {
		expression = strings.TrimSuffix(own, ")")
	}
	return strings.TrimSpace(expression)
}

// PolicyName returns the name of a half's policy, without the suffix of a packed list.
func (r *Rule) PolicyName(half v1alpha1.Half, lookup string) string {
	return strings.TrimSuffix(r.Metadata.Name+"-"+string(half)+"-"+lookup, "-")
}

// skeleton returns what both halves share.
func (r *Rule) skeleton(half v1alpha1.Half, lookup string, options Options) Bound {
	metadata := metav1.ObjectMeta{Name: r.PolicyName(half, lookup), Labels: maps.Clone(r.Metadata.Labels), Annotations: maps.Clone(r.Metadata.Annotations)}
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
	if own := v1alpha1.GroupVersion.Group; matches(r.resourceRules(), own, "allowlists", admissionv1.Update) || matches(r.resourceRules(), own, "denylists", admissionv1.Update) {
		// A freeze must not stop the write that ends it.
		policy.Spec.MatchConstraints.ExcludeResourceRules = []admissionv1.NamedRuleWithOperations{resourceRule(own, "*", "*")}
	}
	if matches(r.resourceRules(), "", "pods", admissionv1.Create) {
		// Anyone can put the annotation of a mirror Pod on a Pod, so the requester must also be a node.
		policy.Spec.MatchConditions = append(policy.Spec.MatchConditions, admissionv1.MatchCondition{
			Name:       "not-a-mirror-pod",
			Expression: "!(" + isPod + " && 'system:nodes' in request.userInfo.?groups.orValue([]) &&\n  '" + corev1.MirrorPodAnnotationKey + "' in object.metadata.?annotations.orValue({}))",
		})
	}
	if r.Spec.Match.Workloads {
		policy.Spec.MatchConditions = append(policy.Spec.MatchConditions, hasTemplate)
	}
	return Bound{policy, []*admissionv1.ValidatingAdmissionPolicyBinding{{
		TypeMeta: typed("ValidatingAdmissionPolicyBinding"), ObjectMeta: metadata,
		Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{PolicyName: metadata.Name, ValidationActions: []admissionv1.ValidationAction{options.Action}},
	}}}
}

// namespaces returns the selector of the namespaces that the rule applies in. It belongs in the policy and not in
// the binding: while its param's CRD is missing, a policy refuses all that it matches before it reads its bindings.
func (r *Rule) namespaces(options Options) *metav1.LabelSelector {
	requirement := func(operator metav1.LabelSelectorOperator, names []string) metav1.LabelSelectorRequirement {
		return metav1.LabelSelectorRequirement{Key: corev1.LabelMetadataName, Operator: operator, Values: slices.Compact(slices.Sorted(slices.Values(names)))}
	}
	excluded := append([]string{metav1.NamespaceSystem, cmp.Or(options.OperatorNamespace, v1alpha1.DefaultNamespace)}, r.Spec.Match.ExcludeNamespaces...)
	selector := &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{requirement(metav1.LabelSelectorOpNotIn, excluded)}}
	if len(options.Namespaces) > 0 {
		selector.MatchExpressions = append(selector.MatchExpressions, requirement(metav1.LabelSelectorOpIn, options.Namespaces))
	}
	return selector
}

// whenChanged skips a policy for the updates that don't concern it, so that an object that predates the rule
// can still be scaled, or lose its finalizer.
func whenChanged(changed string) admissionv1.MatchCondition {
	return admissionv1.MatchCondition{Name: changedCondition, Expression: createdOr(changed)}
}

// defines reports whether the rule's author has a variable of that name.
func (r *Rule) defines(name string) bool {
	return slices.ContainsFunc(r.Spec.Variables, func(v admissionv1.Variable) bool { return v.Name == name })
}

// ownVariables returns images, the variables that the rule's author wrote, and keys.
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

// used drops the variables that no validation needs.
func used(variables []admissionv1.Variable, validations []admissionv1.Validation) []admissionv1.Variable {
	needed := map[string]bool{}
	need := func(source string) {
		if tree, err := expr.Parse(source); err == nil {
			for _, reference := range tree.References() {
				if reference.Path[0] == "variables" && len(reference.Path) > 1 {
					needed[reference.Path[1]] = true
				}
			}
		}
	}
	for _, validation := range validations {
		need(validation.Expression)
		need(validation.MessageExpression)
	}
	for _, variable := range slices.Backward(variables) {
		if needed[variable.Name] {
			need(variable.Expression)
		}
	}
	return slices.DeleteFunc(variables, func(v admissionv1.Variable) bool { return !needed[v.Name] })
}

// oneLine joins the lines of a message, since the API server allows no line break in one.
func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
