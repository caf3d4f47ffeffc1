package rule

import (
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

var params = expr.Path{"params"}

// Halves returns the half that each of a policy's validations belongs to. A validation is in the lookup half if it reads
// params, directly or through variables, or if a match condition does. Otherwise it is self-contained.
func Halves(policy *admissionv1.ValidatingAdmissionPolicy) []v1alpha1.Half {
	scope := expr.NewScope(policy.Spec.Variables)
	var conditions []string
	for _, condition := range policy.Spec.MatchConditions {
		conditions = append(conditions, condition.Expression)
	}
	conditionsNeedParams := scope.Touches(params, conditions...)
	halves := make([]v1alpha1.Half, len(policy.Spec.Validations))
	for i, validation := range policy.Spec.Validations {
		halves[i] = v1alpha1.HalfSelfContained
		if policy.Spec.ParamKind != nil && (conditionsNeedParams || scope.Touches(params, validation.Expression)) {
			halves[i] = v1alpha1.HalfLookup
		}
	}
	return halves
}

// OnlyHalf returns a copy of the policy that checks just one half, or nil if it has no validation in that half. leftOut
// holds the indexes of the other half's validations. The copy has "true" in their place, so that no index changes.
func OnlyHalf(policy *admissionv1.ValidatingAdmissionPolicy, half v1alpha1.Half) (part *admissionv1.ValidatingAdmissionPolicy, leftOut []int) {
	part = policy.DeepCopy()
	spec := &part.Spec
	for i, own := range Halves(policy) {
		if own != half {
			leftOut = append(leftOut, i)
			spec.Validations[i] = admissionv1.Validation{Expression: "true"}
		}
	}
	if len(leftOut) == len(spec.Validations) {
		return nil, leftOut
	}
	if half == v1alpha1.HalfLookup {
		return part, leftOut
	}
	scope := expr.NewScope(spec.Variables)
	spec.ParamKind = nil
	spec.Variables = slices.DeleteFunc(spec.Variables, func(v admissionv1.Variable) bool { return scope.Touches(params, v.Expression) })
	spec.AuditAnnotations = slices.DeleteFunc(spec.AuditAnnotations, func(a admissionv1.AuditAnnotation) bool { return scope.Touches(params, a.ValueExpression) })
	for i, validation := range spec.Validations {
		if scope.Touches(params, validation.MessageExpression) {
			spec.Validations[i].MessageExpression = ""
		}
	}
	return part, leftOut
}
