package excuse

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
)

// A lookup gets its waivers while it is rendered. This file adds them to any other policy, by wrapping each validation
// that a waiver may excuse as "(EXPRESSION) || a waiver applies".

// waived is a validation as it was before it was wrapped. The policy keeps these in an annotation, so that it can be
// restored.
type waived struct {
	Index      int    `json:"index"`
	Expression string `json:"expression"`
}

func (w waived) withWaivers() string { return cel.Fill("waivedValidation", w) }

func isWaiversVariable(v admissionv1.Variable) bool { return strings.HasPrefix(v.Name, variablePrefix) }

// WriteInto adds the waivers to a policy that isn't a lookup, in place of any that it has.
func (t Table) WriteInto(p *admissionv1.ValidatingAdmissionPolicy) error {
	if HasWaivers(p) && !takeOut(p) {
		return errors.New("it holds waivers, and was edited since or rendered by an earlier release; give the policy as its author wrote it")
	}
	spec := &p.Spec
	if i := slices.IndexFunc(spec.Variables, isWaiversVariable); i >= 0 {
		return fmt.Errorf("its variable %s must be renamed, since waivers need the names that start with %s", spec.Variables[i].Name, variablePrefix)
	}
	t.Annotate(&p.ObjectMeta)
	if len(t.Rows) == 0 {
		return nil
	}
	var before []waived
	for i := range spec.Validations {
		if !slices.ContainsFunc(t.Rows, func(row Excuse) bool { return row.Validation == nil || *row.Validation == i }) {
			continue
		}
		validation := &spec.Validations[i]
		own := waived{i, validation.Expression}
		before = append(before, own)
		// The API server's default message quotes the expression, and should quote only the author's part.
		validation.Message = cmp.Or(validation.Message, "failed expression: "+strings.Join(strings.Fields(own.Expression), " "))
		validation.Expression = own.withWaivers()
	}
	spec.Variables = slices.Concat(t.search(), cel.Variables(nil, "_waiverTimes", inForceVariable), spec.Variables)
	record, err := json.Marshal(before)
	p.Annotations[v1alpha1.UnwaivedAnnotation] = string(record)
	return err
}

// takeOut undoes WriteInto. If the annotation is missing, or a validation is not what WriteInto would have made of the
// recorded one, it returns false and leaves the policy alone.
func takeOut(p *admissionv1.ValidatingAdmissionPolicy) bool {
	var before []waived
	if json.Unmarshal([]byte(p.Annotations[v1alpha1.UnwaivedAnnotation]), &before) != nil || len(before) == 0 {
		return false
	}
	validations := slices.Clone(p.Spec.Validations)
	for _, own := range before {
		if own.Index < 0 || own.Index >= len(validations) || validations[own.Index].Expression != own.withWaivers() {
			return false
		}
		validations[own.Index].Expression = strings.TrimSpace(own.Expression)
	}
	p.Spec.Validations = validations
	p.Spec.Variables = slices.DeleteFunc(p.Spec.Variables, isWaiversVariable)
	delete(p.Annotations, v1alpha1.UnwaivedAnnotation)
	return true
}

// WithoutWaivers returns a copy of any policy in which no waiver excuses anything. Where it can, that is the policy as
// it was before they were written into it.
func WithoutWaivers(p *admissionv1.ValidatingAdmissionPolicy) *admissionv1.ValidatingAdmissionPolicy {
	strict := p.DeepCopy()
	if !HasWaivers(strict) || takeOut(strict) {
		return strict
	}
	var variables []admissionv1.Variable
	for _, v := range strict.Spec.Variables {
		switch {
		case slices.Contains([]string{inForceVariable, ofCausesVariable, claimedVariable, doubtedVariable}, v.Name):
			variables = append(variables, admissionv1.Variable{Name: v.Name, Expression: "[]"})
		case !isWaiversVariable(v):
			variables = append(variables, v)
		}
	}
	strict.Spec.Variables = variables
	return strict
}
