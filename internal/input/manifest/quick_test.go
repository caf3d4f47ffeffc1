package manifest

import (
	"bufio"
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"pgregory.net/rapid"

	"github.com/vapmirror/vapmirror/internal/util/seeded"
)

func TestATextIsCopiedAsTheDecoderWould(t *testing.T) {
	piece := rapid.SampledFrom([]string{"a", "abcdefg\n", "é", "日本語", "😀", "\ufeff", "\ufffd", "a\x00", "\xff\xfe", "\xfe\xff", "\x80", "\xe6\x97", "\xf0\x9f\x98"})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(piece, 0, 30).Draw(t, "pieces"), "")
		want, err := io.ReadAll(transform.NewReader(strings.NewReader(text), unicode.BOMOverride(unicode.UTF8.NewDecoder())))
		require.NoError(t, err)
		for size := 16; size < 24; size++ {
			var got bytes.Buffer
			require.NoError(t, copyText(&got, bufio.NewReaderSize(strings.NewReader(text), size)))
			require.Equal(t, string(want), got.String())
		}
	})
}

func TestJSONIsSplitQuicklyAsByTheDecoder(t *testing.T) {
	blank := rapid.SampledFrom([]string{"", " ", "\n", "\r\n\t", "\n         "})
	several := func(t *rapid.T, separator string, part *rapid.Generator[string]) string {
		return blank.Draw(t, "blank") + strings.Join(rapid.SliceOfN(part, 0, 3).Draw(t, "parts"), separator+blank.Draw(t, "blank")) + blank.Draw(t, "blank")
	}
	value := rapid.SampledFrom([]string{"{\n\"a\": [1,\n2]}", `{"items": [{}]}`, `"]\"},"`, "1234567890123", "null", "[]", "-1.5e3"})
	member := rapid.Custom(func(t *rapid.T) string {
		key := rapid.SampledFrom([]string{`"items"`, `"kind"`, `"items" `, `"Items"`, `"a"`, `"\u0069tems"`}).Draw(t, "key")
		if rapid.Bool().Draw(t, "list") {
			return key + ":" + blank.Draw(t, "blank") + "[" + several(t, ",", value) + "]"
		}
		return key + ":" + value.Draw(t, "value")
	})
	document := rapid.Custom(func(t *rapid.T) string { return "{" + several(t, ",", member) + "}" })
	counts := map[bool]int{}
	rapid.Check(t, func(t *rapid.T) {
		whole := document.Draw(t, "first") + several(t, "", document)
		texts := []string{whole}
		for range 10 {
			at := rapid.IntRange(0, len(whole)-1).Draw(t, "at")
			texts = append(texts, whole[:at], whole[:at]+whole[at+1:], whole[:at]+rapid.SampledFrom([]string{",", "]", "}", "1", "\x00", "\n---\n"}).Draw(t, "slip")+whole[at:])
		}
		for _, content := range texts {
			text := inMemory([]byte("before"+content)).slice(int64(len("before")), int64(len("before"+content)))
			got, ok := splitQuickly(text, rapid.Int64Range(16, 80).Draw(t, "window"))
			if counts[ok]++; ok {
				want, err := splitJSON(text)
				require.NoError(t, err)
				require.Equal(t, want, got, content)
			}
		}
	})
	require.Greater(t, min(counts[true], counts[false]), seeded.Expected(300))
}
