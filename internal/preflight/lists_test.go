package preflight_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/preflight/internal/fixture"
	"github.com/vapmirror/vapmirror/internal/preflight/published"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/rule"
)

func TestAListOfAnEarlierReleaseIsFolded(t *testing.T) {
	stored := fixture.List(v1alpha1.KindAllowlist, "r.io:443/a:1", "r.io/b:1")
	stored.Spec.Match, stored.Spec.Keep = v1alpha1.MatchImage, map[string]bool{"r.io:443/a": true}
	e := build(t, preflight.Options{State: fixture.State(t, fixture.Text(t, stored.Plain())), Rules: fixture.Rules(t, "match: Image")})
	fixture.RequireGap(t, fixture.Coverage(e).LeftOut, `which was read as "r.io/a"`)
	read, err := fixture.Sharded.Read(t.Context(), e.Cache())
	require.NoError(t, err)
	require.Equal(t, []string{"r.io/a:1", "r.io/b:1"}, slices.Sorted(maps.Keys(read.Spec.Entries)))
	require.Equal(t, map[string]bool{"r.io/a": true}, read.Spec.Keep)
}

func TestAMissingListRefusesAndCanBeRequired(t *testing.T) {
	options := preflight.Options{Rules: fixture.Rules(t, "")}
	e := build(t, options)
	require.Equal(t, report.Reject, fixture.Verdict(t, e, fixture.ConfigMap("x", "a")))
	require.ErrorContains(t, e.RequireLists(t.Context()), "the rule r needs the inventory m")
	fixture.RequireGap(t, fixture.Coverage(e).LeftOut, "its binding refuses every request")
	require.Empty(t, fixture.Coverage(e.ExpectMissingLists()).LeftOut)

	options.Lists = []published.List{fixture.List(v1alpha1.KindDenylist)}
	e = build(t, options)
	require.NoError(t, e.RequireLists(t.Context()))
	require.Contains(t, fixture.Findings(t, e, fixture.ConfigMap("x", "a"))[0].Message, "is no Allowlist")
}

func TestALookupWithoutBindingsReadsTheListsThatAreGiven(t *testing.T) {
	rendered := fixture.Rules(t, "")[0].Render(rule.Options{})[1]
	e := build(t, preflight.Options{Documents: fixture.Documents(fixture.Text(t, rendered.Policy), fixture.Text(t, fixture.List(v1alpha1.KindAllowlist, "a").Plain()))})
	require.Empty(t, fixture.Coverage(e).NotChecked)
	require.Equal(t, report.Admit, fixture.Verdict(t, e, fixture.ConfigMap("x", "a")))
	require.Equal(t, report.Reject, fixture.Verdict(t, e, fixture.ConfigMap("x", "b")))

	e = build(t, preflight.Options{Documents: fixture.Documents(fixture.Text(t, rendered.Policy))})
	fixture.RequireGap(t, fixture.Coverage(e).NotChecked, "select a list's head or shards")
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
