package report_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/vapmirror/vapmirror/internal/report"
)

// judged returns the result of a Deployment that has one finding of each severity.
func judged(name string, severities ...report.Severity) report.Result {
	result := report.Result{Object: report.Object{APIVersion: "apps/v1", Kind: "Deployment", Namespace: "shop", Name: name}}
	for _, severity := range severities {
		result.Findings = append(result.Findings, report.Finding{Stage: report.StagePolicy, Severity: severity, Policy: "images", Message: name + " is " + string(severity)})
	}
	result.Verdict = report.VerdictOf(result.Findings)
	return result
}

var (
	unlistedKind = report.Gap{Grade: report.NotChecked, About: report.AboutKind, What: "secrets", Kind: "Secret", Reason: "forbidden"}
	ignoredFile  = report.Gap{Grade: report.LeftOut, About: report.AboutFile, What: "notes.txt", Reason: "ignored"}
)

func TestTheGravestFindingGivesTheVerdict(t *testing.T) {
	for verdict, severities := range map[report.Verdict][]report.Severity{
		report.Admit:  {report.SeverityInfo, report.SeverityAudit},
		report.Warn:   {report.SeverityAudit, report.SeverityWarn},
		report.Reject: {report.SeverityWarn, report.SeverityDeny},
		report.Error:  {report.SeverityDeny, report.SeverityError},
	} {
		assert.Equal(t, verdict, judged("web", severities...).Verdict)
	}
}

func TestExitCodes(t *testing.T) {
	refused, excused := judged("web", report.SeverityDeny), judged("web", report.SeverityDeny)
	excused.Findings[0].Baseline = report.Unchanged
	for name, c := range map[string]struct {
		results []report.Result
		gaps    []report.Gap
		code    int
	}{
		"nothing found":              {code: report.ExitClean},
		"a warning":                  {results: []report.Result{judged("web", report.SeverityWarn)}, code: report.ExitClean},
		"something left out":         {gaps: []report.Gap{ignoredFile}, code: report.ExitClean},
		"a refusal in the baseline":  {results: []report.Result{excused}, code: report.ExitClean},
		"a refusal":                  {results: []report.Result{excused, refused}, code: report.ExitRejected},
		"something not checked":      {gaps: []report.Gap{unlistedKind}, code: report.ExitUndecided},
		"a refusal beside a gap":     {results: []report.Result{refused}, gaps: []report.Gap{unlistedKind}, code: report.ExitUndecided},
		"an undecided object":        {results: []report.Result{judged("web", report.SeverityError)}, code: report.ExitUndecided},
		"an error without a finding": {results: []report.Result{{Verdict: report.Error}}, code: report.ExitUndecided},
		"a gap that was not graded":  {gaps: []report.Gap{{What: "something"}}, code: report.ExitUndecided},
	} {
		r := &report.Report{Results: c.results}
		r.Record(c.gaps...)
		assert.Equal(t, c.code, r.ExitCode(), name)
	}
}

func TestCoverageHoldsEachGapOnceAndEachUndecidedObject(t *testing.T) {
	undecided := judged("web", report.SeverityWarn, report.SeverityError)
	undecided.File, undecided.Line = "web.yaml", 3
	earlierFile := ignoredFile
	earlierFile.What = "README.md"
	r := &report.Report{Results: []report.Result{judged("api", report.SeverityDeny), undecided}}
	r.Record(ignoredFile, unlistedKind, earlierFile, ignoredFile)

	coverage := r.Coverage()
	assert.Equal(t, []report.Gap{earlierFile, ignoredFile}, coverage.LeftOut)
	assert.Equal(t, []report.Gap{
		unlistedKind,
		{Grade: report.NotChecked, About: report.AboutResult, What: "Deployment shop/web (web.yaml:3)", Reason: "web is error", Namespace: "shop"},
	}, coverage.NotChecked)
	assert.Equal(t, []report.Gap{unlistedKind}, coverage.BeyondResults())
}

func TestRevisingKeepsEachGap(t *testing.T) {
	r := &report.Report{}
	r.Record(ignoredFile, unlistedKind)
	r.Revise(func(gap report.Gap) report.Gap {
		gap.Reason += "!"
		return gap
	})

	file, kind := ignoredFile, unlistedKind
	file.Reason, kind.Reason = "ignored!", "forbidden!"
	assert.Equal(t, report.Coverage{NotChecked: []report.Gap{kind}, LeftOut: []report.Gap{file}}, r.Coverage())
}

func TestSummary(t *testing.T) {
	refused, waived := judged("web", report.SeverityDeny, report.SeverityWarn), judged("old", report.SeverityInfo)
	refused.Findings[0].Baseline, refused.Findings[1].Baseline = report.New, report.Unchanged
	waived.Findings[0].Waiver = &report.Waiver{Severity: report.SeverityDeny}
	r := &report.Report{
		Objects: 9,
		Results: []report.Result{refused, waived, judged("a"), judged("b", report.SeverityWarn), judged("c", report.SeverityError), {Verdict: report.Skip}},
		Fixed:   []report.Result{judged("gone", report.SeverityDeny, report.SeverityWarn)},
	}
	r.Record(unlistedKind, ignoredFile, report.OtherHalf(report.Check{Policy: "images"}))

	// The undecided object counts under Error, and not again under NotChecked.
	assert.Equal(t, report.Summary{
		Objects: 9, Admit: 2, Warn: 1, Reject: 1, Skip: 1, Error: 1,
		NotChecked: 1, SkippedFiles: 1, LeftOut: 2, Waived: 1, New: 1, Unchanged: 1, Fixed: 2,
	}, r.Summary())
}

func TestPrintableEscapesWhatCouldForgeALine(t *testing.T) {
	assert.Equal(t, `naïve\nADMIT\x1b[2K\u202e`, report.Printable("naïve\nADMIT\x1b[2K\u202e"))
}
