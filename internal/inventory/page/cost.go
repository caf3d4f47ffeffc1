package page

import (
	"bytes"
	"io"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
)

// Cost estimates the memory that parsing a page takes: for its text and the offsets into it, and for
// the tree that only YAML needs.
func Cost(format v1alpha1.Format, body *io.SectionReader) (text, tree int64, err error) {
	const separatorBytes, mostFactor = 16, 5
	size := body.Size()
	if format == v1alpha1.FormatYAML {
		nodes := yamlCost{}
		if size <= 2*maxYAMLBytes { // Past that the parser will refuse it unread, even if it is UTF-16.
			_, err = io.Copy(&nodes, body)
		}
		text, tree = 2*size, nodes.bytes+nodes.merged
	} else {
		var count separators
		_, err = io.Copy(&count, body)
		text = min(2*size+separatorBytes*int64(count), mostFactor*size)
	}
	return text, tree, err
}

// separators counts the characters that can separate two elements, members, rows or lines.
type separators int

func (s *separators) Write(text []byte) (int, error) {
	*s += separators(bytes.Count(text, []byte(",")) + bytes.Count(text, []byte("\n")))
	return len(text), nil
}

// yamlCost estimates the tree that the YAML library builds, from the characters that can begin a node.
type yamlCost struct {
	bytes, merged int64
	previous      byte
}

func (c *yamlCost) Write(text []byte) (int, error) {
	const pairBytes = 450 // A key and a value, as nodes and then converted.
	for _, char := range text {
		switch {
		case char == 0: // The other half of a character in UTF-16.
			continue
		case char == ',', char == '[', char == '{', char == '?',
			(c.previous == '-' || c.previous == ':') && (char <= ' ' || char > '~'):
			c.bytes += pairBytes
		case char == '<' && c.previous == '<':
			c.merged = 6 * maxAliasBytes // Each merge copies a map.
		}
		c.previous = char
	}
	return len(text), nil
}
