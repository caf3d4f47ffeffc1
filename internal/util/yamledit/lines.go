package yamledit

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// lineText returns a line without its line break. Lines are counted from 0.
func (e *Editor) lineText(i int) string {
	if i < 0 || i+1 >= len(e.lines) {
		return ""
	}
	return strings.TrimRight(string(e.text[e.lines[i]:e.lines[i+1]]), "\r\n")
}

func (e *Editor) indentOf(i int) string {
	text := e.lineText(i)
	return text[:len(text)-len(strings.TrimLeft(text, " \t"))]
}

func (e *Editor) isBlank(i int) bool { return strings.TrimSpace(e.lineText(i)) == "" }

func (e *Editor) isComment(i int) bool {
	return strings.HasPrefix(strings.TrimSpace(e.lineText(i)), "#")
}

// endLine returns the line after the last of a value, in a block whose keys or dashes have that indent. A comment below
// the value is part of it only if it is indented further.
func (e *Editor) endLine(value *yaml.Node, indent int) int {
	last := value
	for len(last.Content) > 0 {
		last = last.Content[len(last.Content)-1]
	}
	end := last.Line
	for i := end; i+1 < len(e.lines); i++ {
		text := strings.TrimSpace(e.lineText(i))
		switch closes := strings.HasPrefix(text, "}") || strings.HasPrefix(text, "]"); {
		case text == "":
		case len(e.indentOf(i)) > indent || closes:
			end = i + 1
		default:
			return end
		}
	}
	return end
}

// insertLines puts the lines of a text before a line, each after the indent.
func (e *Editor) insertLines(before int, indent, text string) {
	var lines strings.Builder
	if before == len(e.lines)-1 && e.endsOpen {
		lines.WriteString(e.newline)
		e.endsOpen = false
	}
	for line := range strings.SplitSeq(text, "\n") {
		lines.WriteString(indent + line + e.newline)
	}
	e.replace(e.lines[before], e.lines[before], lines.String())
}

// lineItem is an item of a list that has the lines from first up to end to itself.
type lineItem struct {
	first, end int
	removed    bool
}

// removeLines removes the lines of the removed items. The comment right above an item may be a heading for those that
// follow, up to the next comment, so it goes only if they all do. Otherwise a blank line takes the item's place, so that
// the comment can't be read as being about the next.
func (e *Editor) removeLines(items []lineItem, areAdded bool) {
	gone := map[int]bool{}
	previousEnd := func(i int) int {
		if i == 0 {
			return 0
		}
		return items[i-1].end
	}
	top := func(i int) int {
		line := items[i].first
		for line > previousEnd(i) && e.isComment(line-1) {
			line--
		}
		return line
	}
	staysAbove := false
	for i, item := range items {
		if !item.removed {
			staysAbove = true
			continue
		}
		first, end := top(i), item.end
		next := i + 1
		for next < len(items) && items[next].removed && top(next) == items[next].first {
			next++
		}
		if first < item.first && next < len(items) && top(next) == items[next].first {
			first, staysAbove = item.first, true
			if !e.isBlank(items[next-1].end) {
				e.replace(e.lines[first], e.lines[first], e.newline)
			}
		}
		// Of the blank lines on both sides, those on one side go.
		before := first - 1
		for gone[before] {
			before--
		}
		staysBelow := areAdded || slices.ContainsFunc(items[i:], func(other lineItem) bool { return !other.removed })
		switch {
		case i+1 < len(items) && (e.isBlank(before) || !staysAbove || !staysBelow):
			for e.isBlank(end) && end < items[i+1].first {
				end++
			}
		case i+1 == len(items) && !areAdded:
			for ; before >= 0 && (gone[before] || e.isBlank(before)); before-- {
				gone[before] = true
			}
		}
		for line := first; line < end; line++ {
			gone[line] = true
		}
	}
	for line := range gone {
		e.replace(e.lines[line], e.lines[line+1], "")
	}
}
