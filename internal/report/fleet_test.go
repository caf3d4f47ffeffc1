package report_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/util/slice"
)

var scanTime = time.Date(2027, 3, 1, 12, 0, 0, 0, time.UTC)

// scanOf returns the scan of a cluster of three objects, one of which is refused.
func scanOf(cluster string, policies ...string) *report.Report {
	refused := judged("web", report.SeverityDeny)
	refused.Owner = "shop"
	return &report.Report{
		Command: "scan", Results: []report.Result{refused}, Objects: 3, ObjectsByOwner: map[string]int{"shop": 2, "pay": 1},
		Basis: report.Basis{
			Cluster: cluster, ClusterUID: "uid-" + cluster, State: "cluster", KubernetesVersion: "1.34", Time: scanTime,
			Policies: len(policies), PolicyNames: policies,
		},
	}
}

func fleetOf(t *testing.T, scans ...*report.Report) *report.Report {
	t.Helper()
	var fleet report.Fleet
	for _, scan := range scans {
		require.NoError(t, fleet.Add(scan))
	}
	return fleet.Report()
}

func TestAFleetAddsUpItsClusters(t *testing.T) {
	us := scanOf("us", "images", "hosts")
	us.Basis.KubernetesVersion, us.Basis.Time = "1.30", scanTime.Add(-48*time.Hour)
	us.Results[0].Findings[0].Baseline = report.Unchanged
	fleet := fleetOf(t, us, scanOf("eu", "images"))

	assert.Equal(t, report.Basis{
		State: report.StateFleet, KubernetesVersion: "1.30, 1.34", Time: scanTime.Add(-48 * time.Hour), Policies: 2, PolicyNames: []string{"hosts", "images"},
	}, fleet.Basis)
	assert.Equal(t, 6, fleet.Objects)
	assert.Equal(t, map[string]int{"shop": 4, "pay": 2}, fleet.ObjectsByOwner)
	require.Len(t, fleet.Results, 2)
	assert.Equal(t, []string{"eu", "us"}, []string{fleet.Results[0].Cluster, fleet.Results[1].Cluster})
	assert.Empty(t, fleet.Results[1].Findings[0].Baseline, "a cluster's own baseline excuses nothing in the fleet")
	require.Len(t, fleet.Notices, 1)
	assert.Contains(t, fleet.Notices[0], "48h0m0s apart")

	leftOut := fleet.Coverage().LeftOut
	require.Len(t, leftOut, 1)
	assert.Equal(t, []string{"hosts", "eu"}, []string{leftOut[0].What, leftOut[0].Cluster})
}

func TestAnUnreachedClusterIsNotChecked(t *testing.T) {
	fleet := fleetOf(t, scanOf("eu", "images"), report.Unreached("down", errors.New("no route")))

	assert.Equal(t, report.ExitUndecided, fleet.ExitCode())
	assert.Equal(t, report.Coverage{
		NotChecked: []report.Gap{{Grade: report.NotChecked, About: report.AboutCluster, What: "cluster down", Cluster: "down", Reason: "no route"}},
		LeftOut:    []report.Gap{},
	}, fleet.Coverage())
	assert.Equal(t, []bool{false, true}, []bool{fleet.Clusters[0].Scanned(), fleet.Clusters[1].Scanned()})
}

func TestAStoredFleetJoinsAsItsClustersWould(t *testing.T) {
	scans := func() []*report.Report {
		eu := scanOf("eu", "images")
		eu.Record(unlistedKind)
		eu.Usage, eu.Notices = []report.EntryUse{{Mirror: "images", Key: "gen4", Listed: true}}, []string{"assumed"}
		return []*report.Report{eu, report.Unreached("down", errors.New("no route")), scanOf("us", "images")}
	}
	some := scans()
	stored := mustRead(t, asJSON(t, fleetOf(t, some[0], some[1])))
	assert.JSONEq(t, asJSON(t, fleetOf(t, scans()...)), asJSON(t, fleetOf(t, some[2], stored)))
}

func TestAFleetRefusesWhatDoesNotBelong(t *testing.T) {
	for _, c := range []struct {
		edit  func(*report.Report)
		fault string
	}{
		{func(r *report.Report) { r.Command = "check" }, "only scans can be joined"},
		{func(r *report.Report) { r.Basis.Cluster = "" }, "--cluster-name"},
		{func(r *report.Report) { r.Basis.Cluster = "eu" }, "eu is given twice"},
		{func(r *report.Report) { r.Basis.ClusterUID = "uid-eu" }, "eu and us are one cluster"},
		{func(r *report.Report) { r.Basis.Namespace = "shop" }, "scanned with different"},
		{func(r *report.Report) { r.Basis.Half = "lookup" }, "scanned with different"},
		{func(r *report.Report) { r.Basis.WhatIf = "an outage" }, "scanned with different"},
		{func(r *report.Report) { r.Basis.Owner = new("") }, "scanned with different"},
		{func(r *report.Report) { r.Basis.Slice = slice.Slice{Index: 1, Count: 2} }, "lacks its part"},
		{func(r *report.Report) { r.Basis.State = report.StateFleet }, "list of clusters is incomplete"},
	} {
		var fleet report.Fleet
		require.NoError(t, fleet.Add(scanOf("eu")))
		us := scanOf("us")
		c.edit(us)
		assert.ErrorContains(t, fleet.Add(us), c.fault)
	}
}
