package preflight_test

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/list"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/preflight/published"
	"github.com/vapmirror/vapmirror/internal/rule"
)

func TestShardsOfAnEarlierReleaseAreFolded(t *testing.T) {
	r, err := rule.Parse(manifest.Parse("rule.yaml", []byte(`
apiVersion: vapmirror.io/v1alpha1
kind: SplitRule
metadata: {name: images}
spec: {match: {workloads: true}, keys: variables.images, lookup: {mirror: m, match: Image, packed: {shards: 4}}}`))[0], kinds.Newest)
	require.NoError(t, err)
	none := runtime.RawExtension{Raw: []byte("{}")}
	stored := published.List{Place: published.PlaceOf("m", r.Lookups[0].Shape(), ""), Spec: &list.Spec{
		Match: v1alpha1.MatchImage, Entries: v1alpha1.Entries{"r.io:443/a:1": none, "r.io/b:1": none}, Keep: map[string]bool{"r.io:443/a": true},
	}}
	e, err := preflight.New(t.Context(), preflight.Options{State: cluster.Empty(time.Now()), Rules: []*rule.Rule{r}, Lists: []published.List{stored}})
	require.NoError(t, err)
	lists, _, err := published.ReadAll(t.Context(), e.Cache(), e.Places())
	require.NoError(t, err)
	require.Len(t, lists, 1)
	require.Equal(t, []string{"r.io/a:1", "r.io/b:1"}, slices.Sorted(maps.Keys(lists[0].Spec.Entries)))
	require.Equal(t, map[string]bool{"r.io/a": true}, lists[0].Spec.Keep)
}
