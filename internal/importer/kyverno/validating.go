package kyverno

import (
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/utils/ptr"

	"github.com/vapmirror/vapmirror/internal/importer/kyverno/source"
)

// convertValidating converts a ValidatingPolicy.
func (c *conversion) convertValidating() {
	var policy source.Object[source.ValidatingPolicy]
	if c.fail(decode(c.Source, &policy, "v1", "v1beta1", "v1alpha1")) {
		return
	}
	spec := policy.Spec
	switch {
	case spec.Evaluation.Mode != "" && spec.Evaluation.Mode != "Kubernetes":
		c.fail(source.Faultf("spec.evaluation.mode", "only the mode Kubernetes judges requests to the API server"))
		return
	case spec.MatchConstraints == nil || len(spec.MatchConstraints.ResourceRules) == 0:
		c.fail(source.Faultf("spec.matchConstraints", "names no resources"))
		return
	}
	d := draft{name: c.Source.Name, path: "spec", constraints: *spec.MatchConstraints.DeepCopy(), actions: c.validatingActions(spec)}
	targets := validatingControllers(spec)
	d.addControllers(targets)
	t := newTemplate(true, targets, spec.Variables)
	t.shift.KeepsNamespace = true

	cel, err := t.apply(authoredCEL{
		conditions: spec.MatchConditions, variables: spec.Variables, validations: spec.Validations, annotations: spec.AuditAnnotations,
		conditionsPath: "spec.matchConditions", validationsPath: "spec.validations", path: "spec",
	})
	if c.fail(err) {
		return
	}
	if cel, err = c.takeLookups(&d, cel); c.fail(err) {
		return
	}
	hasExceptions := c.exceptCEL(&d)
	d.variables, d.validations, d.annotations = slices.Concat(t.variables, cel.variables), cel.validations, cel.annotations
	// Kyverno asks the exceptions first, so an error in one isn't hidden by a condition that is false.
	d.requireAll(cel.conditions, hasExceptions)
	if spec.FailurePolicy == string(admissionv1.Ignore) {
		c.noteIgnore()
	}
	c.write(d)
}

func (c *conversion) noteIgnore() {
	c.note("The source has failurePolicy: Ignore. The converted policy has Fail, so a request on which an expression fails counts as a violation.")
}

func (c *conversion) validatingActions(spec source.ValidatingPolicy) []admissionv1.ValidationAction {
	switch {
	case !ptr.Deref(spec.Evaluation.Admission.Enabled, true):
		return c.backgroundActions()
	case len(spec.ValidationActions) == 0:
		return []admissionv1.ValidationAction{admissionv1.Deny}
	case slices.Contains(spec.ValidationActions, admissionv1.Deny):
		// The API server doesn't take both.
		return slices.DeleteFunc(spec.ValidationActions, func(a admissionv1.ValidationAction) bool { return a == admissionv1.Warn })
	}
	return spec.ValidationActions
}

func (c *conversion) backgroundActions() []admissionv1.ValidationAction {
	c.note("The source is turned off for admission, so the converted policy only audits. vapmirror scan judges the stored objects.")
	return []admissionv1.ValidationAction{admissionv1.Audit}
}

// validatingControllers returns those that a policy also judges. It must be for all Pods, and for nothing else.
func validatingControllers(spec source.ValidatingPolicy) []controller {
	m := spec.MatchConstraints
	rule := m.ResourceRules[0]
	selects := m.ObjectSelector != nil && len(m.ObjectSelector.MatchLabels)+len(m.ObjectSelector.MatchExpressions) > 0
	if selects || len(m.ResourceRules) > 1 || len(m.ExcludeResourceRules)+len(rule.ResourceNames) > 0 ||
		!slices.Equal(rule.APIGroups, []string{""}) || !slices.Equal(rule.APIVersions, []string{"v1"}) || !slices.Equal(rule.Resources, []string{"pods"}) {
		return nil
	}
	named := spec.Autogen.PodControllers.Controllers
	return slices.DeleteFunc(slices.Clone(controllers), func(c controller) bool {
		return c.kind == "ReplicationController" || named != nil && !slices.Contains(named, c.resource())
	})
}

func (d *draft) addControllers(targets []controller) {
	operations := d.constraints.ResourceRules[0].Operations
	for _, group := range []string{"apps", "batch"} {
		rule := admissionv1.Rule{APIGroups: []string{group}, APIVersions: []string{"v1"}}
		for _, target := range targets {
			if target.group == group {
				rule.Resources = append(rule.Resources, target.resource())
			}
		}
		if len(rule.Resources) > 0 {
			d.constraints.ResourceRules = append(d.constraints.ResourceRules,
				admissionv1.NamedRuleWithOperations{RuleWithOperations: admissionv1.RuleWithOperations{Operations: operations, Rule: rule}})
		}
	}
}
