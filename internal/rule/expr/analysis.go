package expr

import (
	"maps"
	"slices"
	"strings"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
)

// origins are the parts of the input that an expression may evaluate to. For example, a ? b : c has the origins of b
// and of c. A computed value has none, since what was read to compute it has been recorded already.
type origins []*ReadSet

func (o origins) readWhole() {
	for _, s := range o {
		s.Whole = true
	}
}

func (o origins) tested() origins {
	for _, s := range o {
		s.Tested = true
	}
	return o
}

func (o origins) field(name string) (fields origins) {
	for _, s := range o {
		if s.Field(name) == nil {
			s.Fields = append(s.Fields, Field{name, &ReadSet{}})
		}
		fields = append(fields, s.Field(name))
	}
	return fields
}

func (o origins) each() (elements origins) {
	for _, s := range o {
		if s.Each == nil {
			s.Each = &ReadSet{}
		}
		elements = append(elements, s.Each)
	}
	return elements
}

// union drops repeats. Otherwise a chain of variables that each use the last one twice would double the list at every step.
func (o origins) union(other origins) origins {
	return append(slices.DeleteFunc(slices.Clone(o), func(s *ReadSet) bool { return slices.Contains(other, s) }), other...)
}

// analysis builds a ReadSet by following values from the globals through expressions. A function that
// it has no rule for is taken to read all of its operands.
type analysis struct {
	scope   *Scope
	globals *ReadSet
	// followed and following hold variables, by their index, whose analysis is finished and under way.
	followed    map[int]origins
	following   map[int]bool
	followedAll bool
	// facts are what is known of the request, or nil. truths caches, for each variable, whether the facts make it true
	// or false.
	facts  *Facts
	truths map[string]truth
}

// locals are the loop variables in scope.
type locals map[string]origins

func (a *analysis) tree(tree *Tree, err error) origins {
	if err != nil {
		a.globals.Whole = true
		return nil
	}
	return a.follow(tree.Root(), nil)
}

func (a *analysis) follow(node ast.Expr, scope locals) origins {
	switch node.Kind() {
	case ast.LiteralKind:
	case ast.IdentKind:
		return a.identifier(node.AsIdent(), scope)
	case ast.SelectKind:
		return a.field(node.AsSelect().Operand(), node.AsSelect().FieldName(), scope)
	case ast.CallKind:
		if a.truth(node, scope) != undecided {
			return nil
		}
		if Loop(node.AsCall()) > 0 {
			return a.loop(node.AsCall(), scope)
		}
		return a.call(node.AsCall(), scope)
	case ast.ListKind, ast.MapKind, ast.StructKind:
		a.readWhole(scope, Members(node)...)
	default:
		a.globals.Whole = true
	}
	return nil
}

func (a *analysis) readWhole(scope locals, nodes ...ast.Expr) {
	for _, node := range nodes {
		a.follow(node, scope).readWhole()
	}
}

func (a *analysis) identifier(written string, scope locals) origins {
	// Releases of CEL differ on whether a loop variable hides a global that is written with a leading dot, or
	// one with a dot in its name (authorizer.requestResource). In those cases both count as read.
	name := strings.TrimPrefix(written, ".")
	local, isLocal := scope[name]
	switch {
	case isLocal && name == written && name != "authorizer":
		return local
	case name == "variables":
		a.allVariables()
		return local
	default:
		return local.union(origins{a.globals}.field(name))
	}
}

func (a *analysis) field(operand ast.Expr, name string, scope locals) origins {
	_, hidden := scope["variables"]
	// The API server unescapes a name that has two underscores, so it may mean another variable.
	if path, _ := PathOf(operand); slices.Equal(path, Path{"variables"}) && !hidden && !strings.Contains(name, "__") {
		if i := a.scope.index(name); i >= 0 {
			return a.variable(i)
		}
		return origins{a.globals}.field("variables").field(name)
	}
	return a.follow(operand, scope).field(name)
}

func (a *analysis) variable(i int) origins {
	if a.following[i] { // The variable is defined in terms of itself.
		a.allVariables()
		return nil
	}
	if _, done := a.followed[i]; !done {
		a.following[i] = true
		a.followed[i] = a.tree(a.scope.variables[i].parse())
		a.following[i] = false
	}
	return a.followed[i]
}

// allVariables is for a use of variables that can't be traced to one of them.
func (a *analysis) allVariables() {
	if a.followedAll {
		return
	}
	a.followedAll = true
	origins{a.globals}.field("variables").readWhole()
	for _, v := range a.scope.variables {
		a.tree(v.parse()).readWhole()
	}
}

func (a *analysis) call(call ast.CallExpr, scope locals) origins {
	args := call.Args()
	if call.IsMemberFunction() {
		args = append([]ast.Expr{call.Target()}, args...)
	}
	is := func(count int, names ...string) bool {
		return len(args) == count && slices.Contains(names, call.FunctionName())
	}
	follow := func(i int) origins { return a.follow(args[i], scope) }
	switch {
	case is(1, "dyn", "value"):
		return follow(0)
	case is(1, operators.Has, "hasValue"):
		follow(0).tested()
	case is(2, operators.Equals, operators.NotEquals) && isGlobal(args[0], scope) && args[1].AsLiteral() == types.NullValue:
		// This holds only for a global, which is never empty. The cost of comparing a field depends on whether it is
		// empty.
		follow(0).tested()
	case is(1, "size"):
		follow(0).each()
	case is(2, "or", "orValue"):
		return follow(0).tested().union(follow(1))
	case is(3, operators.Conditional) && a.truth(args[0], scope) == alwaysTrue:
		return follow(1)
	case is(3, operators.Conditional) && a.truth(args[0], scope) == alwaysFalse:
		return follow(2)
	case is(3, operators.Conditional):
		follow(0).readWhole()
		return follow(1).union(follow(2))
	case is(2, operators.Add): // The sum of two lists has the elements of both.
		sum := follow(0).union(follow(1))
		sum.each()
		return sum
	case is(2, operators.OptSelect, operators.Index, operators.OptIndex) && textOf(args[1]) != "":
		return a.field(args[0], textOf(args[1]), scope)
	case is(2, operators.Index, operators.OptIndex) && isNumber(args[1]):
		return follow(0).each()
	case is(2, operators.In) && textOf(args[0]) != "":
		searched := follow(1)
		for _, s := range searched {
			s.Searched = true
		}
		searched.field(textOf(args[0])).tested()
	default:
		a.readWhole(scope, args...)
	}
	return nil
}

func (a *analysis) loop(call ast.CallExpr, scope locals) origins {
	target, names := a.follow(call.Target(), scope), call.Args()[:Loop(call)]
	var element origins
	if strings.HasPrefix(call.FunctionName(), "opt") {
		element = target.tested()
	} else {
		element = target.each()
	}
	// The last loop variable is the element. One before it is an index or a key, and the call of each above has
	// recorded those as read.
	inner := maps.Collect(maps.All(scope))
	for _, name := range names {
		inner[name.AsIdent()] = nil
	}
	inner[names[len(names)-1].AsIdent()] = element
	a.readWhole(inner, call.Args()[len(names):]...)
	if call.FunctionName() == "filter" || call.FunctionName() == "sortBy" {
		return target
	}
	return nil
}

func isGlobal(node ast.Expr, scope locals) bool {
	_, isLocal := scope[node.AsIdent()]
	return node.Kind() == ast.IdentKind && !isLocal
}

func isNumber(node ast.Expr) bool {
	_, is := node.AsLiteral().(types.Int)
	return is
}

// textOf returns the value of a string literal, or "".
func textOf(node ast.Expr) string {
	text, _ := node.AsLiteral().(types.String)
	return string(text)
}
