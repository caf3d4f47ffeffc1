package source

import (
	"encoding/json"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/vapmirror/vapmirror/internal/importer/kyverno/logic"
)

// Exception is the spec of a PolicyException of the group kyverno.io.
type Exception struct {
	Exceptions []RuleRef `json:"exceptions"`
	Match      struct {
		Any []Filter `json:"any"`
		All []Filter `json:"all"`
	} `json:"match"`
	Conditions json.RawMessage `json:"conditions"`

	Background  json.RawMessage `json:"background"`
	PodSecurity json.RawMessage `json:"podSecurity"`
}

// RuleRef names rules of one policy, perhaps by wildcards.
type RuleRef struct {
	PolicyName string   `json:"policyName"`
	RuleNames  []string `json:"ruleNames"`
}

// Names reports whether the exception is for a rule. A Policy goes by NAMESPACE/NAME.
func (e Exception) Names(policy, rule string) bool {
	return slices.ContainsFunc(e.Exceptions, func(ref RuleRef) bool {
		return ref.PolicyName == policy && slices.ContainsFunc(ref.RuleNames, func(name string) bool { return logic.Covers(name, rule) })
	})
}

// CELException is the spec of a PolicyException of the group policies.kyverno.io.
type CELException struct {
	PolicyRefs      []PolicyRef                  `json:"policyRefs"`
	MatchConditions []admissionv1.MatchCondition `json:"matchConditions"`
	Images          []string                     `json:"images"`
	AllowedValues   []string                     `json:"allowedValues"`
	ExpiresAt       string                       `json:"expiresAt"`
	EvaluationMode  string                       `json:"evaluationMode"`

	Properties   json.RawMessage `json:"properties"`
	ReportResult json.RawMessage `json:"reportResult"`
}

// PolicyRef names a policy.
type PolicyRef struct {
	Name string `json:"name"`
	Kind string `json:"kind"`
}

// Names reports whether the exception is for a policy.
func (e CELException) Names(kind, name string) bool {
	return slices.Contains(e.PolicyRefs, PolicyRef{Name: name, Kind: kind})
}
