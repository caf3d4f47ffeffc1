package check

import (
	"context"
	"slices"

	"github.com/vapmirror/vapmirror/internal/apiserver"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// judgeAsUpdate adds what the server would say if it held an earlier version of the object, which may be nil. The
// findings of the create stay, since nothing shows that the earlier version was ever stored.
func (i *item) judgeAsUpdate(ctx context.Context, evaluator *preflight.Evaluator, submission apiserver.Submission, previous *manifest.Document) {
	if previous == nil || previous.Err != nil || i.Update || i.Object == nil {
		return
	}
	if field := knownOnlyNow(previous, i.document); field != "" {
		object := report.Object{Kind: previous.Kind, Namespace: i.Namespace, Name: previous.Name}
		i.Gaps = append(i.Gaps, report.Gap{
			Grade: report.LeftOut, About: report.AboutState, What: "the earlier " + object.String() + " " + field,
			Reason: "its value can't be known, so no update of the object was judged",
		})
		return
	}
	submission.Previous = previous
	update := evaluator.SubmitRendered(ctx, submission)
	i.Update = update.Update
	i.Findings = report.AppendNew(i.Findings, update.Findings...)
	i.Gaps = append(i.Gaps, update.Gaps...)
	i.Traces = slices.DeleteFunc(i.Traces, func(t report.Trace) bool {
		return slices.ContainsFunc(update.Findings, func(f report.Finding) bool { return f.Policy == t.Policy })
	})
	i.preferRefusal()
}

// knownOnlyNow returns a field that had a stand-in and no longer has one, or "". It would seem to have changed.
func knownOnlyNow(previous, current *manifest.Document) string {
	if !hasUnknown(previous) {
		return ""
	}
	for _, was := range previous.Rendered.Unknown {
		if !hasUnknown(current) || !slices.ContainsFunc(current.Rendered.Unknown, func(is manifest.Unknown) bool { return slices.Equal(was.Path, is.Path) }) {
			return expr.Path(was.Path).Field()
		}
	}
	return ""
}
