package policy

import (
	"cmp"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission/plugin/policy/validating"

	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// withholdSecrets replaces a message that was computed from a Secret's values. The API server shows such a
// message only to the requester, who has the values already, but a report is read by many. Searching the
// message for the values wouldn't be enough, since an expression can encode or cut them.
func (p *Policy) withholdSecrets(finding *report.Finding, decision validating.PolicyDecision, resource schema.GroupResource) {
	spec := &p.Definition.Spec
	var validation admissionv1.Validation
	if finding.Validation != nil {
		validation = spec.Validations[*finding.Validation]
	}
	sources, safe := []string{validation.MessageExpression}, cmp.Or(validation.Message, "failed expression: "+validation.Expression)
	if decision.Evaluation == validating.EvalError {
		sources = append(sources, validation.Expression)
		safe = "an expression resulted in an error"
		for _, condition := range spec.MatchConditions {
			sources = append(sources, condition.Expression)
		}
	}
	if p.readsSecrets(resource, sources...) {
		finding.Message = strings.TrimSpace(safe) + " (details are withheld, since they could hold a Secret's value)"
	}
}

// secrets returns the globals of CEL that are Secrets: the request's, or the param.
func (p *Policy) secrets(resource schema.GroupResource) (secrets []string) {
	if resource == kinds.Secrets.Storage() {
		secrets = append(secrets, "object", "oldObject")
	}
	if kind := p.Definition.Spec.ParamKind; kind != nil && *kind == (admissionv1.ParamKind{APIVersion: "v1", Kind: "Secret"}) {
		secrets = append(secrets, "params")
	}
	return secrets
}

// readsSecrets reports whether the expressions may read the values of a Secret.
func (p *Policy) readsSecrets(resource schema.GroupResource, sources ...string) bool {
	return slices.ContainsFunc(p.secrets(resource), func(secret string) bool {
		return p.scope().Touches(expr.Path{secret, "data"}, sources...) ||
			p.scope().Touches(expr.Path{secret, "metadata", "annotations", corev1.LastAppliedConfigAnnotation}, sources...)
	})
}
