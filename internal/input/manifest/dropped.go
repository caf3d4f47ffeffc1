package manifest

import (
	"bytes"
	"errors"
	"io"

	"go.yaml.in/yaml/v3"
)

var errDropped = errors.New(`kubectl would drop what follows this document; put "---" between documents, and end lines with LF or CRLF`)

// hasDroppedText reports whether anything follows a text's first document. kubectl cuts a file only at a --- after a line
// feed, and reads one document from each piece. But a document also ends at "...", at a --- after a lone carriage
// return, with its closing brace, or where a line is indented less than its first.
func hasDroppedText(text []byte) bool {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for isFirst := true; ; isFirst = false {
		var document yaml.Node
		if err := decoder.Decode(&document); err != nil {
			return !isFirst && !errors.Is(err, io.EOF)
		}
		if !isFirst && len(document.Content) > 0 && document.Content[0].Tag != "!!null" {
			return true
		}
	}
}
