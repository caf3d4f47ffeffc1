package expression

import (
	"slices"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
)

// KeyFields returns the names of the members that select.items and select.key read. In a table, these are the
// columns that the keys come from.
func (p *Programs) KeyFields() []string {
	return slices.Concat(p.Items.fields, p.Key.fields)
}

// fieldsOf returns each name that an expression reads as x.name, x.?name, x['name'] or x[?'name'].
func fieldsOf(syntax *ast.AST) (names []string) {
	ast.PostOrderVisit(syntax.Expr(), ast.NewExprVisitor(func(node ast.Expr) {
		if node.Kind() == ast.SelectKind {
			names = append(names, node.AsSelect().FieldName())
		}
		switch call := node.AsCall(); call.FunctionName() {
		case operators.Index, operators.OptIndex, operators.OptSelect:
			if name, ok := call.Args()[1].AsLiteral().(types.String); ok {
				names = append(names, string(name))
			}
		}
	}))
	return names
}
