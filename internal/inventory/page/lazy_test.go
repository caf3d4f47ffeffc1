package page_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory/expression"
	"github.com/vapmirror/vapmirror/internal/inventory/memory"
	"github.com/vapmirror/vapmirror/internal/inventory/page"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
	"github.com/vapmirror/vapmirror/internal/inventory/selection"
	"github.com/vapmirror/vapmirror/internal/util/seeded"
)

func TestMain(m *testing.M) { seeded.Run(m, 500) }

func drawJSON(t *rapid.T, depth int) string {
	pick := func(from ...string) string { return rapid.SampledFrom(from).Draw(t, "") }
	kind := pick("[]", "{}", "")
	if kind == "" || depth > 3 {
		return pick("null", "true", "false", "1", "-0", "1.10", "1e3", "12345678901234567890", `""`, `"a"`, `"é\n"`, `"\ud800"`, `"`+strings.Repeat("x", page.RememberFrom)+`"`)
	}
	parts := make([]string, rapid.IntRange(0, 4).Draw(t, "length"))
	for i := range parts {
		if parts[i] = pick("", " ", "\n") + drawJSON(t, depth+1) + pick("", "\n"); kind == "{}" {
			parts[i] = pick(`"a"`, `"b"`, `"\u0061"`, `"c" `, `""`, `"é"`, `"d"`, `"\udc00"`, `"name"`) + ":" + parts[i]
		}
	}
	return kind[:1] + strings.Join(parts, ",") + kind[1:]
}

// probe is one mirror's expressions.
type probe struct {
	name     string
	programs *expression.Programs
}

// probes returns expressions that between them use a value in every way that CEL can.
func probes(t *testing.T, keys ...v1alpha1.Expression) (all []probe) {
	for _, items := range []v1alpha1.Expression{
		"body", "[body]", "body + []", "[] + body", "body + body", "body.a", "body.?b.orValue([])", "[body[0]]", "body.map(x, x)",
		"body.filter(x, has(x.a))", "body.reverse()", "body.flatten()", "body.slice(1, 2)", "body.sort()", "body.distinct()",
		"body.transformList(k, v, [k, v])", "(body + []).transformList(k, v, v)", "[body.transformMap(k, v, v)]",
		"[[size(body), 'a' in body, 1 in body, body == body, body == [], {} == body, type(body) == map]]", "[body[0] == body[1]]",
		"[optional.ofNonZeroValue(body).hasValue()]", "['%s'.format([body])]", "[body.join('-')]", "[json.encode(body).size() > 0]",
		"body[0].split('')", "[body[0].replace('', '-', 2)]",
	} {
		for _, key := range keys {
			all = append(all, probe{string(items + " " + key), compile(t, v1alpha1.Selection{Items: items, Key: key, Attributes: "{'item': item}"})})
		}
	}
	return all
}

// result describes all that the probe selects from a body.
func (p probe) result(t *rapid.T, body any) string {
	var entries strings.Builder
	s := selection.Selector{Programs: p.programs, MaxAttributeBytes: 1 << 20, Add: func(key string, attributes []byte) error {
		fmt.Fprintf(&entries, "%q %s\n", key, attributes)
		return nil
	}}
	count, err := s.AddPage(t.Context(), page.Page{Body: body})
	return fmt.Sprint(entries.String(), count, err)
}

// requireAlike fails unless every probe makes the same of both bodies.
func requireAlike(t *rapid.T, all []probe, eager, lazy any) {
	for _, p := range all {
		if want, got := p.result(t, eager), p.result(t, lazy); want != got {
			require.Equal(t, want, got, p.name)
		}
	}
}

func TestLazyJSONGivesWhatEagerJSONDoes(t *testing.T) {
	all := probes(t, "item", "item.a", "'k'")
	rapid.Check(t, func(t *rapid.T) {
		text := drawJSON(t, 0)
		if rapid.Bool().Draw(t, "damaged") {
			at := rapid.IntRange(0, len(text)-1).Draw(t, "at")
			rest := rapid.SampledFrom([]string{text[at:], text[at+1:], ""}).Draw(t, "rest")
			stray := rapid.SampledFrom([]string{"", ",", ":", "\n", "]", "}", `"`, "x", "0", strings.Repeat("[", page.MaxDepth)}).Draw(t, "stray")
			text = strings.ToValidUTF8(text[:at]+stray+rest, "")
		}
		eager, want := page.EagerJSON([]byte(text))
		lazy, err := page.ParseJSON([]byte(text), &memory.Meter{})
		if want != nil {
			require.EqualError(t, err, want.Error(), "%q", text)
			require.Equal(t, pollerr.ReasonOf(want), pollerr.ReasonOf(err))
			return
		}
		require.NoError(t, err, "%q", text)
		requireAlike(t, all, eager, lazy)
	})
}

func TestLazyTablesGiveWhatEagerOnesDo(t *testing.T) {
	byKey := [][]probe{probes(t, "item"), probes(t, "item.a"), probes(t, "'k'")}
	cell := rapid.SampledFrom([]string{"", "x", " y ", "1.10", `"p,q"`, "\"l\nm\"", `"""` + `"`, "\ufeffz", "# c", "v #c", "v#c"})
	rapid.Check(t, func(t *rapid.T) {
		text := "A,,Node Class\n"
		for range rapid.IntRange(0, 4).Draw(t, "rows") {
			text += strings.Join(rapid.SliceOfN(cell, 3, 3).Draw(t, "cells"), ",") + rapid.SampledFrom([]string{"\n", "\n\n", ",\n", "\n ,\n"}).Draw(t, "end")
		}
		format := rapid.SampledFrom([]v1alpha1.Format{v1alpha1.FormatCSV, v1alpha1.FormatLines}).Draw(t, "format")
		lazy, err := parse(format, text)
		require.NoError(t, err)
		eager := page.EagerLines(text)
		if format == v1alpha1.FormatCSV {
			eager, err = page.EagerCSV(text)
			require.NoError(t, err)
		}
		requireAlike(t, byKey[rapid.IntRange(0, len(byKey)-1).Draw(t, "key")], eager, lazy.Body)
	})
}

func liveBytes() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestParsedPagesAreSmall(t *testing.T) {
	fill := func(unit string) string { return strings.Repeat(unit, 256<<10/len(unit)) }
	for name, f := range map[string]file{
		"numbers": {format: "JSON", body: "[" + fill("0,") + "0]"},
		"records": {format: "JSON", body: "[" + fill(`{"a":0},`) + "0]"},
		"nesting": {format: "JSON", body: "[" + fill(strings.Repeat("[", 99)+strings.Repeat("]", 99)+",") + "0]"},
		"rows":    {format: "CSV", body: "name\n" + fill("a\n")},
		"lines":   {format: "Lines", body: fill("a\n")},
	} {
		before := liveBytes()
		parsed, err := parse(f.format, f.body)
		require.NoError(t, err)
		require.Less(t, liveBytes()-before, int64(4*len(f.body)), name)
		runtime.KeepAlive(parsed)
		runtime.KeepAlive(f)
	}
}

func TestJoinedListsKeepTheirNestedValues(t *testing.T) {
	for _, list := range []v1alpha1.Expression{"body.a + body.b", "[body.a[0]] + body.b"} {
		programs := compile(t, v1alpha1.Selection{Items: "[json.encode(" + list + ").replace(' ', '')]"})
		keys, err := keysOf(t, programs, v1alpha1.FormatJSON, `{"a":[["x"]],"b":[["y"],{"k":["z"]}]}`)
		require.NoError(t, err)
		require.Equal(t, []string{`[["x"],["y"],{"k":["z"]}]`}, keys, list)
	}
}
