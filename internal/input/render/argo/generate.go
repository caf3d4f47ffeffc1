package argo

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/vapmirror/vapmirror/internal/input/render/deploy"
	"github.com/vapmirror/vapmirror/internal/util/jsonerr"
)

// maxApplications limits a generator, since building so many would exhaust the run's time and memory.
const maxApplications = 5000

var errTooMany = fmt.Errorf("a generator gives more than the limit of %d Applications", maxApplications)

type generator struct {
	List     *listGenerator    `json:"list"`
	Git      *gitGenerator     `json:"git"`
	Clusters *clusterGenerator `json:"clusters"`
	Matrix   *combination      `json:"matrix"`
	Merge    *combination      `json:"merge"`
}

type listGenerator struct {
	Elements     []parameters `json:"elements"`
	ElementsYAML string       `json:"elementsYaml"`
}

type combination struct {
	Generators []fields `json:"generators"`
	MergeKeys  []string `json:"mergeKeys"`
}

// generate runs one generator. outer holds the parameters of a matrix's first generator, if this is its second.
func (e *expander) generate(written fields, outer parameters) (all []parameters, err error) {
	var selector *metav1.LabelSelector
	if err := decode(written["selector"], &selector); err != nil {
		return nil, err
	}
	settings := maps.Clone(written)
	maps.DeleteFunc(settings, func(key string, value any) bool { return key == "selector" || value == nil })
	names := slices.Sorted(maps.Keys(settings))
	if len(names) != 1 {
		return nil, deploy.NotCheckedf("an entry of its generators has %d generators; give each one entry", len(names))
	}
	if settings, err = e.fillAll(settings, outer, isOwnValues); err != nil {
		return nil, err
	}
	var g generator
	switch err = decode(settings, &g); {
	case err != nil:
	case g.List != nil:
		all, err = e.list(*g.List)
	case g.Git != nil:
		all, err = e.git(*g.Git)
	case g.Clusters != nil:
		all, err = e.clusters(*g.Clusters)
	case g.Matrix != nil:
		all, err = e.matrix(g.Matrix.Generators)
	case g.Merge != nil:
		all, err = e.merge(*g.Merge)
	default:
		err = deploy.NotCheckedf("its %s generator isn't run; check the output of `argocd appset generate -o yaml` with --render", names[0])
	}
	if err != nil {
		return nil, err
	}
	if len(all) > maxApplications {
		return nil, errTooMany
	}
	return selected(all, selector)
}

// isOwnValues reports whether a path leads into the values of a generator, which may use its own parameters.
func isOwnValues(path []string) bool {
	for len(path) > 2 && (path[0] == "matrix" || path[0] == "merge") && path[1] == "generators" {
		path = path[2:]
	}
	return len(path) == 3 && path[0] != "list" && path[1] == "values"
}

func decode(value, into any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return jsonerr.Unmarshal(text, into)
}

func (e *expander) list(g listGenerator) (all []parameters, err error) {
	for _, element := range g.Elements {
		if !e.goTemplate {
			if element, err = plainElement(element); err != nil {
				return nil, err
			}
		}
		all = append(all, element)
	}
	var more []parameters
	if err := yaml.Unmarshal([]byte(g.ElementsYAML), &more); err != nil {
		return nil, fmt.Errorf("elementsYaml: %w", err)
	}
	return append(all, more...), nil
}

// plainElement returns the parameters of a list's element for a set without goTemplate.
func plainElement(element parameters) (parameters, error) {
	flat := maps.Clone(element)
	if values, isMap := element["values"].(fields); isMap {
		delete(flat, "values")
		for key, value := range values {
			flat["values."+key] = value
		}
	}
	for _, key := range slices.Sorted(maps.Keys(flat)) {
		if _, isText := flat[key].(string); !isText {
			return nil, fmt.Errorf("%s in a list's element must be text, unless goTemplate is set", key)
		}
	}
	return flat, nil
}
