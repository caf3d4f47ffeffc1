package publish

import (
	"fmt"
	"testing"
	"time"

	openreports "github.com/openreports/reports-api/apis/openreports.io/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/internal/report"
)

func TestResultsSurviveAChangeOfShape(t *testing.T) {
	refusedBy := func(policies ...string) *report.Report {
		result := report.Result{Object: report.Object{Kind: "Pod", Namespace: "shop", Name: "web"}, Verdict: report.Reject}
		for _, policy := range policies {
			result.Findings = append(result.Findings, report.Finding{
				Stage: report.StagePolicy, Severity: report.SeverityDeny, Policy: policy, Binding: policy, Validation: new(1), Subject: "gen4", Message: "not listed",
			})
		}
		return &report.Report{Results: []report.Result{result}}
	}
	for _, ending := range []string{"", "-trial"} {
		plain := resultsByNamespace(refusedBy("a-lookup" + ending))
		require.Len(t, plain["shop"], 1)
		assert.Equal(t, plain, resultsByNamespace(refusedBy("a-lookup.4-shards"+ending)))
		assert.Equal(t, plain, resultsByNamespace(refusedBy("a-lookup"+ending, "a-lookup.16-shards-by-2"+ending)), "both are installed during the move")
	}
	assert.Len(t, resultsByNamespace(refusedBy("a-lookup", "b-lookup.4-shards"))["shop"], 2)
}

func violator(kind, namespace, name string, bindings ...string) report.Result {
	result := report.Result{Object: report.Object{Kind: kind, Namespace: namespace, Name: name}, Verdict: report.Reject}
	for _, binding := range bindings {
		result.Findings = append(result.Findings, report.Finding{Severity: report.SeverityDeny, Policy: "p", Binding: binding, Validation: new(0), Message: "no"})
	}
	return result
}

func reportsOf(t *testing.T, results ...report.Result) (all []*openreports.Report) {
	t.Helper()
	for namespace, list := range resultsByNamespace(&report.Report{Results: results}) {
		reports, err := split(namespace, source, list, nil)
		require.NoError(t, err)
		all = append(all, reports...)
	}
	return all
}

func resultIDs(reports []*openreports.Report) map[string]string {
	homes := map[string]string{}
	for _, r := range reports {
		for _, result := range r.Results {
			homes[result.Properties["resultID"]] = describe(r)
		}
	}
	return homes
}

func TestResultIDsAreDistinctAndStable(t *testing.T) {
	results := []report.Result{violator("StatefulSet", "team-0", "web", "one", "another")}
	for i := range 30 {
		results = append(results, violator("Deployment", fmt.Sprint("team-", i), "web", "one"))
	}
	ids := resultIDs(reportsOf(t, results...))
	assert.Len(t, ids, 32)
	assert.Subset(t, ids, resultIDs(reportsOf(t, results[1:]...)))
}

func TestNoResultIDMovesToAnotherReport(t *testing.T) {
	var results []report.Result
	for i := range maxResults + 1 {
		results = append(results, violator("Pod", "shop", fmt.Sprintf("web-%04d", i), "one"))
	}
	before, kept := resultIDs(reportsOf(t, results...)), 0
	for id, home := range resultIDs(reportsOf(t, results[1:]...)) {
		if before[id] != "" {
			kept++
			assert.Equal(t, before[id], home)
		}
	}
	assert.Equal(t, maxResults-1, kept)
}

func TestWaivedFindingsAreSkipped(t *testing.T) {
	until := time.Date(2030, 1, 2, 1, 0, 0, 0, time.FixedZone("", 3600))
	waived, excepted, remark := violator("Pod", "shop", "a", "one"), violator("Pod", "shop", "b", "one"), violator("Pod", "shop", "c", "one")
	for _, result := range []*report.Result{&waived, &excepted, &remark} {
		result.Verdict, result.Owner, result.Findings[0].Severity = report.Admit, "shop", report.SeverityInfo
	}
	waived.Findings[0].Waiver = &report.Waiver{Owner: "ann", Reason: "Moving", Until: until, Severity: report.SeverityDeny}
	excepted.Findings[0].Waiver = &report.Waiver{Exception: true, Until: until, Severity: report.SeverityWarn}
	got := reportsOf(t, waived, excepted, remark)[0]
	assert.Equal(t, openreports.ReportSummary{Skip: 2}, got.Summary)
	require.Len(t, got.Results, 2)
	assert.Equal(t, resultSkip, got.Results[0].Result)
	assert.Subset(t, got.Results[0].Properties, map[string]string{"owner": "shop", "waiverOwner": "ann", "waiverReason": "Moving", "waiverUntil": "2030-01-02T00:00:00Z", "waiverSeverity": "deny"})
	assert.Equal(t, "true", got.Results[1].Properties["exception"])
	assert.NotContains(t, got.Results[1].Properties, "waiverOwner")
}

func TestSharesAndFleetsAreNotPublished(t *testing.T) {
	require.NoError(t, publishable(&report.Report{Basis: report.Basis{Cluster: "east"}}))
	require.ErrorContains(t, publishable(&report.Report{Basis: report.Basis{Owner: new("")}}), "one owner's share")
	require.ErrorContains(t, publishable(&report.Report{Basis: report.Basis{State: report.StateFleet}}), "fleet")
}
