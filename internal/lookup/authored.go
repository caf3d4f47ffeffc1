package lookup

import (
	"slices"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/parser"
	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// This file gives a trace the author's side of a lookup. An installed policy has no rule beside it.

// Approval returns the author's expression, which reads key and entry, or "" if the lookup has none.
func (p *Policy) Approval() (source string) {
	variables := p.Definition.Spec.Variables
	i := slices.IndexFunc(variables, func(v admissionv1.Variable) bool { return v.Name == "_failsOwnExpression" })
	if i < 0 {
		return ""
	}
	tree, err := expr.Parse(variables[i].Expression)
	if err != nil {
		return ""
	}
	expr.Walk(tree.Root(), func(node ast.Expr, _ []string) bool {
		if call := node.AsCall(); source == "" && expr.Loop(call) == 1 && call.Args()[0].AsIdent() == "entry" {
			source, _ = parser.Unparse(call.Args()[1], ast.NewSourceInfo(nil)) // Without it, a trace shows only the key.
		}
		return source == ""
	})
	return source
}

// Listed is a key with the entry of an Allowlist that decides it. End and Attributes are as a shard holds them.
type Listed struct {
	Key, Entry, End, Attributes string
}

// Listed returns those of a request's keys that an entry covers. evaluate is as for Refusals.
func (p *Policy) Listed(evaluate func(expression string) ([][]string, error)) (listed []Listed, err error) {
	rows, err := evaluate("variables._listed.map(k, [" + asText("dyn(k).key") + ", string(dyn(k).row[0]), string(dyn(k).row[1]), string(dyn(k).row[2])])")
	for _, row := range rows {
		listed = append(listed, Listed{Key: row[0], Entry: row[1], End: row[2], Attributes: row[3]})
	}
	return listed, err
}

// WithKeys returns a variant that takes an object to have those keys, in place of its own.
func (p *Policy) WithKeys(keys []string) *admissionv1.ValidatingAdmissionPolicy {
	variant := p.Definition.DeepCopy()
	redefine(variant, "keys", expr.Inline(keys))
	return variant
}
