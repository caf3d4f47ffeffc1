package published_test

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list/param"
	"github.com/vapmirror/vapmirror/internal/preflight/internal/fixture"
	"github.com/vapmirror/vapmirror/internal/preflight/published"
)

func keysOf(l *published.List) []string { return slices.Sorted(maps.Keys(l.Spec.Entries)) }

func TestAListIsReadBackFromEachPlace(t *testing.T) {
	empty := fixture.Cache(t)
	for _, kind := range []v1alpha1.ListKind{v1alpha1.KindAllowlist, v1alpha1.KindDenylist} {
		for _, place := range []published.Place{published.PlainPlace("m", kind), published.ShardedPlace("m", kind, "")} {
			absent, err := place.Read(t.Context(), empty)
			require.NoError(t, err)
			require.Nil(t, absent)

			c := fixture.With(t, fixture.With(t, empty, fixture.List(kind, "old"), place), fixture.List(kind, "a", "b"), place)
			read, err := place.Read(t.Context(), c)
			require.NoError(t, err)
			require.Equal(t, place, read.Place)
			require.Equal(t, []string{"a", "b"}, keysOf(read))
		}
	}
}

func TestShardsAreNotReadInPart(t *testing.T) {
	params, err := fixture.List(v1alpha1.KindAllowlist, "a").Params(v1alpha1.DefaultNamespace, time.Now())
	require.NoError(t, err)
	shard := params[0].(*corev1.ConfigMap)

	shard.Data["count"] = "2"
	_, err = fixture.Sharded.Decode(params)
	require.ErrorIs(t, err, param.ErrIncomplete)

	shard.Data["count"], shard.Data["bucket-0"] = "1", "cut"
	_, err = fixture.Sharded.Decode(params)
	require.ErrorIs(t, err, published.ErrDamaged)
}

func TestAHeadWhoseTimerHasEndedFreezesTheList(t *testing.T) {
	written := fixture.List(v1alpha1.KindAllowlist, "a", "b")
	written.Spec.Keep["a"] = true
	live, err := written.Params(v1alpha1.DefaultNamespace, time.Now())
	require.NoError(t, err)
	ended, err := written.Params(v1alpha1.DefaultNamespace, written.Spec.ValidUntil.Time)
	require.NoError(t, err)

	read, err := fixture.Sharded.Decode(append(live, ended[1]))
	require.NoError(t, err)
	require.True(t, read.Spec.Narrowed, "a deleted head refuses beside its successor")
	require.Equal(t, []string{"a", "b"}, keysOf(read))
	require.Equal(t, []string{"a"}, slices.Collect(maps.Keys(read.Plain().(*v1alpha1.Allowlist).Spec.Entries)))
}
