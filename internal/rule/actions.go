package rule

import (
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/vapmirror/vapmirror/internal/lookup"
)

var knownActions = []admissionv1.ValidationAction{admissionv1.Deny, admissionv1.Warn, admissionv1.Audit}

func (c *checker) checkActions() {
	actions := c.Spec.Actions
	c.require(actions == nil || len(actions) > 0, "spec.actions", "is empty, so a failure would do nothing; leave it out for Deny")
	for i, action := range actions {
		path := fmt.Sprintf("spec.actions[%d]", i)
		c.require(slices.Contains(knownActions, action), path, "must be Deny, Warn or Audit")
		c.require(!slices.Contains(actions[:i], action), path, "repeats %s", action)
	}
	c.require(!slices.Contains(actions, admissionv1.Deny) || !slices.Contains(actions, admissionv1.Warn), "spec.actions",
		"can't have both Deny and Warn, since a refusal already shows its message; Audit goes with either")
}

// actions returns the validationActions of the rule's bindings.
func (r *Rule) actions(options Options) []admissionv1.ValidationAction {
	switch {
	case options.Action != "":
		return []admissionv1.ValidationAction{options.Action}
	case len(r.Spec.Actions) > 0:
		return slices.Clone(r.Spec.Actions)
	default:
		return []admissionv1.ValidationAction{admissionv1.Deny}
	}
}

// audited adds audit annotations to a rendered lookup, if its actions have Audit. Under failurePolicy: Fail, an annotation
// that fails refuses the request whatever the actions are. A trial must refuse nothing and must still tell of errors, so
// its annotations go into a second policy, which ignores failures.
func (l Lookup) audited(bound Bound, actions []admissionv1.ValidationAction) []Bound {
	if !slices.Contains(actions, admissionv1.Audit) {
		return []Bound{bound}
	}
	if slices.Contains(actions, admissionv1.Deny) {
		bound.Policy.Spec.AuditAnnotations = l.Spec().AuditAnnotations()
		return []Bound{bound}
	}
	policy, binding := bound.Policy.DeepCopy(), bound.Bindings[0].DeepCopy()
	policy.Name += lookup.AuditSuffix
	policy.Spec.FailurePolicy = new(admissionv1.Ignore)
	policy.Spec.Validations, policy.Spec.AuditAnnotations = nil, l.Spec().AuditAnnotations()
	binding.Name, binding.Spec.PolicyName = policy.Name, policy.Name
	binding.Spec.ValidationActions = []admissionv1.ValidationAction{admissionv1.Audit}
	return []Bound{bound, {policy, lookup.Bind(binding, l.Mirror, lookup.NamespaceOf(policy))}}
}
