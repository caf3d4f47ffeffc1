package gatekeeper

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/internal/importer/converted"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

type constraint struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        metav1.ObjectMeta `json:"metadata"`
	Spec            struct {
		Match             match  `json:"match"`
		Parameters        any    `json:"parameters"`
		EnforcementAction string `json:"enforcementAction"`
		ScopedActions     []struct {
			Action string `json:"action"`
			Points []struct {
				Name string `json:"name"`
			} `json:"enforcementPoints"`
		} `json:"scopedEnforcementActions"`
	} `json:"spec"`
	Status json.RawMessage `json:"status"`
}

const (
	deletesNote = "deletes aren't judged, as in Gatekeeper by default. If its webhook has DELETE, name that under the template's operations and import again."
	auditNote   = "Gatekeeper's audit lists the stored objects that violate it. A policy's Audit only notes requests in the audit log; run vapmirror scan for what is stored."
)

func convertConstraint(source *manifest.Document, documents []*manifest.Document) converted.Policy {
	leave := func(faults ...error) converted.Policy { return converted.Policy{Source: source, Faults: faults} }
	var c constraint
	if err := source.DecodeStrict(source.APIVersion, &c); err != nil {
		return leave(err)
	}
	t, err := templateOf(source, documents)
	if err != nil {
		return leave(err)
	}
	parameters, faults := t.settle(source, "spec.parameters", c.Spec.Parameters, t.parameters)
	actions, err := c.actions()
	if err != nil {
		faults = append(faults, source.FieldErrorf("spec.enforcementAction", "%w", err))
	}
	m := c.Spec.Match
	faults = slices.Concat(faults, m.faults(source), expansionFaults(source, m, documents))
	if len(faults) > 0 {
		return leave(faults...)
	}

	// Constraints of different kinds may share a name.
	policy := &admissionv1.ValidatingAdmissionPolicy{ObjectMeta: metav1.ObjectMeta{Name: strings.ToLower(source.Kind) + "-" + source.Name}, Spec: t.spec(parameters)}
	policy.Spec.MatchConstraints = &admissionv1.MatchResources{MatchPolicy: new(admissionv1.Exact), ResourceRules: m.rules(t.operations)}
	policy.Spec.MatchConditions = append(m.conditions(), t.MatchConditions...)
	notes := []string{exemptionNote(documents)}
	if !slices.Contains(t.operations, admissionv1.Delete) {
		notes = append(notes, deletesNote)
	}
	if slices.Contains(actions, admissionv1.Audit) {
		notes = append(notes, auditNote)
	}
	return converted.Policy{Source: source, Parts: []converted.Part{{Policy: policy, Bindings: m.bindings(policy.Name, actions)}}, Notes: notes}
}

func templateOf(source *manifest.Document, documents []*manifest.Document) (*template, error) {
	found := slices.DeleteFunc(inGroup(documents, templatesGroup), func(t *manifest.Document) bool { return !defines(t, source) })
	switch len(found) {
	case 0:
		return nil, source.FieldErrorf("kind", "its ConstraintTemplate, %s, wasn't given", strings.ToLower(source.Kind))
	case 1:
		return readTemplate(found[0])
	default:
		return nil, source.FieldErrorf("kind", "two different templates define it, at %s and %s", found[0].Place(), found[1].Place())
	}
}

// spec returns the template's checks, with the two variables that Gatekeeper defines. Both are dyn, as they are there.
func (t *template) spec(parameters any) (spec admissionv1.ValidatingAdmissionPolicySpec) {
	spec.FailurePolicy = new(cmp.Or(t.FailurePolicy, admissionv1.Fail))
	for _, v := range t.Validations {
		spec.Validations = append(spec.Validations, admissionv1.Validation{Expression: v.Expression, Message: v.Message, MessageExpression: v.MessageExpression})
	}
	anyObject := "dyn(object)"
	if slices.Contains(t.operations, admissionv1.Delete) {
		anyObject = "dyn(request.operation == 'DELETE' ? oldObject : object)"
	}
	text, _ := literal(parameters)
	own := []admissionv1.Variable{{Name: "params", Expression: "dyn(" + text + ")"}, {Name: "anyObject", Expression: anyObject}}
	spec.Variables = expr.Used(append(own, t.Variables...), spec.Validations...)
	return spec
}

var actionsByName = map[string]admissionv1.ValidationAction{"deny": admissionv1.Deny, "warn": admissionv1.Warn, "dryrun": admissionv1.Audit}

// actions returns what a violation does at admission. A Constraint that is only for Gatekeeper's audit gets Audit.
func (c *constraint) actions() (actions []admissionv1.ValidationAction, err error) {
	names := []string{cmp.Or(c.Spec.EnforcementAction, "deny")}
	if names[0] == "scoped" {
		if names, err = c.scopedActions(); err != nil {
			return nil, err
		}
	}
	for _, name := range names {
		action, known := actionsByName[name]
		if !known {
			return nil, fmt.Errorf("the action %q is unknown", name)
		}
		// A binding can't both deny and warn.
		if !slices.Contains(actions, action) && (action != admissionv1.Warn || !slices.Contains(names, "deny")) {
			actions = append(actions, action)
		}
	}
	return actions, nil
}

func (c *constraint) scopedActions() (names []string, err error) {
	for _, scoped := range c.Spec.ScopedActions {
		for _, point := range scoped.Points {
			switch point.Name {
			case "*", "validation.gatekeeper.sh", "vap.k8s.io":
				names = append(names, scoped.Action)
			case "audit.gatekeeper.sh":
				names = append(names, "dryrun")
			case "gator.gatekeeper.sh":
			default:
				return nil, fmt.Errorf("the enforcement point %q is unknown", point.Name)
			}
		}
	}
	if len(names) == 0 {
		return nil, errors.New("none of its scoped actions applies in a cluster")
	}
	return names, nil
}
