package check

import (
	"regexp"
	"slices"

	"github.com/vapmirror/vapmirror/internal/report"
)

// lack matches Kubernetes' words for a field that is missing or empty, and a patch's directive.
var lack = regexp.MustCompile(`Required value|Invalid value: (""|null)|unknown field "[^"]*\$[a-z]`)

// excuseIfPartial keeps a document that may lack fields from being refused for that. As it stands the server wouldn't
// take it, so nothing that a policy forbids can come of it.
func (i *item) excuseIfPartial() {
	rendered := i.document.Rendered
	isFault := func(f report.Finding) bool {
		return f.Severity == report.SeverityDeny && (f.Stage == report.StageDecode || f.Stage == report.StageValidation)
	}
	isLack := func(f report.Finding) bool { return isFault(f) && lack.MatchString(f.Message) }
	isMistake := func(f report.Finding) bool { return isFault(f) && f.Stage == report.StageDecode && !isLack(f) }
	if rendered == nil || rendered.Partial == nil || i.valid || !slices.ContainsFunc(i.Findings, isLack) || slices.ContainsFunc(i.Findings, isMistake) {
		return
	}
	if !rendered.Partial.IsLeftOut {
		for n, finding := range i.Findings {
			if isFault(finding) {
				i.Findings[n].Severity, i.Findings[n].Hint = report.SeverityError, rendered.Partial.Reason
			}
		}
		return
	}
	file, _ := placeOf(i.document, "")
	i.Findings, i.skipped, i.skipReason, i.stopped = nil, true, rendered.Partial.Reason, false
	i.Gaps = []report.Gap{{Grade: report.LeftOut, About: report.AboutStep, What: i.document.Kind + " " + i.document.Name + " in " + file, Reason: rendered.Partial.Reason}}
}
