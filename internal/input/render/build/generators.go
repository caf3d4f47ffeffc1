package build

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/provider"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"
)

const chartGeneratorKind = "HelmChartInflationGenerator"

// chartGenerator is an entry of helmCharts in its long form, which a kustomization lists among its generators.
type chartGenerator struct {
	types.HelmGlobals
	types.HelmChart
}

// inflateAll puts files with the objects of a kustomization's charts in the place of those charts, and reports whether
// there were any. namespace is the one that the kustomization has or inherits.
func (o *overlay) inflateAll(dir string, k *types.Kustomization, namespace string) (bool, error) {
	var charts []chartGenerator
	for _, chart := range k.HelmCharts {
		chart.Namespace = cmp.Or(chart.Namespace, namespace)
		charts = append(charts, chartGenerator{*cmp.Or(k.HelmGlobals, &types.HelmGlobals{}), chart})
	}
	var generators []string
	for _, entry := range k.Generators {
		found, others, err := o.chartGeneratorsIn(dir, entry)
		if err != nil {
			return false, err
		}
		charts, generators = append(charts, found...), append(generators, others...)
	}
	if len(charts) > 0 && o.request.Flux != nil {
		return false, errors.New("a kustomization renders a chart, which Flux doesn't allow; use a HelmRelease")
	}
	k.HelmCharts, k.Generators = nil, generators
	var failure error
	for _, chart := range charts {
		resources, err := o.inflate(dir, chart.HelmChart, &chart.HelmGlobals)
		if err != nil { // The others are still tried, so that they are all fetched at once.
			failure = cmp.Or(failure, fmt.Errorf("the chart %s: %w", chart.Name, err))
		}
		k.Resources = append(k.Resources, resources...)
	}
	return len(charts) > 0, failure
}

// chartGeneratorsIn takes apart an entry of generators, which is a path or the text of such a file. others are the
// entries that are left to Kustomize.
func (o *overlay) chartGeneratorsIn(dir, entry string) (charts []chartGenerator, others []string, err error) {
	text := []byte(entry)
	if virtual, isVirtual := o.virtual[join(dir, entry)]; isVirtual {
		text = virtual.YAML
	} else if content, err := o.readFile(join(dir, entry)); err == nil {
		text = content
	}
	if !strings.Contains(string(text), chartGeneratorKind) {
		return nil, []string{entry}, nil
	}
	resources, err := provider.NewDefaultDepProvider().GetResourceFactory().SliceFromBytes(text)
	if err != nil {
		return nil, nil, fmt.Errorf("the generator %s: %w", entry, err)
	}
	for _, resource := range resources {
		config, err := resource.AsYAML()
		if err != nil {
			return nil, nil, err
		}
		if resource.GetKind() != chartGeneratorKind || resource.GetApiVersion() != konfig.BuiltinPluginApiVersion {
			others = append(others, string(config))
			continue
		}
		var chart chartGenerator
		if err := yaml.Unmarshal(config, &chart); err != nil {
			return nil, nil, fmt.Errorf("the generator %s: %w", resource.GetName(), err)
		}
		charts = append(charts, chart)
	}
	return charts, others, nil
}
