// Package suggest finds the names that someone may have meant.
package suggest

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// maxLength bounds the work. A longer word was hardly typed by hand, and gets no suggestion.
const maxLength = 256

// maxCompared bounds the names whose distance is worked out, which takes some microseconds each.
const maxCompared = 10_000

// Nearest returns up to limit of the names, the nearest to word first.
func Nearest(word string, names []string, limit int) []string {
	if len(word) > maxLength {
		return nil
	}
	if len(names) > maxCompared {
		names = mostAlike(word, names)
	}
	distances := make(map[string]int, len(names))
	for _, name := range names {
		distances[name] = distance(word, name)
	}
	sorted := slices.Clone(names)
	slices.SortFunc(sorted, func(a, b string) int { return cmp.Or(distances[a]-distances[b], cmp.Compare(a, b)) })
	sorted = slices.Compact(sorted)
	return sorted[:min(limit, len(sorted))]
}

// mostAlike picks at most maxCompared names that are worth an edit distance, which would take seconds for a million.
// It cuts off the start and the end that each name shares with word, and prefers the names that have least left.
// Names that tie are all taken or all left out, so the result doesn't depend on their order.
func mostAlike(word string, names []string) (alike []string) {
	word = strings.ToLower(word)
	var counts [maxLength + 1]int
	rests := make([]uint16, len(names))
	for i, name := range names {
		shorter, start, end := min(len(word), len(name)), 0, 0
		for start < shorter && word[start] == lower(name[start]) {
			start++
		}
		for start+end < shorter && word[len(word)-1-end] == lower(name[len(name)-1-end]) {
			end++
		}
		rests[i] = uint16(min(max(len(word), len(name))-start-end, maxLength)) //nolint:gosec // It is from 0 to maxLength.
		counts[rests[i]]++
	}
	var tooMuch uint16
	for taken := counts[0]; taken <= maxCompared; taken += counts[tooMuch] { //nolint:gosec // The counts add up to more than maxCompared, so this stops among them.
		tooMuch++
	}
	for i, name := range names {
		if rests[i] < tooMuch {
			alike = append(alike, name)
		}
	}
	return alike
}

func lower(c byte) byte {
	if 'A' <= c && c <= 'Z' {
		return c + 'a' - 'A'
	}
	return c
}

// Misspelling returns the name that word is likely a misspelling of, or "".
func Misspelling(word string, names []string) string {
	if nearest := Nearest(word, names, 1); len(nearest) > 0 && distance(word, nearest[0]) <= min(3, (len(word)+2)/3) {
		return nearest[0]
	}
	return ""
}

func distance(a, b string) int {
	return levenshtein.ComputeDistance(strings.ToLower(a), strings.ToLower(b))
}
