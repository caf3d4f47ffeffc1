package inventory

import (
	"encoding/json"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/google/cel-go/common/types"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
	"github.com/vapmirror/vapmirror/internal/util/seeded"
)

func TestMain(m *testing.M) { seeded.Run(m, 500) }

func drawJSON(t *rapid.T, depth int) string {
	pick := func(from ...string) string { return rapid.SampledFrom(from).Draw(t, "") }
	kind := pick("[]", "{}", "")
	if kind == "" || depth > 3 {
		return pick("null", "true", "false", "1", "-0", "1.10", "1e3", "12345678901234567890", `""`, `"a"`, `"é\n"`, `"\ud800"`, `"`+strings.Repeat("x", rememberFrom)+`"`)
	}
	parts := make([]string, rapid.IntRange(0, 4).Draw(t, "length"))
	for i := range parts {
		if parts[i] = pick("", " ", "\n") + drawJSON(t, depth+1) + pick("", "\n"); kind == "{}" {
			parts[i] = pick(`"a"`, `"b"`, `"\u0061"`, `"c" `, `""`, `"é"`, `"d"`, `"\udc00"`, `"name"`) + ":" + parts[i]
		}
	}
	return kind[:1] + strings.Join(parts, ",") + kind[1:]
}

// probes returns a function that describes all that a range of expressions make of a body.
func probes(t *testing.T) func(parse func(*meter) (any, error)) []string {
	var all []*programs
	for _, items := range []v1alpha1.Expression{
		"body", "[body]", "body + []", "[] + body", "body + body", "body.a", "body.?b.orValue([])", "[body[0]]", "body.map(x, x)",
		"body.filter(x, has(x.a))", "body.reverse()", "body.flatten()", "body.slice(1, 2)", "body.sort()", "body.distinct()",
		"body.transformList(k, v, [k, v])", "(body + []).transformList(k, v, v)", "[body.transformMap(k, v, v)]",
		"[[size(body), 'a' in body, 1 in body, body == body, body == [], {} == body, type(body) == map]]", "[body[0] == body[1]]",
		"[optional.ofNonZeroValue(body).hasValue()]", "['%s'.format([body])]", "[body.join('-')]", "[json.encode(body).size() > 0]",
		"body[0].split('')", "[body[0].replace('', '-', 2)]",
	} {
		for _, key := range []v1alpha1.Expression{"item", "item.a", "'k'"} {
			compiled, err := compile(&spec{Select: v1alpha1.Selection{Items: items, Key: key, Attributes: "{'item': item, 'all': body}"}})
			require.NoError(t, err)
			all = append(all, compiled)
		}
	}
	return func(parse func(*meter) (any, error)) (results []string) {
		for _, compiled := range all {
			body, err := parse(compiled.meter)
			if err != nil {
				return []string{string(pollerr.ReasonOf(err)), err.Error()}
			}
			list := newCollector(limitsOf(&spec{}), 0)
			s := selector{programs: compiled, add: list.add}
			count, err := s.addPage(t.Context(), variables{"body": body})
			entries, _ := json.Marshal(list.entries)
			results = append(results, fmt.Sprintln(compiled.items.source, compiled.key.source, count, string(entries), err))
		}
		return results
	}
}

func TestLazyJSONGivesWhatEagerJSONDoes(t *testing.T) {
	results := probes(t)
	rapid.Check(t, func(t *rapid.T) {
		text := drawJSON(t, 0)
		if rapid.Bool().Draw(t, "damaged") {
			at := rapid.IntRange(0, len(text)-1).Draw(t, "at")
			rest := rapid.SampledFrom([]string{text[at:], text[at+1:], ""}).Draw(t, "rest")
			stray := rapid.SampledFrom([]string{"", ",", ":", "\n", "]", "}", `"`, "x", "0", strings.Repeat("[", MaxDepth)}).Draw(t, "stray")
			text = strings.ToValidUTF8(text[:at]+stray+rest, "")
		}
		require.Equal(t, results(func(*meter) (any, error) { return eagerJSON([]byte(text)) }),
			results(func(m *meter) (any, error) { return parseJSON([]byte(text), m) }), "%q", text)
	})
}

func TestLazyTablesGiveWhatEagerOnesDo(t *testing.T) {
	results := probes(t)
	cell := rapid.SampledFrom([]string{"", "x", " y ", "1.10", `"p,q"`, "\"l\nm\"", `"""` + `"`, "\ufeffz", "# c", "v #c", "v#c"})
	rapid.Check(t, func(t *rapid.T) {
		text := "A,,Node Class\n"
		for range rapid.IntRange(0, 4).Draw(t, "rows") {
			text += strings.Join(rapid.SliceOfN(cell, 3, 3).Draw(t, "cells"), ",") + rapid.SampledFrom([]string{"\n", "\n\n", ",\n", "\n ,\n"}).Draw(t, "end")
		}
		if rapid.Bool().Draw(t, "as lines") {
			require.Equal(t, results(func(*meter) (any, error) { return eagerLines(text), nil }),
				results(func(m *meter) (any, error) { return parseLines(text, m), nil }))
			return
		}
		require.Equal(t, results(func(*meter) (any, error) { return eagerCSV(text) }),
			results(func(m *meter) (any, error) { return parseCSV(text, v1alpha1.CSV{}, m) }))
	})
}

func liveBytes() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestParsedPagesAreSmall(t *testing.T) {
	fill := func(unit string) string { return strings.Repeat(unit, 1<<20/len(unit)) }
	for name, f := range map[string]file{
		"numbers": {format: "JSON", body: "[" + fill("0,") + "0]"},
		"records": {format: "JSON", body: "[" + fill(`{"a":0},`) + "0]"},
		"nesting": {format: "JSON", body: "[" + fill(strings.Repeat("[", 99)+strings.Repeat("]", 99)+",") + "0]"},
		"rows":    {format: "CSV", body: "name\n" + fill("a\n")},
		"lines":   {format: "Lines", body: fill("a\n")},
	} {
		before := liveBytes()
		page, err := parse(&v1alpha1.Source{Format: f.format}, &reply{body: []byte(f.body)}, &meter{})
		require.NoError(t, err)
		require.Less(t, liveBytes()-before, int64(4*len(f.body)), name)
		runtime.KeepAlive(page)
	}
}

func TestExpressionsCannotCopyWithoutBound(t *testing.T) {
	address := serve(t, page(`{"list":[`+strings.Repeat("[],", 300_000)+`[]],"text":"`+strings.Repeat(",", 1_100_000)+`"}`))
	for _, items := range []v1alpha1.Expression{
		"body.list.reverse()", "(body.list + body.list).reverse()", "[json.encode(body)]",
		"body.text.split(',')", "[body.text.replace(',', body.text)]", "[lists.range(1000).map(n, '').join(body.text)]",
	} {
		reader := newReader(t, address, selecting(v1alpha1.Selection{Items: items}))
		reader.Share(withRoom(16 << 20))
		require.Contains(t, read(t, reader), "spec.select.items: what it copies doesn't fit", items)
	}
	whole := v1alpha1.Selection{Items: "['a']", Attributes: "{'all': [body, body]}"}
	require.Contains(t, read(t, newReader(t, address, selecting(whole))), "select fewer attributes")
	search := v1alpha1.Selection{Items: "'x' in body.list ? [] : ['a']"}
	require.Equal(t, "a", read(t, newReader(t, address, selecting(search))), "a search copies nothing")
}

func TestAListConvertedToAListHidesItsOffsets(t *testing.T) {
	body, err := parseJSON([]byte(`["a","b"]`), &meter{})
	require.NoError(t, err)
	list := adapter{}.NativeToValue(body)
	require.Same(t, body, list.ConvertToType(types.ListType).Value())
	require.Equal(t, types.ListType, list.ConvertToType(types.TypeType))
}

func TestJoinedListsKeepTheirNestedValues(t *testing.T) {
	address := serve(t, page(`{"a":[["x"]],"b":[["y"],{"k":["z"]}]}`))
	for _, list := range []v1alpha1.Expression{"body.a + body.b", "[body.a[0]] + body.b"} {
		items := "[json.encode(" + list + ").replace(' ', '')]"
		require.Equal(t, `[["x"],["y"],{"k":["z"]}]`, read(t, newReader(t, address, selecting(v1alpha1.Selection{Items: items}))), list)
	}
}

// Parsing can't be interrupted, so its time is time for which other mirrors go without the budget.
func TestALongNameIsNotDecodedForEachComparison(t *testing.T) {
	const count = 2000
	names := make([]string, count)
	for i := range names {
		names[i] = fmt.Sprintf("%04d", i^1)
	}
	long := fmt.Sprintf("%04d", count/2-1) + strings.Repeat("<é", 10_000)
	names[count/2] = long // The sort takes it for its first pivot.
	members := make([]string, count)
	for i, name := range names {
		quoted, _ := json.Marshal(name)
		members[i] = fmt.Sprintf("%s:%d", quoted, i)
	}
	text := []byte("{" + strings.Join(members, ",") + "}")

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	body, err := parseJSON(text, &meter{})
	require.NoError(t, err)
	object, _ := body.(*jsonObject)
	for i, name := range names {
		value, _ := object.find(name)
		require.Equal(t, json.Number(fmt.Sprint(i)), value)
	}
	runtime.ReadMemStats(&after)
	require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(100*len(text)))
	for end := 5; end < 200; end++ {
		_, found := object.find(long[:end])
		require.False(t, found, end)
	}
}
