package yamledit

import (
	"bytes"
	"encoding/json"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/vapmirror/vapmirror/internal/util/yamlout"
)

// style is how new text is written.
type style int

const (
	blockStyle style = iota
	flowStyle
	jsonStyle
)

// styleIn returns the style for new members of a map.
func (e *Editor) styleIn(parent *yaml.Node) style {
	switch {
	case !isFlow(parent):
		return blockStyle
	case len(parent.Content) > 0 && parent.Content[0].Style == yaml.DoubleQuotedStyle:
		return jsonStyle
	default:
		return flowStyle
	}
}

// styleOfItems returns the style of a list's last item.
func (e *Editor) styleOfItems(key, list *yaml.Node) style {
	switch {
	case isFlow(list) && key.Style == yaml.DoubleQuotedStyle:
		return jsonStyle
	case isFlow(list) || isFlow(list.Content[len(list.Content)-1]):
		return flowStyle
	default:
		return blockStyle
	}
}

// jsonIndent returns one level of a JSON document's indentation. It is empty for a document on one line.
func (e *Editor) jsonIndent() string {
	return strings.TrimPrefix(e.indentOf(1), e.indentOf(len(e.lines)-2))
}

// render writes a value, with no line break at its end. In block style the value must marshal to a JSON object.
func (e *Editor) render(value any, in style) (string, error) {
	var text bytes.Buffer
	var err error
	switch in {
	case blockStyle:
		err = yamlout.Write(&text, []any{value})
	case jsonStyle:
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", e.jsonIndent())
		err = encoder.Encode(value)
	case flowStyle:
		// yamlout knows which texts need quotes, so the value is taken from what it writes.
		var document yaml.Node
		if err := yamlout.Write(&text, []map[string]any{{"value": value}}); err != nil {
			return "", err
		}
		if err := yaml.Unmarshal(text.Bytes(), &document); err != nil {
			return "", err
		}
		return oneLine(document.Content[0].Content[1])
	}
	return strings.TrimSuffix(text.String(), "\n"), err
}

// oneLine writes a node so that it may stand anywhere, also between brackets. It writes out the aliases in it.
func oneLine(node *yaml.Node) (string, error) {
	text, err := yaml.Marshal(&yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle, Content: []*yaml.Node{bare(node)}})
	return strings.TrimSuffix(strings.TrimPrefix(string(text), "["), "]\n"), err
}

// bare copies a node without its comments, anchors and aliases.
func bare(node *yaml.Node) *yaml.Node {
	if node.Alias != nil {
		return bare(node.Alias)
	}
	copied := &yaml.Node{Kind: node.Kind, Style: node.Style, Value: node.Value}
	if lineBreak.MatchString(node.Value) {
		copied.Style = yaml.DoubleQuotedStyle
	}
	for _, child := range node.Content {
		copied.Content = append(copied.Content, bare(child))
	}
	return copied
}

// rescueAnchors moves each anchor that a removed item held to the first alias of it that stays.
func (e *Editor) rescueAnchors() error {
	var orphans []*yaml.Node
	moved := map[*yaml.Node]bool{}
	walk(e.root, func(node *yaml.Node) {
		if e.removed[node.Alias] && !e.removed[node] && !moved[node.Alias] {
			orphans, moved[node.Alias] = append(orphans, node), true
		}
	})
	for _, alias := range orphans {
		text, err := oneLine(alias)
		if err != nil {
			return err
		}
		start := e.offset(alias)
		e.replace(start, start+len("*"+alias.Value), "&"+alias.Value+" "+text)
	}
	return nil
}
