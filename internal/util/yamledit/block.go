package yamledit

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

var (
	dash = regexp.MustCompile(`^ *-(\s|$)`)
	// keyEnd matches the rest of a key, with the anchor of its value.
	keyEnd = regexp.MustCompile(`^[^:]*:([ \t]+&\S+)?`)
)

// changeBlockList edits a list whose items have dashes. add holds the new items, without theirs.
func (e *Editor) changeBlockList(key, list *yaml.Node, add []string) {
	var items []lineItem
	for _, node := range list.Content {
		first := node.Line - 1
		for first > 0 && !dash.MatchString(e.lineText(first)) {
			first--
		}
		items = append(items, lineItem{first, e.endLine(node, len(e.indentOf(first))), e.removed[node]})
	}
	last := items[len(items)-1]
	for _, text := range add {
		e.insertLines(last.end, e.indentOf(last.first), "- "+strings.ReplaceAll(text, "\n", "\n  "))
	}
	e.removeLines(items, len(add) > 0)
	if len(add) == 0 && !slices.ContainsFunc(items, func(item lineItem) bool { return !item.removed }) {
		at := e.offset(key)
		at += len(keyEnd.Find(e.text[at:]))
		e.replace(at, at, " []")
	}
}
