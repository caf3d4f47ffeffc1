package variable

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/vapmirror/vapmirror/internal/importer/kyverno/logic"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// place is a value that some steps lead to, and that may be missing.
type place struct {
	// plain fails where the value is missing, and optional is then empty. They are the same before the first step.
	plain, optional string
	schema          Schema
	fields          []string
	// isNull is true where the path starts at null. Kyverno then gives null, where a missing field is an error.
	isNull logic.Bool
	taken  map[string]bool
	// names is set if a string at the path's end is to get a variable. isOld says that it lies in the old object.
	names *Names
	isOld bool
}

func (p place) field(name string) place {
	if expr.IsName(name) {
		p.plain += "." + name
	} else {
		p.plain += "[" + expr.Quote(name) + "]"
	}
	p.optional = expr.Optional(p.optional, []string{name})
	p.schema = p.schema.field(name)
	return p.below(name)
}

func (p place) index(index int) place {
	p.plain += fmt.Sprintf("[%d]", index)
	p.optional += fmt.Sprintf("[?%d]", index)
	p.schema = p.schema.item()
	return p.below("")
}

func (p place) below(name string) place {
	if p.fields != nil {
		p.fields = append(slices.Clone(p.fields), name)
	}
	return p
}

func (p place) has() logic.Bool {
	if p.optional == p.plain {
		return logic.Not(p.isNull)
	}
	return logic.And(logic.Not(p.isNull), logic.Call(p.optional+".hasValue()"))
}

func (p place) or(fallback string) string {
	if p.optional == p.plain {
		return p.plain
	}
	return p.optional + ".orValue(" + fallback + ")"
}

func (p place) value() Value {
	value := Value{Type: p.schema.jsonType(), CEL: p.plain, Fields: p.fields, schema: p.schema}
	isValidated := !strings.Contains(p.plain, "variables.") // A template's namespace may be any text.
	value.IsName = p.plain == "request.namespace" || isValidated && slices.Contains([]string{"apiVersion", "kind", "metadata.namespace"}, strings.Join(p.fields, "."))
	value.Elements = p.elements()
	value.exists = func(test Test) logic.Bool { return p.loop(p.elements(), nil, test) }
	return value
}

// elements gives a list's elements, or a lone value as one.
func (p place) elements() string {
	if p.schema.jsonType() == List {
		return p.or("[]")
	}
	return fmt.Sprintf("(type(%[1]s) == list ? %[1]s : [%[2]s])", "dyn("+p.or("[]")+")", p.plain)
}

// follow returns what the steps give, with a fallback in place of a value that is missing, empty or false.
func (p place) follow(steps []step, fallback *Value) (Operand, error) {
	null := Value{Type: Null, IsConstant: true}
	if p.isNull == logic.True {
		return always(ptr.Deref(fallback, null)), nil
	}
	defined, isNull := logic.True, p.isNull
	for i, s := range steps {
		switch {
		case s.projects():
			return p.project(steps[i:], fallback)
		case s.field != "":
			p = p.field(s.field)
		default:
			// An index past the end gives null, and so do all steps after it.
			defined = logic.And(defined, logic.Or(isNull, p.has()))
			p = p.index(s.index)
			isNull = logic.Not(p.has())
		}
	}
	if fallback != nil {
		return p.withFallback(*fallback)
	}
	if isNull != logic.Not(p.has()) {
		defined = logic.And(defined, logic.Or(isNull, p.has()))
	}
	if p.schema.jsonType() == Unknown {
		isNull = logic.Or(isNull, logic.Compare(p.plain, "==", "null"))
	}
	value := p.value()
	if value.Type == String {
		value.CEL = p.named(value.CEL)
	}
	loopsSafely := p.isNull == logic.False && p.schema.jsonType() == List
	return Operand{Defined: defined, cases: possible(branch{logic.Not(isNull), value}, null), loopsSafely: loopsSafely}, nil
}

// possible leaves out a case that can't occur.
func possible(first branch, otherwise Value) []branch {
	if first.test == logic.True {
		return []branch{first}
	}
	return []branch{first, {logic.True, otherwise}}
}

func (p place) withFallback(fallback Value) (Operand, error) {
	value := p.value()
	var isSet logic.Bool
	switch value.Type {
	case String:
		value.CEL = p.named(p.or("''"))
		isSet = logic.Compare(value.CEL, "!=", "''")
	case Bool:
		value.CEL = p.or("false")
		isSet = logic.Compare(value.CEL, "==", "true")
	case Int:
		isSet = p.has()
	case List, Map:
		isSet = logic.Compare("size("+p.or("[]")+")", ">", "0")
	default:
		isSet = logic.Not(logic.Compare(p.or("null"), "in", "[dyn(null), dyn(''), dyn(false), dyn([]), dyn({})]"))
	}
	isSet = logic.And(logic.Not(p.isNull), isSet)
	isEmpty := fallback.Type == String && fallback.Text == "" || fallback.Type == Bool && fallback.Text == "false" || fallback.Type == List && len(fallback.Items) == 0
	if fallback.Type == value.Type && isEmpty && p.isNull == logic.False {
		return always(value), nil
	}
	return Operand{Defined: logic.True, cases: possible(branch{isSet, value}, fallback)}, nil
}

// project takes steps of which the first goes on with every element of a list. What is missing is left out, and only
// a missing first list gives null.
func (p place) project(steps []step, fallback *Value) (Operand, error) {
	if slices.ContainsFunc(steps, func(s step) bool { return s.field == "" && !s.projects() }) {
		return Operand{}, errors.New("an index after [] isn't converted")
	}
	if last := len(steps) - 1; last > 0 && steps[last].each && steps[last-1].projects() {
		steps = steps[:last] // No kind has a list of lists.
	}
	list := Value{Type: List, exists: func(test Test) logic.Bool { return p.gather(steps, test) }}
	if len(steps) == 1 && steps[0].each {
		list.Elements = p.elements()
	} else if len(steps) == 1 {
		_, list.Elements = p.join(steps[0].fields)
	}
	isSet, otherwise := p.has(), Value{Type: Null, IsConstant: true}
	if steps[0].each && p.schema.jsonType() != List {
		isSet = logic.And(isSet, logic.Compare("type("+p.plain+")", "==", "list"))
	}
	if fallback != nil {
		if fallback.Type == List && len(fallback.Items) == 0 && p.isNull == logic.False {
			return always(list), nil
		}
		isSet, otherwise = logic.And(logic.Not(p.isNull), list.exists(func(Value) logic.Bool { return logic.True })), *fallback
	}
	return Operand{Defined: logic.True, cases: possible(branch{isSet, list}, otherwise), loopsSafely: p.isNull == logic.False && isSet == p.has()}, nil
}

// gather is true if a test holds for one of the values that the steps lead to.
func (p place) gather(steps []step, test Test) logic.Bool {
	if len(steps) == 0 {
		return logic.And(p.has(), test(p.value()))
	}
	switch s := steps[0]; {
	case s.each:
		return p.loop(p.elements(), steps[1:], test)
	case s.fields != nil:
		joined, list := p.join(s.fields)
		return joined.loop(list, steps[1:], test)
	default:
		return p.field(s.field).gather(steps[1:], test)
	}
}

// join returns the lists of several fields as one, and a place that describes it.
func (p place) join(names []string) (joined place, list string) {
	joined = p.field(names[0])
	var lists []string
	var schema Schema
	for _, name := range names {
		lists, schema = append(lists, p.field(name).elements()), append(schema, p.field(name).schema...)
		if !strings.HasSuffix(strings.ToLower(name), "containers") {
			joined.fields = nil // Only lists of containers are known to have items of one shape.
		}
	}
	if joined.schema != nil {
		joined.schema = schema
	}
	return joined, "(" + strings.Join(lists, " + ") + ")"
}

func (p place) loop(list string, steps []step, test Test) logic.Bool {
	name := p.itemName()
	p.taken[name] = true
	defer delete(p.taken, name)
	item := p.index(0)
	if p.schema.jsonType() != List && p.schema.jsonType() != Unknown {
		item.schema, item.fields = p.schema, p.fields
	}
	item.plain, item.optional, item.isNull = name, name, logic.False
	return logic.Exists(list, name, item.gather(steps, test))
}

// itemName names an element after its list, where that can't clash with a name of CEL's.
func (p place) itemName() string {
	base := "item"
	for plural, singular := range map[string]string{"containers": "container", "volumes": "volume", "ports": "port", "rules": "rule", "verbs": "verb"} {
		if strings.HasSuffix(strings.ToLower(p.plain), plural) {
			base = singular
		}
	}
	name := base
	for i := 2; p.taken[name]; i++ {
		name = fmt.Sprint(base, i)
	}
	return name
}
