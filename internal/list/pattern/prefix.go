package pattern

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// MaxPrefixLength is the most characters before a final *. It bounds the patterns that a policy tries for a key.
const MaxPrefixLength = 128

// prefix entries cover what starts with the text before a final *, or else that text alone.
type prefix struct{}

func (prefix) normalize(entry string) (string, error) {
	switch stem, isPrefix := strings.CutSuffix(entry, "*"); {
	case entry == "":
		return "", errors.New("it is empty")
	case strings.Contains(stem, "*"):
		return "", errors.New("a * may stand only at its end")
	case strings.Contains(entry, "\n"): // A Denylist's index has one entry on each line.
		return "", errors.New("it has a line break")
	case isPrefix && utf8.RuneCountInString(stem) > MaxPrefixLength:
		return "", fmt.Errorf("it has more than %d characters before the *", MaxPrefixLength)
	default:
		return entry, nil
	}
}

func (prefix) covering(key string) []string {
	patterns, characters := []string{key}, []rune(strings.TrimSuffix(key, "*"))
	if strings.HasSuffix(key, "*") && len(characters) > MaxPrefixLength {
		return nil // A Denylist's index doesn't go deep enough to find the entries inside such a prefix.
	}
	for n := min(len(characters), MaxPrefixLength); n >= 0; n-- {
		patterns = append(patterns, string(characters[:n])+"*")
	}
	return slices.Compact(patterns)
}

func (prefix) overlap(a, b string) bool {
	covers := func(pattern, other string) bool {
		stem, isPrefix := strings.CutSuffix(pattern, "*")
		return isPrefix && strings.HasPrefix(other, stem)
	}
	return a == b || covers(a, b) || covers(b, a)
}

func (prefix) example(pattern string) string { return pattern }
