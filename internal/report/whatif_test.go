package report_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/internal/report"
)

func refusedKey(key string, validation int, on string) report.Finding {
	return report.Finding{Stage: report.StagePolicy, Severity: report.SeverityDeny, Policy: "p", Validation: &validation, Subject: key, Objects: map[string]int{on: 1}}
}

func scanOfWeb(findings ...report.Finding) *report.Report {
	web := report.Result{Object: report.Object{APIVersion: "apps/v1", Kind: "Deployment", Namespace: "shop", Name: "web"}, Findings: findings}
	return &report.Report{Command: "scan", Basis: report.Basis{State: "cluster", Cluster: "eu", PolicyNames: []string{"p"}}, Results: []report.Result{web.Concluded()}}
}

func TestAKeyThatIsStillRefusedIsNotFixed(t *testing.T) {
	var fleet report.Fleet
	require.NoError(t, fleet.Add(scanOfWeb(refusedKey("a", 0, "Deployment"))))
	for _, now := range []*report.Report{scanOfWeb(refusedKey("a", 0, "Deployment")), fleet.Report()} {
		now.Compare(scanOfWeb(refusedKey("a", 1, "Deployment"), refusedKey("b", 1, "Deployment")))
		require.Equal(t, 1, now.Summary().Fixed)
		assert.Equal(t, "b", now.Fixed[0].Findings[0].Subject)
		assert.True(t, now.Results[0].RefusedBefore)
		assert.Equal(t, report.ExitRejected, now.ExitCode())
	}
}

func TestAWhatIfAnswersForWhatItMakesUrgent(t *testing.T) {
	r := scanOfWeb(refusedKey("a", 1, "Pod"), refusedKey("b", 0, "Deployment"))
	r.Contrast(scanOfWeb(refusedKey("a", 1, "Deployment"), refusedKey("b", 1, "Deployment")).Results, false)
	require.Len(t, r.Results[0].Findings, 1)
	assert.Equal(t, report.ImpactPods, r.Results[0].Impact)
	assert.True(t, r.Results[0].RefusedAnyway)
}

func TestAWhatIfAnswersForARefusalThatSpreads(t *testing.T) {
	both := refusedKey("a", 1, "Deployment")
	both.Objects["Deployment"] = 2
	r := scanOfWeb(both)
	r.Contrast(scanOfWeb(refusedKey("a", 2, "Deployment")).Results, false)
	assert.Equal(t, report.ExitRejected, r.ExitCode())
}

func TestAMissingListLiftsNothing(t *testing.T) {
	r := scanOfWeb(report.Finding{Stage: report.StagePolicy, Severity: report.SeverityDeny, Policy: "p", Message: "no params found"})
	r.Contrast(scanOfWeb(refusedKey("a", 1, "Deployment")).Results, true)
	assert.Empty(t, r.Lifted)
	assert.True(t, r.Results[0].RefusedAnyway)
}

func TestWhatIsSetApartHidesNoUnknown(t *testing.T) {
	r := scanOfWeb(refusedKey("a", 1, "Deployment"))
	r.Record(report.RunningUnknown(r.Results[0]))
	r.Contrast(scanOfWeb(refusedKey("a", 1, "Deployment"), refusedKey("b", 1, "Pod")).Results, false)
	assert.Equal(t, report.ExitUndecided, r.ExitCode())
	assert.Empty(t, r.Lifted)
}

func TestStoredFindingsGetTheirImpacts(t *testing.T) {
	r, err := report.Read(strings.NewReader(`{"command": "scan", "results": [{"kind": "Deployment", "name": "web", "impact": "pods", "verdict": "reject", "findings": [
		{"severity": "deny", "objects": {"Pod": 2}}, {"severity": "deny", "objects": {"Deployment": 1}}, {"severity": "info"}]}]}`))
	require.NoError(t, err)
	for i, want := range []report.Impact{report.ImpactPods, report.ImpactRollout, ""} {
		assert.Equal(t, want, r.Results[0].Findings[i].Impact)
	}
}

func TestAUnitKeepsItsIDWithItsNamespace(t *testing.T) {
	stored, finding := report.Result{Unit: "Kustomization shop/app", File: "app.yaml"}, report.Finding{Message: "it doesn't build"}
	now := stored
	now.Namespace = "shop"
	assert.Equal(t, report.Fingerprint(stored, finding), report.Fingerprint(now, finding))
}
