package flux

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/envsubst"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/input/render/deploy"
)

const substituteKey = "kustomize.toolkit.fluxcd.io/substitute"

var variableName = regexp.MustCompile(`^[_[:alpha:]][_[:alpha:][:digit:]]*$`)

type postBuild struct {
	Substitute     map[string]string `json:"substitute"`
	SubstituteFrom []dataReference   `json:"substituteFrom"`
}

// dataReference names a ConfigMap or a Secret, in substituteFrom or valuesFrom.
type dataReference struct {
	Kind       string `json:"kind"`
	Name       string `json:"name"`
	Optional   bool   `json:"optional"`
	ValuesKey  string `json:"valuesKey"`
	TargetPath string `json:"targetPath"`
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
}

func (p *planner) substituteFrom(spec postBuild) error {
	v := variables{values: map[string]value{}}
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
	// Flux leaves the text alone if there is no variable at all.
	if len(v.values) > 0 || v.required != "" {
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
func (v variables) lookup(name, text string, isRelease bool) value {
	if known, found := v.values[name]; found {
		if known.cause != "" {
			known.cause = fmt.Sprintf("the variable %s, from %s", name, known.cause)
		}
		return known
	}
	source := cmp.Or(v.required, v.optional)
	if source == "" {
		return value{}
	}
	unknown := value{manifest.StandIn, fmt.Sprintf("the variable %s, from %s", name, source)}
	switch fallback := regexp.MustCompile(`\$\{` + regexp.QuoteMeta(name) + `:?[-=]([^}]*)`).FindStringSubmatch(text); {
	case fallback == nil:
	case v.required == "":
		return value{}
	case !isRelease && typedDefault.MatchString(fallback[1]):
		unknown.text = fallback[1]
	}
	return unknown
}

func (v variables) substitute(original []byte) ([]byte, []manifest.Unknown, error) {
	var head struct {
		Kind     string
		Metadata struct{ Labels, Annotations map[string]any }
	}
	if !bytes.Contains(original, []byte("$")) {
		return original, nil, nil
	}
	_ = yaml.Unmarshal(original, &head) // Metadata of the wrong shape disables nothing.
	if head.Metadata.Labels[substituteKey] == "disabled" || head.Metadata.Annotations[substituteKey] == "disabled" {
		return original, nil, nil
	}
	// Flux substitutes in YAML that it wrote itself, so quotes that the author put around a variable are gone.
	normal, err := yaml.JSONToYAML(original)
	if err != nil {
		return nil, nil, err
	}
	text, used := string(normal), map[string]value{}
	fill := func(varied string) (filled string, tree any, err error) {
		filled, err = envsubst.Eval(text, func(name string) (string, bool) {
			if _, seen := used[name]; !seen {
				used[name] = v.lookup(name, text, head.Kind == HelmReleases.Kind)
			}
			if name == varied {
				return deploy.OtherStandIn, true
			}
			return strings.ReplaceAll(used[name].text, "\n", ""), true
		})
		if err == nil {
			err = yaml.Unmarshal([]byte(filled), &tree)
		}
		return filled, tree, err
	}
	filled, tree, err := fill("")
	if err != nil {
		return nil, nil, fmt.Errorf("variable substitution failed: %w", err)
	}
	var unknown []manifest.Unknown
	for _, name := range slices.Sorted(maps.Keys(used)) {
		if cause := used[name].cause; cause != "" {
			_, other, _ := fill(name) // If this fails, the whole object differs.
			for _, path := range deploy.Differences(tree, other) {
				unknown = append(unknown, manifest.Unknown{Path: path, Cause: cause})
			}
		}
	}
	return []byte(filled), unknown, nil
}
