package lintreport

import (
	"fmt"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/rule"
	"github.com/vapmirror/vapmirror/internal/rule/lint"
)

// leftBehind returns a finding for each policy that its rule no longer has.
func leftBehind(policies []*admissionv1.ValidatingAdmissionPolicy, rules []*rule.Rule) (findings []lint.Finding) {
	for _, p := range rule.Leftovers(policies, rules) {
		findings = append(findings, lint.Finding{
			Check: lint.LeftBehind, Policy: p.Name, Path: "metadata.name",
			Message: fmt.Sprintf("the rule %s no longer has this policy, which goes on judging with its old checks and waivers", p.Labels[v1alpha1.RuleLabel]),
			Fix:     "confirm it with vapmirror diff; then render again, and prune the policy and its bindings",
		})
	}
	return findings
}
