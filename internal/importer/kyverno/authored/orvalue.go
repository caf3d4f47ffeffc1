package authored

import (
	"maps"
	"slices"
	"strings"

	"github.com/google/cel-go/common"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/parser"
	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// WithoutIdleOrValue drops orValue from values that aren't optional, as in object.spec.volumes.orValue([]). Policies
// count on such a call giving the value itself, as it does in a ValidatingPolicy and in older CEL. In newer CEL it fails.
func WithoutIdleOrValue(source string, variables []admissionv1.Variable) string {
	if !strings.Contains(source, "orValue") {
		return source
	}
	p, err := parser.NewParser(parser.EnableOptionalSyntax(true))
	if err != nil {
		return source
	}
	parsed, faults := p.Parse(common.NewTextSource(source))
	if len(faults.GetErrors()) > 0 {
		return source
	}
	code := []rune(blank(source, true))
	var edits []edit
	plainness{scope: expr.NewScope(variables)}.visit(parsed.Expr(), func(call ast.Expr) {
		at, _ := parsed.SourceInfo().GetOffsetRange(call.ID())
		open := int(at.Start)
		if strings.HasSuffix(string(code[:open]), ".orValue") && code[open] == '(' {
			edits = append(edits, edit{open - len(".orValue"), closing(code, open) + 1, ""})
		}
	})
	return apply(source, edits)
}

func closing(code []rune, open int) int {
	depth := 0
	for i := open; ; i++ {
		switch code[i] {
		case '(':
			depth++
		case ')':
			depth--
			if depth == 0 {
				return i
			}
		}
	}
}

// plainness tells which values are sure to hold no optional at any depth.
type plainness struct {
	scope  *expr.Scope
	locals map[string]bool
}

// visit finds each call of orValue on a plain value.
func (p plainness) visit(node ast.Expr, found func(call ast.Expr)) {
	if node.Kind() == ast.SelectKind {
		p.visit(node.AsSelect().Operand(), found)
	}
	for _, member := range expr.Members(node) {
		p.visit(member, found)
	}
	if node.Kind() != ast.CallKind {
		return
	}
	call := node.AsCall()
	if call.IsMemberFunction() {
		p.visit(call.Target(), found)
		if call.FunctionName() == "orValue" && p.isPlain(call.Target(), false) {
			found(node)
		}
	}
	inner := p.inside(call)
	for _, argument := range call.Args() {
		inner.visit(argument, found)
	}
}

// inside returns what is known within the arguments of a call, which may be a loop.
func (p plainness) inside(call ast.CallExpr) plainness {
	inner := plainness{scope: p.scope, locals: map[string]bool{}}
	maps.Copy(inner.locals, p.locals)
	for _, name := range call.Args()[:expr.Loop(call)] {
		inner.locals[name.AsIdent()] = p.isPlain(call.Target(), false)
	}
	return inner
}

// isPlain with unwrapped set lets the value itself be an optional, as long as what it holds is plain.
func (p plainness) isPlain(node ast.Expr, unwrapped bool) bool {
	all := func(nodes []ast.Expr) bool {
		return !slices.ContainsFunc(nodes, func(n ast.Expr) bool { return !p.isPlain(n, false) })
	}
	switch node.Kind() {
	case ast.LiteralKind:
		return true
	case ast.IdentKind:
		if isPlain, isLocal := p.locals[node.AsIdent()]; isLocal {
			return isPlain
		}
		return slices.Contains([]string{"object", "oldObject", "request", "namespaceObject"}, node.AsIdent())
	case ast.ListKind, ast.MapKind:
		return all(expr.Members(node))
	case ast.SelectKind:
		operand := node.AsSelect().Operand()
		if operand.AsIdent() == "variables" {
			definition := p.scope.Variable(expr.Path{"variables", node.AsSelect().FieldName()})
			return definition != nil && plainness{scope: p.scope}.isPlain(definition, unwrapped)
		}
		return p.isPlain(operand, unwrapped)
	case ast.CallKind:
		switch call := node.AsCall(); call.FunctionName() {
		case "_?._", "_[?_]":
			return unwrapped && p.isPlain(call.Args()[0], true)
		case "_[_]", "dyn":
			return p.isPlain(call.Args()[0], unwrapped)
		case "_+_":
			return all(call.Args())
		case "_?_:_":
			return all(call.Args()[1:])
		case "orValue":
			return p.isPlain(call.Target(), true) && all(call.Args())
		case "filter":
			return p.isPlain(call.Target(), false)
		case "map":
			return expr.Loop(call) > 0 && p.inside(call).isPlain(call.Args()[len(call.Args())-1], false)
		}
	default:
	}
	return false
}
