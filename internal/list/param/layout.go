package param

import (
	"errors"
	"fmt"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list/pattern"
)

// MaxShards is the most shards of one list. The API server evaluates a policy once for each.
const MaxShards = 64

// A new layout fills its fullest shard to about roomyBytes. It stays until a shard is full, or none reaches sparseBytes.
const (
	maxBytes    = corev1.MaxSecretSize // The API server holds ConfigMaps to the same limit.
	roomyBytes  = maxBytes * 9 / 10
	sparseBytes = maxBytes * 4 / 10
)

// ErrTooLarge and ErrUnwritable mark a list that can't be published.
var (
	ErrTooLarge   = errors.New("the list doesn't fit")
	ErrUnwritable = errors.New("a list can't hold the entry")
)

// Content is what a list's shards hold.
type Content struct {
	Kind    v1alpha1.ListKind
	Match   v1alpha1.Match
	Entries v1alpha1.Entries
}

// Layout is how a list is divided. A key's route, which pattern.Route cuts to the depth, chooses its shard.
type Layout struct{ Count, Depth int }

// Unrouted is the depth at which every shard judges every key, by the entries that it happens to hold. That suits any
// Denylist, since one shard's refusal is enough. It is the last choice, because it is the slowest.
const Unrouted = -1

// everyShard is the home of an entry that covers keys of several shards, and so is copied to all of them.
const everyShard = -1

func (l Layout) home(match v1alpha1.Match, entry string) int {
	if l.Count == 1 {
		return 0
	}
	if l.Depth == Unrouted {
		return hash(entry) % l.Count
	}
	route, has := pattern.Route(match, l.Depth, entry)
	switch {
	case !has:
		return everyShard
	case l.Depth == 0:
		return hashOf(match, route) % l.Count
	default:
		return hash(route) % l.Count
	}
}

// Divide returns the list's shards, in the order of their indexes. It keeps the previous layout while that suits the list,
// so that a change rewrites only the shards that it touches. The zero Layout stands for none.
func (c Content) Divide(previous Layout) (Layout, []Shard, error) {
	if previous.Count > 1 && previous.Count <= MaxShards && slices.Contains(c.depths(), previous.Depth) {
		shards, _ := c.DivideAs(previous) // If this fails for good, so will the rest.
		if slices.ContainsFunc(shards, func(shard Shard) bool { return sizeOf(shard.Data) >= sparseBytes }) {
			return previous, shards, nil
		}
	}
	keyBytes := 0
	for key := range c.Entries {
		keyBytes += len(key) + 1
	}
	least := 1 + keyBytes/roomyBytes
	if keyBytes <= maxBytes {
		single := Layout{Count: 1}
		shards, size, err := c.encodeAll(single)
		if err != nil || size <= maxBytes {
			return single, shards, err
		}
		least = 1 + size/roomyBytes
	}
	for _, depth := range c.bestDepths() {
		if layout, shards, err := c.grow(Layout{Count: min(least, MaxShards), Depth: depth}); shards != nil || err != nil {
			return layout, shards, err
		}
	}
	return Layout{}, nil, fmt.Errorf("%w %d shards of 1 MiB, each with every entry that could decide its keys; "+
		"select fewer entries or attributes, or divide it between mirrors", ErrTooLarge, MaxShards)
}

// grow adds shards to a layout until it holds the list. It returns none if no number of them does.
func (c Content) grow(layout Layout) (Layout, []Shard, error) {
	for {
		shards, fullest, err := c.encodeAll(layout)
		switch {
		case err != nil || fullest <= maxBytes:
			return layout, shards, err
		case layout.Count == MaxShards:
			return layout, nil, nil
		}
		layout.Count = min(MaxShards, layout.Count*fullest/roomyBytes+1)
	}
}

// DivideAs returns the list's shards in a layout of the caller's choice.
func (c Content) DivideAs(layout Layout) ([]Shard, error) {
	shards, fullest, err := c.encodeAll(layout)
	if err == nil && fullest > maxBytes {
		return nil, fmt.Errorf("%w %d shards", ErrTooLarge, layout.Count)
	}
	return shards, err
}

// encodeAll also returns the size of the fullest shard. It gives up at the first that is too full.
func (c Content) encodeAll(layout Layout) (shards []Shard, fullest int, err error) {
	keysOf := map[int][]string{}
	for key := range c.Entries {
		home := layout.home(c.Match, key)
		keysOf[home] = append(keysOf[home], key)
	}
	for index := 0; index < layout.Count && fullest <= maxBytes; index++ {
		shard, err := c.encode(layout, index, slices.Concat(keysOf[index], keysOf[everyShard]))
		if err != nil {
			return nil, 0, err
		}
		shards, fullest = append(shards, shard), max(fullest, sizeOf(shard.Data))
	}
	return shards, fullest, nil
}

// usualDepths are those at which real lists tend to have their wildcards, the deepest first. 0 means the whole key.
var usualDepths = map[v1alpha1.Match][]int{
	v1alpha1.MatchExact:  {0},
	v1alpha1.MatchImage:  {0, 16, 5, 4, 3, 2, 1},
	v1alpha1.MatchDomain: {0, 6, 5, 4, 3, 2},
	v1alpha1.MatchCIDR:   {0, 64, 56, 48, 40, 32, 24, 20, 16, 12, 8},
	v1alpha1.MatchPrefix: {0, 96, 64, 48, 40, 32, 28, 24, 20, 16, 12, 10, 8, 6, 4, 2},
}

func (c Content) depths() []int {
	depths := usualDepths[c.Match.OrDefault()]
	if c.Kind == v1alpha1.KindDenylist {
		return append(slices.Clone(depths), Unrouted)
	}
	return depths
}

// bestDepths returns the depth that spreads the entries most evenly and, for a Denylist, Unrouted after it.
func (c Content) bestDepths() []int {
	best, lightest := 0, math.MaxInt
	for _, depth := range usualDepths[c.Match.OrDefault()] {
		// The last element is the weight of what every shard has.
		var weights [MaxShards + 1]int
		for key, attributes := range c.Entries {
			home := Layout{MaxShards, depth}.home(c.Match, key)
			weights[(home+len(weights))%len(weights)] += len(key) + len(attributes.Raw)
		}
		copied, total := weights[MaxShards], 0
		for _, weight := range weights {
			total += weight
		}
		if heaviest := slices.Max(weights[:MaxShards]) + copied; heaviest < lightest {
			best, lightest = depth, heaviest
		}
		if lightest < total/MaxShards*5/4 { // No other depth could do much better.
			break
		}
	}
	if c.Kind == v1alpha1.KindDenylist {
		return []int{best, Unrouted}
	}
	return []int{best}
}
