package trace

import (
	"slices"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/interpreter"
	"github.com/google/cel-go/parser"

	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// frame is one evaluation of an expression, or of a loop's body for one element.
type frame struct {
	checked    *ast.AST
	source     string
	inVariable bool
	input      interpreter.Activation
	// locals are the names that loops have bound, and secrets those of them whose values come from a Secret.
	locals, secrets []string

	// state has the values that CEL tracked while it evaluated the node root.
	state     interpreter.EvalState
	root      int64
	rootValue ref.Val
}

func (f frame) with(name string, value ref.Val, isSecret bool) frame {
	own, _ := interpreter.NewActivation(map[string]any{name: value}) // A map is always an activation.
	f.input = interpreter.NewHierarchicalActivation(f.input, own)
	f.locals = append(slices.Clip(f.locals), name)
	if isSecret {
		f.secrets = append(slices.Clip(f.secrets), name)
	}
	return f
}

// text returns a node as CEL, or "" for one that a macro made up.
func (f frame) text(node ast.Expr) string {
	text, err := parser.Unparse(node, f.checked.SourceInfo(), parser.WrapOnOperators())
	if err != nil {
		return ""
	}
	return text
}

// variable returns the name of the policy's variable that a node is, or "".
func (f frame) variable(node ast.Expr) string {
	path, _ := expr.PathOf(node)
	if len(path) != 2 || path[0] != "variables" || slices.Contains(f.locals, path[0]) {
		return ""
	}
	return path[1]
}

// operands returns the nodes directly below a node. Of a loop, that is only what it goes through.
func operands(node ast.Expr) []ast.Expr {
	switch node.Kind() {
	case ast.SelectKind:
		return []ast.Expr{node.AsSelect().Operand()}
	case ast.ComprehensionKind:
		return []ast.Expr{node.AsComprehension().IterRange()}
	case ast.CallKind:
		call := node.AsCall()
		if call.IsMemberFunction() {
			return slices.Concat([]ast.Expr{call.Target()}, call.Args())
		}
		return call.Args()
	default:
		return expr.Members(node)
	}
}

// chain returns the operands of a run of one operator, as in a && b && c.
func chain(node ast.Expr, operator string) (all []ast.Expr) {
	if node.AsCall().FunctionName() != operator {
		return []ast.Expr{node}
	}
	for _, operand := range operands(node) {
		all = append(all, chain(operand, operator)...)
	}
	return all
}

// names returns each identifier in a node.
func names(node ast.Expr) (all []string) {
	ast.PreOrderVisit(node, ast.NewExprVisitor(func(e ast.Expr) {
		if e.Kind() == ast.IdentKind {
			all = append(all, e.AsIdent())
		}
	}))
	return all
}

// selects reports whether a node takes a field or an element of its first operand.
func selects(node ast.Expr) bool {
	return node.Kind() == ast.SelectKind || slices.Contains([]string{operators.Index, operators.OptIndex, operators.OptSelect}, node.AsCall().FunctionName())
}

// isTracked reports whether CEL's state has a node's own value. CEL joins selections and conditionals into one step, and
// records for those what it passed on the way.
func isTracked(node ast.Expr) bool {
	return node.Kind() != ast.IdentKind && !selects(node) && node.AsCall().FunctionName() != operators.Conditional
}
