// Package yamledit changes the lists and maps of a YAML or JSON document by edits to its text, so that all else stays
// as its author wrote it. Encoding the parsed tree again would move comments, and lose blank lines and indentation.
//
// YAML has more forms than this package knows, so a caller must parse the edited text and see that it means what it should.
package yamledit

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// Edit replaces the bytes from Start up to End.
type Edit struct {
	Start, End int
	Text       string
}

// Apply returns the edited text. Edits that start at one place are made in their order.
func Apply(text []byte, edits []Edit) ([]byte, error) {
	var edited []byte
	done := 0
	for _, edit := range sorted(edits) {
		if edit.Start < done {
			return nil, errors.New("two edits overlap")
		}
		edited = append(append(edited, text[done:edit.Start]...), edit.Text...)
		done = edit.End
	}
	return append(edited, text[done:]...), nil
}

func sorted(edits []Edit) []Edit {
	return slices.SortedStableFunc(slices.Values(edits), func(a, b Edit) int { return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.End, b.End)) })
}

// Editor gathers the edits of one document.
type Editor struct {
	text []byte
	root *yaml.Node
	// lines holds the offset at which each line starts, and then the text's length.
	lines   []int
	newline string
	edits   []Edit
	// removed holds the items that were removed, with all the nodes in them.
	removed map[*yaml.Node]bool
	// endsOpen says that the last line has no line break, and that no edit has given it one.
	endsOpen bool
}

// lineBreak matches all that the parser counts as one.
var lineBreak = regexp.MustCompile(`\r\n|[\r\n\x{85}\x{2028}\x{2029}]`)

// New returns the editor of a document's text, and of the tree that was parsed from it.
func New(text []byte, root *yaml.Node) *Editor {
	e := &Editor{text: text, root: root, lines: []int{0}, newline: "\n", removed: map[*yaml.Node]bool{}}
	for _, found := range lineBreak.FindAllIndex(text, -1) {
		e.lines = append(e.lines, found[1])
	}
	if e.lines[len(e.lines)-1] < len(text) {
		e.lines, e.endsOpen = append(e.lines, len(text)), true
	}
	if first := lineBreak.Find(text); bytes.HasPrefix(first, []byte("\r")) {
		e.newline = string(first)
	}
	return e
}

// Edits returns all the edits. Call it once.
func (e *Editor) Edits() ([]Edit, error) {
	err := e.rescueAnchors()
	return e.edits, err
}

// ChangeList removes items, by their indexes, from the list that a map has under a key, and appends others. The list may
// be null or missing. Each new item must marshal to a JSON object.
func ChangeList[T any](e *Editor, parent *yaml.Node, key string, remove []int, add []T) error {
	if len(remove)+len(add) == 0 {
		return nil
	}
	name, list := member(parent, key)
	if isVacant(list) && len(remove) == 0 {
		return e.fill(parent, key, add)
	}
	if list == nil || list.Kind != yaml.SequenceNode {
		return fmt.Errorf("%s is not written as a list", key)
	}
	for _, i := range remove {
		walk(list.Content[i], func(node *yaml.Node) { e.removed[node] = true })
	}
	var texts []string
	for _, item := range add {
		text, err := e.render(item, e.styleOfItems(name, list))
		if err != nil {
			return err
		}
		texts = append(texts, text)
	}
	if isFlow(list) {
		e.changeFlow(list, texts)
	} else {
		e.changeBlockList(name, list, texts)
	}
	return nil
}

// ExtendMap adds members to the map that another has under a key. It may be null or missing.
func (e *Editor) ExtendMap(parent *yaml.Node, key string, add map[string]string) error {
	if len(add) == 0 {
		return nil
	}
	switch _, own := member(parent, key); {
	case isVacant(own):
		return e.fill(parent, key, add)
	case own.Kind != yaml.MappingNode:
		return fmt.Errorf("%s is not written as a map", key)
	default:
		return e.addMembers(own, add)
	}
}

// fill gives a value to a key that is missing, null or empty.
func (e *Editor) fill(parent *yaml.Node, key string, value any) error {
	name, old := member(parent, key)
	if old == nil {
		return e.addMembers(parent, map[string]any{key: value})
	}
	start := e.offset(old)
	end := start + len(old.Value)
	if old.Kind != yaml.ScalarNode {
		_, end = e.scanFlow(old)
		end++
	}
	switch {
	case isFlow(parent) && old.Kind == yaml.ScalarNode, isFlow(parent) && e.line(end) == e.line(start):
		text, err := e.render(value, e.styleIn(parent))
		e.replace(start, end, strings.ReplaceAll(text, "\n", e.newline+e.indentOf(name.Line-1)))
		return err
	case isFlow(parent):
		return fmt.Errorf("%s is empty, and takes several lines", key)
	}
	text, err := e.render(map[string]any{key: value}, blockStyle)
	_, text, _ = strings.Cut(text, "\n")
	last := e.line(max(end-1, 0))
	if old.Kind == yaml.ScalarNode || last == old.Line-1 {
		e.replace(len(bytes.TrimRight(e.text[:start], " \t")), end, "")
	} else { // There may be comments between the brackets.
		e.replace(start, start+1, "")
		e.replace(end-1, end, "")
	}
	e.insertLines(last+1, strings.Repeat(" ", name.Column-1), text)
	return err
}

func (e *Editor) addMembers(to *yaml.Node, members any) error {
	text, err := e.render(members, e.styleIn(to))
	if isFlow(to) {
		inner := strings.TrimSpace(text[min(1, len(text)):max(len(text)-1, 0)])
		e.changeFlow(to, []string{strings.ReplaceAll(inner, "\n"+e.jsonIndent(), "\n")})
		return err
	}
	// They go before a final list, which may be long.
	last := to.Content[len(to.Content)-1]
	if last.Kind == yaml.SequenceNode && len(to.Content) > 2 {
		last = to.Content[len(to.Content)-3]
	}
	indent := to.Content[0].Column - 1
	e.insertLines(e.endLine(last, indent), strings.Repeat(" ", indent), text)
	return err
}

func (e *Editor) replace(start, end int, text string) {
	e.edits = append(e.edits, Edit{start, end, text})
}

// member returns a key of a map, and its value.
func member(parent *yaml.Node, key string) (name, value *yaml.Node) {
	for i := 0; i+1 < len(parent.Content); i += 2 {
		if parent.Content[i].Value == key {
			return parent.Content[i], parent.Content[i+1]
		}
	}
	return nil, nil
}

func isFlow(node *yaml.Node) bool { return node.Style&yaml.FlowStyle != 0 }

func isVacant(node *yaml.Node) bool {
	return node == nil || node.Tag == "!!null" || isFlow(node) && len(node.Content) == 0
}

// walk visits the nodes in the order of the text.
func walk(node *yaml.Node, visit func(*yaml.Node)) {
	visit(node)
	for _, child := range node.Content {
		walk(child, visit)
	}
}

// offset returns where a node starts. The parser counts columns in characters.
func (e *Editor) offset(node *yaml.Node) int {
	at := e.lines[min(node.Line, len(e.lines))-1]
	for range node.Column - 1 {
		_, size := utf8.DecodeRune(e.text[at:])
		at += size
	}
	return at
}

// line returns the index of the line that holds an offset.
func (e *Editor) line(offset int) int {
	i, _ := slices.BinarySearch(e.lines[:len(e.lines)-1], offset+1)
	return i - 1
}
