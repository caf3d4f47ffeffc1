package expression

import (
	"strings"
	"testing"

	"github.com/google/cel-go/common/types"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/vapmirror/vapmirror/internal/inventory/memory"
	"github.com/vapmirror/vapmirror/internal/inventory/page"
	"github.com/vapmirror/vapmirror/internal/util/seeded"
)

func TestMain(m *testing.M) { seeded.Run(m, 500) }

func drawJSON(t *rapid.T, depth int) string {
	form := rapid.SampledFrom([]string{"", "[]", "{}", "[_]", "[_,_]", `{"a":_}`, `{"b":_,"a":_}`}).Draw(t, "form")
	if form == "" || depth == 0 {
		return rapid.SampledFrom([]string{"null", "true", "1", "-0", "1.10", "1e3", "12345678901234567890", `""`, `"a"`, `"\ud800"`}).Draw(t, "scalar")
	}
	for strings.Contains(form, "_") {
		form = strings.Replace(form, "_", drawJSON(t, depth-1), 1)
	}
	return form
}

func TestOnlyCheapExpressionsRunWithoutALimit(t *testing.T) {
	for want, sources := range map[bool][]string{
		true: {
			"item", "item.site.name", "item.status == 'available' && !has(item.retired)", "item.status in ['a', 'b']",
			"{'teams': item.teams}", "item.?end.orValue('')", "item['name']", "string(item.id)",
		},
		false: {
			"[1].map(n, n)", "item.a == item.b", "[item.a] == item.b", "'a' in item.b", "item.a + item.b", "item.contains(item)",
			"{'a': item.distinct()}", "item[item.join()]", "item.sort().a", "[item].flatten() == []", "item.?a.orValue(lists.range(9))",
		},
	} {
		for _, source := range sources {
			p := &Program{source: source, meter: &memory.Meter{}}
			require.NoError(t, p.compile(itemEnv, nil), source)
			require.Equal(t, want, p.cheap, source)
		}
	}
}

func TestACheapExpressionGivesWhatALimitedOneDoes(t *testing.T) {
	var pairs [][2]*Program
	for _, source := range []string{"item", "item.a", "item.a == 1 || has(item.b)", "item.?a.orValue(0) in [1, 'a']", "{'x': item[0]}", "string(item)"} {
		// The second has the same value, through a call that needs the limit.
		pair := [2]*Program{{source: source, meter: &memory.Meter{}}, {source: "dyn(" + source + ")", meter: &memory.Meter{}}}
		for i, p := range pair {
			require.NoError(t, p.compile(itemEnv, nil))
			require.Equal(t, i == 0, p.cheap)
		}
		pairs = append(pairs, pair)
	}
	rapid.Check(t, func(t *rapid.T) {
		item, err := page.ParseJSON([]byte(drawJSON(t, 2)), &memory.Meter{})
		require.NoError(t, err)
		result := func(p *Program) string {
			value, err := p.Eval(t.Context(), map[string]any{"item": item})
			if err != nil {
				return err.Error()
			}
			return types.Format(value)
		}
		for _, pair := range pairs {
			require.Equal(t, result(pair[1]), result(pair[0]), pair[0].source)
		}
	})
}
