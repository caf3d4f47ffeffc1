package check

import (
	"cmp"

	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/report"
)

// placeOf returns where a person can edit a field or, for "", the object.
func placeOf(document *manifest.Document, path string) (file string, line int) {
	switch {
	case document.Rendered != nil && document.Rendered.Locate != nil:
		file, line = document.Rendered.Locate(path)
		return cmp.Or(file, document.File), line
	case path == "" || document.Err != nil:
		return document.File, document.Line()
	default:
		return document.File, document.Locate(path).Line
	}
}

// placed returns the finding with the place of its field, or else with that of its object.
func placed(finding report.Finding, document *manifest.Document, result report.Result) report.Finding {
	file, line := result.File, result.Line
	if path := cmp.Or(finding.Field, finding.Path); path != "" {
		file, line = placeOf(document, path)
	}
	finding.Line = line
	if file != result.File {
		finding.File = file
	}
	return finding
}
