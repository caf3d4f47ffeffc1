package yamlout

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Kubernetes reads YAML 1.1, which takes more bare words for booleans or numbers than the encoder's YAML 1.2 does.
var needsQuotes = regexp.MustCompile(`(?i)^(y|n|yes|no|on|off|<<|=|[-+.\d][\w.:+-]*)$`)

const flowWidth = 80

// style chooses how each node of a tree is written.
func style(node *yaml.Node) {
	width := 0
	for _, child := range node.Content {
		style(child)
		width += len(child.Value) + 2
	}
	switch {
	case node.Tag == "!!str" && (needsQuotes.MatchString(node.Value) || strings.TrimSpace(node.Value) != node.Value || strings.ContainsAny(node.Value, "\t\u2028\u2029")):
		node.Style = yaml.DoubleQuotedStyle
	case node.Tag == "!!str" && strings.Contains(node.Value, "'"):
		node.Style = yaml.LiteralStyle // CEL's quotes would otherwise be doubled.
	case node.Kind == yaml.SequenceNode && width < flowWidth && !slices.ContainsFunc(node.Content, func(n *yaml.Node) bool { return n.Kind != yaml.ScalarNode }):
		node.Style = yaml.FlowStyle
	}
}
