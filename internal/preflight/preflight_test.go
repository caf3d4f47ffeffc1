package preflight_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/preflight/internal/fixture"
	"github.com/vapmirror/vapmirror/internal/preflight/published"
	"github.com/vapmirror/vapmirror/internal/report"
)

func build(t *testing.T, options preflight.Options) *preflight.Evaluator {
	t.Helper()
	if options.State == nil {
		options.State = cluster.Empty(time.Now())
	}
	e, err := preflight.New(t.Context(), options)
	require.NoError(t, err)
	return e
}

func inForce(e *preflight.Evaluator) []string { return e.NewReport("test").Basis.PolicyNames }

func TestACandidateReplacesTheInstalledObjectOfItsName(t *testing.T) {
	state := fixture.State(t, fixture.Policy("p", "ConfigMap", "object.data.key == params.data.key"), fixture.Binding("p", "param"), fixture.ConfigMap("param", "old"))
	old, changed := fixture.ConfigMap("x", "old"), fixture.ConfigMap("x", "new")
	for name, c := range map[string]struct{ candidate, admitted, refused string }{
		"none":     {"", old, changed},
		"a param":  {fixture.ConfigMap("param", "new"), changed, old},
		"a policy": {fixture.Policy("p", "ConfigMap", "object.data.key != params.data.key"), changed, old},
	} {
		t.Run(name, func(t *testing.T) {
			e := build(t, preflight.Options{State: state, Documents: fixture.Documents(c.candidate)})
			require.Equal(t, []string{"p"}, inForce(e))
			require.Equal(t, report.Admit, fixture.Verdict(t, e, c.admitted))
			require.Equal(t, report.Reject, fixture.Verdict(t, e, c.refused))
		})
	}
}

func TestFaultyCandidatesAreAnError(t *testing.T) {
	for want, texts := range map[string][]string{
		"one would replace the other":          {fixture.Policy("p", "", "true"), fixture.Policy("p", "", "false")},
		"which is neither given nor installed": {fixture.Binding("absent", "")},
		"compilation failed":                   {fixture.Policy("p", "", "object.")},
	} {
		_, err := preflight.New(t.Context(), preflight.Options{State: cluster.Empty(time.Now()), Documents: fixture.Documents(texts...)})
		require.ErrorContains(t, err, want)
	}
}

func TestACandidateWithoutABindingDenies(t *testing.T) {
	e := build(t, preflight.Options{Documents: fixture.Documents(fixture.Policy("p", "", "false"))})
	require.Equal(t, report.Reject, fixture.Verdict(t, e, fixture.ConfigMap("x", "a")))
	require.Equal(t, []string{"the policy p has no binding, and was evaluated as if bound with Deny"}, e.NewReport("test").Notices)
}

func TestScopes(t *testing.T) {
	options := preflight.Options{
		State: fixture.State(t, fixture.Policy("other", "", "true"), fixture.Binding("other", ""),
			fixture.Policy("reader", "ConfigMap", "true"), fixture.Binding("reader", "param")),
		Documents: fixture.Documents(fixture.Policy("given", "", "true")),
	}
	require.Equal(t, []string{"given", "other", "reader"}, inForce(build(t, options)))

	options.Scope = preflight.OnlyCandidates
	require.Equal(t, []string{"given"}, inForce(build(t, options)))

	options.Scope = preflight.RulesAndLists
	e := build(t, options)
	require.Equal(t, []string{"given", "reader"}, inForce(e))
	fixture.RequireGap(t, fixture.Coverage(e).LeftOut, "they come from no rule and read no list")
}

func TestAHalfLeavesTheOtherInTheCoverage(t *testing.T) {
	badName, badKey := fixture.ConfigMap("bad", "a"), fixture.ConfigMap("x", "b")
	for half, c := range map[v1alpha1.Half]struct{ admitted, refused string }{
		v1alpha1.HalfSelfContained: {badKey, badName},
		v1alpha1.HalfLookup:        {badName, badKey},
	} {
		e := build(t, preflight.Options{Rules: fixture.Rules(t, ""), Lists: []published.List{fixture.List(v1alpha1.KindAllowlist, "a")}, Half: half})
		require.Equal(t, report.Admit, fixture.Verdict(t, e, c.admitted), half)
		require.Equal(t, report.Reject, fixture.Verdict(t, e, c.refused), half)
		require.True(t, slices.ContainsFunc(fixture.Coverage(e).LeftOut, func(gap report.Gap) bool { return gap.About == report.AboutValidation }), half)
	}
}

func TestWhatCannotRunReachesTheCoverage(t *testing.T) {
	e := build(t, preflight.Options{State: fixture.State(t, fixture.Policy("p", "", "true"))})
	fixture.RequireGap(t, fixture.Coverage(e).LeftOut, "the policy has no binding")
	require.False(t, e.HasRules())

	e = build(t, preflight.Options{Documents: fixture.Documents("{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: k}}")})
	fixture.RequireGap(t, fixture.Coverage(e).NotChecked, "another engine")

	e = build(t, preflight.Options{Unread: []report.Gap{{Grade: report.NotChecked, What: "a.rego", Reason: "it is Rego"}}})
	fixture.RequireGap(t, fixture.Coverage(e).NotChecked, "it is Rego")

	e = build(t, preflight.Options{State: fixture.State(t, fixture.ConfigMap("x", "a"), fixture.ConfigMap("x", "b"))})
	fixture.RequireGap(t, fixture.Coverage(e).LeftOut, "takes its place")
}

func TestOnlyNewUnverifiedOverlooksAnInvalidPolicy(t *testing.T) {
	options := preflight.Options{State: fixture.State(t, fixture.Policy("p", "", "object."))}
	coverage := fixture.Coverage(build(t, options))
	fixture.RequireGap(t, coverage.NotChecked, "has no binding and is invalid")
	require.Empty(t, coverage.LeftOut)

	e, err := preflight.NewUnverified(t.Context(), options)
	require.NoError(t, err)
	require.Empty(t, fixture.Coverage(e).NotChecked)
	fixture.RequireGap(t, fixture.Coverage(e).LeftOut, "the policy has no binding")
}

func TestProbesReportKeysAndChangeNothingElse(t *testing.T) {
	e := build(t, preflight.Options{Rules: fixture.Rules(t, ""), Lists: []published.List{fixture.List(v1alpha1.KindAllowlist, "a")}})
	withUsage, mirrors := e.WithUsageProbes()
	require.Equal(t, []string{"m"}, mirrors)
	for _, probing := range []*preflight.Evaluator{e.WithKeyProbes(), withUsage} {
		findings := fixture.Findings(t, probing, fixture.ConfigMap("x", "a"))
		require.Len(t, findings, 1)
		require.Equal(t, "a", findings[0].Subject)
		require.Equal(t, e.Policies(), probing.Policies())
		require.Same(t, e.Policies()[0], probing.Policies()[0], "a policy must not be compiled again")
	}
	require.Empty(t, fixture.Findings(t, e, fixture.ConfigMap("x", "a")))
}
