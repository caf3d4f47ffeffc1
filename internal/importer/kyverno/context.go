package kyverno

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/vapmirror/vapmirror/internal/importer/kyverno/logic"
	"github.com/vapmirror/vapmirror/internal/importer/kyverno/membership"
	"github.com/vapmirror/vapmirror/internal/importer/kyverno/source"
	"github.com/vapmirror/vapmirror/internal/importer/kyverno/variable"
)

func contextFault(context source.Context, path string) error {
	switch {
	case source.IsSet(context.APICall):
		return source.Faultf(path+".apiCall", "a policy can't call an API; write a mirror and a lookup")
	case source.IsSet(context.ImageRegistry):
		return source.Faultf(path+".imageRegistry", "a policy can't read an image's registry")
	case source.IsSet(context.GlobalReference):
		return source.Faultf(path+".globalReference", "a policy can't read a GlobalContextEntry; write a mirror and a lookup")
	case context.ConfigMap != nil:
		return source.Faultf(path+".configMap", "a ConfigMap is converted only where a lone condition asks whether a string is in one of its values")
	}
	return source.Faultf(path, "a variable of the context isn't converted")
}

// withoutUnnamedDeletes is for a rule with a lookup, which can't judge a delete. If the rule names deletes, they stay,
// and stop its conversion.
func (c *conversion) withoutUnnamedDeletes(operations []admissionv1.OperationType, v variant) []admissionv1.OperationType {
	if !slices.Contains(operations, admissionv1.Delete) || slices.ContainsFunc(v.Match.Filters(), func(f source.Filter) bool {
		return slices.Contains(f.Resources.Operations, admissionv1.Delete)
	}) {
		return operations
	}
	c.note("The rule %s names no operations, so Kyverno also refuses to delete an object that breaks it. A lookup doesn't judge deletes.", v.Name)
	return slices.DeleteFunc(slices.Clone(operations), func(o admissionv1.OperationType) bool { return o == admissionv1.Delete })
}

// addLookup converts a rule whose context is one ConfigMap. The test of membership is the lone condition of its deny, of the
// deny of its one foreach, or of its preconditions.
func (r *ruleDraft) addLookup() error {
	for i, context := range r.rule.Context {
		if cm := context.ConfigMap; i > 0 || cm == nil || strings.Contains(cm.Name+cm.Namespace, "{{") {
			return contextFault(context, source.Item(r.path+".context", i))
		}
	}
	if test, ok := r.listTest(r.rule.Preconditions, r.paths); ok && r.validate.CEL == nil {
		passes, err := r.passes(r.validate.Check, r.path+".validate", r.paths, r.wholeObject(r.paths.Pod.New))
		r.isIdle = r.isIdle || passes == logic.True
		r.lookUp(test, membership.Unless(logic.And(test.defined, passes), "["+test.key+"]"))
		return err
	}
	if err := r.addPreconditions(r.rule.Preconditions); err != nil {
		return err
	}
	if deny := r.validate.Deny; deny != nil && checksIn(r.validate.Check) == 1 {
		if test, ok := r.listTest(deny.Conditions, r.paths); ok {
			r.lookUp(test, "["+test.key+"]")
			return nil
		}
	}
	if len(r.validate.Foreach) == 1 && checksIn(r.validate.Check) == 1 && r.lookUpEach(r.validate.Foreach[0]) {
		return nil
	}
	return contextFault(r.rule.Context[0], r.path+".context[0]")
}

func (r *ruleDraft) lookUpEach(foreach source.Foreach) bool {
	operand, err := r.paths.List(foreach.List)
	if err != nil || foreach.Deny == nil || checksIn(foreach.Check) > 1 || len(foreach.Context) > 0 || source.IsSet(foreach.Preconditions) || foreach.ElementScope != nil {
		return false
	}
	list, ok := operand.Only()
	if ok && list.Type == variable.Null {
		r.isIdle = true
		return true
	}
	if !ok || list.Type != variable.List || list.Elements == "" {
		return false
	}
	list.Exists(func(element variable.Value) logic.Bool {
		var test listTest
		if test, ok = r.listTest(foreach.Deny.Conditions, r.paths.WithElement(element)); ok {
			r.lookUp(test, list.Elements+".map("+element.CEL+", "+test.key+")")
		}
		return logic.False
	})
	return ok
}

// listTest is a condition that asks whether a string is in a value of the rule's ConfigMap.
type listTest struct {
	key, field string
	defined    logic.Bool
	// holdsOutside says that the condition holds for a string that isn't listed.
	holdsOutside bool
}

func (r *ruleDraft) listTest(data json.RawMessage, paths variable.Scope) (listTest, bool) {
	conditions, err := source.ParseConditions(data, "")
	lone := slices.Concat(conditions.Any, conditions.All)
	if err != nil || len(lone) != 1 || conditions.Any != nil && len(conditions.Any) == 0 {
		return listTest{}, false
	}
	holdsOutside, isMembership := map[string]bool{"AnyIn": false, "AllIn": false, "In": false, "AnyNotIn": true, "AllNotIn": true, "NotIn": true}[lone[0].Operator]
	value, _ := lone[0].Value.(string)
	fields := variable.Fields(value)
	key, err := paths.Operand(lone[0].Key)
	if !isMembership || err != nil || len(fields) != 3 || fields[0] != r.rule.Context[0].Name || fields[1] != "data" {
		return listTest{}, false
	}
	isString := key.Test(func(v variable.Value) logic.Bool { return logic.Of(v.Type == variable.String) }) == logic.True
	text, _ := key.Scalar()
	return listTest{key: text, field: fields[2], defined: key.Defined, holdsOutside: holdsOutside}, isString
}

// lookUp demands of each key that the test doesn't hold.
func (r *ruleDraft) lookUp(test listTest, keys string) {
	cm := r.rule.Context[0].ConfigMap
	lookup := membership.InConfigMap(cmp.Or(cm.Namespace, "default"), cm.Name, test.field, keys, test.holdsOutside)
	lookup.Message = oneLine(r.validate.Message)
	r.lookups = append(r.lookups, lookup)
	r.c.note("The value %s of the ConfigMap %s must be a list of strings in JSON. Any other text fails the mirror's poll.", test.field, cm.Name)
}
