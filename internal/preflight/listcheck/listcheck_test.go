package listcheck_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/apiserver/policy"
	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/list/packed"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/preflight/internal/fixture"
	"github.com/vapmirror/vapmirror/internal/preflight/listcheck"
	"github.com/vapmirror/vapmirror/internal/report"
)

var (
	plain  = packed.Shape{Kind: v1alpha1.KindAllowlist}
	shards = packed.Shape{Kind: v1alpha1.KindAllowlist, Shards: 2}
)

// render returns the policies of a rule, and a cache without its list.
func render(t *testing.T, lookup string) ([]*policy.Policy, *cache.Cache) {
	t.Helper()
	e, err := preflight.NewUnverified(t.Context(), preflight.Options{State: cluster.Empty(time.Now()), Rules: fixture.Rules(t, lookup)})
	require.NoError(t, err)
	return e.Policies(), fixture.Cache(t)
}

func TestShards(t *testing.T) {
	policies, empty := render(t, "packed: {shards: 2}")
	written := fixture.List(shards, "a", "b")
	whole := fixture.With(t, empty, written)
	faulty, missing := listcheck.Shards(t.Context(), whole, policies)
	require.Empty(t, slices.Concat(faulty, missing))

	objects, err := written.Stored()
	require.NoError(t, err)
	objects[0].(*corev1.ConfigMap).Data = nil
	faulty, _ = listcheck.Shards(t.Context(), whole.With(cache.Changes{Add: objects}), policies)
	fixture.RequireGap(t, faulty, "its keys can't be looked up")

	lacking := whole.With(cache.Changes{Remove: written.References()[:1]})
	_, missing = listcheck.Shards(t.Context(), lacking, policies)
	fixture.RequireGap(t, missing, "its binding refuses every request")
	require.Equal(t, report.LeftOut, missing[0].Grade)

	lookup := policies[slices.IndexFunc(policies, func(p *policy.Policy) bool { return p.Definition.Spec.ParamKind != nil })]
	lookup.Bindings[0].Spec.ParamRef.ParameterNotFoundAction = new(admissionv1.AllowAction)
	_, missing = listcheck.Shards(t.Context(), lacking, policies)
	require.Len(t, missing, 1)
	require.Equal(t, report.NotChecked, missing[0].Grade, "the server would admit that shard's keys")

	lookup.Bindings = lookup.Bindings[:1]
	faulty, _ = listcheck.Shards(t.Context(), whole, policies)
	fixture.RequireGap(t, faulty, "have no binding like")
}

func TestRequire(t *testing.T) {
	lookup, empty := fixture.Rules(t, "packed: {shards: 2}")[0].Lookups[0], fixture.Cache(t)
	written := fixture.List(shards)
	whole := fixture.With(t, empty, written)
	notice, err := listcheck.Require(t.Context(), whole, lookup, "", nil)
	require.NoError(t, err)
	require.Empty(t, notice)

	_, err = listcheck.Require(t.Context(), whole.With(cache.Changes{Remove: written.References()[1:]}), lookup, "", nil)
	require.ErrorContains(t, err, written.References()[1].Name)

	notice, err = listcheck.Require(t.Context(), fixture.With(t, empty, fixture.List(plain)), lookup, "", nil)
	require.NoError(t, err)
	require.Contains(t, notice, "so every request is refused")
}

func TestFold(t *testing.T) {
	policies, empty := render(t, "match: Image")
	written := fixture.List(plain, "r.io:443/a:1")
	written.Spec.Match = v1alpha1.MatchImage
	c := fixture.With(t, empty, written)
	folded, gaps, err := listcheck.Fold(t.Context(), c, policies)
	require.NoError(t, err)
	fixture.RequireGap(t, gaps, `which was read as "r.io/a:1"`)

	folded, gaps, err = listcheck.Fold(t.Context(), c.With(cache.Changes{Add: folded}), policies)
	require.NoError(t, err)
	require.Empty(t, folded)
	require.Empty(t, gaps)
}
