package manifest

import (
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Position is a place in a file. Both numbers count from 1, and are 0 when unknown.
type Position struct {
	Line, Column int
}

// Locate returns where a field path, as the API server writes it, is in the file. For a field that
// the file doesn't have, that is its nearest parent.
func (d *Document) Locate(path string) Position {
	key, _ := d.find(path)
	if key == nil {
		return d.start()
	}
	return Position{Line: d.chunk.line + key.Line - 1, Column: key.Column}
}

func (d *Document) start() Position {
	if d.chunk == nil {
		return Position{}
	}
	return Position{Line: d.chunk.contentLine, Column: 1}
}

func (d *Document) find(path string) (key, value *yaml.Node) {
	if d.chunk != nil {
		key = d.chunk.tree()
	}
	if key == nil {
		return nil, nil
	}
	value = key
	for rest := d.pathInChunk + path; ; {
		if value.Alias != nil {
			value = value.Alias
		}
		nextKey, nextValue, nextRest := step(value, strings.TrimPrefix(rest, "."))
		if nextKey == nil {
			return key, value
		}
		key, value, rest = nextKey, nextValue, nextRest
	}
}

// step follows one element of a path. A key may hold dots and brackets, so the path isn't parsed:
// the longest key that it starts with wins.
func step(node *yaml.Node, path string) (key, value *yaml.Node, rest string) {
	if node.Kind == yaml.SequenceNode {
		digits, rest, _ := strings.Cut(strings.TrimPrefix(path, "["), "]")
		if index, err := strconv.Atoi(digits); err == nil && index >= 0 && index < len(node.Content) {
			return node.Content[index], node.Content[index], rest
		}
		return nil, nil, ""
	}
	rest = path
	for i := 0; i+1 < len(node.Content) && path != ""; i += 2 {
		name := node.Content[i].Value
		for _, spelling := range []string{name, "[" + name + "]"} {
			after, found := strings.CutPrefix(path, spelling)
			if found && name != "" && len(after) <= len(rest) && (after == "" || after[0] == '.' || after[0] == '[') {
				key, value, rest = node.Content[i], node.Content[i+1], after
			}
		}
	}
	return key, value, rest
}
