package fluxoperator

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/vapmirror/vapmirror/internal/input/kinds"
)

type generateRequest struct {
	Steps     []step
	Strategy  strategy
	Providers []provider
	// NeedsInputs says that nothing is generated if there is no input. Otherwise the templates then run once.
	NeedsInputs bool
	// Partial says that there are more providers, whose inputs aren't known.
	Partial bool
}

type generated struct {
	Objects []*unstructured.Unstructured
	// Omitted describes the objects that a template wrote and that the operator doesn't apply.
	Omitted []string
	// Undecided says, for each run of a template whose output was discarded, how an unknown value decided it.
	Undecided []string
}

type generator struct {
	generated
	inputs []input
	// lacksKeys says that each input lacks the values of a provider, so that a template may fail through no fault of its own.
	lacksKeys bool
	// first holds the first object of each name, and disabled those that an annotation switched off.
	first    map[kinds.Identity]firstObject
	disabled []*unstructured.Unstructured
}

type firstObject struct {
	step   string
	object *unstructured.Unstructured
}

func identify(object *unstructured.Unstructured) kinds.Identity {
	return kinds.Identity{Kind: object.GroupVersionKind().GroupKind(), Namespace: object.GetNamespace(), Name: object.GetName()}
}

// generate runs each template of a ResourceSet for each input.
func generate(request generateRequest) (generated, error) {
	inputs, err := request.Strategy.combine(request.Providers)
	if err != nil || len(inputs) == 0 && request.NeedsInputs {
		return generated{}, err
	}
	g := &generator{inputs: inputs, lacksKeys: request.Partial && request.Strategy.permutes(), first: map[kinds.Identity]firstObject{}}
	if g.lacksKeys {
		for _, fields := range inputs {
			fields["id"] = idPrefix + fmt.Sprint(fields["id"]) // The real one counts the missing providers too.
		}
	}
	for _, s := range request.Steps {
		if err := g.step(s); err != nil && s.Name != "" {
			return generated{}, fmt.Errorf("step %q: %w", s.Name, err)
		} else if err != nil {
			return generated{}, err
		}
	}
	for _, object := range g.disabled {
		if _, isApplied := g.first[identify(object)]; !isApplied {
			g.Omitted = append(g.Omitted, fmt.Sprintf("the %s, which %s disables", describe(object), reconcileKey))
		}
	}
	g.Omitted = slices.Compact(slices.Sorted(slices.Values(g.Omitted)))
	return g.generated, nil
}

func (g *generator) step(s step) error {
	for i, resource := range s.Resources {
		// The operator fills in the YAML that it writes itself, so the author's quotes around an action are gone.
		text, err := yaml.JSONToYAML(resource)
		if err != nil {
			return err
		}
		if err := g.runAll(s.Name, &source{name: fmt.Sprintf("resources[%d]", i), text: string(text), single: true}); err != nil {
			return err
		}
	}
	if s.ResourcesTemplate == "" {
		return nil
	}
	return g.runAll(s.Name, &source{name: "resourcesTemplate", text: s.ResourcesTemplate})
}

func (g *generator) runAll(step string, template *source) error {
	inputs := g.inputs
	if len(inputs) == 0 {
		inputs = []input{nil}
	}
	for _, fields := range inputs {
		objects, dropped, err := template.objects(fields)
		if _, isUndecided := errors.AsType[undecided](err); isUndecided {
			g.Undecided = append(g.Undecided, err.Error())
		} else if err != nil && !g.lacksKeys {
			return err
		}
		g.Omitted = append(g.Omitted, dropped...)
		for _, object := range objects {
			// Without inputs the operator applies every one of `resources`, even if it is disabled or repeated.
			if err := g.add(step, object, template.single && len(g.inputs) == 0); err != nil {
				return err
			}
		}
	}
	return nil
}

// add keeps an object unless it is disabled, or an earlier one has its name.
func (g *generator) add(step string, object *unstructured.Unstructured, always bool) error {
	if !always && object.GetAnnotations()[reconcileKey] == "disabled" {
		g.disabled = append(g.disabled, object)
		return nil
	}
	id := identify(object)
	first, isRepeated := g.first[id]
	switch {
	case !isRepeated:
		g.first[id] = firstObject{step, object}
	case hasStandIn(id.Namespace+id.Name) || hasStandIn(first.object.GetAnnotations()[reconcileKey]):
		// Their real names may differ, or the first may be disabled, so this one may be applied too.
		if reflect.DeepEqual(first.object, object) {
			return nil
		}
	case first.step != step:
		return fmt.Errorf("the %s is already in the step %q", describe(object), first.step)
	case !always:
		return nil
	}
	g.Objects = append(g.Objects, object)
	return nil
}
