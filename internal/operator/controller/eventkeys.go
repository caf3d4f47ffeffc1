package controller

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/vapmirror/vapmirror/internal/operator/mirror"
)

const keysShown = 5

// keyLists names the first keys of a change, in that many bytes of an Event's note.
func keyLists(change mirror.Change, room int) (text string) {
	type group struct {
		label string
		keys  []string
	}
	groups := []group{{"added", change.Added}, {"withdrawn", change.Withdrawn}, {"changed", change.Changed}}
	groups = slices.DeleteFunc(groups, func(g group) bool { return len(g.keys) == 0 })
	for i, g := range groups {
		text += keyList(g.label, g.keys, (room-len(text))/(len(groups)-i))
	}
	return text
}

// keyList names fewer keys rather than parts of keys, since keys often begin alike. Only one that doesn't fit alone loses its middle.
func keyList(label string, keys []string, room int) string {
	naming := func(quoted []string) string {
		text := "; " + label + ": " + strings.Join(quoted, ", ")
		if more := len(keys) - len(quoted); more > 0 {
			text += fmt.Sprintf(" and %d more", more)
		}
		return text
	}
	var quoted []string
	for _, key := range keys[:min(len(keys), keysShown)] {
		quoted = append(quoted, strconv.Quote(key))
	}
	for ; len(quoted) > 0; quoted = quoted[:len(quoted)-1] {
		if text := naming(quoted); len(text) <= room {
			return text
		}
	}
	first := []rune(keys[0])
	for half := min(len(first), room) / 2; half > 0; half-- {
		ends := strconv.Quote(string(first[:half])) + "..." + strconv.Quote(string(first[len(first)-half:]))
		if text := naming([]string{ends}); len(text) <= room {
			return text
		}
	}
	return fmt.Sprintf("; %s: %d", label, len(keys))
}
