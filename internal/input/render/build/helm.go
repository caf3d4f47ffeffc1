package build

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	commonutil "helm.sh/helm/v4/pkg/chart/common/util"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"
	release "helm.sh/helm/v4/pkg/release/v1"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
)

func (w *workspace) newChartLoader() *chartLoader {
	return &chartLoader{workspace: w, origins: map[*common.File]string{}}
}

func (w *workspace) helm(request HelmRequest) ([]Object, error) {
	if _, isRemote := request.Chart.remote(); !isRemote {
		if err := w.open(request.Chart.Root, request.Source); err != nil {
			return nil, err
		}
	}
	objects, mayDiffer, err := w.release(request, false)
	if err != nil || !request.Upgrades || !mayDiffer {
		return objects, err
	}
	upgraded, _, err := w.release(request, true)
	if err != nil {
		w.notes.UpgradeError = w.shorten(err.Error())
	}
	for _, object := range upgraded {
		if !slices.ContainsFunc(objects, func(installed Object) bool { return bytes.Equal(installed.YAML, object.YAML) }) {
			object.OnUpgrade = true
			objects = append(objects, object)
		}
	}
	return objects, nil
}

// release renders a chart for an install or an upgrade, and reports whether the other might give other objects.
func (w *workspace) release(request HelmRequest, isUpgrade bool) (objects []Object, mayDiffer bool, err error) {
	l := w.newChartLoader()
	c, err := l.load(request.Chart)
	if err != nil {
		return nil, false, err
	}
	if request.VersionMetadata != "" {
		version, _, _ := strings.Cut(c.Metadata.Version, "+")
		c.Metadata.Version = version + "+" + request.VersionMetadata
	}
	if len(request.DefaultValues) > 0 {
		if c.Values, err = w.mergeValues(c, request.DefaultValues); err != nil {
			return nil, false, err
		}
	}
	values, err := w.mergeValues(c, request.Values)
	if err != nil {
		return nil, false, err
	}
	mayDiffer = request.Upgrades && (mayTellUpgrades(c) || holdsUpgradeTest(values))
	if objects, err = l.render(c, values, request, isUpgrade); err == nil {
		objects, err = postRender(objects, request)
	}
	return objects, mayDiffer, err
}

// render takes the steps of Helm's install action, whose package would link all of kubectl.
func (l *chartLoader) render(c *chart.Chart, values map[string]any, request HelmRequest, isUpgrade bool) ([]Object, error) {
	options := common.ReleaseOptions{
		Name: cmp.Or(request.ReleaseName, "release-name"), Namespace: cmp.Or(request.Namespace, "default"),
		Revision: 1, IsInstall: !isUpgrade, IsUpgrade: isUpgrade,
	}
	if isUpgrade {
		options.Revision++
	}
	if err := chartutil.ValidateReleaseName(options.Name); err != nil {
		return nil, fmt.Errorf("release name %q: %w", options.Name, err)
	}
	capabilities, err := request.Capabilities.forHelm()
	if err != nil {
		return nil, err
	}
	if err := checkInstallable(c, capabilities); err != nil {
		return nil, err
	}
	if err := chartutil.ProcessDependencies(c, values); err != nil {
		return nil, err
	}
	top, err := commonutil.ToRenderValuesWithSchemaValidation(c, values, options, capabilities, true)
	if err != nil {
		return nil, err
	}
	if merged, ok := top["Values"].(common.Values); ok && !request.SkipSchemaValidation {
		if err := l.validateValues(c, merged); err != nil {
			return nil, err
		}
	}

	origins := l.originsByName(c)
	l.notes.noteQuestions(c)
	top["Capabilities"] = watch(capabilities, &l.notes.APIs)
	// The zero Engine has no cluster to look things up in, and resolves no host names. Many charts therefore refuse an
	// upgrade, as they don't find the passwords of their install, and LintMode goes on after such a refusal.
	files, err := engine.Engine{LintMode: isUpgrade}.RenderWithContext(context.Background(), c, top)
	if err != nil {
		return nil, inTemplate(err, origins)
	}
	maps.DeleteFunc(files, func(name, _ string) bool { return strings.HasSuffix(name, "NOTES.txt") })
	hooks, manifests, err := releaseutil.SortManifests(files, nil, releaseutil.InstallOrder)
	if err != nil {
		return nil, inTemplate(err, origins)
	}

	var objects []Object
	add := func(name, text string, object Object) {
		if !isBlank(text) {
			object.YAML, object.Source, object.File = []byte(text), name, origins[name]
			objects = append(objects, object)
		}
	}
	if !request.SkipCRDs {
		for _, crd := range c.CRDObjects() {
			documents := releaseutil.SplitManifests(string(crd.File.Data))
			keys := slices.Collect(maps.Keys(documents))
			sort.Sort(releaseutil.BySplitManifestsOrder(keys))
			for _, key := range keys {
				add(filepath.ToSlash(crd.Filename), documents[key], Object{CRD: true})
			}
		}
	}
	for _, manifest := range manifests {
		add(manifest.Name, manifest.Content, Object{})
	}
	for _, hook := range hooks {
		deployed := slices.ContainsFunc(hook.Events, func(event release.HookEvent) bool { return event != release.HookTest })
		object := Object{Hook: true, Test: !deployed}
		for _, event := range hook.Events {
			object.Events = append(object.Events, event.String())
		}
		add(hook.Path, hook.Manifest, object)
	}
	return objects, nil
}

func checkInstallable(c *chart.Chart, capabilities *common.Capabilities) error {
	if c.Metadata.Type == "library" {
		return fmt.Errorf("%s is a library chart, which can't be installed", c.Name())
	}
	if wanted := c.Metadata.KubeVersion; wanted != "" && !chartutil.IsCompatibleRange(wanted, capabilities.KubeVersion.String()) {
		return fmt.Errorf("the chart requires kubeVersion %s, which Kubernetes %s doesn't meet", wanted, capabilities.KubeVersion.Version)
	}
	for _, wanted := range c.Metadata.Dependencies {
		if !slices.ContainsFunc(c.Dependencies(), func(other *chart.Chart) bool { return other.Name() == wanted.Name }) {
			return fmt.Errorf("the dependency %s is in Chart.yaml, but not in the charts folder", wanted.Name)
		}
	}
	return nil
}

// originsByName returns the local files by the names that Helm gives them, which hold the aliases of subcharts.
func (l *chartLoader) originsByName(c *chart.Chart) map[string]string {
	origins := map[string]string{}
	for _, file := range slices.Concat(c.Templates, c.Files) {
		origins[path.Join(c.ChartFullPath(), file.Name)] = l.origins[file]
	}
	for _, subchart := range c.Dependencies() {
		maps.Copy(origins, l.originsByName(subchart))
	}
	return origins
}

// inTemplate places an error at the first template that its message names. Helm's errors are only text.
func inTemplate(err error, origins map[string]string) error {
	located := &Error{Message: err.Error(), OfValues: !strings.HasPrefix(err.Error(), "parse error")}
	for _, match := range regexp.MustCompile(`([^\s():"]+/templates/[^():"\n]+)(?::(\d+))?`).FindAllStringSubmatch(located.Message, -1) {
		located.File = origins[match[1]]
		if located.File != "" {
			if filepath.Ext(located.File) != ".tgz" {
				located.Line, _ = strconv.Atoi(match[2])
			}
			break
		}
	}
	return located
}

// isBlank reports whether a document holds only comments.
func isBlank(text string) bool {
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if line != "" && line[0] != '#' {
			return false
		}
	}
	return true
}
