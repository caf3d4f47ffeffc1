package paging

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory/expression"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

// route is a tree of the members that select.items reads: for body.data.nodes it is body, then data, then nodes.
// The objects on the way, here body and data, are the records' envelopes. That is where an inventory says whether
// more follow. Anywhere else, a member called next or count is data.
type route struct {
	// key is the member's name or the element's index that leads here.
	key    ref.Val
	onward []*route
	// isData says that the value, or a part of it, ends up in the records. It is false for a value that only a condition reads.
	isData bool
	// decoded is the route through the JSON or YAML that the value holds as text, or nil. format says which.
	decoded *route
	format  v1alpha1.Format
}

// routeOf returns the route that the expression select.items takes from body.
func routeOf(items *ast.AST) *route {
	root := &route{}
	root.followVariable(ast.NavigateAST(items), "body")
	return root
}

// decodesBase64 reports whether an expression reads JSON or YAML from base64, into which no route leads.
func decodesBase64(items *ast.AST) bool {
	isBase64 := func(node ast.NavigableExpr) bool { return node.AsIdent() == "base64" }
	return slices.ContainsFunc(ast.MatchDescendants(ast.NavigateAST(items), ast.KindMatcher(ast.CallKind)), func(call ast.NavigableExpr) bool {
		return expression.DecodedFormat(call.AsCall()) != "" && len(ast.MatchDescendants(call, isBase64)) > 0
	})
}

// followVariable adds the steps that an expression takes from a variable that holds the route's value.
func (r *route) followVariable(scope ast.NavigableExpr, name string) {
	for _, use := range ast.MatchDescendants(scope, ast.KindMatcher(ast.IdentKind)) {
		if use.AsIdent() == name {
			r.follow(use)
		}
	}
}

// follow adds the steps that the expressions around a node take from its value.
func (r *route) follow(node ast.NavigableExpr) {
	r.isData = r.isData || reachesResult(node)
	parent, found := node.Parent()
	if !found {
		return
	}
	switch parent.Kind() {
	case ast.SelectKind:
		if !parent.AsSelect().IsTestOnly() {
			r.step(types.String(parent.AsSelect().FieldName())).follow(parent)
		}
	case ast.CallKind:
		call := parent.AsCall()
		if format := expression.DecodedFormat(call); format != "" {
			r.decoded, r.format = cmp.Or(r.decoded, &route{}), format
			r.decoded.follow(parent)
		}
		switch call.FunctionName() {
		case operators.Index, operators.OptIndex, operators.OptSelect:
			if key := call.Args()[1]; key.Kind() == ast.LiteralKind {
				r.step(key.AsLiteral()).follow(parent)
			}
		case "orValue", "value", "dyn":
			r.follow(parent)
		}
	case ast.ComprehensionKind:
		// cel.bind is a comprehension whose accumulator is the variable, and whose result uses it.
		if loop := parent.AsComprehension(); loop.AccuInit().ID() == node.ID() {
			children := parent.Children()
			r.followVariable(children[len(children)-1], loop.AccuVar())
		}
	}
}

// reachesResult reports whether the whole expression's value is made from a node's.
func reachesResult(node ast.NavigableExpr) bool {
	parent, found := node.Parent()
	return !found || passesOn(parent, node.ID()) && reachesResult(parent)
}

// passesOn reports whether an expression's value is made from that of one child, which is given by its ID.
func passesOn(parent ast.Expr, child int64) bool {
	switch parent.Kind() {
	case ast.SelectKind:
		return !parent.AsSelect().IsTestOnly()
	case ast.ComprehensionKind:
		return parent.AsComprehension().IterRange().ID() == child || parent.AsComprehension().Result().ID() == child
	case ast.CallKind:
		switch call := parent.AsCall(); call.FunctionName() {
		case operators.Add, "dyn", "string":
			return true
		case operators.Conditional:
			return call.Args()[0].ID() != child
		case operators.Index, operators.OptIndex, operators.OptSelect:
			return call.Args()[0].ID() == child
		default:
			return expression.DecodedFormat(call) != "" || call.IsMemberFunction() && call.Target().ID() == child
		}
	default:
		return true // A list or a map.
	}
}

// takes reports whether the records are made from a member of the route's value. r may be nil.
func (r *route) takes(key ref.Val) bool {
	return r != nil && slices.ContainsFunc(r.onward, func(next *route) bool { return next.isData && next.key.Equal(key) == types.True })
}

func (r *route) step(key ref.Val) *route {
	if i := slices.IndexFunc(r.onward, func(next *route) bool { return next.key.Equal(key) == types.True }); i >= 0 {
		return r.onward[i]
	}
	next := &route{key: key}
	r.onward = append(r.onward, next)
	return next
}

// envelope is an object around the records. path is the expression that gives it.
type envelope struct {
	path    string
	members traits.Mapper
	route   *route
}

// open returns the envelopes in a value, and the number of elements in the lists and maps at the route's ends.
func (r *route) open(items *expression.Program, path string, value ref.Val) (envelopes []envelope, elements int, err error) {
	if text, isText := value.(types.String); isText && r.decoded != nil {
		inner, err := items.Decode(r.format, string(text))
		switch {
		case err == nil:
			return r.decoded.open(items, path, inner)
		case pollerr.ReasonOf(err) == pollerr.OutOfMemory:
			return nil, 0, err
		default:
			return nil, 0, nil // select.items has passed, so it took no records from this text.
		}
	}
	if len(r.onward) == 0 {
		return nil, sizeOfCollection(value), nil
	}
	if members, isMap := value.(traits.Mapper); isMap {
		envelopes = append(envelopes, envelope{path, members, r})
	}
	container, hasParts := value.(traits.Indexer)
	if !hasParts {
		return nil, 0, nil
	}
	for _, next := range r.onward {
		inner, count, err := next.open(items, pathTo(path, next.key), container.Get(next.key))
		if err != nil {
			return nil, 0, err
		}
		envelopes, elements = append(envelopes, inner...), elements+count
	}
	return envelopes, elements, nil
}

func sizeOfCollection(value ref.Val) int {
	var size ref.Val
	switch value := value.(type) {
	case traits.Lister:
		size = value.Size()
	case traits.Mapper:
		size = value.Size()
	}
	length, _ := size.(types.Int)
	return int(length)
}

func pathTo(path string, key ref.Val) string {
	if name, isName := key.(types.String); isName {
		return path + "." + string(name)
	}
	return fmt.Sprintf("%s[%v]", path, key.Value())
}
