package scan

import (
	"context"
	"slices"

	"github.com/vapmirror/vapmirror/internal/apiserver/policy"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/rule/lint"
)

// checkPlatform fails each lookup that covers the platform's own namespaces. What is stored there may well pass, but an
// upgrade brings new keys. A policy is cluster-wide, so the part of a scan that has such objects reports it.
func (s *scanner) checkPlatform(ctx context.Context) {
	hasLookup := slices.ContainsFunc(s.evaluator.Policies(), func(p *policy.Policy) bool { return lint.Options{}.IsLookup(p.Definition, p.Bindings) })
	if !hasLookup || s.options.Namespace != "" || !s.options.Slice.Has("") {
		return
	}
	options := lint.Options{Platform: s.evaluator.PlatformNamespaces(ctx)}
	for _, p := range s.evaluator.Policies() {
		for _, f := range options.CheckPlatform(p.Definition, p.Bindings) {
			s.report.Results = append(s.report.Results, report.Result{
				Object:  report.Object{APIVersion: kinds.Policies.APIVersion(), Kind: kinds.Policies.Kind, Name: f.Policy},
				Verdict: report.Reject,
				Findings: []report.Finding{{
					Stage: report.StageLint, Severity: report.SeverityDeny, Lint: string(f.Check), Policy: f.Policy, Message: f.Message, Hint: "Fix: " + f.Fix,
				}},
			})
		}
	}
}
