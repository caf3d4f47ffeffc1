package render

import (
	"path/filepath"
	"slices"

	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/report"
)

// LeftOut names the charts, overlays and deployers of an input that was read without rendering.
func LeftOut(input *manifest.Input) (gaps []report.Gap) {
	add := func(what, reason string) {
		gaps = append(gaps, report.Gap{Grade: report.LeftOut, About: report.AboutUnit, What: what, Reason: reason + "; pass --render"})
	}
	addFile := func(file string) {
		if name := filepath.Base(file); name == chartFile {
			add("chart "+filepath.Dir(file), "Helm wasn't run")
		} else if slices.Contains(kustomizationFiles, name) {
			add("overlay "+filepath.Dir(file), "Kustomize wasn't run")
		}
	}
	for _, skipped := range input.Skipped {
		if skipped.Reason != manifest.SkipIgnored {
			addFile(skipped.File)
		}
	}
	for _, document := range input.Documents {
		addFile(document.File)
		if planners[document.GroupVersionKind().GroupKind()] != nil {
			add(describe(document), "what they deploy wasn't rendered")
		}
	}
	return gaps
}
