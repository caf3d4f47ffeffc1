package flux

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	fluxkustomize "github.com/fluxcd/pkg/kustomize"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/kustomize/api/provider"
	"sigs.k8s.io/kustomize/api/resource"

	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/input/render/deploy"
)

var variableName = regexp.MustCompile(`^[_[:alpha:]][_[:alpha:][:digit:]]*$`)

type postBuild struct {
	Strategy       string            `json:"substituteStrategy"`
	Substitute     map[string]string `json:"substitute"`
	SubstituteFrom []dataReference   `json:"substituteFrom"`
}

// dataReference names a ConfigMap or a Secret, in substituteFrom or valuesFrom.
type dataReference struct {
	Kind     string `json:"kind"`
	Name     string `json:"name"`
	Optional bool   `json:"optional"`
}

// value is one entry of a ConfigMap or a Secret. If cause is set, the text holds a stand-in.
type value struct {
	text, cause string
}

// data returns the entries of a ConfigMap or a Secret, or nil if the cluster would have none of that name.
func (p *planner) data(ref dataReference) map[string]value {
	object := p.cluster.Find(schema.GroupKind{Kind: ref.Kind}, p.object.Namespace, ref.Name)
	var content struct {
		Data       map[string]string `json:"data"`
		StringData map[string]string `json:"stringData"`
	}
	if object == nil || object.Decode(&content) != nil { // The check of that object reports what is wrong with it.
		return nil
	}
	entries := map[string]value{}
	add := func(field, key, text string) {
		entries[key] = value{text, strings.Join(object.Causes(field, key), " and ")}
	}
	for key, text := range content.Data {
		if decoded, err := base64.StdEncoding.DecodeString(text); ref.Kind == "Secret" && err == nil {
			text = string(decoded)
		}
		add("data", key, text)
	}
	for key, text := range content.StringData {
		add("stringData", key, text)
	}
	return entries
}

func (r dataReference) absent() string {
	return fmt.Sprintf("the %s %s, which isn't in the repository", r.Kind, r.Name)
}

// variables are those of one Kustomization.
type variables struct {
	values map[string]value
	// required and optional each describe a ConfigMap or a Secret that can't be read here, if there is one. Any
	// variable that values lacks may come from it.
	required, optional string
	// strict makes it an error to use a variable that has no value and no default.
	strict bool
}

func (p *planner) substituteFrom(spec postBuild) error {
	controller := p.controller(kustomizeController)
	v := variables{values: map[string]value{}, strict: controller.gate("StrictPostBuildSubstitutions", controller.isAtLeast("1.9.0"))}
	for _, ref := range spec.SubstituteFrom {
		entries := p.data(ref)
		if entries == nil { // It may override a default, or a variable of an earlier source.
			p.LeftOut = append(p.LeftOut, "the variables of "+ref.absent())
		}
		switch {
		case entries != nil:
			maps.Copy(v.values, entries)
		case ref.Optional:
			v.optional = ref.absent()
		default:
			v.required = ref.absent()
		}
	}
	for name, text := range spec.Substitute {
		v.values[name] = value{text, strings.Join(p.object.Causes("spec", "postBuild", "substitute", name), " and ")}
	}
	for _, name := range slices.Sorted(maps.Keys(v.values)) {
		if !variableName.MatchString(name) {
			return fmt.Errorf("postBuild: the variable name %q must match %s", name, variableName)
		}
	}
	// Flux leaves the text alone if there is no variable at all, unless it is told otherwise.
	if len(v.values) > 0 || v.required != "" || spec.Strategy == "Always" {
		p.Substitute = v.substitute
	}
	return nil
}

// SubstituteUnknown treats each variable without a default as unknown. It is for manifests that were written for
// Flux, and that no Kustomization here gives variables to.
func SubstituteUnknown(text []byte) ([]byte, []manifest.Unknown, error) {
	filled, unknown, err := variables{optional: "a Flux Kustomization that wasn't found"}.substitute(text)
	if err != nil || len(unknown) == 0 {
		return text, nil, nil //nolint:nilerr // Then the text wasn't written for Flux.
	}
	return filled, unknown, nil
}

// typedDefault matches a default that is a number, a quantity or a boolean, for which a stand-in of text would be of
// the wrong type.
var typedDefault = regexp.MustCompile(`^(\d[\w.]*|true|false)$`)

// lookup returns a variable as one object sees it. An unknown variable becomes a stand-in, or its default if that is
// typed. In a HelmRelease it always becomes a stand-in, since only that can be traced through the chart.
func (v variables) lookup(name string, text []byte, isRelease bool) (_ value, isSet bool) {
	if known, found := v.values[name]; found {
		if known.cause != "" {
			known.cause = fmt.Sprintf("the variable %s, from %s", name, known.cause)
		}
		return known, true
	}
	source := cmp.Or(v.required, v.optional)
	if source == "" {
		return value{}, false
	}
	unknown := value{manifest.StandIn, fmt.Sprintf("the variable %s, from %s", name, source)}
	switch fallback := regexp.MustCompile(`\$\{` + regexp.QuoteMeta(name) + `:?[-=]([^}]*)`).FindSubmatch(text); {
	case fallback == nil:
	case v.required == "":
		return value{}, false
	case !isRelease && typedDefault.Match(fallback[1]):
		unknown.text = string(fallback[1])
	}
	return unknown, true
}

var variableUse = regexp.MustCompile(`\$\{#?([\pL\pN_]+)`)

// substitute takes and returns an object as JSON.
func (v variables) substitute(original []byte) ([]byte, []manifest.Unknown, error) {
	if !bytes.Contains(original, []byte("${")) && !bytes.Contains(original, []byte("$$")) {
		return original, nil, nil
	}
	object, err := provider.NewDefaultDepProvider().GetResourceFactory().FromBytes(original)
	if err != nil {
		return nil, nil, err
	}
	texts, causes := map[string]any{}, map[string]string{}
	for _, use := range variableUse.FindAllSubmatch(original, -1) {
		name := string(use[1])
		if _, isSeen := texts[name]; isSeen || !variableName.MatchString(name) {
			continue
		}
		if found, isSet := v.lookup(name, original, object.GetKind() == HelmReleases.Kind); isSet {
			texts[name], causes[name] = found.text, found.cause
		}
	}
	filled, err := v.fill(object, texts)
	if err != nil {
		return nil, nil, err
	}
	var unknown []manifest.Unknown
	for _, name := range slices.Sorted(maps.Keys(causes)) {
		if causes[name] == "" {
			continue
		}
		varied := maps.Clone(texts)
		varied[name] = deploy.OtherStandIn
		other, _ := v.fill(object, varied) // If this fails, the whole object differs.
		for _, path := range deploy.Differences(decoded(filled), decoded(other)) {
			unknown = append(unknown, manifest.Unknown{Path: path, Cause: causes[name]})
		}
	}
	return filled, unknown, nil
}

// fill has Flux's library substitute those variables in a copy of an object.
func (v variables) fill(object *resource.Resource, texts map[string]any) ([]byte, error) {
	spec := unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"postBuild": map[string]any{"substitute": texts}}}}
	filled, err := fluxkustomize.SubstituteVariables(context.Background(), nil, spec, object.DeepCopy(),
		fluxkustomize.SubstituteWithDryRun(true), fluxkustomize.SubstituteWithAlways(true), fluxkustomize.SubstituteWithStrict(v.strict))
	if err != nil {
		return nil, errors.New(strings.TrimPrefix(err.Error(), "envsubst error: "))
	}
	return cmp.Or(filled, object).MarshalJSON() // There is none if the object has substitution turned off.
}

func decoded(data []byte) (tree any) {
	_ = json.Unmarshal(data, &tree)
	return tree
}
