// Package yamlout writes objects as YAML for people to read and review: fields in their types' order,
// long text as blocks, and short lists on one line.
package yamlout

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"

	"go.yaml.in/yaml/v3"
)

// Write writes each object as a document. Each must marshal to a JSON object.
func Write[T any](w io.Writer, objects []T) error {
	const pieceBytes = 32 << 10
	for i, object := range objects {
		text, err := json.Marshal(object)
		if err != nil {
			return err
		}
		if i > 0 {
			if _, err := io.WriteString(w, "---\n"); err != nil {
				return err
			}
		}
		d := &document{out: w, pieceBytes: pieceBytes}
		if err := d.writeMap(tidyTop(membersOf(text))); err != nil {
			return err
		}
	}
	return nil
}

// member is a key of a JSON object, and its value.
type member struct {
	key   string
	value json.RawMessage
}

// membersOf takes a well-formed JSON object apart, in order.
func membersOf(text []byte) (members []member) {
	decoder := newDecoder(text)
	_, _ = decoder.Token() // The opening brace.
	for decoder.More() {
		var m member
		key, _ := decoder.Token()
		m.key, _ = key.(string)
		_ = decoder.Decode(&m.value)
		members = append(members, m)
	}
	return members
}

// tidyTop puts apiVersion before kind, and drops an empty status.
func tidyTop(members []member) []member {
	if len(members) >= 2 && members[0].key == "kind" && members[1].key == "apiVersion" {
		members[0], members[1] = members[1], members[0]
	}
	last := len(members) - 1
	if last >= 0 && members[last].key == "status" && len(read(newDecoder(members[last].value)).Content) == 0 {
		return members[:last]
	}
	return members
}

func newDecoder(text []byte) *json.Decoder {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return decoder
}

func textNode(text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
}

// read takes the next value of well-formed JSON. A YAML parser would refuse long keys and some characters.
func read(decoder *json.Decoder) *yaml.Node {
	token, _ := decoder.Token()
	switch value := token.(type) {
	case json.Delim:
		node := &yaml.Node{Kind: yaml.SequenceNode}
		if value == '{' {
			node.Kind = yaml.MappingNode
		}
		for decoder.More() {
			node.Content = append(node.Content, read(decoder))
		}
		_, _ = decoder.Token() // The closing bracket.
		return node
	case string:
		return textNode(value)
	case nil:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: "null"}
	default:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(value)}
	}
}
