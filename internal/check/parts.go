package check

import "github.com/vapmirror/vapmirror/internal/report"

// leaveOutIfPart skips a document that may be only a part of an object, if the server finds it invalid. Nothing that a
// policy should refuse can come of such a document as it stands.
func (i *item) leaveOutIfPart() {
	rendered := i.document.Rendered
	if rendered == nil || rendered.IfInvalid == "" || i.valid || i.Resource.Kind == "" || report.VerdictOf(i.Findings) != report.Reject {
		return
	}
	file, _ := placeOf(i.document, "")
	i.Findings, i.skipped, i.stopped = nil, true, false
	i.Gaps = []report.Gap{{Grade: report.LeftOut, About: report.AboutStep, What: i.document.Kind + " " + i.document.Name + " in " + file, Reason: rendered.IfInvalid}}
}
