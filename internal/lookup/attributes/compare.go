package attributes

import (
	"slices"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"

	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// toCompareWith returns how much of a value decides whether it equals a node's. No more of it counts than the node can have.
func (t tracer) toCompareWith(node ast.Expr) *demand {
	switch node.Kind() {
	case ast.LiteralKind:
		return scalar()
	case ast.ListKind:
		items := scalar()
		for _, item := range node.AsList().Elements() {
			items.add(t.toCompareWith(item))
		}
		return &demand{items: items}
	case ast.MapKind:
		wanted := &demand{names: true}
		for _, entry := range node.AsMap().Entries() {
			wanted.values = wanted.values.add(t.toCompareWith(entry.AsMapEntry().Value()))
		}
		return wanted
	default:
	}
	path := t.globalPath(node)
	if definition := t.scope.Variable(path); definition != nil {
		return tracer{scope: t.scope}.toCompareWith(definition)
	}
	switch {
	case isText(path):
		return scalar()
	case slices.Equal(path, expr.Path{"request", "userInfo", "groups"}):
		return &demand{items: scalar()}
	case path != nil || node.Kind() != ast.CallKind:
		return whole()
	}
	switch call := node.AsCall(); {
	case call.FunctionName() == "orValue" && len(call.Args()) == 1:
		return t.toCompareWith(call.Target()).add(t.toCompareWith(call.Args()[0]))
	case call.FunctionName() == operators.Add && slices.ContainsFunc(call.Args(), t.isScalar):
		return scalar() // A scalar can be added only to another.
	case call.FunctionName() == "size", slices.Contains(ofScalars, call.FunctionName()):
		return scalar()
	default:
		return whole()
	}
}

func (t tracer) isScalar(node ast.Expr) bool {
	d := t.toCompareWith(node)
	return !d.whole && !d.names && d.items == nil
}

// globalPath returns the constant path that a node selects, unless it starts at a local.
func (t tracer) globalPath(node ast.Expr) expr.Path {
	path, _ := expr.PathOf(node)
	if path == nil || t.locals[path[0]] != nil {
		return nil
	}
	return path
}

var (
	textsOfRequest = []expr.Path{
		{"key"}, {"request", "name"}, {"request", "namespace"}, {"request", "operation"}, {"request", "userInfo", "username"},
		{"request", "kind", "kind"}, {"variables", "podSpec", "serviceAccountName"},
	}
	metadataPaths = []expr.Path{{"object", "metadata"}, {"oldObject", "metadata"}, {"namespaceObject", "metadata"}, {"variables", "podMetadata"}}
)

// isText reports whether Kubernetes has a string at a path, whatever the object's kind.
func isText(path expr.Path) bool {
	if slices.ContainsFunc(metadataPaths, func(metadata expr.Path) bool { return path.HasPrefix(metadata...) }) {
		field := path[2:]
		return len(field) == 1 && (field[0] == "name" || field[0] == "namespace") || len(field) == 2 && (field[0] == "labels" || field[0] == "annotations")
	}
	return slices.ContainsFunc(textsOfRequest, func(text expr.Path) bool { return slices.Equal(text, path) })
}
