package param

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
)

func TestTheHashSpreadsKeysEvenly(t *testing.T) {
	const count = 64_000
	for name, list := range map[string]struct {
		match v1alpha1.Match
		depth int
		key   func(int) string
	}{
		"digests":                {v1alpha1.MatchImage, 0, func(i int) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(fmt.Append(nil, i))) }},
		"hosts under one domain": {v1alpha1.MatchDomain, 0, func(i int) string { return fmt.Sprintf("web-%d.eu-west-1.internal.shop.example", i) }},
		"numbered names":         {v1alpha1.MatchExact, 0, func(i int) string { return fmt.Sprintf("node-class-%07d", i) }},
		"numbers":                {v1alpha1.MatchExact, 0, func(i int) string { return fmt.Sprint(i) }},
		"image paths":            {v1alpha1.MatchImage, 16, func(i int) string { return fmt.Sprintf("registry.example.com/team-%d/service-%d/server", i%200, i/200) }},
		"tags":                   {v1alpha1.MatchImage, 0, func(i int) string { return fmt.Sprintf("registry.example.com/app:v%d.%d.%d", i/1600, i/40%40, i%40) }},
		"addresses":              {v1alpha1.MatchCIDR, 0, func(i int) string { return fmt.Sprintf("10.0.%d.%d/32", i/256, i%256) }},
	} {
		for _, shards := range []int{2, 3, 16} {
			layout, inShard, inBucket := Layout{shards, list.depth}, make([]int, shards), make([]int, 16)
			for i := range count {
				key := list.key(i)
				home := layout.home(list.match, key)
				if inShard[home]++; home == 0 {
					inBucket[bucketOf(list.match, key, len(inBucket))]++
				}
			}
			require.InEpsilon(t, count/shards, slices.Max(inShard), 0.06, "the fullest of %d shards of %s", shards, name)
			require.InEpsilon(t, inShard[0]/len(inBucket), slices.Max(inBucket), 0.25, "the fullest bucket in %d shards of %s", shards, name)
		}
	}
}

// Installed policies compute the same, so these values must never change.
func TestTheHashStaysAsItIs(t *testing.T) {
	digest := fmt.Sprintf("sha256:%x", sha256.Sum256(nil))
	require.Equal(t, []int{0, 15129, 765438359, 201431963}, []int{hash(""), hash("a"), hash("registry.example.com/é"), hashOf(v1alpha1.MatchImage, digest)})
}
