// Package explain finds out what the API server doesn't say about a policy's verdict: every key that a lookup refused
// and why, the entries nearest to that key, and the waiver or exception that excused a failure. It does so by asking
// the same request again in other ways, and never changes the verdict.
package explain

import (
	"cmp"
	"strings"
	"sync"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/apiserver/policy"
	"github.com/vapmirror/vapmirror/internal/excuse"
	"github.com/vapmirror/vapmirror/internal/lookup"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/rule"
	"github.com/vapmirror/vapmirror/internal/rule/lint"
)

type (
	definition = admissionv1.ValidatingAdmissionPolicy
	binding    = admissionv1.ValidatingAdmissionPolicyBinding
)

// Attach makes a policy explain its findings. Call it before the policy's first request.
func Attach(compilers *policy.Compilers, p *policy.Policy, reasons excuse.Reasons) {
	p.Explain = explainer(compilers, p.Definition)
	if lookup.Is(p.Definition) && lint.TakesConfigMap(p.Definition) {
		p.Merge = newMerger(p).merge
	}
	showExcuses(compilers, p, reasons)
}

// explainer returns the function that completes a policy's findings: with the keys that a lookup refused, and with
// the author's advice on a fix, or else the expression that failed.
func explainer(compilers *policy.Compilers, d *definition) func(policy.Failure) []report.Finding {
	fix := strings.TrimSpace(d.Annotations[v1alpha1.FixAnnotation])
	l := newRefusals(compilers, d)
	checks := sync.OnceValue(func() []string { return rule.Checks(d) })
	return func(failure policy.Failure) []report.Finding {
		findings := failure.Findings
		if l != nil {
			findings = l.explain(failure)
		} else if lookup.Is(d) {
			findings = withKeysUnknown(findings)
		}
		if failure.OverBudget {
			explainBudget(failure, l != nil, findings)
		}
		for i := range findings {
			findings[i].Hint = cmp.Or(findings[i].Hint, fix)
			if index := findings[i].Validation; index != nil && fix == "" && l == nil {
				findings[i].Expression = checks()[*index]
			}
		}
		return findings
	}
}
