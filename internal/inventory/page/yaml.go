package page

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/vapmirror/vapmirror/internal/inventory/memory"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

var yamlLine = regexp.MustCompile(`^yaml: (line \d+):`)

// parseYAML works from nodes, since Unmarshal would turn 1.10 into 1.1 and 007 into 7.
func parseYAML(text []byte, subject subject, meter *memory.Meter) (any, error) {
	if len(text) > maxYAMLBytes {
		return nil, pollerr.Errorf(pollerr.TooLarge, "%s is larger than %d MiB, the limit for YAML", subject.name, maxYAMLBytes>>20)
	}
	var body any
	converter := yamlConverter{subject: subject, meter: meter, anchored: map[*yaml.Node]any{}}
	decoder := yaml.NewDecoder(meteredReader{bytes.NewReader(text), meter})
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		switch {
		case !meter.Add(0):
			return nil, memory.ErrNoRoom
		case errors.Is(err, io.EOF):
			return body, nil
		case err != nil:
			if place := yamlLine.FindStringSubmatch(err.Error()); place != nil {
				return nil, pollerr.Errorf(pollerr.Malformed, "%s is not YAML: bad syntax near %s", subject.name, place[1])
			}
			return nil, pollerr.Errorf(pollerr.Malformed, "%s is not YAML", subject.name)
		}
		value, err := converter.value(document.Content[0], 0, false)
		switch {
		case err != nil:
			return nil, err
		case value != nil && body != nil:
			return nil, pollerr.Errorf(pollerr.Malformed, "line %d: a second YAML document starts; put the records in one list", document.Line)
		case value != nil:
			body = value
		}
	}
}

// meteredReader cuts the YAML library off from its input when the tree that it builds has used up the memory.
type meteredReader struct {
	text  io.Reader
	meter *memory.Meter
}

func (r meteredReader) Read(buffer []byte) (int, error) {
	const treeFactor = 50 // What ordinary records take, for each byte of text.
	count, err := r.text.Read(buffer)
	if !r.meter.Add(treeFactor * count) {
		return 0, memory.ErrNoRoom
	}
	return count, err
}

type yamlConverter struct {
	subject subject
	meter   *memory.Meter
	// expanded is roughly how many bytes the aliases have expanded to so far.
	expanded int
	// anchored holds one copy of each value that aliases name.
	anchored map[*yaml.Node]any
}

func (c *yamlConverter) value(node *yaml.Node, depth int, aliased bool) (any, error) {
	const nodeBytes, elementBytes = 8, 16
	if aliased {
		c.expanded += nodeBytes + len(node.Value)
	}
	switch {
	case !c.meter.Add(scalarBytes + elementBytes*len(node.Content)):
		return nil, memory.ErrNoRoom
	case depth > maxDepth:
		return nil, tooDeep(c.subject)
	case c.expanded > maxAliasBytes:
		return nil, pollerr.Errorf(pollerr.TooLarge, "%s's YAML aliases expand to more than %d MiB", c.subject.name, maxAliasBytes>>20)
	}
	switch node.Kind {
	case yaml.AliasNode:
		value, err := c.value(node.Alias, depth+1, true) // Each use counts towards the limits.
		if _, known := c.anchored[node.Alias]; !known {
			c.anchored[node.Alias] = value
		}
		return c.anchored[node.Alias], err
	case yaml.MappingNode:
		return c.mapping(node, depth, aliased)
	case yaml.SequenceNode:
		list := make([]any, len(node.Content))
		for i, element := range node.Content {
			var err error
			if list[i], err = c.value(element, depth+1, aliased); err != nil {
				return nil, err
			}
		}
		return list, nil
	default:
		return yamlScalar(node), nil
	}
}

func (c *yamlConverter) mapping(node *yaml.Node, depth int, aliased bool) (map[string]any, error) {
	object := map[string]any{}
	var bases []any
	for pair := range slices.Chunk(node.Content, 2) {
		name := pair[0]
		if name.Kind == yaml.AliasNode {
			name = name.Alias
		}
		if aliased || name != pair[0] {
			c.expanded += len(name.Value)
		}
		value, err := c.value(pair[1], depth+1, aliased)
		switch {
		case err != nil:
			return nil, err
		case name.Kind != yaml.ScalarNode:
			return nil, pollerr.Errorf(pollerr.Malformed, "line %d: a map's key is a list or a map", pair[0].Line)
		case name.ShortTag() == "!!merge":
			if list, ok := value.([]any); ok {
				bases = append(bases, list...)
			} else {
				bases = append(bases, value)
			}
		case !addMember(object, name.Value, value):
			return nil, pollerr.Errorf(pollerr.Malformed, "line %d: a map has this key twice, with different values", pair[0].Line)
		}
	}
	// A map's own members win over merged ones, and earlier merges over later.
	for _, base := range bases {
		members, ok := base.(map[string]any)
		if !ok {
			return nil, pollerr.Errorf(pollerr.Malformed, "line %d: << merges something that is not a map", node.Line)
		}
		members = maps.Clone(members) // Other aliases share it.
		maps.Copy(members, object)
		object = members
	}
	return object, nil
}

// addMember sets a member, and reports whether the value agrees with any earlier one of that name.
func addMember(object map[string]any, name string, value any) bool {
	earlier, repeated := object[name]
	object[name] = value
	return !repeated || reflect.DeepEqual(earlier, value)
}

// yamlScalar leaves as text what versions of YAML read differently, such as 007, 0x1F, no and dates.
func yamlScalar(node *yaml.Node) any {
	switch node.ShortTag() {
	case "!!null":
		return nil
	case "!!bool":
		if word := strings.ToLower(node.Value); word == "true" || word == "false" {
			return word == "true"
		}
	case "!!int", "!!float":
		if jsonNumber.MatchString(node.Value) {
			return json.Number(node.Value)
		}
	}
	return node.Value
}

var jsonNumber = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$`)
