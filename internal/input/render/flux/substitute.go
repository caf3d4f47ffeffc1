package flux

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	fluxkustomize "github.com/fluxcd/pkg/kustomize"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/api/provider"

	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/input/render/deploy"
)

var variableName = regexp.MustCompile(`^[_[:alpha:]][_[:alpha:][:digit:]]*$`)

type postBuild struct {
	Strategy       string            `json:"substituteStrategy"`
	Substitute     map[string]string `json:"substitute"`
	SubstituteFrom []dataReference   `json:"substituteFrom"`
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
func SubstituteUnknown(text []byte, done *deploy.Substitutions) ([]byte, []manifest.Unknown, error) {
	filled, unknown, err := variables{optional: "a Flux Kustomization that wasn't found"}.substitute(text, done)
	if err != nil || len(unknown) == 0 {
		return text, nil, nil //nolint:nilerr // Then the text wasn't written for Flux.
	}
	return filled, unknown, nil
}

// typedDefault matches a default that is a number, a quantity or a boolean, for which a stand-in of text would be of
// the wrong type.
var typedDefault = regexp.MustCompile(`^(\d[\w.]*|true|false)$`)

// lookup returns a variable as one object sees it. An unknown variable becomes a stand-in, or its default if that is
// typed. In a HelmRelease or a ResourceSet it always becomes a stand-in, since only that can be traced through templates.
func (v variables) lookup(name string, text []byte, isTemplated bool) (_ value, isSet bool) {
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
	case !isTemplated && typedDefault.Match(fallback[1]):
		unknown.text = string(fallback[1])
	}
	return unknown, true
}

var variableUse = regexp.MustCompile(`\$\{#?([\pL\pN_]+)`)

// substitute takes and returns an object as JSON.
func (v variables) substitute(original []byte, done *deploy.Substitutions) ([]byte, []manifest.Unknown, error) {
	if !bytes.Contains(original, []byte("${")) && !bytes.Contains(original, []byte("$$")) {
		return original, nil, nil
	}
	kind := manifest.FromJSON("", original).Kind
	isTemplated := kind == HelmReleases.Kind || kind == "ResourceSet"
	texts, causes := map[string]any{}, map[string]string{}
	for _, use := range variableUse.FindAllSubmatch(original, -1) {
		name := string(use[1])
		if _, isSeen := texts[name]; isSeen || !variableName.MatchString(name) {
			continue
		}
		if found, isSet := v.lookup(name, original, isTemplated); isSet {
			texts[name], causes[name] = found.text, found.cause
		}
	}
	filled, err := v.fill(original, texts, done)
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
		other, _ := v.fill(original, varied, done) // If this fails, the whole object differs.
		for _, path := range deploy.Differences(decoded(filled), decoded(other)) {
			unknown = append(unknown, manifest.Unknown{Path: path, Cause: causes[name]})
		}
	}
	return filled, unknown, nil
}

// fill has Flux's library substitute those variables in an object.
func (v variables) fill(original []byte, texts map[string]any, done *deploy.Substitutions) ([]byte, error) {
	return done.Get(sha256.Sum256(fmt.Appendf(nil, "%t %q %s", v.strict, texts, original)), func() ([]byte, error) {
		object, err := provider.NewDefaultDepProvider().GetResourceFactory().FromBytes(original)
		if err != nil {
			return nil, err
		}
		spec := unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"postBuild": map[string]any{"substitute": texts}}}}
		filled, err := fluxkustomize.SubstituteVariables(context.Background(), nil, spec, object,
			fluxkustomize.SubstituteWithDryRun(true), fluxkustomize.SubstituteWithAlways(true), fluxkustomize.SubstituteWithStrict(v.strict))
		switch {
		case err != nil:
			return nil, errors.New(strings.TrimPrefix(err.Error(), "envsubst error: "))
		case filled == nil: // The object has substitution turned off.
			return original, nil
		default:
			return filled.MarshalJSON()
		}
	})
}

func decoded(data []byte) (tree any) {
	_ = json.Unmarshal(data, &tree)
	return tree
}
