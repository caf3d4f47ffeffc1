package format

import (
	"encoding/json"
	"io"
	"slices"

	"github.com/vapmirror/vapmirror/internal/report"
)

type gitlabIssue struct {
	Description string `json:"description"`
	CheckName   string `json:"check_name"`
	Fingerprint string `json:"fingerprint"`
	Severity    string `json:"severity"`
	Location    struct {
		Path  string `json:"path"`
		Lines struct {
			Begin int `json:"begin"`
		} `json:"lines"`
	} `json:"location"`
}

// WriteGitLab writes a code quality report. GitLab takes a finding that is missing from it for fixed.
func WriteGitLab(w io.Writer, r *report.Report) error {
	issues, ids := []gitlabIssue{}, distinctIDs{}
	standing := slices.DeleteFunc(asideRows(r), func(row flatRow) bool { return row.Baseline != noveltyAnyway })
	for _, row := range slices.Concat(openRows(r), standing, remarkRows(r)) {
		issue := gitlabIssue{
			Description: row.sentence(), CheckName: report.Printable(row.rule()), Fingerprint: ids.of(row.ID),
			Severity: row.level("major", "minor", "info"),
		}
		switch row.weight() {
		case weightUnchecked:
			issue.Severity = "blocker"
		case weightUrgent:
			issue.Severity = "critical"
		}
		if r.Basis.WhatIf != "" {
			issue.Description += " | What if: " + report.Printable(r.Basis.WhatIf)
		}
		issue.Location.Path, issue.Location.Lines.Begin = report.Printable(row.location()), max(row.line(), 1)
		issues = append(issues, issue)
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(issues)
}
