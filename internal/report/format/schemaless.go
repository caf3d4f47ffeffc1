package format

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/vapmirror/vapmirror/internal/report"
)

// schemalessRows returns one row for each kind that has no schema, at the place of its first object. Only the last row
// with a hint has it. If just one object lacks a schema there are no rows, since its own finding says more.
func schemalessRows(r *report.Report) (rows []flatRow) {
	type group struct {
		message  string
		baseline report.Novelty
	}
	first, counts, total := map[group]flatRow{}, map[group]int{}, 0
	for i := range r.Results {
		for _, row := range appendRows(nil, r, &r.Results[i]) {
			if row.NoSchema {
				g := group{row.Message, row.Baseline}
				first[g] = cmp.Or(first[g], row)
				counts[g]++
				total++
			}
		}
	}
	if total < 2 {
		return nil
	}
	hinted := map[string]bool{}
	for _, g := range slices.SortedFunc(maps.Keys(first), func(a, b group) int {
		return cmp.Or(cmp.Compare(b.baseline, a.baseline), cmp.Compare(b.message, a.message))
	}) {
		finding, own := *first[g].Finding, first[g].result
		if hinted[string(g.baseline)+finding.Hint] {
			finding.Hint = ""
		}
		hinted[string(g.baseline)+finding.Hint] = true
		result := &report.Result{Object: report.Object{Name: report.Count(counts[g], "object")}, File: own.File, Line: own.Line, Verdict: own.Verdict}
		rows = append(rows, syntheticRow(r, result, finding))
	}
	slices.Reverse(rows)
	return rows
}

// foldedRows is openRows with one row for each kind that has no schema.
func foldedRows(r *report.Report) []flatRow {
	rows, kinds := openRows(r), schemalessRows(r)
	if len(kinds) == 0 {
		return rows
	}
	loosened := len(loosenedRows(r))
	rows = append(slices.DeleteFunc(rows, func(row flatRow) bool { return row.NoSchema }), kinds...)
	slices.SortStableFunc(rows[loosened:], byWeight)
	return rows
}

func (p printer) schemaless(kinds []flatRow) {
	for _, row := range kinds {
		verdict := report.VerdictOf([]report.Finding{*row.Finding})
		p.line(verdictStyles[verdict], "%-6s %s (first at %s): %s", strings.ToUpper(string(verdict)), row.result.Name, row.place(), row.Message)
		if row.Hint != "" {
			p.line(plain, "        %s", row.Hint)
		}
	}
	if len(kinds) > 0 {
		p.line(plain, "")
	}
}
