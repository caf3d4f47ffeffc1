package yamlout

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/vapmirror/vapmirror/internal/util/seeded"
)

func TestMain(m *testing.M) { seeded.Run(m, 2000) }

func awkwardTexts() *rapid.Generator[string] {
	pieces := rapid.SampledFrom([]string{
		"'", `"`, `\`, "\n", "\r", "\t", " ", "#", ": ", ":", "- ", "?", ",", "[", "{", "*", "&", "!", "|", "---", "...", "<<", "=", "~", "a",
		"null", "No", "y", "on", "0", "0x1", "1e3", "1:30", ".inf", "2001-01-01", " 10:00:00", "\x00", "\x7f", "\u0085", "\u00a0", "\u2028", "\ufeff", "\uffff", "😀",
		strings.Repeat("long ", 250),
	})
	return rapid.OneOf(rapid.String(), rapid.Map(rapid.SliceOfN(pieces, 0, 5), func(parts []string) string { return strings.Join(parts, "") }))
}

func TestAnyTextSurvives(t *testing.T) {
	texts := awkwardTexts()
	rapid.Check(t, func(t *rapid.T) {
		text := texts.Draw(t, "text")
		want := map[string]any{"value": text, "flow": []any{text, 1.5, true, nil}, "block": []any{map[string]any{text: text}, text}}
		var out bytes.Buffer
		require.NoError(t, Write(&out, []any{want}))
		var got map[string]any
		require.NoError(t, yaml.UnmarshalStrict(out.Bytes(), &got), out.String())
		require.Equal(t, want, got, out.String())
		require.NotContains(t, out.String(), "\n---", "kubectl would split the document there")
	})
}

func TestPiecesJoinToTheSameText(t *testing.T) {
	texts := awkwardTexts()
	keys := rapid.OneOf(rapid.SampledFrom([]string{"spec", "entries", "no", "1.10", "---"}), texts)
	var drawMap func(t *rapid.T, depth int) map[string]any
	drawMap = func(t *rapid.T, depth int) map[string]any {
		object := map[string]any{}
		for range rapid.IntRange(0, 2).Draw(t, "members") {
			values := []any{texts.Draw(t, "text"), []any{1.5, map[string]any{"a": nil}}}
			if depth > 0 {
				values = slices.Insert(values, 0, any(drawMap(t, depth-1)))
			}
			object[keys.Draw(t, "key")] = rapid.SampledFrom(values).Draw(t, "value")
		}
		return object
	}
	rapid.Check(t, func(t *rapid.T) {
		text, err := json.Marshal(drawMap(t, 2))
		require.NoError(t, err)
		var whole, pieces strings.Builder
		require.NoError(t, (&document{out: &whole}).writePiece(membersOf(text)))
		require.NoError(t, (&document{out: &pieces, pieceBytes: rapid.IntRange(0, 30).Draw(t, "bytes")}).writeMap(membersOf(text)))
		require.Equal(t, whole.String(), pieces.String())
	})
}
