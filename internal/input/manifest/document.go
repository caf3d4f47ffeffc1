// Package manifest turns files and stdin into objects that know their file and line. A file gives the
// objects that kubectl would send for it, and a bad document doesn't hide the ones around it.
package manifest

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "sigs.k8s.io/json"

	"github.com/vapmirror/vapmirror/internal/input/manifest/quick"
	"github.com/vapmirror/vapmirror/internal/util/jsonerr"
)

// The limits of what is read. Past one of them a file or a document is refused before it is parsed.
const (
	MaxFileBytes = 4 << 30
	// MaxDocumentBytes leaves room for comments and indentation above the server's 3 MiB per request.
	// It also limits what a document may grow to through aliases.
	MaxDocumentBytes = 8 << 20
	// MaxWholeListBytes is the limit for a List whose items can't be parsed one by one, as when they share an alias.
	MaxWholeListBytes = 256 << 20
)

// Document is one object, or the error of a part of a file that should have been one.
type Document struct {
	File string

	APIVersion, Kind, Namespace, Name string
	// RepeatedKeys are the paths of keys given twice. The last value counts.
	RepeatedKeys []string
	// Err is set if the text doesn't parse, or isn't a Kubernetes object.
	Err error
	// Rendered says how a tool such as Helm produced the document. It is nil for one that was read straight from a
	// file.
	Rendered *Rendered

	json  span
	chunk *chunk
	// fileText is the text of the whole file.
	fileText *span
	// pathInChunk is the object's path inside its chunk, such as "items[3].", if the object is an item of a List.
	pathInChunk string
	// notManifest marks well-formed data that isn't meant as a manifest, such as a chart's values or a kustomization.
	notManifest bool
	errLine     int
}

// JSON returns the body that kubectl would send. For a large input it is read back from a temporary file.
func (d *Document) JSON() ([]byte, error) { return d.json.read() }

// Decode reads the document as a client does, and ignores unknown fields.
func (d *Document) Decode(into any) error {
	data, err := d.JSON()
	if err = cmp.Or(d.Err, err); err != nil {
		return err
	}
	if quick.Decode(data, into) {
		return nil
	}
	return jsonerr.Explain(data, kjson.UnmarshalCaseSensitivePreserveInts(data, into))
}

// GroupVersionKind returns what the document says it is.
func (d *Document) GroupVersionKind() schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(d.APIVersion, d.Kind)
}

// Line returns the line at which the object starts, or at which it stopped parsing.
func (d *Document) Line() int {
	switch {
	case d.errLine > 0 || d.chunk == nil:
		return d.errLine
	case d.pathInChunk == "" || d.pathInChunk == onlyItem:
		return d.chunk.contentLine
	default:
		return d.Locate("").Line
	}
}

// Errorf returns an error that starts with the file and line of a field.
func (d *Document) Errorf(path, format string, args ...any) error {
	line := d.Line()
	if path != "" {
		line = d.Locate(path).Line
	}
	if line == 0 {
		return fmt.Errorf("%s: %w", d.File, fmt.Errorf(format, args...))
	}
	return fmt.Errorf("%s:%d: %w", d.File, line, fmt.Errorf(format, args...))
}

// FromJSON makes a document of an object that the program itself produced.
func FromJSON(origin string, data []byte) *Document {
	document := &Document{File: origin, json: inMemory(data)}
	document.identify(data)
	return document
}

// Digest identifies the content of documents, whatever the names of their files.
func Digest(documents []*Document) (string, error) {
	digest := sha256.New()
	for _, document := range documents {
		data, err := document.JSON()
		if err != nil {
			return "", err
		}
		digest.Write(data)
	}
	return hex.EncodeToString(digest.Sum(nil)), nil
}

// Equal reports whether two documents give the same object, however each is written.
func (d *Document) Equal(other *Document) bool {
	a, aErr := d.JSON()
	b, bErr := other.JSON()
	return aErr == nil && bErr == nil && bytes.Equal(a, b)
}

// Place returns the file and, if it is known, the line.
func (d *Document) Place() string {
	if line := d.Line(); line > 0 {
		return fmt.Sprintf("%s:%d", d.File, line)
	}
	return d.File
}
