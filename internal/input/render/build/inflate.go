package build

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	chart "helm.sh/helm/v4/pkg/chart/v2"
	release "helm.sh/helm/v4/pkg/release/v1"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/provider"
	"sigs.k8s.io/kustomize/api/types"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
	"sigs.k8s.io/kustomize/kyaml/yaml/merge2"
)

// inflate renders an entry of helmCharts, for which Kustomize would run the helm program. It returns the names of files
// in dir that hold the objects.
func (o *overlay) inflate(dir string, entry types.HelmChart, globals *types.HelmGlobals) ([]string, error) {
	l := o.newChartLoader()
	c, err := l.load(o.chartOf(dir, entry, globals))
	if err != nil {
		return nil, err
	}
	sources, err := o.valuesOf(dir, entry, c)
	if err != nil {
		return nil, err
	}
	values, err := o.mergeValues(c, sources)
	if err != nil {
		return nil, err
	}
	capabilities := o.request.Capabilities
	capabilities.KubeVersion = cmp.Or(entry.KubeVersion, capabilities.KubeVersion)
	capabilities.APIVersions = slices.Concat(capabilities.APIVersions, entry.ApiVersions)
	objects, err := l.render(c, values, HelmRequest{
		ReleaseName: cmp.Or(entry.ReleaseName, entry.NameTemplate), Namespace: entry.Namespace, SkipCRDs: !entry.IncludeCRDs, Capabilities: capabilities,
	}, false)
	if err != nil {
		return nil, err
	}

	var names []string
	factory := provider.NewDefaultDepProvider().GetResourceFactory()
	for _, object := range objects {
		if object.Hook && entry.SkipHooks {
			continue
		}
		resources, err := factory.SliceFromBytes(object.YAML)
		if err != nil {
			return nil, at(fmt.Errorf("%s: %w", object.Source, err), object.File)
		}
		for _, resource := range resources {
			// Helm skips a hook that runs as a test even if it runs at other times too.
			if entry.SkipTests && strings.Contains(resource.GetAnnotations()[release.HookAnnotation], release.HookTest.String()) {
				continue
			}
			// The mark makes Kustomize leave the namespace to the chart. It is gone from the output.
			if err := resource.PipeE(kyaml.SetAnnotation(konfig.HelmGeneratedAnnotation, "true")); err != nil {
				return nil, err
			}
			text, err := resource.RNode.String()
			if err != nil {
				return nil, err
			}
			object.YAML = []byte(text)
			names = append(names, o.addVirtual(dir, object))
		}
	}
	return names, nil
}

// chartOf prefers a chart in the folder into which Kustomize would have pulled it.
func (o *overlay) chartOf(dir string, entry types.HelmChart, globals *types.HelmGlobals) Chart {
	home := join(dir, cmp.Or(cmp.Or(globals, &types.HelmGlobals{}).ChartHome, types.HelmDefaultHome))
	if entry.Repo != "" && entry.Version != "" {
		home = filepath.Join(home, entry.Name+"-"+entry.Version)
	}
	if local := filepath.Join(home, entry.Name); entry.Repo == "" || o.IsDir(local) {
		return Chart{Path: local}
	}
	if entry.Version == "" && entry.Devel {
		entry.Version = ">0.0.0-0"
	}
	return Chart{Repository: entry.Repo, Name: entry.Name, Version: entry.Version}
}

func (o *overlay) valuesOf(dir string, entry types.HelmChart, c *chart.Chart) ([]Values, error) {
	text, _ := chartFile(c, "values.yaml") // A chart may have none.
	var err error
	if entry.ValuesFile != "" {
		if text, err = o.fileOrURL(dir, entry.ValuesFile); err != nil {
			return nil, err
		}
	}
	first := string(text)
	if len(entry.ValuesInline) > 0 {
		if first, err = mergeInline(first, entry); err != nil {
			return nil, err
		}
	}
	sources := []Values{{YAML: first}}
	for _, name := range entry.AdditionalValuesFiles {
		if text, err = o.fileOrURL(dir, name); err != nil {
			return nil, err
		}
		sources = append(sources, Values{YAML: string(text)})
	}
	return sources, nil
}

func (o *overlay) fileOrURL(dir, name string) ([]byte, error) {
	if !isHTTP(name) {
		return o.readFile(join(dir, name))
	}
	got, err := o.need(remote{URL: name})
	return got.Data, err
}

// mergeInline merges valuesInline with the values file. It merges as Kustomize does, which treats null differently from
// Helm.
func mergeInline(file string, entry types.HelmChart) (string, error) {
	winner, err := kyaml.FromMap(entry.ValuesInline)
	if err != nil {
		return "", err
	}
	if entry.ValuesMerge == "replace" || isBlank(file) {
		return winner.String()
	}
	loser, err := kyaml.Parse(file)
	if err != nil {
		return "", err
	}
	switch entry.ValuesMerge {
	case "merge":
		winner, loser = loser, winner
	case "override", "":
	default:
		return "", errors.New("valuesMerge must be merge, override or replace")
	}
	merged, err := merge2.Merge(winner, loser, kyaml.MergeOptions{})
	if err != nil {
		return "", err
	}
	// The merge can drop an anchor, so the result is written from its values and not from its nodes.
	values, err := merged.Map()
	if err != nil {
		return "", err
	}
	text, err := kyaml.Marshal(values)
	return string(text), err
}
