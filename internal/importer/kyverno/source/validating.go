package source

import (
	"encoding/json"

	admissionv1 "k8s.io/api/admissionregistration/v1"
)

// ValidatingPolicy is the spec of a ValidatingPolicy or a NamespacedValidatingPolicy.
type ValidatingPolicy struct {
	MatchConstraints  *admissionv1.MatchResources    `json:"matchConstraints"`
	MatchConditions   []admissionv1.MatchCondition   `json:"matchConditions"`
	Variables         []admissionv1.Variable         `json:"variables"`
	Validations       []admissionv1.Validation       `json:"validations"`
	AuditAnnotations  []admissionv1.AuditAnnotation  `json:"auditAnnotations"`
	ValidationActions []admissionv1.ValidationAction `json:"validationActions"`
	FailurePolicy     string                         `json:"failurePolicy"`
	Autogen           struct {
		PodControllers struct {
			// Controllers is nil for all of them.
			Controllers []string `json:"controllers"`
		} `json:"podControllers"`
		ValidatingAdmissionPolicy Switch `json:"validatingAdmissionPolicy"`
	} `json:"autogen"`
	Evaluation struct {
		Mode       string `json:"mode"`
		Admission  Switch `json:"admission"`
		Background Switch `json:"background"`
	} `json:"evaluation"`
	WebhookConfiguration struct {
		TimeoutSeconds json.RawMessage `json:"timeoutSeconds"`
	} `json:"webhookConfiguration"`
}

// Switch turns a feature on or off.
type Switch struct {
	Enabled *bool `json:"enabled"`
}
