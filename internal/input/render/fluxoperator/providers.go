package fluxoperator

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/input/render/deploy"
)

// idPrefix starts the stand-in for an input's id. The operator derives that from a UID, which only the cluster knows.
const idPrefix = manifest.StandIn + "-id"

type providerReference struct {
	Name     string                `json:"name"`
	Selector *metav1.LabelSelector `json:"selector"`
}

type providerSpec struct {
	Type          string `json:"type"`
	DefaultValues values `json:"defaultValues"`
}

// foundProviders is what is known of the providers that a ResourceSet names.
type foundProviders struct {
	// static are in the operator's order, and unknownValues are the causes of the stand-ins in them.
	static        []provider
	unknownValues []string
	// unknown describes each provider whose inputs can't be known.
	unknown []string
}

func (p *setPlanner) providers(references []providerReference) (found foundProviders, err error) {
	objects := map[string]*deploy.Object{}
	for _, reference := range references {
		selected, doubt, err := p.resolve(reference)
		if err != nil {
			return found, err
		}
		if doubt != "" {
			found.unknown = append(found.unknown, doubt)
		}
		for _, object := range selected {
			objects[object.Name] = object
		}
	}
	for _, name := range slices.Sorted(maps.Keys(objects)) {
		found.add(objects[name], p.object.Namespace)
	}
	return found, nil
}

// resolve returns the providers that a reference means. doubt describes others that it may mean too.
func (p *setPlanner) resolve(reference providerReference) (selected []*deploy.Object, doubt string, err error) {
	if reference.Name != "" {
		if object := p.cluster.Find(Providers, p.object.Namespace, reference.Name); object != nil {
			return []*deploy.Object{object}, "", nil
		}
		return nil, fmt.Sprintf("the %s %s, which isn't among its cluster's files", Providers.Kind, reference.Name), nil
	}
	if reference.Selector == nil {
		return nil, "", errors.New("an entry of inputsFrom has neither a name nor a selector")
	}
	if holdsStandIn(reference.Selector) {
		return nil, "providers whose selector depends on " + strings.Join(p.object.Causes("spec", "inputsFrom"), " and "), nil
	}
	selector, err := metav1.LabelSelectorAsSelector(reference.Selector)
	if err != nil {
		return nil, "", fmt.Errorf("inputsFrom: %w", err)
	}
	requirements, _ := selector.Requirements()
	for _, object := range p.cluster.List(Providers, p.object.Namespace) {
		isUnknown := func(r labels.Requirement) bool { return len(object.Causes("metadata", "labels", r.Key())) > 0 }
		if slices.ContainsFunc(requirements, isUnknown) {
			doubt = fmt.Sprintf("the %s %s, if its unknown labels match", Providers.Kind, object.Name)
		} else if selector.Matches(labels.Set(metadataOf(object).Labels)) {
			selected = append(selected, object)
		}
	}
	if len(selected) == 0 && doubt == "" {
		doubt = fmt.Sprintf("the providers with the labels %q, of which none is among its cluster's files", selector)
	}
	return selected, doubt, nil
}

func (f *foundProviders) add(object *deploy.Object, namespace string) {
	spec, err := specOf[providerSpec](object)
	if err != nil {
		f.unknown = append(f.unknown, fmt.Sprintf("the %s %s, which can't be read", Providers.Kind, object.Name))
		return
	}
	if spec.Type != "Static" {
		f.unknown = append(f.unknown, fmt.Sprintf("the %s %s, whose type %s has inputs that only the cluster knows", Providers.Kind, object.Name, spec.Type))
		return
	}
	input := values{}
	maps.Copy(input, spec.DefaultValues)
	// Each id is different, so that objects which are named after it aren't taken for duplicates.
	input["id"] = json.RawMessage(strconv.Quote(idPrefix + checksum(namespace+"/"+object.Name)))
	f.static = append(f.static, provider{Kind: Providers.Kind, Namespace: namespace, Name: object.Name, Inputs: []values{input}})
	f.unknownValues = slices.Concat(f.unknownValues, object.Causes("spec", "defaultValues"), object.Causes("metadata", "name"))
}

// causes says why the stand-ins that the providers gave are unknown. Every provider has an unknown id, so that is named
// only if it shows in the result, or if nothing else explains the result's stand-ins.
func (f *foundProviders) causes(result generated, others []string) []string {
	data, _ := json.Marshal(result) // It came from JSON.
	unexplained := len(others)+len(f.unknownValues) == 0 && (len(result.Undecided) > 0 || hasStandIn(string(data)))
	if unexplained || strings.Contains(string(data), idPrefix) {
		return append(slices.Clip(f.unknownValues), "the id of an input, which only the cluster knows")
	}
	return f.unknownValues
}
