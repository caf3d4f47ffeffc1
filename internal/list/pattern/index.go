package pattern

import (
	"cmp"
	"maps"
	"math"
	"net/netip"
	"slices"
	"strings"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list"
)

// bucketSize is the most entries that a policy compares a wildcard or a block with.
const bucketSize = 32

// Index fills in the fields that let a policy find a key's entries without looping over the list. Call
// it last, once the list's match, entries, keep and exceptions are settled.
func Index(kind v1alpha1.ListKind, list *list.Spec) {
	list.Within, list.Lengths = nil, nil
	if HasWideKeys(kind, list.Match) {
		list.Within = map[string]string{"": ""} // Never empty: to a policy, an empty index means a missing one.
		for wider, inside := range Within(list.Match, list.Entries) {
			list.Within[wider] = strings.Join(inside.Entries, "\n")
		}
	}
	if list.Match != v1alpha1.MatchPrefix && list.Match != v1alpha1.MatchCIDR {
		return
	}
	patterns := slices.AppendSeq(slices.Collect(maps.Keys(list.Entries)), maps.Keys(list.Keep))
	for _, exception := range list.Exceptions {
		patterns = append(patterns, exception.Key)
	}
	lengths := sets.New[int32](0) // Never empty: to a policy, an empty index means a missing one.
	for _, pattern := range patterns {
		length, _ := Length(list.Match, pattern)
		lengths.Insert(int32(length)) //nolint:gosec // It is at most 128.
	}
	list.Lengths = sets.List(lengths)
	slices.Reverse(list.Lengths)
}

// Length returns what a key must be cut to for a pattern that may cover many: characters under Prefix, bits under CIDR,
// labels under Domain, and parts of the repository under Image.
func Length(match v1alpha1.Match, pattern string) (length int, has bool) {
	switch match {
	case v1alpha1.MatchCIDR:
		block, err := netip.ParsePrefix(pattern)
		return max(block.Bits(), 0), err == nil
	case v1alpha1.MatchPrefix:
		if stem, isPrefix := strings.CutSuffix(pattern, "*"); isPrefix {
			return min(utf8.RuneCountInString(stem), MaxPrefixLength), true
		}
		return 0, false
	case v1alpha1.MatchDomain:
		return strings.Count(pattern, "."), strings.HasPrefix(pattern, "*.")
	case v1alpha1.MatchImage:
		return strings.Count(pattern, "/"), strings.HasSuffix(pattern, "/*")
	default:
		return 0, false
	}
}

// HasWideKeys reports whether a list must also find the entries inside a key that is a wildcard or a block.
func HasWideKeys(kind v1alpha1.ListKind, match v1alpha1.Match) bool {
	return kind == v1alpha1.KindDenylist && (match == v1alpha1.MatchPrefix || match == v1alpha1.MatchDomain || match == v1alpha1.MatchCIDR)
}

// Inside is what Within holds for one pattern.
type Inside struct {
	Entries []string
	// IsAll says that no other entry lies inside the pattern.
	IsAll bool
}

// Within builds a Denylist's index. A key can itself be a wildcard or a block, and is then denied if any entry lies
// inside it. The index lets a policy find such an entry without looping over the list.
//
// It is a tree of the patterns that have entries strictly inside them, from the widest down. A pattern with at most
// bucketSize entries inside holds them all, and has no children. A pattern with more holds only the
// entry that lasts longest, and has children. So if any entry lies inside a key, the narrowest pattern of the tree that
// covers the key holds one that does.
func Within(match v1alpha1.Match, entries v1alpha1.Entries) map[string]Inside {
	// The entries that last longest come first, so that the first of each group can represent it.
	ends := map[string]int64{}
	for entry, attributes := range entries {
		ends[entry] = math.MaxInt64
		if end, has := Expiry(attributes); has {
			ends[entry] = end.Unix()
		}
	}
	sorted := slices.SortedFunc(maps.Keys(entries), func(a, b string) int { return cmp.Or(cmp.Compare(ends[b], ends[a]), cmp.Compare(a, b)) })

	tree := map[string]Inside{}
	var grow func(members []string, depth int)
	grow = func(members []string, depth int) {
		groups := map[string][]string{}
		for _, entry := range members {
			if pattern, has := widerAt(match, entry, depth); has {
				groups[pattern] = append(groups[pattern], entry)
			}
		}
		for pattern, group := range groups {
			if len(group) <= bucketSize {
				tree[pattern] = Inside{group, true}
				continue
			}
			tree[pattern] = Inside{Entries: group[:1]}
			if depth+1 < maxLevels(match) {
				grow(group, depth+1)
			}
		}
	}
	grow(sorted, 0)
	return tree
}

// maxLevels is how many patterns, from the widest, a policy tries for a key.
func maxLevels(match v1alpha1.Match) int {
	if match == v1alpha1.MatchDomain {
		return MaxDepth
	}
	return MaxPrefixLength + 1
}

// widerAt returns the pattern at one depth of the tree that an entry lies strictly inside, if there is one. Depth 0 has
// the widest patterns.
func widerAt(match v1alpha1.Match, entry string, depth int) (pattern string, has bool) {
	switch match {
	case v1alpha1.MatchCIDR:
		parsed, err := netip.ParsePrefix(entry)
		return netip.PrefixFrom(parsed.Addr(), depth).Masked().String(), err == nil && depth < parsed.Bits()
	case v1alpha1.MatchDomain:
		labels := strings.Split(entry, ".")
		pattern = "*." + strings.Join(labels[max(len(labels)-depth-1, 0):], ".")
		return pattern, depth+1 < len(labels) && pattern != entry
	default:
		characters := []rune(strings.TrimSuffix(entry, "*"))
		pattern = string(characters[:min(depth, len(characters))]) + "*"
		return pattern, depth <= len(characters) && pattern != entry
	}
}
