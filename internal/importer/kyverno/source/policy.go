// Package source holds Kyverno's kinds as they are written. They are decoded strictly, so a field that is missing here
// stops a conversion. A json.RawMessage is a field that is known, and either never converted or of no effect on a verdict.
package source

import (
	"encoding/json"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Object is a document with a given spec.
type Object[Spec any] struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        metav1.ObjectMeta `json:"metadata"`
	Spec            Spec              `json:"spec"`
	Status          json.RawMessage   `json:"status"`
}

// Policy is the spec of a ClusterPolicy or a Policy.
type Policy struct {
	Rules                            []Rule     `json:"rules"`
	ApplyRules                       string     `json:"applyRules"`
	Admission                        *bool      `json:"admission"`
	EmitWarning                      bool       `json:"emitWarning"`
	FailurePolicy                    string     `json:"failurePolicy"`
	ValidationFailureAction          string     `json:"validationFailureAction"`
	ValidationFailureActionOverrides []Override `json:"validationFailureActionOverrides"`
	WebhookConfiguration             Webhook    `json:"webhookConfiguration"`

	Background                     json.RawMessage `json:"background"`
	GenerateExisting               json.RawMessage `json:"generateExisting"`
	GenerateExistingOnPolicyUpdate json.RawMessage `json:"generateExistingOnPolicyUpdate"`
	MutateExistingOnPolicyUpdate   json.RawMessage `json:"mutateExistingOnPolicyUpdate"`
	SchemaValidation               json.RawMessage `json:"schemaValidation"`
	UseServerSideApply             json.RawMessage `json:"useServerSideApply"`
	WebhookTimeoutSeconds          json.RawMessage `json:"webhookTimeoutSeconds"`
}

// Webhook is what a policy asks of the webhook that serves it.
type Webhook struct {
	FailurePolicy   string                       `json:"failurePolicy"`
	MatchConditions []admissionv1.MatchCondition `json:"matchConditions"`
	TimeoutSeconds  json.RawMessage              `json:"timeoutSeconds"`
}

// Override is another action for some namespaces.
type Override struct {
	Action            string                `json:"action"`
	Namespaces        []string              `json:"namespaces"`
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector"`
}

// Rule is one rule of a Policy.
type Rule struct {
	Name             string                       `json:"name"`
	Match            Match                        `json:"match"`
	Exclude          Match                        `json:"exclude"`
	Context          []Context                    `json:"context"`
	Preconditions    json.RawMessage              `json:"preconditions"`
	CELPreconditions []admissionv1.MatchCondition `json:"celPreconditions"`
	Validate         *Validate                    `json:"validate"`

	Mutate                 json.RawMessage `json:"mutate"`
	Generate               json.RawMessage `json:"generate"`
	VerifyImages           json.RawMessage `json:"verifyImages"`
	ImageExtractors        json.RawMessage `json:"imageExtractors"`
	ReportProperties       json.RawMessage `json:"reportProperties"`
	SkipBackgroundRequests json.RawMessage `json:"skipBackgroundRequests"`
}

// Context gives a rule a variable.
type Context struct {
	Name      string `json:"name"`
	ConfigMap *struct {
		Name      string `json:"name"`
		Namespace string `json:"namespace"`
	} `json:"configMap"`

	APICall         json.RawMessage `json:"apiCall"`
	GlobalReference json.RawMessage `json:"globalReference"`
	ImageRegistry   json.RawMessage `json:"imageRegistry"`
	Variable        json.RawMessage `json:"variable"`
}

// Check is what a rule demands of an object, or a foreach of an element.
type Check struct {
	Pattern    any       `json:"pattern"`
	AnyPattern []any     `json:"anyPattern"`
	Deny       *Deny     `json:"deny"`
	Foreach    []Foreach `json:"foreach"`
}

// Validate is the validating part of a rule.
type Validate struct {
	Check                   `json:",inline"`
	CEL                     *CEL       `json:"cel"`
	Message                 string     `json:"message"`
	FailureAction           string     `json:"failureAction"`
	FailureActionOverrides  []Override `json:"failureActionOverrides"`
	AllowExistingViolations *bool      `json:"allowExistingViolations"`

	Assert      json.RawMessage `json:"assert"`
	Manifests   json.RawMessage `json:"manifests"`
	PodSecurity json.RawMessage `json:"podSecurity"`
}

// Deny refuses a request for which its conditions hold.
type Deny struct {
	Conditions json.RawMessage `json:"conditions"`
}

// Foreach checks each element of a list.
type Foreach struct {
	Check         `json:",inline"`
	List          string          `json:"list"`
	ElementScope  *bool           `json:"elementScope"`
	Context       []Context       `json:"context"`
	Preconditions json.RawMessage `json:"preconditions"`
}

// CEL is a rule's validate.cel.
type CEL struct {
	Expressions      []admissionv1.Validation      `json:"expressions"`
	Variables        []admissionv1.Variable        `json:"variables"`
	AuditAnnotations []admissionv1.AuditAnnotation `json:"auditAnnotations"`
	ParamKind        *admissionv1.ParamKind        `json:"paramKind"`
	ParamRef         *admissionv1.ParamRef         `json:"paramRef"`
	Generate         json.RawMessage               `json:"generate"`
}

// IsSet reports whether a field holds anything. Kyverno's own tools write empty ones.
func IsSet(field json.RawMessage) bool {
	switch string(field) {
	case "", "null", "{}", "[]":
		return false
	}
	return true
}
