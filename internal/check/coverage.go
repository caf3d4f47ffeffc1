package check

import (
	"context"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/internal/check/references"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/report"
)

// recordCoverage adds to the report what the run, and each of its items, didn't judge.
func recordCoverage(result *report.Report, evaluator *preflight.Evaluator, input *manifest.Input, items []*item, options Options) {
	for _, file := range input.Empty {
		result.Record(report.Gap{Grade: report.NotChecked, About: report.AboutFile, What: file, Reason: "it is empty, as after a command that failed to write it"})
	}
	for _, skipped := range input.Skipped {
		result.Record(report.Gap{Grade: report.LeftOut, About: report.AboutFile, What: skipped.File, Reason: string(skipped.Reason)})
	}
	for n, i := range items {
		i.owner = result.Results[n].Owner
		for _, gap := range i.Gaps {
			if i.document.Name != "" && strings.Contains(gap.What, i.document.Kind+" ") && strings.Contains(gap.What, i.document.Name) {
				gap.Namespace, gap.Owner = result.Results[n].Namespace, i.owner // Only its owner's share may name the object.
			}
			result.Record(gap)
		}
		if i.stopped {
			result.Record(report.Stopped(result.Results[n]))
		}
	}
	result.Record(unseenImages(evaluator, items, options)...)
	if options.ServerOnly {
		result.Record(report.Gap{Grade: report.LeftOut, About: report.AboutStep, Stage: report.StageReference, What: "workloads' Pods, and references", Reason: "only the server's answer was asked for"})
		if evaluator.HasUniqueKeys() {
			result.Record(report.Gap{Grade: report.LeftOut, About: report.AboutStep, Stage: report.StageClaim, What: "unique keys", Reason: "only the server's answer was asked for"})
		}
	} else if options.References == "" {
		result.Record(report.Gap{Grade: report.LeftOut, About: report.AboutStep, Stage: report.StageReference, What: "references", Reason: "they are to be ignored"})
	}
}

// checkReferences adds a finding for each dangling reference, and returns the gaps of what it couldn't look up.
func checkReferences(ctx context.Context, evaluator *preflight.Evaluator, items []*item, severity report.Severity) (gaps []report.Gap) {
	objects := make([]references.Object, len(items))
	for n, i := range items {
		objects[n] = references.Object{Document: i.document, Namespace: i.identity().namespace, Links: i.links}
		if objects[n].Namespace == "" && i.Resource.Kind == "" {
			objects[n].Namespace = metav1.NamespaceDefault
		}
	}
	findings, unreadable := references.Check(ctx, evaluator.Cache(), evaluator.Workloads(), objects)
	for n, i := range items {
		i.Findings = append(i.Findings, findings[n]...)
		i.skipped = i.skipped && len(findings[n]) == 0 // A workload without a schema still has references.
	}
	for kind, err := range unreadable {
		gap := report.Gap{Grade: report.LeftOut, About: report.AboutState, Stage: report.StageReference, What: "references to " + kind, Reason: "their targets couldn't be read"}
		// Only a reference that would reject the object can change the exit code.
		if severity == report.SeverityDeny {
			gap.Grade, gap.Reason = report.NotChecked, err.Error()
		}
		gaps = append(gaps, gap)
	}
	return gaps
}
