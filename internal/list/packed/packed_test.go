package packed

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list"
)

// released returns a shard as the release aad9472 wrote it.
func released() *corev1.ConfigMap {
	return &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{
			Name:        "m.denylist.0-of-1-by-2",
			Annotations: map[string]string{"vapmirror.io/valid-until": "2030-01-02T03:04:05Z", "vapmirror.io/narrowed": "true"},
		},
		Data: map[string]string{
			"match": "Prefix", "keep": "sa%7Cb|sc*", "exceptions": "sk|sPod|s|sp|s2030-01-02T03:04:05Z|swhy", "lengths": "1|0",
			"entries": "1", "entries.0": "\na\n\t\t\t\nb*\n\t2031-01-01T00:00:00Z\tsl|li1;d1.5;msk^n|ss|s5%25|st|t\t\n",
			"within": "1", "within.0": "\n\n\t\t\n*\n\tsa|sb*\t\n",
		},
	}
}

func TestAReleasedShardOpensWhole(t *testing.T) {
	shard, until := released(), metav1.NewTime(time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC))
	ref, isShard := ParseName(shard.Name)
	require.True(t, isShard)
	require.Equal(t, Ref{"m", Shape{v1alpha1.KindDenylist, 1, 2}, 0}, ref)
	require.Equal(t, shard.Name, ref.Shape.Name(ref.Mirror, ref.Index))
	require.NoError(t, Verify(shard))
	spec, err := Join([]*corev1.ConfigMap{shard})
	require.NoError(t, err)
	require.Equal(t, &list.Spec{
		Match: v1alpha1.MatchPrefix, ValidUntil: until, Narrowed: true, Keep: map[string]bool{"a|b": true, "c*": true},
		Entries: v1alpha1.Entries{
			"a": {Raw: []byte("{}")}, "b*": {Raw: []byte(`{"l":[1,1.5,{"k":null}],"s":"5%","t":true,"vapmirror.io/expires":"2031-01-01T00:00:00Z"}`)},
		},
		Exceptions: []v1alpha1.Exception{{Key: "k", Kind: "Pod", Name: "p", Override: v1alpha1.Override{Until: until, Reason: "why"}}},
	}, spec)
}

func TestAShardThatLacksAnyKeyIsDamaged(t *testing.T) {
	for key := range released().Data {
		shard := released()
		delete(shard.Data, key)
		require.Error(t, Verify(shard), key)
	}
}

// FuzzDecode puts any text in one key of a sound shard. What Verify accepts must decode.
func FuzzDecode(f *testing.F) {
	for _, key := range slices.Sorted(maps.Keys(released().Data)) {
		f.Add(key, released().Data[key])
	}
	f.Fuzz(func(t *testing.T, key, text string) {
		shard := released()
		shard.Data[key] = text
		Keys(shard)
		_, err := Decode(shard)
		if Verify(shard) == nil {
			require.NoError(t, err)
		}
	})
}
