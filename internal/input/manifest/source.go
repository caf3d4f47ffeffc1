package manifest

import (
	"bytes"
	"errors"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Source is a document as it was written, for a caller that edits its file.
type Source struct {
	// Text is the document or, for some items of a List, the whole List. It starts at Offset in FileText.
	Text   []byte
	Offset int
	// Root is the tree of Text, and Field the node in it that was asked for.
	Root, Field *yaml.Node
}

var errNoSource = errors.New("its text can't be found")

// FileText returns all of the file that the document was read from, as UTF-8.
func (d *Document) FileText() ([]byte, error) {
	if d.fileText == nil {
		return nil, errNoSource
	}
	return d.fileText.read()
}

// Source returns the document's text, with the node of one of its fields.
func (d *Document) Source(path string) (Source, error) {
	if d.fileText == nil || d.chunk == nil {
		return Source{}, errNoSource
	}
	text, err := d.chunk.read()
	if err != nil {
		return Source{}, err
	}
	parsed := text
	if d.chunk.isJSON { // YAML has no surrogate pairs. The positions stay the same.
		parsed = bytes.ReplaceAll(text, []byte(`\u`), []byte(`\n`))
	}
	source := Source{Text: text, Offset: int(d.chunk.offset - d.fileText.offset), Root: parseTree(parsed)}
	source.Field = source.Root
	for rest := d.pathInChunk + path; rest != "" && source.Field != nil; {
		_, source.Field, rest = step(source.Field, strings.TrimPrefix(rest, "."))
	}
	if source.Field == nil {
		return Source{}, errNoSource
	}
	return source, nil
}
