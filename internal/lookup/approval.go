package lookup

import (
	admissionv1 "k8s.io/api/admissionregistration/v1"
)

// Approval returns the CEL that holds the author's expression, or "" if the lookup has none. It serves only to tell whether
// two renderings have the same one.
func Approval(policy *admissionv1.ValidatingAdmissionPolicy) string {
	for _, variable := range policy.Spec.Variables {
		if variable.Name == "_failsOwnExpression" {
			return variable.Expression
		}
	}
	return ""
}
