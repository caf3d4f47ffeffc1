package render

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/input/render/deploy"
	"github.com/vapmirror/vapmirror/internal/report"
)

// This file recognises the deployers that we can't render. What they deploy is not checked.

const otherToolAdvice = "pipe what it renders to vapmirror check, and leave the file out"

var otherKinds = []schema.GroupKind{
	{Group: "helm.cattle.io", Kind: "HelmChart"}, {Group: "helm.cattle.io", Kind: "HelmChartConfig"}, {Group: "helm.k0sproject.io", Kind: "Chart"},
	{Group: "fleet.cattle.io", Kind: "GitRepo"}, {Group: "fleet.cattle.io", Kind: "Bundle"}, {Group: "fleet.cattle.io", Kind: "HelmOp"},
	{Group: "helm.crossplane.io", Kind: "Release"}, {Group: "helm.m.crossplane.io", Kind: "Release"},
	{Group: "kubernetes.crossplane.io", Kind: "Object"}, {Group: "kubernetes.m.crossplane.io", Kind: "Object"},
	{Group: "kappctrl.k14s.io", Kind: "App"}, {Group: "packaging.carvel.dev", Kind: "PackageInstall"},
	{Group: "addons.cluster.x-k8s.io", Kind: "HelmChartProxy"}, {Group: "addons.cluster.x-k8s.io", Kind: "ClusterResourceSet"},
	{Group: "config.projectsveltos.io", Kind: "ClusterProfile"}, {Group: "config.projectsveltos.io", Kind: "Profile"},
	{Group: "configsync.gke.io", Kind: "RootSync"}, {Group: "configsync.gke.io", Kind: "RepoSync"},
	{Group: "gitops.kluctl.io", Kind: "KluctlDeployment"}, {Group: "work.open-cluster-management.io", Kind: "ManifestWork"},
	{Group: "helm.fluxcd.io", Kind: "HelmRelease"}, {Group: "tanka.dev", Kind: "Environment"},
}

// otherFiles match the end of the path of each tool's main file.
var otherFiles = []struct {
	tool string
	path *regexp.Regexp
}{
	{"helmfile", regexp.MustCompile(`/(([^/]*[-._])?helmfile([-._][^/]*)?|helmfile(\.d|s)/[^/]+)\.ya?ml(\.gotmpl)?$`)},
	{"Tanka or Jsonnet", regexp.MustCompile(`/environments/.*main\.jsonnet$`)},
	{"Fleet", regexp.MustCompile(`/fleet\.ya?ml$`)},
	{"Kluctl", regexp.MustCompile(`/\.kluctl\.ya?ml$`)},
	{"Helmwave", regexp.MustCompile(`/helmwave\.ya?ml(\.tpl)?$`)},
	{"cdk8s", regexp.MustCompile(`/cdk8s\.yaml$`)},
}

// toolOf names the tool that a file's name belongs to, or returns "".
func toolOf(path string) string {
	for _, other := range otherFiles {
		if other.path.MatchString(filepath.ToSlash(path)) {
			return other.tool
		}
	}
	return ""
}

// otherToolsGaps returns a gap for each such file whose folder holds something that was asked for, since the tool may use
// any of that. A file that holds nothing but manifests has such a name by chance.
func (r *repository) otherToolsGaps() (gaps []report.Gap) {
	for _, file := range r.otherTools {
		isManifest := len(r.raw[file]) > 0 && !slices.ContainsFunc(r.raw[file], func(object *deploy.Object) bool { return object.Err != nil })
		isAsked := r.inScope(file) || slices.ContainsFunc(r.scope, func(asked string) bool {
			return deploy.Within(filepath.Dir(file), asked) || strings.HasSuffix(asked, "sonnet") && strings.HasSuffix(file, "sonnet")
		})
		if isAsked && !isManifest && !r.isFixture(file) {
			gaps = append(gaps, report.Gap{
				Grade: report.NotChecked, About: report.AboutUnit, What: r.shown(file), Reason: "what " + toolOf(file) + " deploys isn't rendered; " + otherToolAdvice,
			})
		}
	}
	return gaps
}

func isOtherDeployer(document *manifest.Document) bool {
	return slices.Contains(otherKinds, document.GroupVersionKind().GroupKind())
}

func (o *Output) documents() []*manifest.Document {
	documents := slices.Clone(o.Documents)
	for _, cluster := range o.Clusters {
		documents = append(documents, cluster.Documents...)
	}
	return documents
}

func (o *Output) noteUnfollowed(options Options) {
	for _, document := range o.documents() {
		if !isOtherDeployer(document) || document.Rendered != nil && document.Rendered.Context {
			continue
		}
		gap := report.Gap{Grade: report.NotChecked, About: report.AboutUnit, What: describe(document), Reason: "what this kind deploys isn't rendered; " + otherToolAdvice}
		if options.Ignore(document.File) {
			gap.Grade = report.LeftOut
			o.Gaps = append(o.Gaps, report.Gap{Grade: report.LeftOut, About: report.AboutFile, What: document.File, Reason: string(manifest.SkipIgnored)})
		}
		o.Gaps = append(o.Gaps, placed(gap, whoseIs(document, options.OwnerLabel)))
	}
}
