package waiver

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/rule"
)

func isOurs(variable admissionv1.Variable) bool {
	return strings.HasPrefix(variable.Name, variablePrefix)
}

// WereGiven reports whether a policy was rendered with a Waivers file, even an empty one.
func WereGiven(p *policy) bool { return p.Annotations[v1alpha1.WaiversAnnotation] != "" }

// AreIn reports whether a policy holds waivers.
func AreIn(p *policy) bool {
	return slices.ContainsFunc(p.Spec.Variables, func(v admissionv1.Variable) bool { return v.Name == ownRowsVariable })
}

// Without returns a copy of a policy as it was before waivers were written into it.
func Without(p *policy) *policy {
	plain := p.DeepCopy()
	if !AreIn(p) {
		return plain
	}
	spec := &plain.Spec
	spec.Variables = slices.DeleteFunc(spec.Variables, isOurs)
	for i, variable := range spec.Variables {
		if wrapping, wraps := inLookup[variable.Name]; wraps && rule.IsLookup(p) {
			spec.Variables[i].Expression = wrapping.strip(variable.Expression)
		}
	}
	for i, validation := range spec.Validations {
		spec.Validations[i].Expression = aroundValidation(i).strip(validation.Expression)
		if at := indexOf(spec, string(rule.CauseOf(p, i))); at >= 0 {
			spec.Variables[at].Expression = aroundCause(i).strip(spec.Variables[at].Expression)
		}
	}
	return plain
}

func write(p *policy, rows []Row, count int, creators []string) error {
	*p = *Without(p)
	spec := &p.Spec
	if i := slices.IndexFunc(spec.Variables, isOurs); i >= 0 {
		return fmt.Errorf("its variable %s must be renamed, since waivers need the names that start with %s", spec.Variables[i].Name, variablePrefix)
	}
	texts, err := tables(rows)
	if err != nil {
		return err
	}
	metav1.SetMetaDataAnnotation(&p.ObjectMeta, v1alpha1.WaiversAnnotation, strconv.Itoa(count))
	if delete(p.Annotations, v1alpha1.WaiverCreatorsAnnotation); len(rows) == 0 {
		return nil
	}
	if len(creators) > 0 {
		p.Annotations[v1alpha1.WaiverCreatorsAnnotation] = strings.Join(creators, "\n")
	}
	search := searchVariables(texts, creators)
	if rule.IsLookup(p) {
		return waiveKeys(p, rows, search)
	}
	waiveValidations(spec, rows)
	spec.Variables = slices.Concat(search, []admissionv1.Variable{inForce(inForceVariable, "true", "[]")}, spec.Variables)
	return nil
}

func indexOf(spec *admissionv1.ValidatingAdmissionPolicySpec, variable string) int {
	return slices.IndexFunc(spec.Variables, func(v admissionv1.Variable) bool { return v.Name == variable })
}

var errNotOurLookup = errors.New("it is not a lookup as this release renders it; give its rule instead")

func waiveKeys(p *policy, rows []Row, search []admissionv1.Variable) error {
	spec, earliest := &p.Spec, "variables."+rule.ConfirmedAt
	if indexOf(spec, rule.ConfirmedAt) != 0 {
		return errNotOurLookup
	}
	wrappings := maps.Clone(inLookup)
	search = append(search, inForce(inForceVariable, "w[2] == '"+everyValidation+"'", earliest))
	for i := range spec.Validations {
		if slices.ContainsFunc(rows, func(r Row) bool { return r.validation == strconv.Itoa(i) }) {
			wrappings[string(rule.CauseOf(p, i))] = aroundCause(i)
		}
	}
	if len(wrappings) > len(inLookup) {
		search = append(search, inForce(ofCausesVariable, "w[2] != '"+everyValidation+"'", earliest))
	}
	for name, wrapping := range wrappings {
		i := indexOf(spec, name)
		if i < 0 {
			return errNotOurLookup
		}
		spec.Variables[i].Expression = wrapping.around(spec.Variables[i].Expression)
	}
	spec.Variables = slices.Insert(spec.Variables, 1, search...)
	return nil
}

func waiveValidations(spec *admissionv1.ValidatingAdmissionPolicySpec, rows []Row) {
	for i := range spec.Validations {
		if validation := &spec.Validations[i]; slices.ContainsFunc(rows, func(r Row) bool { return r.covers(i, r.key, "") }) {
			// The API server's default message quotes the expression, and should quote only the author's part.
			validation.Message = cmp.Or(validation.Message, "failed expression: "+strings.Join(strings.Fields(validation.Expression), " "))
			validation.Expression = aroundValidation(i).around(validation.Expression)
		}
	}
}
