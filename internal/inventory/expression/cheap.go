package expression

import (
	"slices"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/overloads"
)

// isCheap reports whether an expression only reads fields and compares them with constants, so that its cost
// doesn't depend on the page. CEL's own estimate can't be used: it is too low for calls such as flatten.
func isCheap(checked *cel.Ast) bool {
	return len(ast.MatchDescendants(ast.NavigateAST(checked.NativeRep()), mayBeCostly)) == 0
}

func mayBeCostly(node ast.NavigableExpr) bool {
	if node.Kind() != ast.CallKind {
		return node.Kind() == ast.ComprehensionKind
	}
	isConstant := ast.ConstantValueMatcher()
	switch node.AsCall().FunctionName() {
	case operators.LogicalAnd, operators.LogicalOr, operators.LogicalNot, operators.Conditional,
		operators.Index, operators.OptIndex, operators.OptSelect, "orValue", overloads.TypeConvertString:
		return false
	case operators.Equals, operators.NotEquals:
		return !slices.ContainsFunc(node.Children(), isConstant)
	case operators.In:
		return !isConstant(node.Children()[1])
	default:
		return true
	}
}
