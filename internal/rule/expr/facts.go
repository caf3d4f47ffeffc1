package expr

import (
	"strings"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
)

// Facts are what is known of a request before its object is looked at.
type Facts struct {
	Create          bool
	Group, Resource string
	// ofAnyCreate is set for ReadsOnCreate, which knows no resource and goes by the order of evaluation.
	ofAnyCreate bool
}

// ReadsFor is Reads for the requests that have those facts. It leaves out the operands that can't affect the result for
// them, such as x in "oldObject == null || x" for a create. So its result covers what decides the value, but not all
// that adds to the cost.
func (s *Scope) ReadsFor(facts Facts, sources ...string) *ReadSet {
	return s.reads(&facts, sources)
}

// ReadsOnCreate is Reads for a create. It leaves out only what is then never evaluated, so its result covers the cost too.
func (s *Scope) ReadsOnCreate(sources ...string) *ReadSet {
	return s.reads(&Facts{Create: true, ofAnyCreate: true}, sources)
}

// truth is what the facts say of a condition: that it is true, that it is false, or nothing.
type truth int

const (
	undecided truth = iota
	alwaysTrue
	alwaysFalse
)

func truthOf(value bool) truth {
	if value {
		return alwaysTrue
	}
	return alwaysFalse
}

func (t truth) not() truth {
	if t == undecided {
		return undecided
	}
	return truthOf(t == alwaysFalse)
}

// or follows CEL, in which one true operand decides whatever the other gives, even an error.
func (f *Facts) or(left, right truth) truth {
	switch {
	case f.ofAnyCreate && left == undecided: // It is evaluated first, and adds to the cost.
		return undecided
	case left == alwaysTrue || right == alwaysTrue:
		return alwaysTrue
	case left == alwaysFalse && right == alwaysFalse:
		return alwaysFalse
	default:
		return undecided
	}
}

func (a *analysis) truth(node ast.Expr, scope locals) truth {
	if a.facts == nil {
		return undecided
	}
	if path := globalPath(node, scope); path != nil {
		name := strings.Join(path, ".")
		if _, done := a.truths[name]; !done {
			if definition := a.scope.Variable(path); definition != nil {
				a.truths[name] = a.truth(definition, nil)
			}
		}
		return a.truths[name]
	}
	if node.Kind() != ast.CallKind {
		return undecided
	}
	args := node.AsCall().Args()
	switch node.AsCall().FunctionName() {
	case operators.LogicalNot:
		return a.truth(args[0], scope).not()
	case operators.LogicalOr:
		return a.facts.or(a.truth(args[0], scope), a.truth(args[1], scope))
	case operators.LogicalAnd:
		return a.facts.or(a.truth(args[0], scope).not(), a.truth(args[1], scope).not()).not()
	case operators.Equals:
		return a.facts.equal(globalPath(args[0], scope), args[1])
	case operators.NotEquals:
		return a.facts.equal(globalPath(args[0], scope), args[1]).not()
	default:
		return undecided
	}
}

func (f *Facts) equal(path Path, other ast.Expr) truth {
	text, isText := other.AsLiteral().(types.String)
	switch name := strings.Join(path, "."); {
	case name == "oldObject" && other.AsLiteral() == types.NullValue:
		return truthOf(f.Create)
	case name == "request.operation" && (text == "CREATE" || text == "UPDATE"):
		return truthOf(f.Create == (text == "CREATE"))
	case f.ofAnyCreate:
		return undecided
	case name == "request.resource.group" && isText:
		return truthOf(string(text) == f.Group)
	case name == "request.resource.resource" && isText:
		return truthOf(string(text) == f.Resource)
	default:
		return undecided
	}
}

// globalPath is PathOf for a path that starts at a global, and nil for any other node.
func globalPath(node ast.Expr, scope locals) Path {
	if path, root := PathOf(node); path != nil && isGlobal(root, scope) {
		return path
	}
	return nil
}
