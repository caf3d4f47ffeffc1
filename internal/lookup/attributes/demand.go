package attributes

import (
	"maps"
	"slices"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"

	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// demand is how much of a value an expression can tell apart. The zero value needs a scalar as it is, and of a list or
// a map only that it is one.
type demand struct {
	// fields are those that are asked for by name. The keys are CEL.
	fields map[string]*demand
	// items is set if a list's items count, and values if any of a map's values may.
	items, values *demand
	// names says that all of a map's names count.
	names bool
	// whole says that everything counts.
	whole bool
}

func (d *demand) add(other *demand) *demand {
	if other == nil {
		return d
	}
	if d == nil {
		d = &demand{}
	}
	for name, field := range other.fields {
		if d.fields == nil {
			d.fields = map[string]*demand{}
		}
		d.fields[name] = d.fields[name].add(field)
	}
	d.items, d.values = d.items.add(other.items), d.values.add(other.values)
	d.names, d.whole = d.names || other.names, d.whole || other.whole
	return d
}

func scalar() *demand { return &demand{} }
func whole() *demand  { return &demand{whole: true} }

// ofItems returns what a demand on a list asks of each item.
func (d *demand) ofItems() *demand { return (&demand{whole: d.whole}).add(d.items) }

// tracer follows demands from an expression's result back to the names that it reads.
type tracer struct {
	scope *expr.Scope
	// locals are entry and the loop variables in scope.
	locals map[string]*demand
}

func (t tracer) with(name string) (tracer, *demand) {
	t.locals = maps.Clone(t.locals)
	t.locals[name] = scalar()
	return t, t.locals[name]
}

// trace records what is needed of the locals for a node's value to meet a demand.
func (t tracer) trace(node ast.Expr, wanted *demand) {
	switch node.Kind() {
	case ast.IdentKind:
		if local := t.locals[node.AsIdent()]; local != nil {
			local.add(wanted)
		} else if node.AsIdent() == "."+entryName { // Which of several such names this means depends on the version of CEL.
			t.locals[entryName].add(whole())
		}
	case ast.SelectKind:
		t.trace(node.AsSelect().Operand(), &demand{fields: map[string]*demand{expr.Quote(node.AsSelect().FieldName()): wanted}})
	case ast.ListKind:
		for _, item := range node.AsList().Elements() {
			t.trace(item, wanted.ofItems())
		}
	case ast.MapKind, ast.StructKind:
		for _, member := range expr.Members(node) {
			t.trace(member, whole())
		}
	case ast.CallKind:
		if call := node.AsCall(); expr.Loop(call) > 0 {
			t.traceLoop(call, wanted)
		} else {
			t.traceCall(call, wanted)
		}
	default:
	}
}

func (t tracer) traceLoop(call ast.CallExpr, wanted *demand) {
	args := call.Args()
	inner, item := t.with(args[0].AsIdent())
	for _, second := range args[1:expr.Loop(call)] {
		inner, _ = inner.with(second.AsIdent())
	}
	body, source := args[len(args)-1], &demand{items: item, names: true}
	switch name := call.FunctionName(); {
	case expr.Loop(call) == 1 && slices.Contains([]string{"all", "exists", "exists_one", "existsOne"}, name):
		inner.trace(body, scalar())
	case name == "filter":
		inner.trace(body, scalar())
		item.add(wanted.ofItems())
	case name == "map":
		inner.trace(args[1], scalar()) // With three arguments, this is a condition.
		inner.trace(body, wanted.ofItems())
	case name == "optMap", name == "optFlatMap":
		inner.trace(body, wanted)
		source = item
	default:
		for _, arg := range args[expr.Loop(call):] {
			inner.trace(arg, whole())
		}
		source = whole()
	}
	t.trace(call.Target(), source)
}

// passesOn are the functions whose result is an operand or, for a sum of lists, has their items.
var passesOn = []string{"dyn", "orValue", "or", "value", "of", operators.Add}

// ofScalars are the functions that fail on a list or a map, or tell only its type. None gives a list or a map.
var ofScalars = []string{
	operators.LogicalAnd, operators.LogicalOr, operators.LogicalNot, operators.Negate, operators.Subtract, operators.Multiply, operators.Divide,
	operators.Modulo, operators.Less, operators.LessEquals, operators.Greater, operators.GreaterEquals, "has", "hasValue", "type",
	"string", "int", "uint", "double", "bool", "timestamp", "duration", "quantity", "isQuantity", "semver", "isSemver", "ip", "isIP", "cidr", "isCIDR",
	"containsIP", "containsCIDR", "startsWith", "endsWith", "contains", "matches", "find", "lowerAscii", "upperAscii", "trim", "replace", "substring",
	"isLessThan", "isGreaterThan", "compareTo", "quote",
}

func (t tracer) traceCall(call ast.CallExpr, wanted *demand) {
	operands := call.Args()
	if call.IsMemberFunction() {
		operands = append([]ast.Expr{call.Target()}, operands...)
	}
	each := whole()
	switch name := call.FunctionName(); {
	case name == operators.OptSelect, name == operators.Index, name == operators.OptIndex:
		t.trace(operands[0], t.ofIndexed(operands[1], wanted))
		operands, each = operands[1:], scalar()
	case name == operators.Conditional:
		t.trace(operands[0], scalar())
		operands, each = operands[1:], wanted
	case name == operators.Equals, name == operators.NotEquals:
		t.trace(operands[0], t.toCompareWith(operands[1]))
		operands, each = operands[1:], t.toCompareWith(operands[0])
	case name == operators.In:
		t.trace(operands[0], t.toCompareWith(operands[1]).ofItems())
		each = t.ofIndexed(operands[0], scalar())
		each.names, each.values, each.items = each.fields == nil, nil, t.toCompareWith(operands[0])
		operands = operands[1:]
	case name == "size", name == "join", name == "split":
		each = &demand{items: scalar(), names: true}
	case isSetsCall(call):
		// The functions of sets compare the items of two lists.
		t.trace(operands[1], t.toCompareWith(operands[2]))
		operands, each = operands[2:], t.toCompareWith(operands[1])
	case slices.Contains(passesOn, name):
		each = wanted
	case slices.Contains(ofScalars, name):
		each = scalar()
	}
	for _, operand := range operands {
		t.trace(operand, each)
	}
}

func isSetsCall(call ast.CallExpr) bool {
	return call.IsMemberFunction() && call.Target().AsIdent() == "sets" && len(call.Args()) == 2
}

// ofIndexed returns the demand on a list or a map from which an index takes what is wanted. Two indexes that aren't
// constant are common, and can't fail, so the decoder works them out itself. A map that they index may then be of any size.
func (t tracer) ofIndexed(index ast.Expr, wanted *demand) *demand {
	field := func(name string) *demand { return &demand{fields: map[string]*demand{name: wanted}} }
	if name, isText := index.AsLiteral().(types.String); isText {
		return field(expr.Quote(string(name)))
	}
	switch path := t.globalPath(index); {
	case index.Kind() == ast.LiteralKind:
		return &demand{items: wanted}
	case slices.Equal(path, expr.Path{"key"}):
		return field("string(k.key)")
	case slices.Equal(path, expr.Path{"request", "namespace"}):
		return field("string(request.?namespace.orValue(''))")
	default:
		return &demand{items: wanted, values: wanted}
	}
}
