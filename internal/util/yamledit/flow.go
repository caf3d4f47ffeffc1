package yamledit

import (
	"bytes"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// flowItem is where an item of a list, or a member of a map, lies between brackets.
type flowItem struct {
	start, end int
	// comma is the offset of the one that follows, or 0.
	comma int
}

// scanFlow finds the items of a node that is written in brackets, and the closing one. The parser tells only where
// nodes start.
func (e *Editor) scanFlow(node *yaml.Node) (items []flowItem, closing int) {
	at := e.offset(node)
	at += bytes.IndexAny(e.text[at:], "[{") + 1
	depth, startsValue, inItem := 0, true, false
	for ; at < len(e.text); at++ {
		start, char := at, e.text[at]
		switch {
		case isSpace(char):
			continue
		case char == '#' && (isSpace(e.text[at-1]) || startsValue):
			at = e.lines[e.line(at)+1] - 1
			continue
		case depth == 0 && (char == ']' || char == '}'):
			return items, at
		case depth == 0 && char == ',' && inItem:
			items[len(items)-1].comma, startsValue, inItem = at, true, false
			continue
		case startsValue && (char == '"' || char == '\''):
			at = endOfQuoted(e.text, at)
		case startsValue && (char == '&' || char == '!'):
			at += max(bytes.IndexAny(e.text[at:], " \t\r\n,[]{}")-1, 0)
		case char == '[' || char == '{':
			depth++
		case char == ']' || char == '}':
			depth--
		}
		isColon := char == ':' && (at+1 == len(e.text) || isSpace(e.text[at+1]) || e.text[at-1] == '"')
		startsValue = isColon || strings.IndexByte("[{,", char) >= 0 || startsValue && (char == '&' || char == '!')
		if !inItem {
			items, inItem = append(items, flowItem{start: start}), true
		}
		items[len(items)-1].end = at + 1
	}
	return items, len(e.text) - 1
}

func isSpace(char byte) bool { return strings.IndexByte(" \t\r\n", char) >= 0 }

// endOfQuoted returns the offset of the quote that closes the one at start.
func endOfQuoted(text []byte, start int) int {
	quote := text[start]
	for at := start + 1; at < len(text); at++ {
		switch {
		case quote == '"' && text[at] == '\\', quote == '\'' && bytes.HasPrefix(text[at:], []byte("''")):
			at++
		case text[at] == quote:
			return at
		}
	}
	return len(text) - 1
}

// changeFlow edits a list or a map that is written in brackets.
func (e *Editor) changeFlow(node *yaml.Node, add []string) {
	items, closing := e.scanFlow(node)
	isRemoved := func(i int) bool {
		return node.Kind == yaml.SequenceNode && i < len(node.Content) && e.removed[node.Content[i]]
	}
	endsInComma := len(items) > 0 && items[len(items)-1].comma > 0
	onOwnLines := len(items) > 0 && !slices.ContainsFunc(items, e.sharesLine)
	lastKept := len(items) - 1
	for lastKept >= 0 && isRemoved(lastKept) {
		lastKept--
	}
	var lines []lineItem
	for i, item := range items {
		end := max(item.end, item.comma+1)
		lines = append(lines, lineItem{e.line(item.start), e.line(end-1) + 1, isRemoved(i)})
		switch needsComma := i < lastKept || len(add) > 0 || endsInComma; {
		case isRemoved(i) && !onOwnLines:
			e.replace(item.start, item.end, "")
			if item.comma > 0 {
				e.replace(item.comma, len(e.text)-len(bytes.TrimPrefix(e.text[item.comma+1:], []byte(" "))), "")
			}
		case isRemoved(i):
		case needsComma && item.comma == 0:
			e.replace(item.end, item.end, ",")
		case !needsComma && item.comma > 0:
			e.replace(item.comma, item.comma+1, "")
		}
	}
	if !onOwnLines {
		e.addInline(items, closing, add)
		return
	}
	if len(add) > 0 {
		last, text := lines[len(lines)-1], strings.Join(add, ",\n")
		if endsInComma {
			text += ","
		}
		e.insertLines(last.end, e.indentOf(last.first), text)
	}
	e.removeLines(lines, len(add) > 0)
}

func (e *Editor) addInline(items []flowItem, closing int, add []string) {
	if len(add) == 0 {
		return
	}
	at, text := closing, strings.Join(add, ", ")
	if len(items) > 0 {
		last := items[len(items)-1]
		at, text = min(closing, max(last.end, last.comma+1)), " "+text
		if last.comma > 0 && e.text[at] == ' ' {
			at, text = at+1, text[1:]
		}
	}
	e.replace(at, at, strings.ReplaceAll(text, "\n", e.newline+e.indentOf(e.line(at))))
}

// sharesLine reports whether an item's lines hold more than itself, its comma and a comment.
func (e *Editor) sharesLine(item flowItem) bool {
	end := max(item.end, item.comma+1)
	before := bytes.TrimSpace(e.text[e.lines[e.line(item.start)]:item.start])
	after := bytes.TrimSpace(e.text[end:e.lines[e.line(end-1)+1]])
	return len(before) > 0 || len(after) > 0 && after[0] != '#'
}
