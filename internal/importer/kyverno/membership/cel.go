package membership

import (
	"cmp"
	"slices"
	"strings"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/parser"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/importer/kyverno/authored"
	"github.com/vapmirror/vapmirror/internal/importer/kyverno/logic"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// KindOf returns the kind that a resource serves, or "" if that isn't known.
type KindOf func(apiVersion, resource string) string

// demand is a validation in the form: wherever unless is false, key is, or is not, in the list.
type demand struct {
	Lookup
	key    string
	unless logic.Bool
}

// InCEL reads a validation that calls resource.Get or resource.List. Variables that call them must be written out in it.
// It knows KEY in LIST and LIST.exists(x, x.field == KEY), perhaps negated, joined by || with a test of the request, or
// within one all or exists over the request's values.
func InCEL(validation string, kindOf KindOf) (Lookup, bool) {
	tree, err := expr.Parse(validation)
	if err != nil {
		return Lookup{}, false
	}
	d, ok := kindOf.demand(tree.Root(), true)
	if !ok {
		return Lookup{}, false
	}
	d.Keys = Unless(d.unless, cmp.Or(d.Keys, "["+d.key+"]"))
	return d.Lookup, true
}

// Unless gives the keys, or none for a request that is excused.
func Unless(excused logic.Bool, keys string) string {
	if excused == logic.False {
		return keys
	}
	return expr.Group(excused.String()) + " ? [] : " + keys
}

// text returns "" for what can't be written, which then fails to compile.
func text(node ast.Expr) string {
	written, _ := parser.Unparse(node, ast.NewSourceInfo(nil), parser.WrapOnColumn(1<<20))
	return written
}

func readsCluster(node ast.Expr) bool { return authored.Names(text(node), "resource") }

// demand reads a node that must have a given value.
func (k KindOf) demand(node ast.Expr, want bool) (demand, bool) {
	call := node.AsCall()
	args := call.Args()
	switch name := call.FunctionName(); {
	case name == operators.LogicalNot:
		return k.demand(args[0], !want)
	case name == operators.LogicalOr && want, name == operators.LogicalAnd && !want:
		test, other := args[0], args[1]
		if readsCluster(other) {
			test, other = other, test
		}
		d, ok := k.demand(test, want)
		excuse := logic.Text(text(other))
		if !want {
			excuse = logic.Not(excuse)
		}
		if ok {
			d.unless = logic.Or(excuse, d.unless)
		}
		return d, ok && !readsCluster(other)
	case name == operators.In && !readsCluster(args[0]):
		if mapped := args[1].AsCall(); mapped.FunctionName() == "map" && len(mapped.Args()) == 2 {
			return k.list(mapped.Target(), mapped.Args()[0].AsIdent(), text(mapped.Args()[1]), text(args[0]), want)
		}
		return k.list(args[1], "item", "item", text(args[0]), want)
	case len(args) != 2 || expr.Loop(call) != 1:
	case name == "exists" && readsCluster(call.Target()) && args[1].AsCall().FunctionName() == operators.Equals:
		local, sides := args[0].AsIdent(), args[1].AsCall().Args()
		entry, key := text(sides[0]), text(sides[1])
		if authored.Names(key, local) {
			entry, key = key, entry
		}
		if !authored.Names(key, local, "resource") {
			return k.list(call.Target(), local, entry, key, want)
		}
	case (name == "all" && want || name == "exists" && !want) && !readsCluster(call.Target()):
		d, ok := k.demand(args[1], want)
		if !ok || d.Keys != "" {
			return d, false
		}
		filter := ""
		if d.unless != logic.False {
			filter = logic.Not(d.unless).String() + ", "
		}
		d.Keys, d.unless = expr.Group(text(call.Target()))+".map("+args[0].AsIdent()+", "+filter+d.key+")", logic.False
		return d, true
	}
	return demand{}, false
}

// list takes the records, and the entry that each gives under a local name.
func (k KindOf) list(records ast.Expr, local, entry, key string, mustBeListed bool) (demand, bool) {
	d := demand{Lookup: Lookup{List: listKind(mustBeListed)}, key: key, unless: logic.False}
	var read ast.Expr
	expr.Walk(records, func(node ast.Expr, _ []string) bool {
		if call := node.AsCall(); call.IsMemberFunction() && call.Target().AsIdent() == "resource" {
			read = node
		}
		return true
	})
	if read == nil || !authored.NamesOnly(entry, local) {
		return d, false
	}
	entry = authored.Replace(entry, expr.Path{local}, "item")
	items := strings.ReplaceAll(text(records), text(read), "body")
	args := read.AsCall().Args()
	constants := make([]string, 4)
	isConstant := len(args) <= len(constants)
	for i := 0; i < len(args) && isConstant; i++ {
		constants[i], isConstant = constant(args[i])
	}
	d.Source = v1alpha1.KubernetesSource{APIVersion: constants[0], Kind: k(constants[0], constants[1]), Namespace: constants[2], Name: constants[3]}
	switch name := read.AsCall().FunctionName(); {
	case d.Source.Kind == "" || d.Source.Kind == "Secret":
		return d, false
	case name == "Get" && len(args) == 4 && isConstant && d.Source.Name != "" && authored.NamesOnly(items, "body"):
		// For a map, this gives its keys.
		d.Select = v1alpha1.Selection{Items: v1alpha1.Expression(expr.Group(items) + ".map(entry, entry)"), Key: v1alpha1.Expression(entry)}
		return d, true
	case name != "List" || len(args) != 3 || !slices.Contains([]string{"body.items", "body.items.orValue([])", "body.?items.orValue([])"}, items):
		return d, false
	case slices.Contains([]string{"request.namespace", "object.metadata.namespace"}, text(args[2])):
		// One mirror serves every namespace, and a namespace's name has no slash.
		entry, d.key = "item.metadata.namespace + '/' + "+expr.Group(entry), "request.namespace + '/' + "+expr.Group(key)
	case !isConstant:
		return d, false
	}
	d.Select.Key = v1alpha1.Expression(entry)
	return d, true
}

func constant(node ast.Expr) (string, bool) {
	if node.Kind() != ast.LiteralKind {
		return "", false
	}
	value, ok := node.AsLiteral().Value().(string)
	return value, ok
}
