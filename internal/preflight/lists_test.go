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
	"github.com/vapmirror/vapmirror/internal/list/packed"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/preflight/internal/fixture"
	"github.com/vapmirror/vapmirror/internal/preflight/published"
	"github.com/vapmirror/vapmirror/internal/report"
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

func TestAMissingListRefusesAndCanBeRequired(t *testing.T) {
	options := preflight.Options{Rules: fixture.Rules(t, "")}
	e := build(t, options)
	require.Equal(t, report.Reject, fixture.Verdict(t, e, fixture.ConfigMap("x", "a")))
	_, err := e.RequireLists(t.Context())
	require.ErrorContains(t, err, "the rule r needs the inventory m")

	options.Lists = []published.List{fixture.List(packed.Shape{Kind: v1alpha1.KindDenylist})}
	e = build(t, options)
	required, err := e.RequireLists(t.Context())
	require.NoError(t, err)
	require.Len(t, required.NewReport("test").Notices, 1)
	require.Empty(t, e.NewReport("test").Notices)
}

func TestMissingShardsAreGapsUnlessExpected(t *testing.T) {
	e := build(t, preflight.Options{Rules: fixture.Rules(t, "packed: {shards: 2}")})
	require.Empty(t, fixture.Coverage(e.ExpectMissingLists()).LeftOut)
	require.Len(t, fixture.Coverage(e).LeftOut, shards.Shards)
}

func TestASourceInTheClusterRefusesEveryKeyUntilItIsRead(t *testing.T) {
	m, err := preflight.ParseOwn[v1alpha1.InventoryMirror](t.Context(), fixture.Documents(fixture.Mirror(""))[0])
	require.NoError(t, err)
	pending := build(t, preflight.Options{State: fixture.State(t, fixture.ConfigMap("entry", "a")), Rules: fixture.Rules(t, ""), Mirrors: []*v1alpha1.InventoryMirror{m}})
	fixture.RequireGap(t, fixture.Coverage(pending).LeftOut, "it has only the objects that were given")

	read, err := pending.WithSourcesFrom(t.Context(), pending.Cache())
	require.NoError(t, err)
	require.Equal(t, report.Admit, fixture.Verdict(t, read, fixture.ConfigMap("x", "a")))
	require.Equal(t, report.Reject, fixture.Verdict(t, read, fixture.ConfigMap("x", "b")))
	require.Equal(t, report.Reject, fixture.Verdict(t, pending, fixture.ConfigMap("x", "a")))

	failed, err := read.WithSourcesFrom(t.Context(), fixture.Cache(t))
	require.ErrorContains(t, err, "the inventory of m is not confirmed")
	require.Equal(t, report.Reject, fixture.Verdict(t, failed, fixture.ConfigMap("x", "a")))
}
