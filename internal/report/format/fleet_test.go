package format_test

import (
	"encoding/csv"
	"errors"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/report/format"
)

// clusterScan has one refused workload, and one that is waived.
func clusterScan(name string) *report.Report {
	web, old := deploymentWith("web", report.SeverityDeny, ""), deploymentWith("old", report.SeverityInfo, "")
	web.File, web.Line, old.File, old.Line = "", 0, "", 0
	web = web.Concluded()
	old.Findings[0].Waiver = &report.Waiver{Owner: "ana", Until: time.Date(2099, 1, 2, 0, 0, 0, 0, time.UTC), Severity: report.SeverityDeny}
	r := &report.Report{Command: "scan", Objects: 2, Basis: report.Basis{Cluster: name, State: "cluster", KubernetesVersion: "1.37"}, Results: []report.Result{web, old}}
	r.Record(report.Gap{Grade: report.LeftOut, What: "gadgets", Reason: "not exported"})
	return r
}

func fleetOfThree(t *testing.T) *report.Report {
	t.Helper()
	var fleet report.Fleet
	for _, scan := range []*report.Report{clusterScan("eu"), clusterScan("us"), report.Unreached("asia", errors.New("timeout"))} {
		scan.Record(forbidden("widgets"))
		require.NoError(t, fleet.Add(scan))
	}
	r := fleet.Report()
	r.Identify()
	return r
}

func TestEveryFormatShowsClustersAndWaivers(t *testing.T) {
	writers := maps.Clone(formatWriters)
	writers["text"] = format.Text{}.Write
	for name, write := range writers {
		out := formatted(t, write, fleetOfThree(t))
		for _, text := range []string{"2 of 3 clusters (eu, us)", "cluster asia", "timeout", "gadgets in every cluster", "2099-01-02T00:00:00Z", "ana", "", "", ""} {
			assert.Contains(t, out, text, name)
		}
		assert.NotContains(t, out, "asia in cluster asia", name)
		if name != "csv" && name != "html" {
			assert.Contains(t, out, "Deployment shop/web in cluster us", name)
			assert.Contains(t, out, "widgets in cluster eu", name)
		}
		assert.Contains(t, formatted(t, write, clusterScan("eu").ShareOf("")), "the live cluster eu, only the workloads without an owner", name)
	}
}

func TestPathsNameTheClusterOnlyInAFleet(t *testing.T) {
	fleet := formatted(t, format.WriteGitLab, fleetOfThree(t))
	assert.Subset(t, captures(`"path": "(.*)"`, fleet), []string{"cluster/eu/shop/Deployment/web", "cluster/us/shop/Deployment/web", "not-checked/asia"})
	assert.NotRegexp(t, `"fingerprint": "\w+-2"`, fleet)
	assert.Contains(t, formatted(t, format.WriteGitLab, clusterScan("eu")), `"cluster/shop/Deployment/web"`)
	assert.Contains(t, formatted(t, format.WriteJUnit, fleetOfThree(t)), `classname="us/shop"`)
	assert.Contains(t, formatted(t, format.WriteJUnit, clusterScan("eu")), `name="Deployment shop/web" classname="shop"`)
}

func TestCSVEndsWithClusterAndWaiver(t *testing.T) {
	records, err := csv.NewReader(strings.NewReader(formatted(t, format.WriteCSV, clusterScan("eu")))).ReadAll()
	require.NoError(t, err)
	assert.Equal(t, []string{"unit", "cluster", "waivedUntil", "waiverOwner", "targetNamespace", "key", "waiverReason"}, records[0][18:])
	assert.Equal(t, []string{"", "eu", "", "", "", "", ""}, records[1][18:])
	assert.Equal(t, []string{"", "eu", "2099-01-02T00:00:00Z", "ana", "", "", ""}, records[2][18:])
}

func TestTextOfAFleet(t *testing.T) {
	out := formatted(t, format.Text{Views: []format.View{format.ByCluster, format.ByNamespace, format.ByResource}}.Write, fleetOfThree(t))
	for _, text := range []string{
		"2 workloads would be refused, in 2 namespaces of 2 clusters.\n",
		"  Clusters: eu (1), us (1)\n  Namespaces: eu/shop (1), us/shop (1)\n",
		"2 findings waived, the first until 2099-01-02T00:00:00Z.\n",
		"CLUSTER  REFUSED  URGENT  WARNED  WAIVED\neu             1       0       0       1  1 not checked\n",
		"asia           0       0       0       0  NOT CHECKED\n",
		"WAIVED Deployment shop/old in cluster eu\n  waived line 7, policy classes: no old\n        waived until 2099-01-02T00:00:00Z, owner ana\n",
		"2 rejected, 2 findings waived, 4 not checked",
	} {
		assert.Contains(t, out, text)
	}
}

func TestEveryFormatShowsAGeneratedName(t *testing.T) {
	job := deploymentWith("", report.SeverityDeny, "")
	job.GenerateName = "migrate-"
	writers := maps.Clone(formatWriters)
	writers["text"] = format.Text{}.Write
	for name, write := range writers {
		assert.Contains(t, formatted(t, write, &report.Report{Results: []report.Result{job}}), "migrate-*", name)
	}
}
