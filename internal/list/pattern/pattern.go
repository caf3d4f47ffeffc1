// Package pattern says what an entry of each Match means: its normal form, and the keys that it covers. Rendered
// policies do the same in CEL, and a test checks that the two agree.
package pattern

import (
	"fmt"
	"strings"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
)

// MaxKeyBytes is the longest key that can be read, unless the match is Exact.
const MaxKeyBytes = 512

// MaxDepth is the most labels of a wildcard domain, and the most parts of a repository prefix.
const MaxDepth = 16

// syntax is how the entries and keys of one Match are read.
type syntax interface {
	// normalize returns an entry's normal form, except for the last step, which is Fold's.
	normalize(entry string) (string, error)
	// covering returns the patterns, in normal form, that cover the whole of a key, the most specific first.
	// It is nil for a key that can't be read.
	covering(key string) []string
	// overlap reports whether two patterns in normal form cover a key in common.
	overlap(a, b string) bool
	// example returns a key that a pattern covers, and that a narrower pattern is unlikely to cover.
	example(pattern string) string
}

func syntaxOf(match v1alpha1.Match) syntax {
	switch match {
	case v1alpha1.MatchPrefix:
		return prefix{}
	case v1alpha1.MatchImage:
		return image{}
	case v1alpha1.MatchDomain:
		return domain{}
	case v1alpha1.MatchCIDR:
		return block{}
	default:
		return exact{}
	}
}

// Normalize returns the form in which an entry is published, or says why it can't be read.
func Normalize(match v1alpha1.Match, entry string) (string, error) {
	parsed, err := Parse(match, entry)
	return Fold(match, parsed), err
}

// Parse is Normalize without Fold, for a caller that gathers a list and then calls FoldEntries.
func Parse(match v1alpha1.Match, entry string) (string, error) {
	if match.OrDefault() == v1alpha1.MatchExact {
		return entry, nil
	}
	normal, err := syntaxOf(match).normalize(strings.TrimSpace(entry))
	if err != nil {
		return "", fmt.Errorf("%q is no entry for match %s: %w", entry, match, err)
	}
	return normal, nil
}

// Covering returns the patterns that cover the whole of a key, the most specific first. It is nil for a
// key that can't be read.
func Covering(match v1alpha1.Match, key string) []string {
	if match.OrDefault() != v1alpha1.MatchExact && (key == "" || len(key) > MaxKeyBytes) {
		return nil
	}
	return syntaxOf(match).covering(key)
}

// Deciding returns the most specific of the entries that covers a key.
func Deciding(match v1alpha1.Match, entries v1alpha1.Entries, key string) (entry string, found bool) {
	for _, entry := range Covering(match, key) {
		if _, listed := entries[entry]; listed {
			return entry, true
		}
	}
	return "", false
}

// Overlap reports whether two patterns in normal form cover a key in common.
func Overlap(match v1alpha1.Match, a, b string) bool { return syntaxOf(match).overlap(a, b) }

// Example returns a key that a pattern in normal form covers.
func Example(match v1alpha1.Match, pattern string) string { return syntaxOf(match).example(pattern) }

type exact struct{}

func (exact) normalize(entry string) (string, error) { return entry, nil }
func (exact) covering(key string) []string           { return []string{key} }
func (exact) overlap(a, b string) bool               { return a == b }
func (exact) example(pattern string) string          { return pattern }
