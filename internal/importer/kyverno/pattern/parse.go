package pattern

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
)

// anchor is what stands around a key's name in a pattern.
type anchor string

const (
	plain     anchor = ""
	condition anchor = "("
	global    anchor = "<("
	equality  anchor = "=("
	negation  anchor = "X("
	existence anchor = "^("
	addition  anchor = "+("
)

var allAnchors = []anchor{condition, global, equality, negation, existence}

var anchored = regexp.MustCompile(`^([+<=X^]?\()(.+)\)$`)

// node is a part of a pattern: a map, a list, or else a scalar.
type node struct {
	path          string
	isMap, isList bool
	// entries are sorted by their keys as written, as Kyverno sorts them.
	entries []entry
	items   []node
	scalar  scalar
}

// entry is a key of a pattern's map, with its value.
type entry struct {
	anchor anchor
	name   string
	// wildcard says that the name stands for the labels or annotations that it matches.
	wildcard bool
	value    node
}

func (n node) hasAnchor(anchors ...anchor) bool {
	return slices.ContainsFunc(n.entries, func(e entry) bool { return slices.Contains(anchors, e.anchor) || e.value.hasAnchor(anchors...) }) ||
		slices.ContainsFunc(n.items, func(item node) bool { return item.hasAnchor(anchors...) })
}

func (n node) hasCondition() bool { return n.hasAnchor(condition, global) }

// parser reads decoded JSON as Kyverno does.
type parser struct {
	// floats is set for anyPattern, where Kyverno decodes every number as a float. That changes which strings equal it.
	floats bool
	// element is Target.Element.
	element bool
	notes   []string
	// reorders is the path of a dropped key that had an anchor, if there was one.
	reorders string
}

// parseWhole parses a pattern, or the list of an anyPattern.
func (p *parser) parseWhole(value any) (node, error) {
	whole, err := p.parse(value, "")
	if err == nil && p.reorders != "" && whole.hasCondition() {
		// Keys with anchors below them go first, and the order decides between a skip and a failure.
		err = &Fault{Path: p.reorders, Reason: "Kyverno drops this key, whose value isn't a string, only for some objects, which changes the order of its checks; quote the value"}
	}
	return whole, err
}

func (p *parser) parse(value any, path string) (node, error) {
	switch value := value.(type) {
	case map[string]any:
		return p.parseMap(value, path)
	case []any:
		list := node{path: path, isList: true}
		for i, item := range value {
			parsed, err := p.parse(item, fmt.Sprintf("%s[%d]", path, i))
			if err != nil {
				return node{}, err
			}
			list.items = append(list.items, parsed)
		}
		return list, nil
	case string:
		return node{path: path, scalar: p.parseText(value)}, refuseVariables(value, path)
	case bool:
		return node{path: path, scalar: boolean(value)}, nil
	case nil:
		return node{path: path, scalar: empty{}}, nil
	case int:
		return p.parse(int64(value), path)
	case int64:
		if p.floats {
			return node{path: path, scalar: float(value)}, nil
		}
		return node{path: path, scalar: integer(value)}, nil
	case float64:
		if !p.floats && value == math.Trunc(value) && math.Abs(value) < math.MaxInt64 {
			return p.parse(int64(value), path)
		}
		return node{path: path, scalar: float(value)}, nil
	case json.Number:
		if whole, err := value.Int64(); err == nil {
			return p.parse(whole, path)
		}
		if number, err := value.Float64(); err == nil {
			return p.parse(number, path)
		}
	}
	return node{}, &Fault{Path: path, Reason: fmt.Sprintf("%v isn't a value that JSON can hold", value)}
}

func (p *parser) parseMap(value map[string]any, path string) (node, error) {
	parsed := node{path: path, isMap: true}
	for _, key := range slices.Sorted(maps.Keys(value)) {
		below := strings.TrimPrefix(path+"."+key, ".")
		if err := refuseVariables(key, below); err != nil {
			return node{}, err
		}
		child, err := p.parse(value[key], below)
		if err != nil {
			return node{}, err
		}
		e := entry{name: key, value: child}
		if parts := anchored.FindStringSubmatch(strings.TrimSpace(key)); parts != nil {
			e.anchor, e.name = anchor(parts[1]), parts[2]
		}
		if e.anchor == addition {
			return node{}, &Fault{Path: below, Reason: "the anchor +() is for mutation"}
		}
		if e.anchor == existence && (len(child.items) == 0 || slices.ContainsFunc(child.items, func(item node) bool { return !item.isMap })) {
			return node{}, &Fault{Path: below, Reason: "the anchor ^() needs a list of maps"}
		}
		parsed.entries = append(parsed.entries, e)
	}
	return parsed, p.readMetadata(parsed)
}

// refuseVariables refuses what Kyverno replaces before it matches. The text that takes its place is read as a pattern,
// with its operators and wildcards, and CEL can't do that.
func refuseVariables(text, path string) error {
	switch {
	case strings.Contains(text, "{{"):
		return &Fault{Path: path, Reason: "a variable in a pattern can't be converted, since Kyverno reads its value as a pattern too"}
	case strings.Contains(text, "$("):
		return &Fault{Path: path, Reason: "a reference such as $(./name) can't be converted"}
	default:
		return nil
	}
}

// readMetadata applies what Kyverno does to the labels and annotations below any key named metadata, and nowhere else:
// it expands wildcards in their keys, and drops each key whose value isn't a string.
func (p *parser) readMetadata(parent node) error {
	metadata, err := only(parent, "metadata")
	if metadata == nil {
		return err
	}
	for _, name := range []string{"labels", "annotations"} {
		tags, err := only(*metadata, name)
		if err != nil {
			return err
		}
		if tags == nil {
			continue
		}
		var kept []entry
		for _, e := range tags.entries {
			if _, isText := e.value.scalar.(text); !isText {
				if e.anchor != plain || e.value.hasAnchor(allAnchors...) {
					p.reorders = e.value.path
				}
				p.notes = append(p.notes, fmt.Sprintf("Kyverno ignores %s in the pattern's %s, since its value isn't a string. It is ignored here too.", e.name, name))
				continue
			}
			e.wildcard = strings.ContainsAny(e.name, "*?")
			if e.wildcard && e.anchor != negation {
				p.notes = append(p.notes, fmt.Sprintf("Of several %s that match %s, Kyverno checks one at random. Here each must pass.", name, e.name))
			}
			kept = append(kept, e)
		}
		tags.entries = kept
	}
	return nil
}

// only returns the value of the key with that name, whatever its anchor, or nil.
func only(parent node, name string) (*node, error) {
	var found *node
	for i, e := range parent.entries {
		if e.name == name && found != nil {
			return nil, &Fault{Path: e.value.path, Reason: name + " is there twice, and Kyverno picks at random the one whose labels and annotations it prepares"}
		}
		if e.name == name {
			found = &parent.entries[i].value
		}
	}
	return found, nil
}
