package lookup

import (
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/utils/ptr"
)

// AuditSuffix ends the name of the policy that writes a trial's audit annotations.
const AuditSuffix = ".audit"

// annotation returns the audit annotation that is named after the cause and lists its keys. The server leaves out one
// that is empty.
func (c Cause) annotation() admissionv1.AuditAnnotation {
	keys := fmt.Sprintf("variables.%s.map(k, strings.quote(\n  %s)).join(', ')", c.variable(), asText("dyn(k).key"))
	if c != Mismatched {
		keys = "size(variables._ownKeys) == 0 ? '' :\n" + keys
	}
	return admissionv1.AuditAnnotation{Key: string(c), ValueExpression: keys}
}

// AuditAnnotations returns the annotations that give the audit log each refused key under its cause.
func (s Spec) AuditAnnotations() (annotations []admissionv1.AuditAnnotation) {
	for _, cause := range s.Causes() {
		annotations = append(annotations, cause.annotation())
	}
	return annotations
}

// IsAuditOnly reports whether a policy only writes a trial's audit annotations, and so can't change a verdict.
func IsAuditOnly(policy *admissionv1.ValidatingAdmissionPolicy) bool {
	spec := &policy.Spec
	return Is(policy) && strings.HasSuffix(policy.Name, AuditSuffix) && len(spec.Validations) == 0 && len(spec.AuditAnnotations) > 0 &&
		ptr.Deref(spec.FailurePolicy, admissionv1.Fail) == admissionv1.Ignore
}

// WithoutAudit returns the policy without the audit annotations that we render. They can fail only where a validation
// does, so judging with them would only report each error twice.
func WithoutAudit(policy *admissionv1.ValidatingAdmissionPolicy) *admissionv1.ValidatingAdmissionPolicy {
	if len(policy.Spec.AuditAnnotations) == 0 || Read(policy) == nil {
		return policy
	}
	bare := policy.DeepCopy()
	bare.Spec.AuditAnnotations = slices.DeleteFunc(bare.Spec.AuditAnnotations, func(a admissionv1.AuditAnnotation) bool { return a == Cause(a.Key).annotation() })
	return bare
}
