package trace

import (
	"slices"

	"github.com/google/cel-go/common/ast"

	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// isSecret reports whether a node's value may depend on a Secret's. That goes by what the node reads, and not by its
// value, since an expression can decode, cut or compare a Secret's text.
func (w *walk) isSecret(f frame, node ast.Expr) bool {
	text := f.text(node)
	return text == "" || w.IsSecret(text) || slices.ContainsFunc(names(node), func(name string) bool { return slices.Contains(f.secrets, name) })
}

// describePublicParts shows the parts of a withheld node that read no Secret. It shows them whether or not they were
// evaluated, since the branch that was taken would tell something of the Secret.
func (w *walk) describePublicParts(f frame, node ast.Expr, at position) {
	if name := f.variable(node); name != "" {
		w.describeVariable(name, at)
		return
	}
	if path, _ := expr.PathOf(node); path != nil {
		return
	}
	for _, part := range operands(node) {
		w.describe(f, part, at)
	}
}
