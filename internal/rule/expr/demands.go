package expr

import (
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/parser"
)

// Demand is a condition that an expression puts on every element of a list. Each field is CEL.
type Demand struct {
	List, Element, Condition string
}

// Demands returns the operands of the tree's outermost && and || that have the form list.all(e, condition)
// or !list.exists(e, condition). If the tree is false, an element that fails one of them is a cause.
func (t *Tree) Demands() []Demand { return t.demands(t.Root(), false) }

func (t *Tree) demands(node ast.Expr, negated bool) []Demand {
	if node.Kind() != ast.CallKind {
		return nil
	}
	call := node.AsCall()
	switch name, args := call.FunctionName(), call.Args(); {
	case name == operators.LogicalAnd || name == operators.LogicalOr:
		return append(t.demands(args[0], negated), t.demands(args[1], negated)...)
	case name == operators.LogicalNot:
		return t.demands(args[0], !negated)
	case Loop(call) == 1 && (name == "all" && !negated || name == "exists" && negated):
		list, listErr := parser.Unparse(call.Target(), t.parsed.SourceInfo())
		condition, err := parser.Unparse(args[1], t.parsed.SourceInfo())
		if listErr != nil || err != nil {
			return nil
		}
		condition = Group(condition)
		if negated {
			condition = "!" + condition
		}
		return []Demand{{Group(list), args[0].AsIdent(), condition}}
	default:
		return nil
	}
}
