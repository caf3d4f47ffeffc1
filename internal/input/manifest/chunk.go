package manifest

import (
	"bytes"
	"sync/atomic"
	"weak"

	"go.yaml.in/yaml/v3"

	"github.com/vapmirror/vapmirror/internal/util/panics"
)

var newline, crlf, separator = []byte("\n"), []byte("\r\n"), []byte("---")

// chunk is where the text of one YAML document, one JSON value or one item of a List lies.
type chunk struct {
	span
	// line is where the text starts, and contentLine is its first line that isn't blank or a comment.
	line, contentLine int
	isJSON            bool
	// isFlowItem marks an item of a List in YAML's flow style.
	isFlowItem bool
	// root caches the parsed tree, so that several findings in one chunk parse it once. The pointer is
	// weak so that a large file doesn't keep a tree in memory for every chunk that has a finding.
	root atomic.Pointer[weak.Pointer[yaml.Node]]
}

// text returns what kubectl would hand to the parser.
func (c *chunk) text() ([]byte, error) {
	text, err := c.read()
	if c.isJSON || err != nil {
		return text, err
	}
	if bytes.Contains(text, crlf) {
		text = bytes.ReplaceAll(text, crlf, newline) // The parser would otherwise count a line that ends in CR CR LF as two.
	}
	if !bytes.HasSuffix(text, newline) {
		text = append(text, '\n')
	}
	return text, nil
}

func (c *chunk) toJSON(text []byte) (data []byte, repeated []string, err error) {
	if c.isFlowItem {
		return flowItemToJSON(text)
	}
	return toJSON(text, c.isJSON)
}

// tree parses the chunk again, this time keeping each node's line and column. Only a chunk with a finding or an error
// needs that. It returns nil if the chunk is too large or doesn't parse.
func (c *chunk) tree() *yaml.Node {
	if kept := c.root.Load(); kept != nil {
		if root := kept.Value(); root != nil {
			return root
		}
	}
	if c.size > MaxWholeListBytes {
		return nil
	}
	text, _ := c.text() // If the text can't be read, positions point at the chunk's start.
	if checkValues(text) != nil {
		return nil
	}
	root := parseTree(text)
	c.root.Store(new(weak.Make(root)))
	return root
}

func parseTree(text []byte) *yaml.Node {
	var document yaml.Node
	err := panics.Try(func() error { return yaml.Unmarshal(text, &document) })
	if err != nil || len(document.Content) == 0 {
		return nil
	}
	return document.Content[0]
}

// isBlank reports whether a line of YAML is empty or a comment.
func isBlank(line []byte) bool {
	line = bytes.TrimLeft(line, " \t\r\n")
	return len(line) == 0 || line[0] == '#'
}
