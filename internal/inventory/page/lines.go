package page

import (
	"regexp"
	"strings"

	"github.com/vapmirror/vapmirror/internal/inventory/memory"
)

var lineComment = regexp.MustCompile(`(^|\s)#`)

func parseLines(text string, meter *memory.Meter) *lazyList {
	offsets, start := make([]offset, 0, mostLines(text)), 0
	for line := range strings.Lines(text) {
		if lineValue(line) != "" {
			offsets = append(offsets, toOffset(start))
		}
		start += len(line)
	}
	return &lazyList{offsets: offsets, meter: meter, at: func(start offset) any { return lineValue(text[start:]) }}
}

// mostLines returns how many lines that aren't empty a text may have, so that their offsets are allocated once.
func mostLines(text string) int { return min(strings.Count(text, "\n"), len(text)/2) + 1 }

// lineValue returns the text's first line, without its comment.
func lineValue(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	if strings.Contains(line, "#") {
		if comment := lineComment.FindStringIndex(line); comment != nil {
			line = line[:comment[0]]
		}
	}
	return trim(line)
}
