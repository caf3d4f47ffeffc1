package render

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/input/render/deploy"
	"github.com/vapmirror/vapmirror/internal/input/render/flux"
	"github.com/vapmirror/vapmirror/internal/report"
)

// toolGroups are the API groups of files that configure a program, and that no API server is sent.
var toolGroups = []string{
	"skaffold", "kind.x-k8s.io", "k3d.io", "eksctl.io", "kpt.dev", "backstage.io", "kustomize.config.k8s.io", "viaduct.ai", "kuttl.dev",
	"chainsaw.kyverno.io", "cli.kyverno.io", "kubeadm.k8s.io", "kubelet.config.k8s.io", "kubeproxy.config.k8s.io",
	"kubescheduler.config.k8s.io", "apiserver.config.k8s.io", "audit.k8s.io",
}

// isToolSetting reports whether an object configures a program. Besides toolGroups it recognises Kustomize's plugins,
// Talos's machine settings and kubeconfigs, which have no group.
func isToolSetting(object *deploy.Object) bool {
	isTalos := object.APIVersion == "v1alpha1" && object.Name == ""
	return slices.Contains(toolGroups, object.GroupVersionKind().Group) || object.APIVersion == "builtin" || isTalos || object.APIVersion == "v1" && object.Kind == "Config"
}

// plain returns the documents of a file that nothing deploys, unless it isn't meant for a server as it stands.
func (r *repository) plain(file string, output *Output) (documents []*manifest.Document) {
	objects := r.raw[file]
	gap := report.Gap{Grade: report.LeftOut, About: report.AboutFile, What: r.shown(file)}
	broken := slices.ContainsFunc(objects, func(o *deploy.Object) bool { return o.Err != nil })
	var kept []*deploy.Object // These are checked although the rest of their file isn't.
	switch {
	case r.stream != "" || slices.Contains(r.scope, file) && r.chartAround(file) == "":
	case broken && slices.Contains(r.otherTools, file):
		return nil // It has a gap of its own.
	case r.isFixture(file):
		gap.Reason = fixture
	case r.holdsOnlyPatches(file):
		gap.Reason = unusedPatch
	case r.isChartData(file):
		gap.Reason = "it is a chart's data"
	case slices.ContainsFunc(objects, isToolSetting):
		gap.Reason = "it configures a tool, and no server is sent it"
		kept = slices.DeleteFunc(slices.Clone(objects), func(o *deploy.Object) bool { return o.Err != nil || isToolSetting(o) })
		if len(kept) > 0 {
			gap.About, gap.What = report.AboutStep, "a part of "+gap.What
		}
	case broken && len(r.lines(file)) > 0 && !r.mentions(file, "apiVersion") && !r.mentions(file, "kind"):
		gap.Reason = string(manifest.SkipForeign)
	case strings.HasPrefix(objects[0].Kind, sopsMark) || objects[0].Kind == manifest.StandIn:
		gap.Reason = "even its kind is encrypted, and nothing deploys it"
	case broken && r.mentions(file, "{{"):
		gap.Grade = report.NotChecked
		gap.Reason = "it is a template outside any chart; pipe in what it renders to, or leave it out with --ignore-filename-pattern"
	}
	if gap.Reason != "" {
		if r.inScope(file) {
			output.Gaps = append(output.Gaps, gap)
		}
		objects = kept
	}
	for _, object := range objects {
		document := r.withUnknownVariables(object)
		if partial := r.partial(object); partial != nil {
			document.Rendered = cmp.Or(document.Rendered, &manifest.Rendered{})
			document.Rendered.Partial = partial
		}
		documents = append(documents, document)
	}
	return documents
}

func (r *repository) mentions(file, text string) bool {
	return slices.ContainsFunc(r.lines(file), func(line string) bool { return strings.Contains(line, text) })
}

// withUnknownVariables keeps a manifest that was written for Flux from being refused for its ${VARIABLES}.
func (r *repository) withUnknownVariables(object *deploy.Object) *manifest.Document {
	if !r.usesVariables || object.Err != nil {
		return object.Document
	}
	data, _ := object.JSON() // The check of the document reports it if that can't be read.
	filled, unknown, _ := flux.SubstituteUnknown(data, r.substitutions)
	if len(unknown) == 0 {
		return object.Document
	}
	if object.Rendered != nil {
		unknown = append(unknown, object.Rendered.Unknown...)
	}
	filledObject := *object
	r.rewrite(&filledObject, filled, unknown)
	return filledObject.Document
}

// chartAround returns the innermost chart whose folder holds a file, or "".
func (r *repository) chartAround(file string) (chart string) {
	for _, dir := range r.charts {
		if deploy.Within(dir, file) && len(dir) > len(chart) {
			chart = dir
		}
	}
	return chart
}

// isChartData reports whether a file is data that a chart's templates read, and not a manifest that merely lies in the
// chart's folder.
func (r *repository) isChartData(file string) bool {
	chart, objects := r.chartAround(file), r.raw[file]
	if chart == "" {
		return false
	}
	deploys := slices.ContainsFunc(objects, func(o *deploy.Object) bool { return plannerOf(o) != nil })
	return deploy.Within(filepath.Join(chart, "files"), file) || deploy.Within(filepath.Join(chart, "ci"), file) ||
		strings.HasPrefix(filepath.Base(file), "values") || !deploys && r.mentions(file, "{{")
}
