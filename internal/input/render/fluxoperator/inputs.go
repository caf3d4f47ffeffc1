package fluxoperator

import (
	"encoding/json"
	"fmt"
	"hash/adler32"
	"maps"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	kjson "sigs.k8s.io/json"
)

const maxPermutations = 10_000

// values is one input as it is written. It stays JSON until a template needs it, so that integers don't turn into
// floats on the way to the worker.
type values map[string]json.RawMessage

// input is what the function `inputs` gives a template.
type input = map[string]any

// provider is a ResourceSet with its own inputs, or a ResourceSetInputProvider.
type provider struct {
	Kind, Namespace, Name string
	Inputs                []values
}

func (p provider) decode() ([]input, error) {
	var inputs []input
	for _, written := range p.Inputs {
		fields := input{}
		for key, data := range written {
			var value any
			if err := kjson.UnmarshalCaseSensitivePreserveInts(data, &value); err != nil {
				return nil, err
			}
			if value != nil { // The API server drops a null, so the operator never sees its key.
				fields[key] = value
			}
		}
		fields["provider"] = map[string]any{"apiVersion": group + "/v1", "kind": p.Kind, "namespace": p.Namespace, "name": p.Name}
		inputs = append(inputs, fields)
	}
	return inputs, nil
}

// strategy says how the inputs of several providers are combined.
type strategy struct {
	Name                  string `json:"name"`
	IncludeEmptyProviders bool   `json:"includeEmptyProviders"`
}

func (s strategy) permutes() bool { return s.Name == "Permute" }

func (s strategy) combine(providers []provider) ([]input, error) {
	if s.permutes() {
		return s.permute(providers)
	}
	if s.Name != "" && s.Name != "Flatten" {
		return nil, fmt.Errorf("the input strategy %q is neither Flatten nor Permute", s.Name)
	}
	var all []input
	for _, p := range providers {
		inputs, err := p.decode()
		if err != nil {
			return nil, err
		}
		all = append(all, inputs...)
	}
	return all, nil
}

// permutation is one input of each provider, under that provider's key.
type permutation struct {
	fields input
	// choices say which input of each provider it has, as in "/tenants=2/regions=0".
	choices string
}

func (s strategy) permute(providers []provider) ([]input, error) {
	permutations := []permutation{{fields: input{}}}
	for _, p := range providers {
		inputs, err := p.decode()
		switch key := keyOf(p.Name); {
		case err != nil:
			return nil, err
		case len(inputs) == 0 && !s.IncludeEmptyProviders:
		case len(permutations)*len(inputs) > maxPermutations:
			return nil, fmt.Errorf("with those of %s, its inputs have more than the operator's limit of %d permutations", p.Name, maxPermutations)
		case key == "":
			return nil, fmt.Errorf("the name %q has no letter or digit, so it can't be the key of its inputs", p.Name)
		default:
			permutations = extend(permutations, key, inputs)
		}
	}
	var all []input
	for _, p := range permutations {
		if p.choices != "" {
			p.fields["id"] = checksum(p.choices[1:])
			all = append(all, p.fields)
		}
	}
	return all, nil
}

func extend(permutations []permutation, key string, inputs []input) (longer []permutation) {
	for _, p := range permutations {
		for i, chosen := range inputs {
			fields := maps.Clone(p.fields)
			fields[key] = chosen
			longer = append(longer, permutation{fields, fmt.Sprintf("%s/%s=%d", p.choices, key, i)})
		}
	}
	return longer
}

func checksum(text string) string {
	return strconv.FormatUint(uint64(adler32.Checksum([]byte(text))), 10)
}

var notInAKey = regexp.MustCompile(`[^a-z0-9]`)

// keyOf turns a provider's name into one that a template can write after a dot: "my-app.eu" becomes "my_app_eu".
func keyOf(name string) string {
	var words []string
	for word := range strings.FieldsFuncSeq(strings.ToLower(name), func(r rune) bool { return unicode.IsSpace(r) || unicode.IsPunct(r) }) {
		if kept := notInAKey.ReplaceAllString(word, ""); kept != "" {
			words = append(words, kept)
		}
	}
	return strings.Join(words, "_")
}
