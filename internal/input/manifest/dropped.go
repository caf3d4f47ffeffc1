package manifest

import (
	"bytes"
	"errors"
	"io"
	"strings"

	yaml "go.yaml.in/yaml/v2" // kubectl's parser, since another may end the first document elsewhere.
)

var errDropped = errors.New(`kubectl would drop what follows this document; put "---" between documents, and end lines with LF or CRLF`)

// hasDroppedText reports whether anything follows a text's first document, which must be valid. kubectl cuts a file only at
// a --- after a line feed, and reads one document from each piece. But a document also ends at "...", at a --- after a
// lone carriage return, with its closing brace, or where a line is indented less than its first.
func hasDroppedText(text []byte) bool {
	// The text may end with a directive of the next document, which is valid only before its ---.
	decoder := yaml.NewDecoder(io.MultiReader(bytes.NewReader(text), strings.NewReader("\n---\n")))
	var later any
	err := decoder.Decode(&unread{})
	for err == nil && later == nil {
		err = decoder.Decode(&later)
	}
	return !errors.Is(err, io.EOF)
}

// unread takes a document without building its values.
type unread struct{}

func (*unread) UnmarshalYAML(func(any) error) error { return nil }
