package explain

import (
	"github.com/vapmirror/vapmirror/internal/apiserver/policy"
	"github.com/vapmirror/vapmirror/internal/list/pattern"
	"github.com/vapmirror/vapmirror/internal/lookup"
	"github.com/vapmirror/vapmirror/internal/report"
)

// ClaimProbes returns a probe for each lookup whose keys are unique. It gives a finding of StageClaim, with the binding's
// severity, for each key of an object, in its normal form. Any other finding says why the keys aren't known.
func ClaimProbes(compilers *policy.Compilers, policies []*policy.Policy) (probes []*policy.Policy) {
	for _, p := range policies {
		if !lookup.HasUniqueKeys(p.Definition) {
			continue
		}
		// The keys are all that is read, so this also works for a lookup whose validations were edited.
		d, _ := (&lookup.Policy{Definition: p.Definition}).KeysProbe(p.Definition.Name)
		probe := policy.New(compilers, d, oneForEachList(p.Bindings))
		probe.Explain = func(failure policy.Failure) (findings []report.Finding) {
			keys, err := failure.Strings(lookup.AllKeys)
			first := failure.Findings[0]
			if err != nil {
				return []report.Finding{{Severity: report.SeverityError, Policy: first.Policy, Message: "its keys can't be read: " + err.Error()}}
			}
			for _, key := range keys {
				if patterns := pattern.Covering(lookup.MatchOf(p.Definition), key); len(patterns) > 0 {
					key = patterns[0]
				}
				findings = append(findings, report.Finding{Stage: report.StageClaim, Severity: first.Severity, Policy: first.Policy, Binding: first.Binding, Subject: key})
			}
			return findings
		}
		probes = append(probes, probe)
	}
	return probes
}
