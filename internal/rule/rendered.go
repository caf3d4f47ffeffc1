package rule

import (
	"encoding/json"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/excuse"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// Checks returns a policy's validations as their author wrote them, without the conditions and the waivers that rendering adds.
func Checks(policy *admissionv1.ValidatingAdmissionPolicy) (sources []string) {
	recorded := json.Unmarshal([]byte(policy.Annotations[v1alpha1.ChecksAnnotation]), &sources) == nil
	if recorded && len(sources) == len(policy.Spec.Validations) {
		return sources
	}
	sources = nil
	for _, validation := range excuse.WithoutWaivers(policy).Spec.Validations {
		sources = append(sources, strings.TrimSpace(validation.Expression))
	}
	return sources
}

// ReadsNamespaceLabels reports whether a policy was rendered from a rule that reads more of a namespace than its name.
func ReadsNamespaceLabels(policy *admissionv1.ValidatingAdmissionPolicy) bool {
	var sources []string
	for _, validation := range policy.Spec.Validations {
		sources = append(sources, validation.Expression)
	}
	return policy.Labels[v1alpha1.RuleLabel] != "" && readsNamespace(expr.NewScope(policy.Spec.Variables).Reads(sources...))
}
