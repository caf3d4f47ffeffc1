package format

import (
	"fmt"
	"slices"

	"github.com/vapmirror/vapmirror/internal/report"
)

// splitAnswer returns the report that a headline counts. For a what-if that lacks the workloads which are refused
// already, and to which the change adds a further refusal.
func splitAnswer(r *report.Report) (lead *report.Report, further []report.Result) {
	if r.Basis.WhatIf == "" {
		return r, nil
	}
	lead = new(*r)
	lead.Results = slices.DeleteFunc(slices.Clone(r.Results), func(result report.Result) bool {
		if result.WasRefused() {
			further = append(further, result)
		}
		return result.WasRefused()
	})
	return lead, further
}

func furtherWords(further []report.Result) string {
	words := report.Count(len(further), "workload") + " already refused would get a further refusal"
	if urgent := slices.DeleteFunc(slices.Clone(further), func(r report.Result) bool { return r.Impact != report.ImpactPods }); len(urgent) > 0 {
		words += fmt.Sprintf(" (%d urgent)", len(urgent))
	}
	return words
}

// asideWords counts what a what-if sets apart.
func asideWords(summary report.Summary) (words []string) {
	if summary.Anyway > 0 {
		words = append(words, report.Count(summary.Anyway, "workload")+" would be refused anyway")
	}
	if summary.Lifted > 0 {
		words = append(words, report.Count(summary.Lifted, "finding")+" would be lifted")
	}
	return words
}
