package argo

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// parameters fill in a template once. Their values have the Go types that Argo CD gives them, since a template's
// functions tell those apart.
type parameters = map[string]any

// addValues adds a generator's values, which may use its parameters but not each other.
func (e *expander) addValues(values parameters, templates map[string]string) error {
	filled := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(templates)) {
		text, err := e.fill(templates[key], values)
		if err != nil {
			return err
		}
		filled[key] = text
	}
	e.addMap(values, "values", filled)
	return nil
}

// addMap adds texts under one name, in the set's style of template.
func (e *expander) addMap(values parameters, name string, texts map[string]string) {
	if e.goTemplate && len(texts) > 0 {
		values[name] = texts
		return
	}
	for key, text := range texts {
		values[name+"."+key] = text
	}
}

// flatten gives each value as text, under its keys joined by dots.
func flatten(values parameters) map[string]string {
	flat := map[string]string{}
	var add func(name string, value any)
	add = func(name string, value any) {
		switch typed := value.(type) {
		case parameters:
			for key, child := range typed {
				add(name+"."+key, child)
			}
		case map[string]string:
			for key, child := range typed {
				add(name+"."+key, child)
			}
		case []any:
			for i, child := range typed {
				add(name+"."+strconv.Itoa(i), child)
			}
		default:
			flat[name] = fmt.Sprint(value)
		}
	}
	for name, value := range values {
		add(name, value)
	}
	return flat
}

// selected keeps the parameters that a generator's selector matches. Unlike a label selector, it allows any value,
// such as a URL.
func selected(all []parameters, selector *metav1.LabelSelector) ([]parameters, error) {
	if selector == nil {
		return all, nil
	}
	requirements := slices.Clone(selector.MatchExpressions)
	for key, value := range selector.MatchLabels {
		requirements = append(requirements, metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOpIn, Values: []string{value}})
	}
	for _, r := range requirements {
		comparesValues := r.Operator == metav1.LabelSelectorOpIn || r.Operator == metav1.LabelSelectorOpNotIn
		testsPresence := r.Operator == metav1.LabelSelectorOpExists || r.Operator == metav1.LabelSelectorOpDoesNotExist
		if !comparesValues && !testsPresence || comparesValues == (len(r.Values) == 0) {
			return nil, fmt.Errorf("a selector's test of %s must be In or NotIn with values, or Exists or DoesNotExist without", r.Key)
		}
	}
	return slices.DeleteFunc(all, func(values parameters) bool {
		flat := flatten(values)
		return slices.ContainsFunc(requirements, func(r metav1.LabelSelectorRequirement) bool {
			value, has := flat[r.Key]
			found := has && (len(r.Values) == 0 || slices.Contains(r.Values, value))
			return found == (r.Operator == metav1.LabelSelectorOpNotIn || r.Operator == metav1.LabelSelectorOpDoesNotExist)
		})
	}), nil
}
