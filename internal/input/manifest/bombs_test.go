package manifest

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const listHead = `{"apiVersion":"v1","kind":"List","items":[`

func TestTooManyDocuments(t *testing.T) {
	many := func(text string) string { return strings.Repeat(text, 2*freeDocuments) }
	for name, text := range map[string]string{
		"separators":      many("---\n---\n"),
		"comments":        many("---\n#\n"),
		"bad separators":  many("--- x\n"),
		"JSON values":     many("{}"),
		"items":           "apiVersion: v1\nkind: List\nitems:\n" + many("- 1\n"),
		"items in braces": "apiVersion: v1\nkind: List\nitems: [" + many("{},") + "]",
		"JSON items":      listHead + many("1,") + "1]}",
		"nested items":    listHead + listHead + many("1,") + "1]}]}",
	} {
		t.Run(name, func(t *testing.T) {
			requireParses(t, text, "0 the file has more documents and items than the limit of 100000")
		})
	}
	require.False(t, tooManyDocuments(10_000_000, 10_000_000*int64(len(jsonPod("a")))), "no number of real objects is too many")
}

func TestNestedLists(t *testing.T) {
	nested := func(depth int) string {
		return strings.Repeat(listHead, depth) + jsonPod("a") + strings.Repeat("]}", depth)
	}
	requireParses(t, nested(maxListDepth), "1 Pod/a")
	requireParses(t, nested(4000)+jsonPod("b"), "1 the Lists are nested deeper than the limit of 10", "1 Pod/b")
}

func TestGzipBomb(t *testing.T) {
	folder := t.TempDir()
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, err := writer.Write(bytes.Repeat(newline, 2*MaxDocumentBytes))
	require.NoError(t, err)
	// The stream is left without its end, so reading all of it would give another error.
	require.NoError(t, writer.Flush())
	require.NoError(t, os.WriteFile(filepath.Join(folder, "a.yaml.gz"), packed.Bytes(), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(folder, "b.yaml"), []byte(pod("b")), 0o600))

	input, err := new(Loader).Load(folder)
	require.NoError(t, err)
	require.Len(t, input.Documents, 2)
	require.EqualError(t, input.Documents[0].Err, "the file unpacks to more than the limit of 250 times its size")
	require.Equal(t, "b", input.Documents[1].Name)
}

func TestReplicasAreNoGzipBomb(t *testing.T) {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	var spec strings.Builder
	for i := range 300 {
		fmt.Fprintf(&spec, "key%d: value\n", i)
	}
	for i := range 2 * MaxDocumentBytes / spec.Len() {
		fmt.Fprint(writer, "---\n", pod(fmt.Sprint("web-", i)), spec.String())
	}
	require.NoError(t, writer.Close())
	unzipped, err := newUnzipper(&packed)
	require.NoError(t, err)
	_, err = io.Copy(io.Discard, unzipped)
	require.NoError(t, err)
}

func TestRepeatedKeysOfADeepDocument(t *testing.T) {
	const depth, repeats = 1000, 10_000
	deep := strings.Repeat("{"+strings.Repeat("k", 100)+": ", depth) + "{" + strings.Repeat("a: 1, ", repeats) + strings.Repeat("}", depth+1)
	document := Parse("file", []byte(pod("a")+"spec: "+deep))[0]
	require.NoError(t, document.Err)
	require.NotEmpty(t, document.RepeatedKeys)
	require.Less(t, len(strings.Join(document.RepeatedKeys, "")), 2*MaxDocumentBytes)
}

type panickingReader struct{}

func (panickingReader) Read([]byte) (int, error) { panic("in a test") }

func TestPanicStaysWithItsDocument(t *testing.T) {
	input, err := (&Loader{Stdin: io.MultiReader(strings.NewReader(twoPods), panickingReader{})}).Load(Stdin)
	require.NoError(t, err)
	require.ErrorContains(t, input.Documents[0].Err, "internal error in manifest.panickingReader.Read")

	p := &parser{file: "file", spool: newSpool()}
	parts, err := p.split(strings.NewReader(twoPods))
	require.NoError(t, err)
	parts[0].spool = nil
	documents, err := p.parseAll(parts)
	require.NoError(t, err)
	require.ErrorContains(t, documents[0].Err, "nil pointer dereference")
	require.Equal(t, "b", documents[1].Name)
}
