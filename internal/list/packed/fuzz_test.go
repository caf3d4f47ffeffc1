package packed

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list"
)

// FuzzDecode puts any text in one key of a sound shard. What Verify accepts must decode.
func FuzzDecode(f *testing.F) {
	shards, err := Shape{Kind: v1alpha1.KindDenylist, Shards: 1, Depth: 2}.ConfigMaps("m", "n", &list.Spec{
		Match: v1alpha1.MatchPrefix, Keep: map[string]bool{"a|b": true},
		Entries:    v1alpha1.Entries{"a": raw("{}"), "b*": raw(`{"l":[1,1.5,{"k":null}],"s":"5%","t":true}`)},
		Exceptions: []v1alpha1.Exception{{Key: "k", Kind: "Pod", Name: "p"}},
	})
	require.NoError(f, err)
	for _, key := range slices.Sorted(maps.Keys(shards[0].Data)) {
		f.Add(key, shards[0].Data[key])
	}
	f.Fuzz(func(t *testing.T, key, text string) {
		shard := shards[0].DeepCopy()
		shard.Data[key] = text
		Keys(shard)
		_, err := Decode(shard)
		if Verify(shard) == nil {
			require.NoError(t, err)
		}
	})
}
