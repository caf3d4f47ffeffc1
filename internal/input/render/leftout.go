package render

import (
	"path/filepath"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/report"
)

// unfollowed are well-known kinds that make a controller deploy other objects, and that have no planner.
var unfollowed = []schema.GroupKind{
	{Group: "helm.cattle.io", Kind: "HelmChart"},
	{Group: "fleet.cattle.io", Kind: "GitRepo"},
	{Group: "helm.crossplane.io", Kind: "Release"},
	{Group: "kappctrl.k14s.io", Kind: "App"},
}

func (o *Output) noteUnfollowed() {
	documents := slices.Clone(o.Documents)
	for _, cluster := range o.Clusters {
		documents = append(documents, cluster.Documents...)
	}
	for _, document := range documents {
		if slices.Contains(unfollowed, document.GroupVersionKind().GroupKind()) && (document.Rendered == nil || !document.Rendered.Context) {
			o.Gaps = append(o.Gaps, report.Gap{Grade: report.LeftOut, About: report.AboutStep, What: describe(document), Reason: "what this kind deploys isn't rendered"})
		}
	}
}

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
