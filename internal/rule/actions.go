package rule

import (
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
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
