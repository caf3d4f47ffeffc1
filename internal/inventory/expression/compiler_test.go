package expression

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory/memory"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

// troublesome are expressions for spec.select.attributes that made CEL's compiler panic or use up the memory,
// each with a part of its error, or "" if it is valid.
var troublesome = map[string]string{
	"{b'a': 1}":             "does not compile: 1:2: a map's key can't be bytes",
	"{bytes(item): 1}":      "does not compile: 1:7: a map's key can't be bytes",
	"{dyn(b'a'): 1}":        "a map's key can't be bytes",
	"{'a': 1 in [?dyn(1)]}": "internal error in interpreter.maybeOptimizeSetMembership",

	"{'a': item.?a" + strings.Repeat(".optMap(x, x)", 5) + "}":                             "",
	"{'a': item.?a" + strings.Repeat(".optMap(x, x)", 60) + "}":                            "what stands before optMap is too long",
	"{'a': item.?a" + strings.Repeat(".optFlatMap(x, x.?a)", 60) + "}":                     "what stands before optFlatMap is too long",
	"{'a': [1]" + strings.Repeat(".map(x, {x: x})", 60) + "}":                              "",
	strings.Repeat("cel.bind(item, {item: item}, ", 60) + "item" + strings.Repeat(")", 60): "",
}

func TestTroublesomeExpressions(t *testing.T) {
	for source, want := range troublesome {
		_, err := Compile(&v1alpha1.InventoryMirrorSpec{Select: v1alpha1.Selection{Attributes: v1alpha1.Expression(source)}}, &memory.Meter{})
		if want == "" {
			require.NoError(t, err, source)
			continue
		}
		require.ErrorContains(t, err, "spec.select.attributes: ", source)
		require.ErrorContains(t, err, want, source)
		require.Equal(t, pollerr.InvalidSpec, pollerr.ReasonOf(err))
	}
}
