package manifest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

func pod(name string) string {
	return "apiVersion: v1\nkind: Pod\nmetadata:\n  name: " + name + "\n"
}

func jsonPod(name string) string {
	return `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"` + name + `"}}`
}

func utf16(order unicode.Endianness, text string) string {
	encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

var twoPods = pod("a") + "---\n" + pod("b")

// Each of want is the start of "line Kind/name" or "line error".
var parseTests = map[string]struct {
	text string
	want []string
}{
	"nothing":              {"# none\n---\n---\nnull\n", nil},
	"YAML":                 {"---\n# first\n\n" + pod("a") + "--- # second\n" + strings.TrimSpace(pod("b")), []string{"4 Pod/a", "9 Pod/b"}},
	"CRLF":                 {strings.ReplaceAll(twoPods+"data: |\n  x\n", "\n", "\r\n"), []string{"1 Pod/a", "6 Pod/b"}},
	"a BOM":                {"\ufeff" + jsonPod("a") + jsonPod("b"), []string{"1 Pod/a", "1 Pod/b"}},
	"UTF-16LE":             {utf16(unicode.LittleEndian, twoPods), []string{"1 Pod/a", "6 Pod/b"}},
	"UTF-16BE":             {utf16(unicode.BigEndian, twoPods), []string{"1 Pod/a", "6 Pod/b"}},
	"JSON":                 {"\n" + jsonPod("a") + "\n\n" + jsonPod("b"), []string{"2 Pod/a", "4 Pod/b"}},
	"JSON in YAML":         {jsonPod("a") + "\n---\n" + jsonPod("b"), []string{"1 Pod/a", "3 Pod/b"}},
	"flow style":           {"{apiVersion: v1, kind: Pod, metadata: {name: a}}", []string{"1 Pod/a"}},
	"a blank after JSON":   {jsonPod("a") + "\t\n---\n" + pod("b"), []string{"1 Pod/a", "3 Pod/b"}},
	"CRLF converted twice": {strings.ReplaceAll(pod("a")+"data: |\n  x\n  y\n", "\n", "\r\r\n"), []string{"1 Pod/a"}},

	"a List":         {"apiVersion: v1\nkind: List\nitems:\n- " + jsonPod("a") + "\n- " + jsonPod("b"), []string{"4 Pod/a", "5 Pod/b"}},
	"a PodList":      {`{"apiVersion":"v1","kind":"PodList","items":[` + "\n" + `{"metadata":{"name":"a"}}]}`, []string{"2 Pod/a"}},
	"items last":     {`{"apiVersion":"v1","kind":"List","metadata":{},"items":[` + jsonPod("a") + `],"items":[` + jsonPod("b") + "]}", []string{"1 Pod/b"}},
	"a nested List":  {"apiVersion: v1\nkind: List\nitems:\n- apiVersion: v1\n  kind: List\n  items:\n  - " + jsonPod("a"), []string{"7 Pod/a"}},
	"a bad item":     {"apiVersion: v1\nkind: List\nitems:\n- 1\n- " + jsonPod("b"), []string{"4 not a Kubernetes object", "5 Pod/b"}},
	"items not list": {"apiVersion: v1\nkind: List\nitems: 1", []string{"1 items is not a list"}},

	"CR in one document":      {strings.ReplaceAll("# a\n---\n"+pod("a")+"---\n", "\n", "\r"), []string{"1 Pod/a"}},
	"CR between documents":    {strings.ReplaceAll(twoPods, "\n", "\r"), []string{"1 Pod/a", "1 kubectl would drop"}},
	"NEL between documents":   {strings.ReplaceAll(twoPods, "\n", "\u0085"), []string{"1 Pod/a", "1 kubectl would drop"}},
	"CR after nothing":        {strings.ReplaceAll("null\n---\n---\n"+pod("b"), "\n", "\r"), []string{"1 kubectl would drop"}},
	"CR in a List's item":     {"apiVersion: v1\nkind: List\nitems:\n- " + jsonPod("a") + "\r---\r" + pod("b"), []string{"4 Pod/a", "1 kubectl would drop"}},
	"a tab after an end mark": {pod("a") + "...\n\t\n" + pod("b"), []string{"1 Pod/a", "1 kubectl would drop"}},
	"a map tagged as null":    {pod("a") + "\r--- !!null\r" + pod("b"), []string{"1 Pod/a", "1 kubectl would drop"}},
	"a directive":             {pod("a") + "...\n%YAML 1.1\n---\n" + pod("b"), []string{"1 Pod/a", "8 Pod/b"}},
	"an end marker":           {pod("a") + "...\n# done\n---\n" + pod("b"), []string{"1 Pod/a", "8 Pod/b"}},
	"more after an end mark":  {pod("a") + "...\n" + pod("b"), []string{"1 Pod/a", "1 kubectl would drop"}},

	"bad YAML between":   {pod("a") + "---\na: 1\nb: c: d\n---\n" + pod("b"), []string{"1 Pod/a", "7 not valid YAML", "9 Pod/b"}},
	"bad indentation":    {pod("a") + "---\na:\n  b: 1\n c: 2\n", []string{"1 Pod/a", "8 not valid YAML"}},
	"an open bracket":    {"a: 1\nb: [\n---\n" + pod("b"), []string{"2 not valid YAML", "4 Pod/b"}},
	"a null key":         {"~: 1", []string{"1 not valid YAML: a key is null"}},
	"a bad separator":    {pod("a") + "--- x\n" + pod("b"), []string{"1 Pod/a", "5 invalid Yaml document separator", "6 Pod/b"}},
	"JSON breaks off":    {jsonPod("a") + jsonPod("b") + "\n{", []string{"1 Pod/a", "1 Pod/b", "2 unexpected EOF"}},
	"no kind":            {"apiVersion: v1\n---\n" + pod("b"), []string{"1 kind not set", "3 Pod/b"}},
	"a template's range": {"{{ range .All }}\n" + pod("a"), []string{"1 not valid YAML: a key is a map or a list (if this is a template"}},
	"a template":         {"name: {{ .Name }}", []string{"1 not valid YAML: a key is a map or a list (if this is a template"}},
}

func body(t require.TestingT, document *Document) []byte {
	data, err := document.JSON()
	require.NoError(t, err)
	return data
}

func requireParses(t *testing.T, text string, want ...string) {
	t.Helper()
	documents := Parse("file", []byte(text))
	require.Len(t, documents, len(want))
	for i, d := range documents {
		got := fmt.Sprintf("%d %s/%s", d.Line(), d.Kind, d.Name)
		if d.Err != nil {
			got = fmt.Sprintf("%d %v", d.Line(), d.Err)
		}
		require.Equal(t, want[i], got[:min(len(got), len(want[i]))], got)
	}
}

func TestParse(t *testing.T) {
	for name, test := range parseTests {
		t.Run(name, func(t *testing.T) { requireParses(t, test.text, test.want...) })
	}
}

func TestLimits(t *testing.T) {
	large := strings.Repeat("x", MaxDocumentBytes)
	laughs := "l0: &l0 x\n"
	for i := range 30 {
		laughs += fmt.Sprintf("l%d: &l%[1]d [*l%d, *l%[2]d]\n", i+1, i)
	}
	for name, test := range map[string]struct{ text, want string }{
		"size":           {"a: " + large, "1 the document is larger than the limit of 8 MiB"},
		"a large List":   {`{"apiVersion":"v1","kind":"List","pad":"` + large + `","items":[` + jsonPod("a") + "]}", "1 Pod/a"},
		"values":         {"a: [" + strings.Repeat("1,", maxValues+1) + "]", "1 the document has more than the limit of 1572864 values"},
		"block values":   {strings.Repeat("- 1\n", maxValues+1), "1 the document has more than"},
		"JSON values":    {`{"a":[` + strings.Repeat("1,", maxValues+1) + "1]}", "1 the document has more than"},
		"a dense List":   {"items: [{a: [" + strings.Repeat("1,", MaxDocumentBytes) + "]}]", "1 the document has more than"},
		"commas in text": {pod("a") + "b: '" + strings.Repeat(",", 3<<20-100) + "' # " + large[:1000], "1 Pod/a"},
		"nesting":        {"a: " + strings.Repeat("[", 10_001), "1 not valid YAML: exceeded max depth"},
		"JSON nesting":   {strings.Repeat(`{"a":`, 10_001), "1 not valid YAML: exceeded max depth"},
		"nested aliases": {laughs, "1 the document's aliases expand"},
		"a long alias":   {"a: &a " + large[:1<<16] + "\nb: [" + strings.Repeat("*a,", 200) + "]", "1 the document's aliases expand"},
		"an alias cycle": {"a: &a [*a]", "1 not valid YAML"},
	} {
		t.Run(name, func(t *testing.T) {
			next := fmt.Sprintf("%d Pod/b", strings.Count(test.text, "\n")+3)
			requireParses(t, test.text+"\n---\n"+pod("b"), test.want, next)
		})
	}
}

func TestLocate(t *testing.T) {
	document := Parse("file", []byte(pod("a")+`---
apiVersion: v1
kind: Pod
metadata:
  labels: &labels
    app: a
    app.kubernetes.io/name: b
spec:
  nodeSelector: *labels
  containers:
  - name: a
  - {name: b, image: c}
`))[1]
	for path, want := range map[string]Position{
		"":                    {6, 1},
		"status.phase":        {6, 1},
		"metadata.labels.app": {10, 5},
		"metadata.labels[app.kubernetes.io/name]": {11, 5},
		"metadata.labels.app.kubernetes.io/name":  {11, 5},
		"spec.nodeSelector.app":                   {10, 5},
		"spec.containers[0].image":                {15, 5},
		"spec.containers[1].image":                {16, 15},
		"spec.containers[2]":                      {14, 3},
	} {
		require.Equal(t, want, document.Locate(path), path)
	}
	require.EqualError(t, document.Errorf("spec", "bad"), "file:12: bad")
	require.EqualError(t, FromJSON("made", body(t, document)).Errorf("spec", "bad"), "made: bad")
}

func TestRepeatedKeys(t *testing.T) {
	for name, test := range map[string]struct {
		text, holds string
		want        []string
	}{
		"YAML":       {pod("a") + "  name: b\nspec: [{x: 1, x: 2}]", `"name":"b"`, []string{"metadata.name", "spec[0].x"}},
		"JSON":       {`{"apiVersion":"v1","kind":"Pod","spec":[{"x":1,"x":2}]}`, `[{"x":2}]`, []string{"spec[0].x"}},
		"in a List":  {"apiVersion: v1\nkind: PodList\nitems: [{x: 1, x: 2}, {z: 1, z: 2}]", `"x":2`, []string{"x"}},
		"a merge":    {pod("a") + "b: &b {x: 1}\nc: {<<: *b, x: 2}", `"c":{"x":2}`, nil},
		"two merges": {pod("a") + "b: &b {x: 1}\nc: {<<: *b, <<: {z: 1}, x: 2}", `"c":{"x":2,"z":1}`, nil},
	} {
		t.Run(name, func(t *testing.T) {
			document := Parse("file", []byte(test.text))[0]
			require.NoError(t, document.Err)
			require.Equal(t, test.want, document.RepeatedKeys)
			require.Contains(t, string(body(t, document)), test.holds)
		})
	}
}
