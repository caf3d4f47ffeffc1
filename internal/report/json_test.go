package report_test

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/util/slice"
)

func asJSON(t *testing.T, r *report.Report) string {
	t.Helper()
	var text strings.Builder
	require.NoError(t, report.WriteJSON(&text, r))
	return text.String()
}

func mustRead(t *testing.T, text string) *report.Report {
	t.Helper()
	r, err := report.Read(strings.NewReader(text))
	require.NoError(t, err)
	return r
}

func TestASliceSurvivesJSON(t *testing.T) {
	r := scanOf("eu", "images")
	r.Results, r.Notices = append(r.Results, judged("api", report.SeverityError)), []string{"assumed"}
	r.Basis.Slice = slice.Slice{Index: 1, Count: 4}
	r.Part = &report.Part{Question: "abc", Objects: 3, CommonNotices: 1, Shares: []report.Share{{
		Top: report.Object{Kind: "Tenant", Name: "a"}, Holder: r.Results[0].Object, Namespace: "shop",
		Findings: []report.SharedFinding{{Finding: r.Results[0].Findings[0], OnHolder: true}},
	}}}
	r.Record(unlistedKind, ignoredFile, report.OtherHalf(report.Check{Policy: "images", Validation: 1, Expression: "true"}))

	text := asJSON(t, r)
	assert.Equal(t, r, mustRead(t, text))
	assert.Contains(t, text, `"shard": "1/4"`, "stored reports have this name for the slice")
	assert.Contains(t, text, `"own": true`, "stored reports have this name for OnHolder")
}

func TestJSONGivesTheCoverageOnceAndNoNullList(t *testing.T) {
	r := &report.Report{Command: "check", Results: []report.Result{judged("web")}}
	assert.NotContains(t, asJSON(t, r), "null")
	assert.NotContains(t, asJSON(t, &report.Report{Command: "check"}), "null")

	r.Record(unlistedKind, ignoredFile, report.OtherHalf(report.Check{Policy: "images"}))
	var fields map[string]json.RawMessage
	require.NoError(t, json.Unmarshal([]byte(asJSON(t, r)), &fields))
	assert.ElementsMatch(t, []string{"command", "results", "basis", "coverage", "summary"}, slices.Collect(maps.Keys(fields)))
}

func TestAReportWithoutCoverageIsMigrated(t *testing.T) {
	r := mustRead(t, `{
		"command": "scan", "results": [], "notices": ["for all slices", "for this slice"], "summary": {"objects": 7},
		"notChecked": [{"what": "secrets", "reason": "forbidden"}],
		"leftOut": [{"policy": "images", "validation": 1, "expression": "true"}],
		"skippedFiles": ["notes.txt"],
		"part": {"commonNotices": 1, "lists": [{"text": "the state lacks them", "names": ["jobs.batch"]}, {"text": "unused"}]}
	}`)
	assert.Equal(t, report.Coverage{
		NotChecked: []report.Gap{{Grade: report.NotChecked, What: "secrets", Reason: "forbidden"}},
		LeftOut: []report.Gap{
			{Grade: report.LeftOut, About: report.AboutFile, What: "notes.txt", Reason: "ignored, or not a manifest"},
			{Grade: report.LeftOut, About: report.AboutState, What: "jobs.batch", Reason: "the state lacks them"},
			report.OtherHalf(report.Check{Policy: "images", Validation: 1, Expression: "true"}),
		},
	}, r.Coverage())
	assert.Equal(t, []string{"for all slices"}, r.Notices)
	assert.Equal(t, 7, r.Objects)
}

func TestReadSkipsAByteOrderMark(t *testing.T) {
	assert.Equal(t, "scan", mustRead(t, "\ufeff"+asJSON(t, scanOf("eu"))).Command)
}

func TestReadRefusesWhatIsNotOneReport(t *testing.T) {
	whole := asJSON(t, scanOf("eu"))
	for text, fault := range map[string]string{
		"":                                   "not a report",
		whole[:len(whole)/2]:                 "not a report",
		whole + whole:                        "more follows its end",
		`{"kind": "List"}`:                   "no command or no results",
		`{"command": "scan", "results": {}}`: "results",
		`{"command": "scan", "results": [], "notChecked": 3}`:         "notChecked",
		`{"command": "scan", "results": [], "basis": {"shard": "3"}}`: "must be I/N",
	} {
		_, err := report.Read(strings.NewReader(text))
		assert.ErrorContains(t, err, fault, text)
	}
}
