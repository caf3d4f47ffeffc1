package kyverno

import (
	"cmp"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/utils/ptr"

	"github.com/vapmirror/vapmirror/internal/importer/kyverno/logic"
	"github.com/vapmirror/vapmirror/internal/importer/kyverno/match"
	"github.com/vapmirror/vapmirror/internal/importer/kyverno/source"
)

// writeActions writes a rule for the namespaces in which it is enforced, and again for those in which it audits.
// Two bindings of one policy wouldn't do, since a binding can't select namespaces by a wildcard.
func (c *conversion) writeActions(spec source.Policy, r *ruleDraft) error {
	// To an override, a Namespace lies in no namespace.
	enforced, err := isEnforced(spec, r.validate, r.path+".validate", r.scope.NamespaceOr("''"))
	if err != nil {
		return err
	}
	audit := []admissionv1.ValidationAction{admissionv1.Audit}
	if !ptr.Deref(spec.Admission, true) {
		enforced, audit = logic.False, c.backgroundActions()
	} else if spec.EmitWarning {
		audit = []admissionv1.ValidationAction{admissionv1.Warn, admissionv1.Audit}
	}
	if enforced != logic.False {
		d := r.draft
		d.actions = []admissionv1.ValidationAction{admissionv1.Deny}
		d.require("enforced", enforced)
		c.write(d)
		if r.validate.CEL == nil && ptr.Deref(r.validate.AllowExistingViolations, true) && slices.Contains(r.scope.Operations, admissionv1.Update) {
			c.note("Kyverno admits an update of an object that already broke a rule (allowExistingViolations). The converted policy refuses it, so mend or waive what vapmirror scan finds first.")
		}
	}
	if enforced != logic.True {
		d := r.draft
		d.actions = audit
		if enforced != logic.False {
			d.name += "-audit"
		}
		d.require("audited", logic.Not(enforced))
		c.write(d)
	}
	return nil
}

// isEnforced goes by the first that applies of the rule's overrides, its action, the policy's overrides and its action.
func isEnforced(spec source.Policy, validate source.Validate, path, namespace string) (logic.Bool, error) {
	var enforced logic.Bool
	var err error
	if validate.FailureAction != "" {
		enforced, err = enforces(validate.FailureAction, path+".failureAction")
	} else if enforced, err = enforces(cmp.Or(spec.ValidationFailureAction, "Audit"), "spec.validationFailureAction"); err == nil {
		enforced, err = overridden(enforced, spec.ValidationFailureActionOverrides, "spec.validationFailureActionOverrides", namespace)
	}
	if err != nil {
		return enforced, err
	}
	return overridden(enforced, validate.FailureActionOverrides, path+".failureActionOverrides", namespace)
}

func enforces(action, path string) (logic.Bool, error) {
	if !slices.Contains([]string{"Enforce", "enforce", "Audit", "audit"}, action) {
		return logic.False, source.Faultf(path, "must be Enforce or Audit")
	}
	return logic.Of(action == "Enforce" || action == "enforce"), nil
}

func overridden(enforced logic.Bool, overrides []source.Override, path, namespace string) (logic.Bool, error) {
	for i, override := range slices.Backward(overrides) {
		action, err := enforces(override.Action, source.Item(path, i)+".action")
		if err != nil {
			return enforced, err
		}
		applies, err := match.SelectsNamespace(override.NamespaceSelector, source.Item(path, i)+".namespaceSelector")
		if err != nil {
			return enforced, err
		}
		if override.Namespaces != nil {
			if len(override.Namespaces) == 0 {
				return enforced, source.Faultf(source.Item(path, i)+".namespaces", source.EmptyList)
			}
			applies = logic.And(applies, logic.Matches(namespace, override.Namespaces...))
		}
		enforced = logic.If(applies, action, enforced)
	}
	return enforced, nil
}
