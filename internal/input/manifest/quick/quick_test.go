package quick

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
	kjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"github.com/vapmirror/vapmirror/internal/util/seeded"
)

func TestMain(m *testing.M) { seeded.Run(m, 20_000) }

// requireLibrarysYAML reports whether the text was taken.
func requireLibrarysYAML(t require.TestingT, text string) bool {
	given := []byte(text)
	got, taken := FromYAML(given)
	require.Equal(t, text, string(given), "the text was changed")
	if taken {
		want, err := yaml.YAMLToJSONStrict(given)
		require.NoError(t, err, "%q", text)
		require.Equal(t, string(want), string(got), "%q", text)
	}
	return taken
}

// requireLibrarysJSON reports whether the text was taken.
func requireLibrarysJSON(t require.TestingT, text string) bool {
	if length, ok := Length([]byte(text)); ok {
		require.True(t, json.Valid([]byte(text[:length])), "%q", text)
	}
	got, taken := FromJSON([]byte(text))
	if taken {
		var value any
		repeated, err := kjson.UnmarshalStrict([]byte(text), &value, kjson.DisallowDuplicateFields)
		require.NoError(t, err, "%q", text)
		require.Empty(t, repeated, "%q", text)
		want, err := json.Marshal(value)
		require.NoError(t, err)
		require.Equal(t, string(want), string(got), "%q", text)
	}
	return taken
}

var everydayYAML = []string{
	"", "# nothing\n", "---\nb: 1\na: {d: [x, 'y', \"z\"], c: yes}\n",
	"a:\n- b: 1 # why\n  c:\n  - - 2\n-\n- ~\n\n# more\nd:\n    e: --port=80\n",
	"a: |\n  one\n\n   two\nb: >-\n  one\n  two\n\n  three\nc: |+\n  x\n\nd: |\ne: 1\n",
	"a: one\n  two\n\n  three\nb: 'it''s\n  long'\nc: \"x\\n\\\n  \\ y\"\n",
	"{\n  a: \"b\", # why\n  \"c\":[{\n    d: 1.5,\n  }],\n}\n",
	"- uid: 0b2c4d6e-1111-2222-3333-444455556666\n  mode: 0644\n  ip: 10.0.0.1\n  at: 2026-01-02T03:04:05Z\n  f:x: {.: {}}\n  é: <ü>\n",
}

func TestEverydayYAMLIsTaken(t *testing.T) {
	for _, text := range everydayYAML {
		require.True(t, requireLibrarysYAML(t, text), "%q", text)
	}
}

func TestWhatIsLeftToTheLibraries(t *testing.T) {
	deep := strings.Repeat("[", maxDepth+1) + strings.Repeat("]", maxDepth+1) + "\n"
	for _, text := range []string{
		"a: 1\na: 2\n", "b: 1\na: 2\n'b': 3\n", "a: &x 1\nb: *x\n", "<<: {a: 1}\n", "a: !!str 1\n", "on: 1\n", "1: a\n", "a:\tb\n", "a: 1", "a: .inf\n",
		"a: 1\n...\n", "a: 1\n---\nb: 2\n", "? a\n: b\n", "a: \xff\n", "a: b\u0085c: d\n", strings.Repeat("k", 2000) + ": 1\n", deep,
	} {
		require.False(t, requireLibrarysYAML(t, text), "%q", text)
	}
	for _, text := range []string{"", `{"a":1,"\u0061":2}`, `{"a":1,}`, `[01]`, `[1e999]`, "[\"\n\"]", `["\x"]`, `{} {}`, "{}\x00", deep} {
		require.False(t, requireLibrarysJSON(t, text), "%q", text)
	}
}

var words = strings.Fields(`a b c a-b a:b a#b a,b a?b a[0] -a --a=b é 日本 😀 <a> a&b a\b a"b a'b << = y n No on OFF true null Null ~ nULL
	0 1 -1 +1 -0 00 010 08 0x1F 0o17 0b11 -0b11 0b-1 1_000 _1 1e3 1E-3 -1e-3 1.0 1.50 .5 -.5 5. . .. .a .inf -.INF .nan 1e999 0x1p-2 1:30 100m 1Gi 1.2.3 - +
	999999999999999999 9223372036854775807 9223372036854775808 -9223372036854775809 18446744073709551616 2026-01-02 2026-1-2T3:04:05Z 1-2-3-4`)

// slips are put into a text at random, to make it wrong or to change its meaning.
var slips = []string{
	" ", " ", "  ", "\n", "\n", "\n ", "\n  ", "\n\n", "\n   \n", ":", ": ", ":\n", "-", "- ", "#", " #", ",", "?", "? ", "[", "]", "{", "}", "'", "''", `"`, `\`, `\n`, `\ `, "\\\n", `\u00e9`, `\/`,
	"|", "|\n", ">", "+", "2", "&a ", "*a", "!", "%", "@", "\t", "\r", "\n---\n", "\n...\n", "---", "\x00", "\x7f", "\xc3", "\u0085", "\u00a0", "\u2028", "\ufeff", "\ufffd", "\uffff",
}

// below draws a number evenly. rapid favours small ones, which would leave most of a long list untried.
func below(t *rapid.T, limit int) int {
	return int(rapid.Uint32().Draw(t, "number")*2654435761>>8) % limit
}

func oneOf(t *rapid.T, choices ...string) string { return choices[below(t, len(choices))] }

func withSlips(t *rapid.T, text string) string {
	for range rapid.IntRange(0, 2).Draw(t, "slips") {
		at := below(t, len(text)+1)
		text = text[:at] + oneOf(t, slips...) + text[min(len(text), at+rapid.IntRange(0, 1).Draw(t, "cut")):]
	}
	return text
}

func repeat(t *rapid.T, least int, separator string, draw func() string) string {
	parts := make([]string, rapid.IntRange(least, 3).Draw(t, "count"))
	for i := range parts {
		parts[i] = draw()
	}
	return strings.Join(parts, separator)
}

func drawScalar(t *rapid.T, indent string) string {
	gap := oneOf(t, " ", "  ", "\n"+indent+" ", " \n\n"+indent+"  ", "\\\n"+indent+" ")
	quote := oneOf(t, "", "", "", "'", `"`)
	if oneOf(t, "one word", "one word", "more") == "more" {
		return quote + repeat(t, 2, gap, func() string { return oneOf(t, words...) }) + quote
	}
	return quote + oneOf(t, words...) + quote
}

func drawKey(t *rapid.T) string {
	quote := oneOf(t, "", "", "'", `"`)
	return quote + oneOf(t, oneOf(t, words...), "k"+oneOf(t, words...), "j"+oneOf(t, words...)) + quote + ":"
}

func drawFlow(t *rapid.T, depth int) string {
	comma, end := oneOf(t, ",", ", ", " ,\n", ", # c\n  "), oneOf(t, "", "", " ", "\n", ",")
	switch shape := oneOf(t, "scalar", "list", "map"); {
	case shape == "scalar" || depth == 0:
		return drawScalar(t, "")
	case shape == "list":
		return "[" + repeat(t, 0, comma, func() string { return drawFlow(t, depth-1) }) + end + "]"
	default:
		return "{" + repeat(t, 0, comma, func() string { return drawKey(t) + oneOf(t, " ", " ", "\n", "") + drawFlow(t, depth-1) }) + end + "}"
	}
}

func drawBlock(t *rapid.T, indent string, depth int) string {
	isList := rapid.Bool().Draw(t, "list")
	return repeat(t, 1, oneOf(t, "", "", "\n", "# c\n", "     # c\n"), func() string {
		head, deeper := indent+"-", indent+oneOf(t, " ", "  ", "    ")
		if !isList {
			head = indent + drawKey(t)
		}
		end := oneOf(t, "\n", "\n", " \n", " # c\n")
		switch shape := oneOf(t, "scalar", "scalar", "flow", "text", "null", "below", "below", "beside"); {
		case shape == "flow":
			return head + oneOf(t, " ", "\n"+deeper) + drawFlow(t, 2) + end
		case shape == "text":
			lines := repeat(t, 0, "", func() string {
				return oneOf(t, "", "", "\n", deeper+"\n", deeper+" \n") + deeper + oneOf(t, "", "", " ") + oneOf(t, "a", "# b", "- c: d ", "") + "\n"
			})
			return head + oneOf(t, " ", " ", "\n"+deeper) + oneOf(t, "|", ">") + oneOf(t, "", "-", "+") + end + lines
		case shape == "null":
			return head + end
		case shape == "scalar" || depth == 0:
			return head + oneOf(t, " ", " ", "  ", "\n"+deeper) + drawScalar(t, indent) + end
		case shape == "below":
			return head + end + drawBlock(t, deeper, depth-1)
		case isList:
			return head + drawBlock(t, deeper+" ", depth-1)[len(head):]
		default:
			return head + end + drawBlock(t, indent, depth-1)
		}
	})
}

func TestYAMLIsReadAsByTheLibrary(t *testing.T) {
	counts := map[bool]int{}
	rapid.Check(t, func(t *rapid.T) {
		text := drawBlock(t, oneOf(t, "", "", " "), 2)
		if oneOf(t, "block", "block", "block", "flow") == "flow" {
			text = drawFlow(t, 3) + "\n"
		}
		counts[requireLibrarysYAML(t, withSlips(t, text))]++
	})
	require.Greater(t, min(counts[true], counts[false]), seeded.Expected(4000))
}

func drawJSON(t *rapid.T, depth int) string {
	blank := oneOf(t, "", " ", "\r\n\t", "\n"+strings.Repeat(" ", 8), "\n"+strings.Repeat(" ", 19))
	text := func() string {
		return `"` + oneOf(t, oneOf(t, words...), oneOf(t, words...), "", `\u0061`, `\ud800`, `\"\\\/\b`, "\xff", "\u2028", "\x7f") + `"`
	}
	switch shape := oneOf(t, "word", "text", "list", "map", "map"); {
	case shape == "word":
		return oneOf(t, oneOf(t, words...), "true", "false", "null", "12", "-0.0", "1e21") + blank
	case shape == "text" || depth == 0:
		return blank + text()
	case shape == "list":
		return "[" + repeat(t, 0, ",", func() string { return drawJSON(t, depth-1) }) + blank + "]"
	default:
		return "{" + repeat(t, 0, ",", func() string { return blank + text() + ":" + drawJSON(t, depth-1) }) + blank + "}"
	}
}

func TestJSONIsReadAsByTheLibrary(t *testing.T) {
	counts := map[bool]int{}
	rapid.Check(t, func(t *rapid.T) { counts[requireLibrarysJSON(t, withSlips(t, drawJSON(t, 3)))]++ })
	require.Greater(t, min(counts[true], counts[false]), seeded.Expected(4000))
}

func FuzzFromYAML(f *testing.F) {
	for _, text := range everydayYAML {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) { requireLibrarysYAML(t, text+"\n") })
}

func FuzzFromJSON(f *testing.F) {
	f.Add(`{"b": [1, -2.50, true, null, {}], "a": "\u00e9<\n"}`)
	f.Fuzz(func(t *testing.T, text string) { requireLibrarysJSON(t, text) })
}
