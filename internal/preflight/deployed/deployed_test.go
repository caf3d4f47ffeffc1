package deployed_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/preflight/deployed"
	"github.com/vapmirror/vapmirror/internal/preflight/internal/fixture"
	"github.com/vapmirror/vapmirror/internal/report"
)

func apply(t *testing.T, candidates, documents []*manifest.Document) (base, derived *preflight.Evaluator) {
	t.Helper()
	base, err := preflight.New(t.Context(), preflight.Options{State: cluster.Empty(time.Now()), Documents: candidates})
	require.NoError(t, err)
	derived, err = deployed.Apply(t.Context(), base, documents)
	require.NoError(t, err)
	return base, derived
}

var (
	sameAsParam = fixture.Policy("p", "ConfigMap", "object.data.key == params.data.key")
	bound       = fixture.Binding("p", "param")
)

func TestDeployedPoliciesJudgeOnlyTheirCluster(t *testing.T) {
	documents := fixture.Documents(sameAsParam, bound, fixture.ConfigMap("param", "a"))
	base, derived := apply(t, nil, documents)
	require.Equal(t, report.Admit, fixture.Verdict(t, derived, fixture.ConfigMap("x", "a")))
	require.Equal(t, report.Reject, fixture.Verdict(t, derived, fixture.ConfigMap("x", "b")))
	require.True(t, deployed.IsInForce(t.Context(), derived, documents[0]))

	require.Equal(t, report.Admit, fixture.Verdict(t, base, fixture.ConfigMap("x", "b")))
	require.False(t, deployed.IsInForce(t.Context(), base, documents[0]))
}

func TestAnInputCannotSwitchOffACandidate(t *testing.T) {
	candidates := fixture.Documents(sameAsParam, bound, fixture.ConfigMap("param", "a"))
	for name, text := range map[string]string{
		"its policy":  fixture.Policy("p", "", "true"),
		"its binding": strings.Replace(bound, "[Deny]", "[Audit]", 1),
		"its param":   fixture.ConfigMap("param", "b"),
	} {
		_, derived := apply(t, candidates, fixture.Documents(text))
		require.Equal(t, report.Reject, fixture.Verdict(t, derived, fixture.ConfigMap("x", "b")), name)
	}
}

func TestWhatIsNotAppliedReachesTheCoverage(t *testing.T) {
	withUnknown := func(texts ...string) []*manifest.Document {
		documents := fixture.Documents(texts...)
		documents[0].Rendered = &manifest.Rendered{Unknown: []manifest.Unknown{{Cause: "a secret variable"}}}
		return documents
	}
	for reason, documents := range map[string][]*manifest.Document{
		"the repository deploys it, but not its ConfigMap": fixture.Documents(sameAsParam, bound),
		"a different one of its name is deployed too":      fixture.Documents(sameAsParam, bound, fixture.ConfigMap("param", "a"), fixture.ConfigMap("param", "b")),
		"since it depends on a secret variable":            withUnknown(sameAsParam),
		"its param param":                                  withUnknown(fixture.ConfigMap("param", "a"), sameAsParam, bound),
	} {
		base, derived := apply(t, nil, documents)
		fixture.RequireGap(t, fixture.Coverage(derived).NotChecked, reason)
		require.Empty(t, fixture.Coverage(base).NotChecked)
	}
	_, derived := apply(t, nil, fixture.Documents(fixture.Policy("p", "", "object.")))
	fixture.RequireGap(t, fixture.Coverage(derived).LeftOut, "the server would refuse it")
}

func TestAPolicyWithoutItsParamGivesNoVerdict(t *testing.T) {
	_, derived := apply(t, nil, fixture.Documents(sameAsParam, bound))
	require.Empty(t, derived.Policies())
}
