package packed

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"pgregory.net/rapid"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list"
)

func raw(text string) runtime.RawExtension { return runtime.RawExtension{Raw: []byte(text)} }

func numbered(count int, key func(int) string) v1alpha1.Entries {
	entries := v1alpha1.Entries{}
	for i := range count {
		entries[key(i)] = raw("{}")
	}
	return entries
}

func digest(i int) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(fmt.Append(nil, i))) }

// Installed policies read this format, so these values must never change.
func TestTheFormatStaysAsReleased(t *testing.T) {
	require.Equal(t, []int64{0, 323489287, 3280686459}, []int64{hash(""), hash("a"), hash("registry.example.com/é")})
	until := metav1.NewTime(time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC))
	shards, err := Shape{v1alpha1.KindDenylist, 1, 2}.ConfigMaps("m", "n", &list.Spec{
		Match: v1alpha1.MatchPrefix, ValidUntil: until, Narrowed: true, Keep: map[string]bool{"a|b": true, "c*": true},
		Entries:    v1alpha1.Entries{"a": raw("{}"), "b*": raw(`{"l":[1,1.5,{"k":null}],"s":"5%","t":true,"vapmirror.io/expires":"2031-01-01T00:00:00Z"}`)},
		Exceptions: []v1alpha1.Exception{{Key: "k", Kind: "Pod", Name: "p", Override: v1alpha1.Override{Until: until, Reason: "why"}}},
	})
	require.NoError(t, err)
	require.Equal(t, "m.denylist.0-of-1-by-2", shards[0].Name)
	require.Equal(t, map[string]string{"vapmirror.io/valid-until": "2030-01-02T03:04:05Z", "vapmirror.io/narrowed": "true"}, shards[0].Annotations)
	require.Equal(t, map[string]string{
		"match": "Prefix", "keep": "sa%7Cb|sc*", "exceptions": "sk|sPod|s|sp|s2030-01-02T03:04:05Z|swhy", "lengths": "1|0",
		"entries": "1", "entries.0": "\na\n\t\t\t\nb*\n\t2031-01-01T00:00:00Z\tsl|li1;d1.5;msk^n|ss|s5%25|st|t\t\n",
		"within": "1", "within.0": "\n\n\t\t\n*\n\tsa|sb*\t\n",
	}, shards[0].Data)
}

func TestTheHashSpreadsKeysEvenly(t *testing.T) {
	const count = 64_000
	for name, list := range map[string]struct {
		match v1alpha1.Match
		depth int
		key   func(int) string
	}{
		"digests":                {v1alpha1.MatchImage, 0, digest},
		"hosts under one domain": {v1alpha1.MatchDomain, 0, func(i int) string { return fmt.Sprintf("web-%d.eu-west-1.internal.shop.example", i) }},
		"numbered names":         {v1alpha1.MatchExact, 0, func(i int) string { return fmt.Sprintf("node-class-%07d", i) }},
		"numbers":                {v1alpha1.MatchExact, 0, func(i int) string { return fmt.Sprint(i) }},
		"image paths":            {v1alpha1.MatchImage, 16, func(i int) string { return fmt.Sprintf("registry.example.com/team-%d/service-%d/server", i%200, i/200) }},
		"tags":                   {v1alpha1.MatchImage, 0, func(i int) string { return fmt.Sprintf("registry.example.com/app:v%d.%d.%d", i/1600, i/40%40, i%40) }},
		"addresses":              {v1alpha1.MatchCIDR, 0, func(i int) string { return fmt.Sprintf("10.0.%d.%d/32", i/256, i%256) }},
	} {
		for _, shards := range []int{2, 3, 16} {
			shape, inShard, inBucket := Shape{Shards: shards, Depth: list.depth}, make([]int, shards), make([]int, 16)
			for i := range count {
				home := shape.home(list.match, list.key(i))
				if inShard[home]++; home == 0 {
					inBucket[bucketOf(list.key(i), len(inBucket))]++
				}
			}
			require.InEpsilon(t, count/shards, slices.Max(inShard), 0.06, "the fullest of %d shards of %s", shards, name)
			require.InEpsilon(t, inShard[0]/len(inBucket), slices.Max(inBucket), 0.25, "the fullest bucket in %d shards of %s", shards, name)
		}
	}
}

func values(levels int) *rapid.Generator[any] {
	text := rapid.StringOf(rapid.SampledFrom([]rune(Escaped + "as0é\"<")))
	kinds := []*rapid.Generator[any]{text.AsAny(), rapid.Int64().AsAny(), rapid.Float64Range(-1e30, 1e30).AsAny(), rapid.Bool().AsAny(), rapid.Just[any](nil)}
	if levels > 0 {
		kinds = append(kinds, rapid.SliceOfN(values(levels-1), 0, 3).AsAny(), rapid.MapOfN(text, values(levels-1), 0, 3).AsAny())
	}
	return rapid.OneOf(kinds...)
}

func TestShardsGiveTheListBack(t *testing.T) {
	attributes := rapid.Map(rapid.MapOfN(rapid.StringN(0, 3, -1), values(len(Separators)-1), 0, 4), func(fields map[string]any) runtime.RawExtension {
		text, err := json.Marshal(fields)
		require.NoError(t, err)
		return runtime.RawExtension{Raw: text}
	})
	rapid.Check(t, func(t *rapid.T) {
		spec := &list.Spec{
			Entries:    rapid.MapOf(rapid.StringMatching(`[a-c|%é ]{1,4}`), attributes).Draw(t, "entries"),
			Keep:       rapid.MapOf(rapid.StringMatching(`[a\n|%]{0,3}`), rapid.Just(true)).Draw(t, "keep"),
			ValidUntil: metav1.NewTime(time.Unix(1e9, 0).UTC()),
		}
		shards, err := Shape{v1alpha1.KindAllowlist, rapid.IntRange(1, 5).Draw(t, "shards"), 0}.ConfigMaps("m", "n", spec)
		require.NoError(t, err)
		joined, err := Join(shards)
		require.NoError(t, err)
		require.Equal(t, spec, joined)
	})
}

func TestAChangeTouchesOneShard(t *testing.T) {
	shape, spec := Shape{v1alpha1.KindAllowlist, 8, 0}, &list.Spec{Entries: numbered(2000, digest)}
	before, err := shape.ConfigMaps("m", "n", spec)
	require.NoError(t, err)
	delete(spec.Entries, digest(7))
	after, err := shape.ConfigMaps("m", "n", spec)
	require.NoError(t, err)
	for i := range before {
		require.Equal(t, i != shape.home(v1alpha1.MatchExact, digest(7)), maps.Equal(before[i].Data, after[i].Data), "shard %d", i)
	}
}

func TestWhatAShardCannotHold(t *testing.T) {
	wide, _ := json.Marshal(numbered(MaxFields+1, digest))
	for want, entries := range map[string]v1alpha1.Entries{
		"a line break or a tab": {"a\nb": raw("{}")},
		"more than 32 fields":   {"a": raw(`{"m":` + string(wide) + `}`)},
		"more than 4 levels":    {"a": raw(`{"a":[[[[1]]]]}`)},
		"not a time":            {"a": raw(`{"vapmirror.io/expires":5}`)},
	} {
		_, err := Shape{Shards: 2}.Check(v1alpha1.MatchExact, entries)
		require.ErrorIs(t, err, ErrUnpackable)
		require.ErrorContains(t, err, want)
	}
}

func TestAListThatIsTooLongIsToldItsShape(t *testing.T) {
	repository := func(i int) string {
		return fmt.Sprintf("registry.example.com/%s/app-%d", strings.Repeat("team", 10), i)
	}
	for want, key := range map[string]func(int) string{"use packed: {shards: 8}": digest, "use packed: {shards: 8, depth: 16}": repository} {
		entries := numbered(40_000, key)
		_, err := Shape{Shards: 2}.Check(v1alpha1.MatchImage, entries)
		var tooLarge *TooLargeError
		require.ErrorAs(t, err, &tooLarge)
		require.True(t, strings.HasSuffix(err.Error(), want), err)
		_, err = tooLarge.Advice.Check(v1alpha1.MatchImage, entries)
		require.NoError(t, err)
	}
}

func TestADamagedShardIsAnError(t *testing.T) {
	for key, value := range map[string]string{"entries": "2", "entries.0": "\na\n", "keep": "x", "exceptions": "sa|sb"} {
		shards, err := Shape{Shards: 1}.ConfigMaps("m", "n", &list.Spec{Entries: numbered(1, digest)})
		require.NoError(t, err)
		shards[0].Data[key] = value
		_, err = Decode(shards[0])
		require.ErrorContains(t, err, shards[0].Name, key)
	}
}

func TestNames(t *testing.T) {
	want := Ref{"a.allowlist.0-of-1", Shape{v1alpha1.KindDenylist, 16, 3}, 15}
	got, isShard := ParseName(want.Shape.Name(want.Mirror, want.Index))
	require.True(t, isShard)
	require.Equal(t, want, got)
	for _, name := range []string{"m", "m.allowlist.2-of-2", "m.allowlist.01-of-2", "m.allowlist.0-of-65", "m.allowlist.0-of-2-by-0"} {
		_, isShard := ParseName(name)
		require.False(t, isShard, name)
	}
	require.Equal(t, "r-lookup", PlainPolicyName("r-lookup"+want.Shape.PolicySuffix()))
}
