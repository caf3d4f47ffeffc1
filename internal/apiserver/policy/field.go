package policy

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/admission/plugin/cel"

	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// field is a part of an object that an expression reads.
type field struct {
	// steps are the path's parts as they are written, such as ".spec" and "[0]".
	steps []string
	// value is nil if the object lacks the field.
	value any
}

func (f field) String() string { return strings.TrimPrefix(strings.Join(f.steps, ""), ".") }

func (f field) child(name string) field {
	object, _ := f.value.(map[string]any)
	return field{append(slices.Clip(f.steps), expr.Step(name)), object[name]}
}

func (f field) children() (children []field) {
	switch value := f.value.(type) {
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			children = append(children, f.child(name))
		}
	case []any:
		for i, element := range value {
			children = append(children, field{append(slices.Clip(f.steps), fmt.Sprintf("[%d]", i)), element})
		}
	}
	return children
}

// read returns the innermost parts of the field that are read. A list that the object lacks is left out, since a loop
// over it can't be what failed.
func (f field) read(reads *expr.ReadSet) (parts []field) {
	_, isMap := f.value.(map[string]any)
	_, isList := f.value.([]any)
	switch {
	case reads == nil, f.value == nil && reads.Each != nil:
	case isList && !reads.Whole && reads.Each != nil && len(reads.Each.Fields) > 0:
		for _, element := range f.children() {
			parts = append(parts, element.read(reads.Each)...)
		}
	case isMap && !reads.Whole && reads.Each == nil && len(reads.Fields) > 0:
		for _, named := range reads.Fields {
			parts = append(parts, f.child(named.Name).read(named.ReadSet)...)
		}
	default:
		return []field{f}
	}
	return parts
}

// scalars returns all that is neither a map nor a list, in and below the fields.
func scalars(fields []field) (found []field) {
	for _, f := range fields {
		if children := f.children(); len(children) > 0 {
			found = append(found, scalars(children)...)
		} else {
			found = append(found, f)
		}
	}
	return found
}

// rootOf returns a whole object as a field. If it can't be converted the field has no value, so nothing is found in it.
func rootOf(object runtime.Object) field {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err != nil {
		return field{}
	}
	return field{value: content}
}

// incidental are the fields that expressions read for exceptions and leases. A finding is taken to be about one of them
// only if its expression reads nothing else.
var incidental = []string{"apiVersion", "kind", "metadata.name", "metadata.namespace", "metadata.creationTimestamp", "metadata.managedFields"}

func (f field) isIncidental() bool {
	return slices.ContainsFunc(incidental, func(path string) bool { return f.String() == path || strings.HasPrefix(f.String(), path+"[") })
}

// fieldOf returns the path of the field that a finding is about, or "" if that can't be told.
func (r *recorder) fieldOf(finding report.Finding, failure Failure) string {
	if finding.Validation == nil {
		return ""
	}
	source := r.policy.original().Definition.Spec.Validations[*finding.Validation].Expression
	fields := r.fieldsRead(source)
	relevant := slices.DeleteFunc(slices.Clone(fields), field.isIncidental)
	if len(relevant) > 0 {
		fields = relevant
	}
	if finding.Subject != "" {
		return fieldWithKey(finding.Subject, fields).String()
	}
	if culprit := r.failingElement(source, failure); culprit.steps != nil {
		fields = slices.DeleteFunc(fields, func(f field) bool { return !expr.Path(f.steps).HasPrefix(culprit.steps...) })
		if len(fields) == 0 {
			return culprit.String()
		}
	}
	return enclosing(fields).String()
}

func (r *recorder) fieldsRead(source string) []field {
	return r.request.root().read(r.policy.readsFor(r.request.facts(), source).Field(cel.ObjectVarName))
}

// fieldWithKey returns the first field whose value is the key. A key may be cut from a longer text, so failing that it
// returns the only field that contains the key, or else the field that encloses them all.
func fieldWithKey(key string, fields []field) field {
	var containing []field
	for _, f := range scalars(fields) {
		switch text := fmt.Sprint(f.value); {
		case f.value == nil:
		case text == key:
			return f
		case strings.Contains(text, key):
			containing = append(containing, f)
		}
	}
	if len(containing) == 1 {
		return containing[0]
	}
	return enclosing(fields)
}

// enclosing returns the innermost field that holds all of the fields. If several fields share only a top-level one,
// such as spec, it returns none, since that wouldn't help a reader.
func enclosing(fields []field) field {
	if len(fields) == 0 {
		return field{}
	}
	steps := fields[0].steps
	for _, f := range fields[1:] {
		for !expr.Path(f.steps).HasPrefix(steps...) {
			steps = steps[:len(steps)-1]
		}
	}
	if len(fields) > 1 && len(steps) < 2 {
		return field{}
	}
	return field{steps: steps}
}

// failingElement finds, for an expression such as list.all(e, condition), the first element that fails the condition.
// It does so by evaluating the condition for each element.
func (r *recorder) failingElement(source string, failure Failure) field {
	demands, _ := r.policy.demands.Get(source, func() ([]expr.Demand, error) {
		tree, err := expr.Parse(source)
		if err != nil {
			return nil, err
		}
		return tree.Demands(), nil
	})
	for _, demand := range demands {
		marks, err := failure.Strings(fmt.Sprintf("%s.map(%s, %s ? 'passes' : 'fails')", demand.List, demand.Element, demand.Condition))
		index := slices.Index(marks, "fails")
		if err != nil || index < 0 {
			continue
		}
		sources := slices.DeleteFunc(r.fieldsRead(demand.List), func(f field) bool { return f.value == nil })
		if len(sources) == 1 && len(sources[0].children()) == len(marks) {
			if _, isList := sources[0].value.([]any); isList {
				return sources[0].children()[index]
			}
		}
		// The list is computed, as variables.images is. If its elements are strings, look for the failing one in the
		// object.
		if texts, err := failure.Strings(demand.List); err == nil && len(texts) == len(marks) {
			return fieldWithKey(texts[index], sources)
		}
	}
	return field{}
}
