package typecheck

import (
	"slices"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/checker"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/decls"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"
)

// review corrects the types that CEL's checker gave the nodes of one expression, and collects the faults.
//
// The checker treats an object as a struct, but at run time it is a map. So it refuses much that works, such as
// spec['name'], spec.?securityContext.orValue({}) and containers + ephemeralContainers, and knows no types from there
// on. A review gives each such node its true type, and the checker then runs again.
type review struct {
	*Checker
	faults []Fault
	// source and complaints are those of the checker's last run. Complaints are by the ID of their node.
	source     *ast.SourceInfo
	complaints map[int64]string
}

func (r *review) runChecker(parsed *cel.Ast) ast.NavigableExpr {
	checked, errs := checker.Check(parsed.NativeRep(), parsed.Source(), r.declarations)
	r.source, r.complaints = checked.SourceInfo(), map[int64]string{}
	for _, err := range errs.GetErrors() {
		r.complaints[err.ExprID] = err.Message
	}
	return ast.NavigateAST(checked)
}

// visit reports whether it gave a new type to the node or to one below it. What depends on that type is left
// for the next run.
func (r *review) visit(node ast.NavigableExpr) (retyped bool) {
	for _, child := range node.Children() {
		retyped = r.visit(child) || retyped
		if retyped && node.Kind() == ast.ComprehensionKind { // A loop's body depends on what it ranges over.
			break
		}
	}
	return retyped || r.checkField(node) || r.checkJoin(node) || r.checkComplaint(node)
}

// checkField looks up a field of an object in each form: a.f, a.?f, has(a.f), a['f'], a[?'f'] and 'f' in a.
func (r *review) checkField(node ast.NavigableExpr) (retyped bool) {
	operand, name := selection(node)
	if operand == nil {
		return false
	}
	object, isOptional := unwrap(operand.Type())
	if !r.schema.isObject(object) {
		return false
	}
	field, fault := r.schema.field(object, name)
	if fault != "" {
		r.report(node, fault)
	}
	switch function := node.AsCall().FunctionName(); {
	case function == operators.OptIndex, function == operators.Index && isOptional:
		return r.retype(node, types.NewOptionalType(field))
	case function == operators.Index:
		return r.retype(node, field)
	default:
		return false
	}
}

// selection returns what a node takes a field from, and the field's name, if that is constant.
func selection(node ast.NavigableExpr) (operand ast.NavigableExpr, name string) {
	children := node.Children()
	if node.Kind() == ast.SelectKind {
		return children[0], node.AsSelect().FieldName()
	}
	var key ast.Expr
	switch node.AsCall().FunctionName() {
	case operators.OptSelect, operators.Index, operators.OptIndex:
		operand, key = children[0], children[1]
	case operators.In:
		key, operand = children[0], children[1]
	default:
		return nil, ""
	}
	text, isText := key.AsLiteral().(types.String)
	if !isText {
		return nil, ""
	}
	return operand, string(text)
}

// checkJoin gives a node whose value comes from any of several operands a type that suits them all.
func (r *review) checkJoin(node ast.NavigableExpr) (retyped bool) {
	var operands []*types.Type
	for _, child := range node.Children() {
		operands = append(operands, child.Type())
	}
	isList := func(t *types.Type) bool { return t.Kind() == types.ListKind }
	switch function := node.AsCall().FunctionName(); {
	case function == overloads.TypeConvertDyn && len(operands) == 1 && slices.Contains([]string{"object", "oldObject"}, node.Children()[0].AsIdent()):
		// Authors write this so that the server doesn't warn of a field that only some of the kinds have.
		return r.retype(node, operands[0])
	case function == operators.Conditional:
		return r.retype(node, r.schema.join(operands[1:]...))
	case function == operators.Add && slices.ContainsFunc(operands, isList), function == "or" && len(operands) == 2:
		return r.retype(node, r.schema.join(operands...))
	case function == "orValue" && len(operands) == 2:
		value, _ := unwrap(operands[0])
		r.checkComparedDefault(node, value)
		return r.retype(node, r.schema.join(value, operands[1]))
	case node.Kind() == ast.ListKind && len(operands) > 0:
		for _, i := range node.AsList().OptionalIndices() {
			operands[i], _ = unwrap(operands[i])
		}
		return r.retype(node, types.NewListType(r.schema.join(operands...)))
	default:
		return false
	}
}

// checkComparedDefault finds a.?flag.orValue('false') != 'true'. A default of another type is a fair way to ask whether a field
// is there, but it hides from the checker that any other constant of that type can never be equal.
func (r *review) checkComparedDefault(orValue ast.NavigableExpr, field *types.Type) {
	parent, found := orValue.Parent()
	if !found || !slices.Contains([]string{operators.Equals, operators.NotEquals}, parent.AsCall().FunctionName()) {
		return
	}
	isScalar := func(t *types.Type) bool {
		return slices.Contains([]types.Kind{types.BoolKind, types.IntKind, types.StringKind}, t.Kind())
	}
	for _, other := range parent.Children() {
		isDefault := other.AsLiteral() == orValue.Children()[1].AsLiteral()
		if other.Kind() == ast.LiteralKind && !isDefault && isScalar(field) && isScalar(other.Type()) && field.Kind() != other.Type().Kind() {
			r.report(parent, "has the wrong type: the field is of type "+field.String()+", and is compared with a "+other.Type().String())
		}
	}
}

// checkComplaint reports an error of the checker only if it remains once the operands have the looser types of
// evaluated.
func (r *review) checkComplaint(node ast.NavigableExpr) (retyped bool) {
	complaint := r.complaints[node.ID()]
	if complaint == "" || node.Kind() != ast.CallKind && node.Kind() != ast.SelectKind {
		return false
	}
	if r.retype(node, r.schema.evaluated(node.Type())) { // The error may be about how the node is used, such as for a loop's range.
		return true
	}
	for _, operand := range node.Children() {
		retyped = r.retype(operand, r.schema.evaluated(operand.Type())) || retyped
	}
	if !retyped {
		r.report(node, "has the wrong type: "+complaint)
	}
	return retyped
}

// retype replaces a node with a name of that type, unless it has the type. Only a node that has been visited
// may be replaced, since what is below it is dropped.
func (r *review) retype(node ast.NavigableExpr, t *types.Type) bool {
	// No expression can spell the name, so it can only clash with an earlier declaration of the same type.
	name := "@" + cel.FormatCELType(t)
	if t.IsExactType(node.Type()) || node.AsIdent() == name || r.declarations.AddIdents(decls.NewVariable(name, t)) != nil {
		return false
	}
	node.SetKindCase(ast.NewExprFactory().NewIdent(node.ID(), name))
	return true
}

// report keeps one fault for each place, since a node may be visited in several runs.
func (r *review) report(node ast.Expr, message string) {
	place, _ := r.source.GetOffsetRange(node.ID())
	if !slices.ContainsFunc(r.faults, func(f Fault) bool { return f.Offset == int(place.Start) }) {
		r.faults = append(r.faults, Fault{Offset: int(place.Start), Message: message})
	}
}
