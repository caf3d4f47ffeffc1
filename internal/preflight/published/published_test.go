package published_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/list/packed"
	"github.com/vapmirror/vapmirror/internal/preflight/internal/fixture"
	"github.com/vapmirror/vapmirror/internal/preflight/published"
)

var (
	plain  = packed.Shape{Kind: v1alpha1.KindAllowlist}
	shards = packed.Shape{Kind: v1alpha1.KindAllowlist, Shards: 2}
)

func keysOf(l *published.List) []string { return slices.Sorted(maps.Keys(l.Spec.Entries)) }

func TestAListIsReadBackInEveryShape(t *testing.T) {
	empty := fixture.Cache(t)
	for _, shape := range []packed.Shape{plain, shards, {Kind: v1alpha1.KindDenylist}, {Kind: v1alpha1.KindDenylist, Shards: 2}} {
		written := fixture.List(shape, "a", "b", "c", "d")
		absent, err := written.Read(t.Context(), empty)
		require.NoError(t, err)
		require.Nil(t, absent)

		read, err := written.Read(t.Context(), fixture.With(t, empty, written))
		require.NoError(t, err)
		require.Equal(t, written.Place, read.Place)
		require.Equal(t, keysOf(&written), keysOf(read))
	}
}

func TestAPackedListIsNotReadInPart(t *testing.T) {
	written := fixture.List(shards, "a", "b")
	c := fixture.With(t, fixture.Cache(t), written, fixture.List(plain, "a"))

	lists, unread, err := published.ReadAll(t.Context(), c.With(cache.Changes{Remove: written.References()[:1]}), []published.Place{written.Place})
	require.NoError(t, err)
	require.Len(t, lists, 1)
	require.True(t, lists[0].IsPlain())
	require.ErrorContains(t, unread["m"], "is missing")

	objects, err := written.Stored()
	require.NoError(t, err)
	objects[0].(*corev1.ConfigMap).Data = nil
	_, err = written.Read(t.Context(), c.With(cache.Changes{Add: objects}))
	require.ErrorIs(t, err, published.ErrDamaged)
}

func TestAFetchedListAlsoReplacesItsEarlierShapes(t *testing.T) {
	earlier, never := fixture.List(plain, "old"), fixture.List(packed.Shape{Kind: v1alpha1.KindAllowlist, Shards: 4})
	c := fixture.With(t, fixture.Cache(t), earlier)
	objects, err := fixture.List(shards, "new").InOtherPlaces(t.Context(), c, []published.Place{earlier.Place, never.Place})
	require.NoError(t, err)
	require.Len(t, objects, 1, "a shape that isn't published must stay missing")
	read, err := earlier.Read(t.Context(), c.With(cache.Changes{Add: objects}))
	require.NoError(t, err)
	require.Equal(t, []string{"new"}, keysOf(read))
}
