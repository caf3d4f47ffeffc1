package argo

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"dario.cat/mergo"

	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/util/panics"
)

// matrix combines two generators. The second may use the parameters of the first.
func (e *expander) matrix(generators []fields) (all []parameters, err error) {
	if len(generators) != 2 {
		return nil, errors.New("a matrix needs exactly two generators")
	}
	firsts, err := e.generate(generators[0], nil)
	if err != nil {
		return nil, err
	}
	for _, first := range firsts {
		seconds, err := e.generate(generators[1], first)
		if err != nil {
			return nil, err
		}
		for _, second := range seconds {
			both, err := e.combined(first, second)
			if err != nil {
				return nil, err
			}
			all = append(all, both)
		}
		if len(all) > maxApplications {
			return nil, errTooMany
		}
	}
	return all, nil
}

// combined returns the parameters of a matrix's two generators. Under goTemplate the first wins, and otherwise the two
// must agree.
func (e *expander) combined(first, second parameters) (parameters, error) {
	both := parameters{}
	if e.goTemplate {
		err := errors.Join(mergeInto(both, second), mergeInto(both, first))
		return both, err
	}
	for key, value := range first {
		both[key] = fmt.Sprint(value)
	}
	for _, key := range slices.Sorted(maps.Keys(second)) {
		text := fmt.Sprint(second[key])
		if other, has := both[key]; has && other != text {
			return nil, fmt.Errorf("the two generators of a matrix give %s different values", key)
		}
		both[key] = text
	}
	return both, nil
}

// merge returns the parameters of the first generator, each overridden by those of later ones that have its keys.
func (e *expander) merge(g combination) (base []parameters, err error) {
	if len(g.Generators) < 2 || len(g.MergeKeys) == 0 {
		return nil, errors.New("a merge needs at least two generators, and one of mergeKeys")
	}
	if base, err = e.generate(g.Generators[0], nil); err != nil {
		return nil, err
	}
	// Nobody can tell what overrides an entry whose key is unknown. Whatever made it so has been reported.
	base = slices.DeleteFunc(base, func(values parameters) bool {
		return e.Clusters.hasUnknowns() && strings.Contains(mergeKey(values, g.MergeKeys), manifest.StandIn)
	})
	byKey, err := byMergeKey(base, g.MergeKeys)
	if err != nil {
		return nil, err
	}
	for _, generator := range g.Generators[1:] {
		all, err := e.generate(generator, nil)
		if err != nil {
			return nil, err
		}
		overrides, err := byMergeKey(all, g.MergeKeys)
		if err != nil {
			return nil, err
		}
		for _, key := range slices.Sorted(maps.Keys(byKey)) {
			if err := e.override(byKey[key], overrides[key]); err != nil {
				return nil, err
			}
		}
	}
	return base, nil
}

func (e *expander) override(values, over parameters) error {
	if len(over) == 0 || values == nil {
		return nil
	}
	if e.goTemplate {
		return mergeInto(values, over)
	}
	maps.Copy(values, over)
	return nil
}

// mergeInto merges deeply, with the library that Argo CD uses. That panics on two maps of different types.
func mergeInto(values, over parameters) (err error) {
	if panics.Catch(func() { err = mergo.Merge(&values, over, mergo.WithOverride) }) != nil {
		return errors.New("under goTemplate, Argo CD can't merge a generator's values or labels with a map of the same name from a list or a file; rename that map")
	}
	return err
}

func byMergeKey(all []parameters, names []string) (map[string]parameters, error) {
	byKey := map[string]parameters{}
	for _, values := range all {
		key := mergeKey(values, names)
		if _, repeated := byKey[key]; repeated && !strings.Contains(key, manifest.StandIn) {
			return nil, fmt.Errorf("a generator of a merge gives the keys %s twice", key)
		}
		byKey[key] = values
	}
	return byKey, nil
}

// mergeKey takes each name as a whole, so under goTemplate one with a dot finds no nested value.
func mergeKey(values parameters, names []string) string {
	key := parameters{}
	for _, name := range names {
		key[name] = values[name]
	}
	text, _ := json.Marshal(key) // Parameters are plain data.
	return string(text)
}
