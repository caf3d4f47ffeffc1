package expr_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// FuzzTree asks every question of any expression, since a policy in the input is analysed before it is compiled.
func FuzzTree(f *testing.F) {
	for _, source := range []string{
		"object.l.all(i, x, x.?a.orValue('') in variables.v) && !object.m.exists(k, k == 'é')", "oldObject == null ? dyn(object)['a'][0] : variables.v.b",
		"has(.object.a) || request.operation != 'CREATE' // note", "[?object.?a, {'k': variables . v}].map(x, x, T{f: x})", "object.?a.optMap(x, x.`b-c` + r'\\')",
	} {
		f.Add(source, "object.spec")
		f.Add("variables.v.a", source)
	}
	f.Fuzz(func(t *testing.T, source, variable string) {
		scope := expr.NewScope([]admissionv1.Variable{{Name: "v", Expression: variable}, {Name: "w", Expression: source}})
		scope.Reads(source, "variables.w").Paths()
		scope.ReadsFor(expr.Facts{Create: true}, source, "variables.w").ReadsValue(expr.Path{"object", "0"})
		tree, err := expr.Parse(source)
		if err != nil {
			return
		}
		parses := func(derived string) {
			_, err := expr.Parse(derived)
			require.NoError(t, err, derived)
		}
		parses(expr.Group(source))
		for _, reference := range tree.References() {
			scope.Resolve(reference.Path)
		}
		for _, demand := range tree.Demands() {
			parses(demand.List)
			parses(demand.Condition)
		}
		if old, ok := tree.ForOldObject(); ok {
			parses(old)
			require.False(t, expr.NewScope(nil).Touches(expr.Path{"object"}, old) && !expr.NewScope(nil).Reads(old).Whole, old)
		}
	})
}
