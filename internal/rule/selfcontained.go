package rule

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/lookup"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// selfContained returns the half that needs no list. It skips the updates that don't concern it, so that an object
// which predates the rule can still be scaled, or lose its finalizer.
func (r *Rule) selfContained(options Options) Bound {
	bound := r.skeleton(v1alpha1.HalfSelfContained, "", options)
	spec := &bound.Policy.Spec
	var sources []string
	var reads []*expr.ReadSet
	for _, check := range r.Spec.SelfContained {
		source := strings.TrimSpace(check.Expression)
		sources = append(sources, source)
		reads = append(reads, r.reads(r.Spec.Keys, r.withConditions(source)...))
		spec.Validations = append(spec.Validations, admissionv1.Validation{
			Expression: source, Message: oneLine(check.Message), MessageExpression: strings.TrimSpace(check.MessageExpression),
		})
	}
	variables := slices.Concat(r.timeVariables(), r.templateVariables(), r.ownVariables(r.Spec.Keys))
	changed := r.orNoWrite(createdOr(r.changedOrRolledOut(r.reads(r.Spec.Keys, r.withConditions(sources...)...))))
	if slices.ContainsFunc(reads, r.judgesEveryEdit) {
		// A match condition would turn all the checks on or off together, so each gets a condition of its own.
		// The underscore keeps these names apart from the author's.
		variables = append(variables,
			admissionv1.Variable{Name: "_changed", Expression: changed},
			admissionv1.Variable{Name: "_edited", Expression: r.orNoWrite(createdOr(r.edited()))},
		)
		for i := range spec.Validations {
			runOnlyIf(&spec.Validations[i], r.concerns(reads[i]))
		}
		record, _ := json.Marshal(sources) // Strings always encode.
		metav1.SetMetaDataAnnotation(&bound.Policy.ObjectMeta, v1alpha1.ChecksAnnotation, string(record))
	} else {
		spec.MatchConditions = append(spec.MatchConditions, admissionv1.MatchCondition{Name: lookup.ChangedCondition, Expression: changed})
	}
	r.judgeStatuses(spec, r.withConditions(sources...))
	spec.Variables = expr.Used(variables, spec.Validations...)
	expr.WrapVariables(spec)
	return bound
}

// concerns returns the CEL condition under which a check runs, given what the check reads.
func (r *Rule) concerns(check *expr.ReadSet) string {
	if r.judgesEveryEdit(check) {
		return anyOf("variables._edited", r.changed(check, false))
	}
	return "variables._changed"
}

// runOnlyIf makes a validation pass wherever the condition is false.
func runOnlyIf(validation *admissionv1.Validation, condition string) {
	// The API server's default message quotes the expression, and should quote only the author's part.
	validation.Message = cmp.Or(validation.Message, "failed expression: "+oneLine(validation.Expression))
	validation.Expression = "!(" + condition + ") ||\n" + expr.Group(validation.Expression)
}
