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
	if kind == v1alpha1.KindDenylist && slices.Contains([]v1alpha1.Match{v1alpha1.MatchPrefix, v1alpha1.MatchDomain, v1alpha1.MatchCIDR}, list.Match) {
		list.Within = within(list.Match, list.Entries)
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
		length := 0
		if parsed, err := netip.ParsePrefix(pattern); list.Match == v1alpha1.MatchCIDR && err == nil {
			length = parsed.Bits()
		} else if stem, isPrefix := strings.CutSuffix(pattern, "*"); list.Match == v1alpha1.MatchPrefix && isPrefix {
			length = min(utf8.RuneCountInString(stem), MaxPrefixLength)
		}
		lengths.Insert(int32(length))
	}
	list.Lengths = sets.List(lengths)
	slices.Reverse(list.Lengths)
}

// within builds a Denylist's index. A key can itself be a wildcard or a block, and is then denied if any entry lies
// inside it. The index lets a policy find such an entry without looping over the list.
//
// It is a tree of the patterns that have entries strictly inside them, from the widest down. A pattern with at most
// bucketSize entries inside holds them all, one to a line, and has no children. A pattern with more holds only the
// entry that lasts longest, and has children. So if any entry lies inside a key, the narrowest pattern of the tree that
// covers the key holds one that does.
func within(match v1alpha1.Match, entries v1alpha1.Entries) map[string]string {
	// The entries that last longest come first, so that the first of each group can represent it.
	ends := map[string]int64{}
	for entry, attributes := range entries {
		ends[entry] = math.MaxInt64
		if end, has := Expiry(attributes); has {
			ends[entry] = end.Unix()
		}
	}
	sorted := slices.SortedFunc(maps.Keys(entries), func(a, b string) int { return cmp.Or(cmp.Compare(ends[b], ends[a]), cmp.Compare(a, b)) })

	tree := map[string]string{"": ""} // Never empty: to a policy, an empty index means a missing one.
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
				tree[pattern] = strings.Join(group, "\n")
				continue
			}
			tree[pattern] = group[0]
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
