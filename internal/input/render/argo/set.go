package argo

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"github.com/vapmirror/vapmirror/internal/input/render/build"
	"github.com/vapmirror/vapmirror/internal/input/render/deploy"
	"github.com/vapmirror/vapmirror/internal/util/jsonerr"
)

// maxApplications limits a matrix generator, since the product of two long lists could exhaust the run's time and
// memory.
const maxApplications = 5000

// parameters fill in a template once.
type parameters = map[string]any

type applicationSet struct {
	GoTemplate        bool              `json:"goTemplate"`
	GoTemplateOptions []string          `json:"goTemplateOptions"`
	Generators        []json.RawMessage `json:"generators"`
	Template          json.RawMessage   `json:"template"`
	TemplatePatch     string            `json:"templatePatch"`
}

type generator struct {
	List *struct {
		Elements     []parameters `json:"elements"`
		ElementsYAML string       `json:"elementsYaml"`
	} `json:"list"`
	Git    *gitGenerator `json:"git"`
	Matrix *struct {
		Generators []json.RawMessage `json:"generators"`
	} `json:"matrix"`
	Selector *metav1.LabelSelector `json:"selector"`
}

// setPlanner plans one ApplicationSet.
type setPlanner struct {
	*deploy.Plan
	applicationSet
	cluster deploy.Cluster
}

// PlanSet returns the Applications that an ApplicationSet generates, in a step for each generator.
func PlanSet(cluster deploy.Cluster, object *deploy.Object) *deploy.Plan {
	var whole struct {
		Spec applicationSet `json:"spec"`
	}
	if err := object.Decode(&whole); err != nil {
		return deploy.Failed(err)
	}
	p := &setPlanner{&deploy.Plan{Namespace: object.Namespace}, whole.Spec, cluster}
	for _, raw := range p.Generators {
		objects, err := withinTimeLimit(func() ([]build.Object, error) { return p.applications(raw) })
		if errors.Is(err, errEndless) { // The abandoned work may still write to the plan.
			return deploy.Failed(err)
		}
		p.Steps = append(p.Steps, deploy.Step{Objects: objects, Err: err})
	}
	return p.Plan
}

func (p *setPlanner) applications(raw json.RawMessage) (objects []build.Object, err error) {
	all, err := p.generate(raw)
	if err != nil {
		return nil, err
	}
	template := []byte(p.Template)
	var byType map[string]struct {
		Template json.RawMessage `json:"template"`
	}
	_ = json.Unmarshal(raw, &byType) // generate has decoded it.
	for _, own := range byType {
		if own.Template != nil {
			if template, err = jsonpatch.MergePatch(template, withoutEmpty(own.Template)); err != nil {
				return nil, fmt.Errorf("a generator's template: %w", err)
			}
		}
	}
	for _, values := range all {
		text, err := p.application(template, values)
		if err != nil {
			return nil, err
		}
		objects = append(objects, build.Object{YAML: text})
	}
	return objects, nil
}

// withoutEmpty drops the empty texts that a generator's template must have to pass its schema. They override nothing.
func withoutEmpty(template json.RawMessage) []byte {
	var fields map[string]any
	_ = json.Unmarshal(template, &fields) // A template that is no map overrides nothing.
	var prune func(map[string]any)
	prune = func(fields map[string]any) {
		maps.DeleteFunc(fields, func(_ string, value any) bool {
			child, _ := value.(map[string]any)
			prune(child)
			return value == "" || value == nil
		})
	}
	prune(fields)
	text, _ := json.Marshal(fields) // It came from JSON.
	return text
}

func (p *setPlanner) application(template []byte, values parameters) ([]byte, error) {
	text, err := p.fillJSON(template, values)
	if err != nil {
		return nil, err
	}
	if p.TemplatePatch != "" {
		filled, err := p.fill(p.TemplatePatch, values)
		if err != nil {
			return nil, err
		}
		patch, err := yaml.YAMLToJSON([]byte(filled))
		if err == nil && string(patch) != "null" {
			text, err = jsonpatch.MergePatch(text, patch)
		}
		if err != nil {
			return nil, fmt.Errorf("templatePatch: %w", err)
		}
	}
	var object unstructured.Unstructured
	if err := jsonerr.Unmarshal(text, &object.Object); err != nil {
		return nil, fmt.Errorf("template: %w", err)
	}
	object.SetGroupVersionKind(Applications.WithVersion("v1alpha1"))
	object.SetNamespace(p.Namespace)
	return json.Marshal(object.Object)
}

func (p *setPlanner) generate(raw json.RawMessage) (all []parameters, err error) {
	var g generator
	switch err = jsonerr.Unmarshal(raw, &g); {
	case err != nil:
	case g.List != nil:
		err = yaml.Unmarshal([]byte(g.List.ElementsYAML), &all)
		all = slices.Concat(g.List.Elements, all)
		for i := range all {
			all[i] = p.inStyle(all[i])
		}
	case g.Git != nil:
		all, err = p.git(*g.Git)
	case g.Matrix != nil:
		all, err = p.matrix(g.Matrix.Generators)
	default:
		var fields map[string]any
		_ = json.Unmarshal(raw, &fields) // It has just been decoded.
		delete(fields, "selector")
		name := cmp.Or(append(slices.Sorted(maps.Keys(fields)), "empty")...)
		err = deploy.NotCheckedf("its %s generator isn't run; check the output of `argocd appset generate -o yaml` with --render", name)
	}
	if err != nil || g.Selector == nil {
		return all, err
	}
	selector, err := metav1.LabelSelectorAsSelector(g.Selector)
	if err != nil {
		return nil, deploy.NotCheckedf("its selector can't be read (%v); check the output of `argocd appset generate -o yaml` with --render", err)
	}
	return slices.DeleteFunc(all, func(values parameters) bool {
		set := labels.Set{}
		for key, value := range flatten(values) {
			set[key] = fmt.Sprint(value)
		}
		return !selector.Matches(set)
	}), nil
}

// matrix combines two generators. The second may use the parameters of the first.
func (p *setPlanner) matrix(generators []json.RawMessage) (all []parameters, err error) {
	if len(generators) != 2 {
		return nil, errors.New("a matrix needs exactly two generators")
	}
	firsts, err := p.generate(generators[0])
	if err != nil {
		return nil, err
	}
	for _, first := range firsts {
		second, err := p.fillJSON(generators[1], first)
		if err != nil {
			return nil, err
		}
		seconds, err := p.generate(second)
		if err != nil {
			return nil, err
		}
		for _, values := range seconds {
			all = append(all, merged(values, first))
		}
		if len(all) > maxApplications {
			return nil, fmt.Errorf("the matrix gives more than the limit of %d Applications", maxApplications)
		}
	}
	return all, nil
}

// merged returns a deep merge of two maps, in which the values of over win.
func merged(under, over parameters) parameters {
	all := parameters{}
	maps.Copy(all, under)
	for key, value := range over {
		below, _ := all[key].(parameters)
		if above, isMap := value.(parameters); isMap {
			value = merged(below, above)
		}
		all[key] = value
	}
	return all
}
