package inventory

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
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
		_, err := NewReader(newSpec("https://inventory.example", selecting(v1alpha1.Selection{Attributes: v1alpha1.Expression(source)})), nil)
		if want == "" {
			require.NoError(t, err, source)
			continue
		}
		require.ErrorContains(t, err, "spec.select.attributes: ", source)
		require.ErrorContains(t, err, want, source)
		require.Equal(t, pollerr.InvalidSpec, pollerr.ReasonOf(err))
	}
}

// FuzzSelect gives any expression each role in a mirror. An error must have a class, and evaluating must not panic.
func FuzzSelect(f *testing.F) {
	const records = `[{"name": "a", "tags": ["x", 1.10, null, {"b": true}], "end": "2027-03-01"}]`
	for _, source := range []string{
		"item.name", "body.map(r, r.tags).flatten()", "{'tags': item.tags, ?'o': item.?owner}", "item.tags.exists(i, v, v == i)",
		"cel.bind(t, item.tags, t.slice(0, 1).distinct().sort().join('-'))", "item.?end.optMap(e, timestamp(e + 'T00:00:00Z'))",
		"item.transformMap(k, v, [v] + item.tags)", "'%s %d'.format([item, size(body)]).split(' ')", "{b'a': 1}", "{item: body}", "item.tags[3] in body",
	} {
		f.Add(source, records)
	}
	f.Fuzz(func(t *testing.T, source, body string) {
		expression := v1alpha1.Expression(source)
		for _, selection := range []v1alpha1.Selection{
			{Items: expression}, {Key: expression}, {Key: "'a'", Where: expression}, {Key: "'a'", Attributes: expression}, {Key: "'a'", Expires: expression},
		} {
			programs, err := compile(&spec{Select: selection})
			if err != nil {
				require.Equal(t, pollerr.InvalidSpec, pollerr.ReasonOf(err))
				continue
			}
			for _, format := range []v1alpha1.Format{v1alpha1.FormatJSON, v1alpha1.FormatYAML} {
				page, err := parse(&v1alpha1.Source{Format: format}, &reply{body: []byte(body)}, programs.meter)
				if err == nil {
					s := selector{programs: programs, add: func(string, []byte) error { return nil }}
					_, err = s.addPage(t.Context(), page)
				}
				require.True(t, err == nil || pollerr.ReasonOf(err) != pollerr.Unreachable, "the error has no class: %v", err)
			}
		}
	})
}
