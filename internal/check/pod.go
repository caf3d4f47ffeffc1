package check

import (
	"context"

	"github.com/vapmirror/vapmirror/internal/apiserver"
	"github.com/vapmirror/vapmirror/internal/check/references"
	"github.com/vapmirror/vapmirror/internal/explain"
	"github.com/vapmirror/vapmirror/internal/input/workload"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/report"
)

// judgePodsAndNoteLinks judges the Pods that the object would create, and notes what it refers to.
func (i *item) judgePodsAndNoteLinks(ctx context.Context, evaluator *preflight.Evaluator, options Options) {
	if i.Object != nil && !options.ServerOnly {
		for _, kind := range evaluator.Workloads().Find(i.Resource.GroupKind()) {
			i.addPodAnswer(evaluator.SubmitPod(ctx, i.Outcome, kind), kind)
		}
	}
	if options.followsReferences() {
		i.links = references.LinksOf(i.Object, evaluator.Workloads())
	}
	i.preferRefusal()
}

// addPodAnswer adds what is said of a workload's Pod and wasn't already said of the workload.
func (i *item) addPodAnswer(answer apiserver.Answer, kind workload.Kind) {
	i.Gaps = append(i.Gaps, answer.Gaps...)
	i.Traces = report.WithPodTraces(i.Traces, answer.Traces, answer.Findings)
	valid := i.Valid()
	for _, finding := range answer.Findings {
		// The server's warnings about a Pod go to its controller, and the user gets separate ones for the workload.
		_, isKey := explain.ReportedKey(finding)
		warnsController := finding.Severity == report.SeverityInfo && finding.Stage != report.StageWebhook && !isKey && finding.Waiver == nil
		// An invalid template gives an invalid Pod, and the workload's own findings say why.
		followsFromTemplate := !valid && finding.Stage == report.StageValidation
		// An operator that we don't know may add what a Pod needs, such as the volume that a container mounts.
		mayBeCompleted := kind.Creates == "" && finding.Stage == report.StageValidation
		if mayBeCompleted && finding.Severity == report.SeverityDeny {
			finding.Severity, finding.Hint = report.SeverityInfo, "the Pod is invalid, unless its operator mends this"
		}
		if warnsController || followsFromTemplate {
			continue
		}
		if finding.Path != "" {
			finding.Path = kind.Template + "." + finding.Path
		}
		if finding.Field != "" {
			finding.Field = kind.Template + "." + finding.Field
		}
		finding.Objects = map[string]int{"Pod": 1}
		i.Findings = report.AppendNew(i.Findings, finding)
	}
}
