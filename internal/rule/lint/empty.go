package lint

import (
	"slices"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"

	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// outcome is what can be known of an expression when the param's list is empty and the object isn't known.
type outcome int

const (
	unknown outcome = iota
	isTrue
	isFalse
	// isEmpty is an empty list, map or string, or a field that isn't there.
	isEmpty
	isZero
	isOne
)

func truth(holds bool) outcome {
	if holds {
		return isTrue
	}
	return isFalse
}

func (o outcome) not() outcome {
	if o != isTrue && o != isFalse {
		return unknown
	}
	return truth(o == isFalse)
}

// whenEmpty evaluates an expression as far as it can, supposing that the param's list is empty.
func (l *linter) whenEmpty(source string) outcome {
	tree, err := expr.Parse(source)
	if err != nil {
		return unknown
	}
	return (&emptyListEvaluator{linter: l, variables: map[ast.Expr]outcome{}}).of(tree.Root())
}

type emptyListEvaluator struct {
	*linter
	// variables remembers each variable's outcome.
	variables map[ast.Expr]outcome
}

func (e *emptyListEvaluator) of(node ast.Expr) outcome {
	if path, _ := expr.PathOf(node); path != nil {
		return e.ofPath(e.scope.Resolve(path))
	}
	switch node.Kind() {
	case ast.LiteralKind:
		switch value := node.AsLiteral().Value(); value {
		case true, false:
			return truth(value == true)
		case "":
			return isEmpty
		case int64(0):
			return isZero
		case int64(1):
			return isOne
		}
	case ast.ListKind:
		if node.AsList().Size() == 0 {
			return isEmpty
		}
	case ast.MapKind:
		if node.AsMap().Size() == 0 {
			return isEmpty
		}
	case ast.CallKind:
		return e.ofCall(node.AsCall())
	default:
	}
	return unknown
}

func (e *emptyListEvaluator) ofPath(path expr.Path) outcome {
	if definition := e.scope.Variable(path); definition != nil {
		if _, seen := e.variables[definition]; !seen {
			e.variables[definition] = e.of(definition)
		}
		return e.variables[definition]
	}
	if path.HasPrefix("params", "spec", "entries") || path.HasPrefix("params", "spec", "keep") || path.HasPrefix("params", "data") {
		return isEmpty
	}
	return unknown
}

func (e *emptyListEvaluator) ofCall(call ast.CallExpr) outcome {
	operands := call.Args()
	if call.IsMemberFunction() {
		operands = append([]ast.Expr{call.Target()}, operands[expr.Loop(call):]...)
	}
	var values []outcome
	for _, operand := range operands {
		values = append(values, e.of(operand))
	}
	if len(values) == 0 {
		return unknown
	}
	first, last := values[0], values[len(values)-1]
	switch name := call.FunctionName(); name {
	case operators.LogicalNot:
		return first.not()
	case operators.LogicalOr:
		return shortCircuit(values, isTrue)
	case operators.LogicalAnd:
		return shortCircuit(values, isFalse)
	case operators.Conditional:
		return choose(first, values[1], last)
	case operators.Equals, operators.NotEquals, operators.Less, operators.LessEquals, operators.Greater, operators.GreaterEquals:
		return compare(name, first, last)
	case "has":
		if first == isEmpty {
			path, _ := expr.PathOf(operands[0])
			path = e.scope.Resolve(path)
			return truth(path.HasPrefix("params", "spec") && len(path) == 3) // An Allowlist always has entries and keep.
		}
		return unknown
	default:
		return ofCollection(name, first, last)
	}
}

func ofCollection(function string, first, last outcome) outcome {
	switch {
	case function == operators.In && last == isEmpty:
		return isFalse
	case function == "all" && (first == isEmpty || last == isTrue):
		return isTrue
	case (function == "exists" || function == "exists_one") && (first == isEmpty || last == isFalse):
		return isFalse
	case function == "filter" && last == isFalse:
		return isEmpty
	case first != isEmpty:
		return unknown
	case function == "size":
		return isZero
	case function == "hasValue", function == "contains":
		return isFalse
	case function == "orValue":
		return last
	case slices.Contains([]string{operators.OptIndex, operators.OptSelect, "optMap", "optFlatMap"}, function):
		return isEmpty
	case slices.Contains([]string{"map", "filter", "split", "trim", "lowerAscii", "string", "dyn"}, function):
		return isEmpty
	default:
		return unknown
	}
}

// shortCircuit evaluates || or &&. The decisive outcome is the one that settles the result alone: true for ||, false for &&.
func shortCircuit(values []outcome, decisive outcome) outcome {
	switch {
	case slices.Contains(values, decisive):
		return decisive
	case slices.ContainsFunc(values, func(o outcome) bool { return o != decisive.not() }):
		return unknown
	default:
		return decisive.not()
	}
}

func choose(condition, then, otherwise outcome) outcome {
	switch {
	case condition == isTrue, then == otherwise:
		return then
	case condition == isFalse:
		return otherwise
	default:
		return unknown
	}
}

func compare(operator string, left, right outcome) outcome {
	sizes := map[outcome]int{isEmpty: 0, isZero: 0, isOne: 1}
	a, leftKnown := sizes[left]
	b, rightKnown := sizes[right]
	if !leftKnown || !rightKnown {
		return unknown
	}
	return truth(map[string]bool{
		operators.Equals: a == b, operators.NotEquals: a != b, operators.Less: a < b,
		operators.LessEquals: a <= b, operators.Greater: a > b, operators.GreaterEquals: a >= b,
	}[operator])
}
