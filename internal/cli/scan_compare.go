package cli

import (
	"context"
	"slices"

	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/scan"
	"github.com/vapmirror/vapmirror/internal/scan/compare"
)

var compareMode = scanMode{
	flag: "compare-engine", does: "compares what the policies find now with one cluster's own reports",
	takes: slices.Concat(clusterFlags, reportFlags, []string{"state", "namespace"}),
}

// scanAndCompare is a scan whose report also says where imported policies and their first engine differ.
func (s *scanner) scanAndCompare(ctx context.Context, evaluator *preflight.Evaluator, options scan.Options) (*report.Report, error) {
	comparer := compare.Start(ctx, evaluator, options.Namespace)
	options.Judged = comparer.Add
	result, err := s.scan(ctx, evaluator, options)
	if err == nil {
		comparer.Finish(result)
	}
	return result, err
}
