package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	k8syaml "k8s.io/apimachinery/pkg/util/yaml"
)

func FuzzParse(f *testing.F) {
	for _, test := range parseTests {
		f.Add([]byte(test.text))
	}
	for _, text := range []string{
		"a: &a {b: yes, c: 0x10, d: 1.0}\ne: {<<: *a, b: 2}\n...\n",
		"a: |+\n  x\r",
		"{} a: 1\nb: 2\n",
		"\t{a: 1}\n",
		"{}\u00a0\na: 1\n",
		"---#x\na: 1\n",
	} {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		var got []any
		for _, document := range Parse("file", content) {
			require.Positive(t, document.Line())
			if errors.Is(document.Err, errDropped) {
				continue // kubectl says nothing of it.
			}
			var object any
			if json.Unmarshal(body(t, document), &object) != nil {
				object = document.Err
			}
			got = append(got, object)
		}
		want, err := reference(content)
		if err != nil {
			return
		}
		// Of keys such as 1 and "1", either may win, in both decoders.
		for tries := 0; tries < 200 && !assert.ObjectsAreEqual(want, got); tries++ {
			want, _ = reference(content)
		}
		require.Equal(t, want, got)
	})
}

// reference reads content as kubectl does.
func reference(content []byte) (objects []any, err error) {
	text := transform.NewReader(bytes.NewReader(content), unicode.BOMOverride(unicode.UTF8.NewDecoder()))
	decoder := k8syaml.NewYAMLOrJSONDecoder(text, len(content)+4096)
	for {
		var raw json.RawMessage
		if err := decoder.Decode(&raw); errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, err
		}
		if len(raw) == 0 || string(raw) == "null" {
			continue
		}
		// The decoder leaves Lists whole. TestParse covers how they are taken apart.
		if raw, _, err = normalizeJSON(raw); err != nil {
			return nil, err
		}
		documents, _ := (&parser{spool: newSpool()}).flatten(&Document{}, raw, 0)
		for _, document := range documents {
			var object any
			data, _ := document.JSON()
			if err := json.Unmarshal(data, &object); err != nil {
				return nil, err
			}
			objects = append(objects, object)
		}
	}
}
