// Package expr answers questions about a policy's CEL from its syntax tree.
package expr

import (
	"errors"
	"slices"
	"strings"

	"github.com/google/cel-go/common"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/parser"
	"k8s.io/utils/lru"
)

// Tree is an expression as it was written: macros such as all and has are left as calls.
type Tree struct {
	source string
	parsed *ast.AST
}

// recent holds the trees that were parsed last. Rendering, lint and the evaluator each ask about the same
// expressions, and parsing one takes longer than any question about it.
var recent = lru.New(256)

// Parse parses one expression. Its tree is shared, and must not be changed.
func Parse(source string) (*Tree, error) {
	cached, _ := recent.Get(source)
	if tree, found := cached.(*Tree); found {
		return tree, nil
	}
	tree, err := parse(source)
	if err == nil {
		recent.Add(source, tree)
	}
	return tree, err
}

func parse(source string) (*Tree, error) {
	p, err := parser.NewParser(parser.EnableOptionalSyntax(true), parser.EnableIdentEscapeSyntax(true))
	if err != nil {
		return nil, err
	}
	parsed, faults := p.Parse(common.NewTextSource(source))
	if len(faults.GetErrors()) > 0 {
		return nil, errors.New(faults.ToDisplayString())
	}
	return &Tree{source: source, parsed: parsed}, nil
}

// Root returns the tree's top node.
func (t *Tree) Root() ast.Expr { return t.parsed.Expr() }

// Path is a global name and the fields that are selected from it, such as object.spec.replicas.
type Path []string

// HasPrefix reports whether the path starts with those names.
func (p Path) HasPrefix(names ...string) bool {
	return len(p) >= len(names) && slices.Equal(p[:len(names)], names)
}

// Overlaps reports whether one of two paths lies within the other.
func (p Path) Overlaps(other Path) bool { return p.HasPrefix(other...) || other.HasPrefix(p...) }

// Reference is one place where an expression names a global.
type Reference struct {
	Path Path
	// Offset is where the global's name starts, in runes.
	Offset int
	// Locals are the loop variables in scope there.
	Locals []string
}

// References returns each place that names a global, in the order of the source, with as much of the path
// below it as is constant. It serves error positions and rewriting; Scope.Reads says what is read.
func (t *Tree) References() []Reference {
	var references []Reference
	Walk(t.Root(), func(node ast.Expr, locals []string) bool {
		path, root := PathOf(node)
		if path == nil {
			return true
		}
		if !slices.Contains(locals, root.AsIdent()) {
			position, _ := t.parsed.SourceInfo().GetOffsetRange(root.ID())
			references = append(references, Reference{Path: path, Offset: int(position.Start), Locals: locals})
		}
		return false
	})
	slices.SortFunc(references, func(a, b Reference) int { return a.Offset - b.Offset })
	return references
}

// PathOf returns the constant path that a node selects and the identifier at its root, or nil.
func PathOf(node ast.Expr) (Path, ast.Expr) {
	var operand ast.Expr
	var field string
	switch node.Kind() {
	case ast.IdentKind:
		return Path{strings.TrimPrefix(node.AsIdent(), ".")}, node
	case ast.SelectKind:
		operand, field = node.AsSelect().Operand(), node.AsSelect().FieldName()
	case ast.CallKind:
		call := node.AsCall()
		if call.FunctionName() == "dyn" && len(call.Args()) == 1 {
			return PathOf(call.Args()[0])
		}
		if !slices.Contains([]string{operators.OptSelect, operators.Index, operators.OptIndex}, call.FunctionName()) || call.Args()[1].Kind() != ast.LiteralKind {
			return nil, nil
		}
		key, isText := call.Args()[1].AsLiteral().Value().(string)
		if !isText {
			return nil, nil
		}
		operand, field = call.Args()[0], key
	default:
		return nil, nil
	}
	path, root := PathOf(operand)
	if path == nil {
		return nil, nil
	}
	return append(path, field), root
}

// Loop returns how many of a call's first arguments name local variables. It is 0 for a plain call.
func Loop(call ast.CallExpr) int {
	if !call.IsMemberFunction() || len(call.Args()) < 2 {
		return 0
	}
	switch call.FunctionName() {
	case "all", "exists", "exists_one", "existsOne":
		return len(call.Args()) - 1
	case "map", "filter", "sortBy", "optMap", "optFlatMap":
		return 1
	case "transformList", "transformMap", "transformMapEntry":
		return 2
	default:
		return 0
	}
}

// Walk visits each node, with the local variables in scope there, and goes below it if visit returns true.
func Walk(root ast.Expr, visit func(node ast.Expr, locals []string) bool) { walk(root, nil, visit) }

func walk(node ast.Expr, locals []string, visit func(ast.Expr, []string) bool) {
	if !visit(node, locals) {
		return
	}
	var children []ast.Expr
	switch node.Kind() {
	case ast.SelectKind:
		children = append(children, node.AsSelect().Operand())
	case ast.ListKind, ast.MapKind, ast.StructKind:
		children = Members(node)
	case ast.CallKind:
		call := node.AsCall()
		if call.IsMemberFunction() {
			walk(call.Target(), locals, visit)
		}
		for _, name := range call.Args()[:Loop(call)] {
			locals = append(slices.Clip(locals), name.AsIdent())
		}
		children = call.Args()[Loop(call):]
	default:
	}
	for _, child := range children {
		walk(child, locals, visit)
	}
}

// Members returns the expressions inside a list, a map or a struct that is written out.
func Members(node ast.Expr) []ast.Expr {
	nodes := slices.Clone(node.AsList().Elements())
	for _, entry := range node.AsMap().Entries() {
		nodes = append(nodes, entry.AsMapEntry().Key(), entry.AsMapEntry().Value())
	}
	for _, field := range node.AsStruct().Fields() {
		nodes = append(nodes, field.AsStructField().Value())
	}
	return nodes
}
