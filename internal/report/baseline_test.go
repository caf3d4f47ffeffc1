package report_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/internal/report"
)

func TestBaselineIsOfOneCluster(t *testing.T) {
	scanOf := func(name, uid string) *report.Report {
		finding := report.Finding{Stage: report.StageValidation, Severity: report.SeverityDeny, Message: "no"}
		result := report.Result{Object: report.Object{Kind: "Pod", Name: "p"}, Verdict: report.Reject, Findings: []report.Finding{finding}}
		return &report.Report{Command: "scan", Basis: report.Basis{Cluster: name, ClusterUID: uid}, Results: []report.Result{result}}
	}
	fleetOf := func(scan *report.Report) *report.Report {
		var fleet report.Fleet
		require.NoError(t, fleet.Add(scan))
		return fleet.Report()
	}
	for name, c := range map[string]struct {
		baseline, scan *report.Report
		code           int
	}{
		"the same cluster":           {scanOf("lab", "1"), scanOf("lab", "1"), report.ExitClean},
		"two names for one cluster":  {scanOf("lab", "1"), scanOf("admin@lab", "1"), report.ExitClean},
		"renamed within a fleet":     {fleetOf(scanOf("lab", "1")), fleetOf(scanOf("admin@lab", "1")), report.ExitClean},
		"another name":               {scanOf("lab", ""), scanOf("prod", ""), report.ExitRejected},
		"one name for two clusters":  {scanOf("default", "1"), scanOf("default", "2"), report.ExitRejected},
		"two clusters with no name":  {scanOf("", "1"), scanOf("", "2"), report.ExitRejected},
		"a baseline that names none": {scanOf("", ""), scanOf("prod", "2"), report.ExitClean},
	} {
		c.scan.Compare(c.baseline)
		assert.Equal(t, c.code, c.scan.ExitCode(), name)
		assert.Empty(t, c.scan.Fixed, name)
	}
}
