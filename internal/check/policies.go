package check

import (
	"cmp"
	"context"
	"slices"

	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/preflight/deployed"
	"github.com/vapmirror/vapmirror/internal/preflight/policydoc"
	"github.com/vapmirror/vapmirror/internal/report"
)

// notApplied returns a gap for each policy among the documents that isn't applied to the other documents. reason is
// given for Kubernetes' own policies. Those of other engines have a reason of their own.
func notApplied(ctx context.Context, evaluator *preflight.Evaluator, documents []*manifest.Document, reason string) (gaps []report.Gap) {
	for _, document := range documents {
		switch {
		case policydoc.IsForeignPolicy(document):
			gaps = append(gaps, policydoc.Gap(report.LeftOut, document, "it was not applied, since "+policydoc.OtherEngine))
		case policydoc.IsAdmissionPolicy(document) && !deployed.IsInForce(ctx, evaluator, document):
			gaps = append(gaps, policydoc.Gap(report.LeftOut, document, reason))
		}
	}
	return gaps
}

// recordPolicies adds the policies that ran in each cluster to the report of the plain manifests, and says what
// no policy judged.
func recordPolicies(result *report.Report, evaluator *preflight.Evaluator, clusters []*report.Report) {
	var unjudged []*report.Report
	for _, part := range append([]*report.Report{result}, clusters...) {
		if !evaluator.HasRules() && part.Basis.Policies == 0 {
			unjudged = append(unjudged, part)
		}
		for _, name := range part.Basis.PolicyNames {
			if !slices.Contains(result.Basis.PolicyNames, name) {
				result.Basis.PolicyNames = append(result.Basis.PolicyNames, name)
			}
		}
	}
	result.Basis.Policies = len(result.Basis.PolicyNames)
	if len(unjudged) == len(clusters)+1 {
		result.Record(preflight.NoPolicies)
		return
	}
	for _, part := range unjudged {
		for _, judged := range part.Results {
			result.Record(report.Gap{
				Grade: report.LeftOut, About: report.AboutPolicy, What: "policies for " + cmp.Or(judged.Unit, "the plain manifests"),
				Reason: "none with a binding is deployed there or installed, and none was given with -p",
			})
		}
	}
}
