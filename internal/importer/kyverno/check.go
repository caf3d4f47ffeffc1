package kyverno

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/utils/ptr"

	"github.com/vapmirror/vapmirror/internal/importer/kyverno/condition"
	"github.com/vapmirror/vapmirror/internal/importer/kyverno/logic"
	"github.com/vapmirror/vapmirror/internal/importer/kyverno/match"
	"github.com/vapmirror/vapmirror/internal/importer/kyverno/pattern"
	"github.com/vapmirror/vapmirror/internal/importer/kyverno/source"
	"github.com/vapmirror/vapmirror/internal/importer/kyverno/variable"
)

// matcher is true if the value that patterns apply to meets a check's.
type matcher func(check source.Check, path string) (logic.Bool, error)

func checksIn(check source.Check) int {
	isSet := []bool{check.Pattern != nil, check.AnyPattern != nil, check.Deny != nil, len(check.Foreach) > 0}
	return len(slices.DeleteFunc(isSet, func(is bool) bool { return !is }))
}

// passes is true where Kyverno passes or skips a check.
func (r *ruleDraft) passes(check source.Check, path string, paths variable.Scope, matches matcher) (logic.Bool, error) {
	switch {
	case checksIn(check) != 1:
		return logic.False, source.Faultf(path, "must have exactly one of pattern, anyPattern, deny and foreach")
	case check.Deny != nil:
		outcome, err := condition.Convert(check.Deny.Conditions, path+".deny.conditions", paths)
		return outcome.Fails, err
	case len(check.Foreach) == 0:
		return matches(check, path)
	}
	var loops []logic.Bool
	for i, foreach := range check.Foreach {
		loop, err := r.passesEach(foreach, source.Item(path+".foreach", i), paths, matches)
		if err != nil {
			return logic.False, err
		}
		loops = append(loops, loop)
	}
	return logic.And(loops...), nil
}

// passesEach skips a list that is missing, and an element whose preconditions can't be worked out, as Kyverno does.
func (r *ruleDraft) passesEach(foreach source.Foreach, path string, paths variable.Scope, outer matcher) (logic.Bool, error) {
	if len(foreach.Context) > 0 {
		return logic.False, contextFault(foreach.Context[0], path+".context[0]")
	}
	list, err := paths.List(foreach.List)
	if err != nil {
		return logic.False, source.Faultf(path+".list", "%v", err)
	}
	var faults []error
	violates := func(element variable.Value) logic.Bool {
		if element.IsConstant {
			faults = append(faults, source.Faultf(path+".list", "only an empty list is converted after ||"))
			return logic.False
		}
		paths := paths.WithElement(element)
		applies, err := condition.Convert(foreach.Preconditions, path+".preconditions", paths)
		if err == nil && !applies.IsCertain() {
			r.c.note("The rule %s skips an element for which a precondition reads a missing field, as Kyverno 1.19 does. Kyverno 1.17 refuses the request. To be sure, give the variable a default with ||.", r.rule.Name)
		}
		passes, fault := r.passes(foreach.Check, path, paths, r.element(element, foreach.ElementScope, outer))
		faults = append(faults, err, fault)
		if ptr.Deref(foreach.ElementScope, false) {
			return logic.Or(logic.Not(isMap(element)), logic.And(applies.Holds, logic.Not(passes)))
		}
		return logic.And(applies.Holds, logic.Not(passes))
	}
	violated := list.Loop(violates)
	return logic.Not(violated), cmp.Or(faults...)
}

func isMap(element variable.Value) logic.Bool {
	if element.Type == variable.Unknown {
		return logic.Compare("type("+element.CEL+")", "==", "map")
	}
	return logic.Of(element.Type == variable.Map)
}

// element matches patterns with an element of a foreach. If that is no map, Kyverno goes on with the value around it.
func (r *ruleDraft) element(element variable.Value, isScoped *bool, outer matcher) matcher {
	if !ptr.Deref(isScoped, true) || isMap(element) == logic.False {
		return r.unshifted(outer)
	}
	var shape pattern.Shape
	if element.Fields != nil {
		shape = r.shape
	}
	for _, field := range element.Fields {
		if field == "" {
			shape = shape.Item()
		} else {
			shape = shape.Field(field)
		}
	}
	return func(check source.Check, path string) (logic.Bool, error) {
		matches, err := r.matches(pattern.Target{Root: element.CEL, Shape: shape, Element: true}, check, path)
		if err != nil || isMap(element) == logic.True {
			return matches, err
		}
		otherwise, err := r.unshifted(outer)(check, path)
		return logic.If(isMap(element), matches, otherwise), err
	}
}

// unshifted refuses what Kyverno would match with a whole controller in place of its template.
func (r *ruleDraft) unshifted(outer matcher) matcher {
	if len(r.rule.targets) == 0 {
		return outer
	}
	return func(_ source.Check, path string) (logic.Bool, error) {
		return logic.False, source.Faultf(path, "a pattern that may not apply to the element isn't converted in a rule for Pods' controllers")
	}
}

// wholeObject matches patterns with the object, of which a delete has none.
func (r *ruleDraft) wholeObject(root string) matcher {
	return func(check source.Check, path string) (logic.Bool, error) {
		matches, err := r.matches(pattern.Target{Root: root, Shape: r.shape}, check, path)
		deletes := match.IsOperation(r.scope.Operations, func(o admissionv1.OperationType) bool { return o == admissionv1.Delete })
		return logic.Or(deletes, matches), err
	}
}

func (r *ruleDraft) matches(target pattern.Target, check source.Check, path string) (logic.Bool, error) {
	var cel string
	var err error
	written := check.Pattern
	if written != nil {
		path += ".pattern"
		cel, err = target.Pattern(written)
	} else {
		path, written = path+".anyPattern", check.AnyPattern
		cel, err = target.AnyPattern(check.AnyPattern)
	}
	if fault, ok := errors.AsType[*pattern.Fault](err); ok {
		if fault.Path != "" && !strings.HasPrefix(fault.Path, "[") {
			path += "."
		}
		return logic.False, source.Faultf(path+fault.Path, "%s", fault.Reason)
	}
	for _, note := range pattern.Notes(written) {
		r.c.note("In the rule %s: %s", r.rule.Name, note)
	}
	return logic.Text(cel), err
}
