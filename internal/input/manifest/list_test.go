package manifest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"
	"sigs.k8s.io/yaml/kyaml"

	"github.com/vapmirror/vapmirror/internal/util/seeded"
)

func TestMain(m *testing.M) { seeded.Run(m, 3000) }

// describe gives all that a caller can learn of documents, but for the line of a dash that stands alone.
func describe(t require.TestingT, documents []*Document) (lines []string) {
	for _, d := range documents {
		lines = append(lines, fmt.Sprintln(d.APIVersion, d.Kind, d.Name, d.RepeatedKeys, d.Err, d.notManifest, d.Locate("metadata.name").Line, string(body(t, d))))
	}
	return lines
}

// bothWays parses text as the program does, and with every List whole. It counts the Lists that were taken apart.
func bothWays(t require.TestingT, text string) (got, whole []*Document, takenApart int) {
	p := &parser{file: "file", spool: newSpool()}
	parts, err := p.split(strings.NewReader(text))
	require.NoError(t, err)
	got, err = p.parseAll(parts)
	require.NoError(t, err)
	for i, part := range parts {
		if part.list != nil {
			if _, err := p.itemByItem(part.chunk, part.list); err == nil {
				takenApart++
			}
		}
		parts[i].list = nil
	}
	whole, err = p.parseAll(parts)
	require.NoError(t, err)
	return got, whole, takenApart
}

var awkwardLines = []string{
	"", "# note", "  # note", "-", "- 1", "- a: 1", "  - b", " c: 1", "  d: 1", "  d: 2", "\te: 1", "items:", "items: []", "kind: PodList", "...", "---",
	`  q: "open`, `close"`, "q: 'open", "close'", "  f: [", "]", "  t: |+", "    text", "  a: &x {k: v}", "  b: *x", "- *x", "<<: {items: []}",
	"  r: 1\r- s: 2", "  r: 1\u2028...", "%TAG ! x:", "? k", ": v",
}

func TestItemByItemGivesWhatTheWholeGives(t *testing.T) {
	var takenApart int
	rapid.Check(t, func(t *rapid.T) {
		indent := rapid.SampledFrom([]string{"", "  "}).Draw(t, "indent")
		lines := []string{"apiVersion: v1", "items:"}
		for i := range rapid.IntRange(1, 3).Draw(t, "items") {
			lines = append(lines, indent+"- apiVersion: v1", indent+"  kind: Pod", indent+"  metadata:", fmt.Sprint(indent, "    name: p", i))
		}
		lines = append(lines, "kind: List")
		for range rapid.IntRange(0, 3).Draw(t, "edits") {
			at := rapid.IntRange(0, len(lines)-1).Draw(t, "at")
			lines[at] += "\n" + rapid.SampledFrom([]string{"", indent}).Draw(t, "shift") + rapid.SampledFrom(awkwardLines).Draw(t, "line")
		}
		text := strings.Join(lines, "\n")
		if data, err := yaml.YAMLToJSON([]byte(text)); err == nil && rapid.Bool().Draw(t, "json") {
			data, _ = json.MarshalIndent(json.RawMessage(data), "", indent)
			text = string(data)
		}
		if rapid.Bool().Draw(t, "crlf") {
			text = strings.ReplaceAll(text, "\n", "\r\n")
		}
		got, whole, apart := bothWays(t, text)
		require.Equal(t, describe(t, whole), describe(t, got), text)
		takenApart += apart
	})
	require.Greater(t, takenApart, seeded.Expected(1000))
}

var awkwardInFlow = []string{
	" ", "\n", "\n\t", ",", "{", "}", "[", "]", "}, {", "}]", `"`, "'", `\`, "#", " # }, {\n", " # it's\n", ": ", "\n...\n", "\r", "\u2028", "{},", "1,", "items: [{}],",
	`q: "}, {",`, `q: "\"}",`, `q: 'it''s }',`, "q: it's,", `q: a:"b,`, `q: b",`, `q: !!str "}",`, "d: 1, d: 2,", "a: &x {k: v},", "b: *x,", "<<: {items: []},", "? k,", "\n%TAG ! x:\n",
}

func TestFlowItemsGiveWhatTheWholeGives(t *testing.T) {
	var takenApart int
	rapid.Check(t, func(t *rapid.T) {
		around := rapid.SampledFrom([][2]string{
			{"---\n{|\n  apiVersion: \"v1\",|\n  items|: |[", "]|,\n  kind: \"List\",|\n}|\n"},
			{"{|apiVersion: v1, |kind: PodList, |metadata: {}, |'items':| [", "|,]|}"},
			{"apiVersion: v1|\nitems:| |[", "]|\n|kind: List|\n"},
		}).Draw(t, "around")
		var items []string
		for i := range rapid.IntRange(1, 3).Draw(t, "items") {
			items = append(items, fmt.Sprintf("|{|\n    apiVersion: \"v1\",|\n    kind: Pod|,|\n    metadata: {|name: \"p%d|\"},|\n  }|", i))
		}
		pieces := strings.Split(around[0]+strings.Join(items, ", ")+around[1], "|")
		for range rapid.IntRange(0, 3).Draw(t, "edits") {
			pieces[rapid.IntRange(0, len(pieces)-1).Draw(t, "at")] += rapid.SampledFrom(awkwardInFlow).Draw(t, "piece")
		}
		text := strings.Join(pieces, "")
		if rapid.Bool().Draw(t, "crlf") {
			text = strings.ReplaceAll(text, "\n", "\r\n")
		}
		got, whole, apart := bothWays(t, text)
		// Text after the last brace is ignored, but only the items can then be given their lines.
		if len(whole) > 0 && whole[0].chunk.tree() == nil {
			for _, document := range slices.Concat(got, whole) {
				document.chunk = nil
			}
		}
		require.Equal(t, describe(t, whole), describe(t, got), text)
		takenApart += apart
	})
	require.Greater(t, takenApart, seeded.Expected(700))
}

func TestKYAMLListPastTheLimitOfADocument(t *testing.T) {
	const count = 100
	var items []any
	for i := range count {
		items = append(items, map[string]any{
			"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"name": fmt.Sprint("c", i)},
			"data": map[string]any{"script": "echo \"}, {\" # it's\n\t]\\\n", "pad": strings.Repeat("x", MaxDocumentBytes/count)},
		})
	}
	var text bytes.Buffer
	require.NoError(t, (&kyaml.Encoder{}).FromObject(map[string]any{"apiVersion": "v1", "kind": "List", "items": items}, &text))
	documents := Parse("file", text.Bytes())
	require.Len(t, documents, count)
	lines := strings.Split(text.String(), "\n")
	for i, document := range documents {
		var got any
		require.NoError(t, document.Decode(&got))
		require.Equal(t, items[i], got)
		require.Contains(t, lines[document.Locate("metadata.name").Line-1], fmt.Sprintf(`name: "c%d"`, i))
	}

	const refusal = "2 the document is larger than the limit of 8 MiB for a List that can't be read item by item: "
	requireParses(t, text.String()[:text.Len()-100], refusal+"its items can't be told apart")
	requireParses(t, strings.Replace(text.String(), `"c0"`, `"c0" x`, 1), fmt.Sprint(refusal, "line ", documents[0].Locate("metadata.name").Line, ": not valid YAML"))
}

func TestItemsPastTheDocumentsEndAreRefused(t *testing.T) {
	for _, head := range []string{"apiVersion: v1\nkind: List\nitems: []\n...\n", "# flow\n{apiVersion: v1, kind: List, items: []}\n", " apiVersion: v1\n kind: List\n items: []\n"} {
		documents := Parse("file", []byte(head+"items:\n- "+jsonPod("ghost")))
		require.Len(t, documents, 1, head)
		require.ErrorIs(t, documents[0].Err, errDropped, head)
	}
}

func TestLargeInput(t *testing.T) {
	const count = 3000
	item := "- apiVersion: v1\n  kind: Pod\n  metadata:\n    name: p%d\n  pad: " + strings.Repeat("x", 2*spoolInMemory/count) + "\n"
	var text strings.Builder
	text.WriteString("apiVersion: v1\nkind: List\nitems:\n")
	for i := range count {
		fmt.Fprintf(&text, item, i)
	}
	for name, usable := range map[string]bool{"in a file that has no name": true, "in memory, with no TMPDIR": false} {
		t.Run(name, func(t *testing.T) {
			folder := t.TempDir()
			if t.Setenv("TMPDIR", folder); !usable {
				t.Setenv("TMPDIR", folder+"/absent")
			}
			documents := Parse("file", []byte(text.String()))
			require.Len(t, documents, count)
			for _, i := range []int{0, count - 1} {
				require.Contains(t, string(body(t, documents[i])), fmt.Sprintf(`"p%d"`, i))
				require.Equal(t, []int{4 + 5*i, 7 + 5*i}, []int{documents[i].Line(), documents[i].Locate("metadata.name").Line})
			}
			left, err := os.ReadDir(folder)
			require.NoError(t, err)
			require.Empty(t, left)
		})
	}
}
