package check

import (
	"context"
	"slices"
	"strings"

	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/preflight/deployed"
	"github.com/vapmirror/vapmirror/internal/preflight/policydoc"
	"github.com/vapmirror/vapmirror/internal/report"
)

const mutationAdvice = "a mutating policy that the repository deploys hides this; if it is to count, give it with -p too"

// withAndWithoutMutations checks a cluster's documents under the policies that are deployed among them. If those
// include new mutating policies, it checks again without any, and adds what the policies of -p find then. Otherwise a
// change could add a mutating policy that makes an object pass this check, and never does so in the cluster.
func withAndWithoutMutations(ctx context.Context, evaluator *preflight.Evaluator, documents []*manifest.Document, options Options,
	checkUnder func(applying []*manifest.Document) (*report.Report, error),
) (*report.Report, error) {
	applying := slices.DeleteFunc(slices.Clone(documents), func(d *manifest.Document) bool { return isNamed(d, options.Skip) })
	result, err := checkUnder(applying)
	given := evaluator.GivenPolicies()
	isNewMutation := func(d *manifest.Document) bool {
		return policydoc.IsMutation(d) && !deployed.IsInForce(ctx, evaluator, d)
	}
	if err != nil || len(given) == 0 || !slices.ContainsFunc(applying, isNewMutation) {
		return result, err
	}
	unmutated, err := checkUnder(slices.DeleteFunc(applying, policydoc.IsMutation))
	if err != nil {
		return nil, err
	}
	result.Record(unmutated.Coverage().BeyondResults()...)
	for i := range result.Results { // Both runs have one result for each document, in order.
		own := &result.Results[i]
		for _, finding := range unmutated.Results[i].Findings {
			counts := finding.Severity == report.SeverityError || finding.Severity != report.SeverityInfo && slices.Contains(given, finding.Policy)
			if counts && !slices.ContainsFunc(own.Findings, finding.Same) {
				finding.Hint = strings.TrimPrefix(finding.Hint+"; "+mutationAdvice, "; ")
				own.Findings = append(own.Findings, finding)
				own.Verdict = report.VerdictOf(own.Findings)
			}
		}
	}
	return result, nil
}
