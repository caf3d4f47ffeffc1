package format

import (
	"slices"
	"strings"

	"github.com/vapmirror/vapmirror/internal/report"
)

// listedOpen is the length up to which a list shows without being opened.
const listedOpen = 5

// htmlList is a part of the page's account of what the run covered. Unlike a remark, it is never cut short.
type htmlList struct {
	ID, Title string
	Open      bool
	Groups    []htmlGroup
}

// htmlGroup holds the items that share a reason, if they have one.
type htmlGroup struct {
	Reason string
	Items  []string
}

type htmlCoverage struct {
	Lines []string
	Lists []htmlList
}

func pageCoverage(r *report.Report) (coverage htmlCoverage) {
	coverage.Lines = []string{report.Printable("Scope: " + scope(r))}
	if r.Change != nil {
		coverage.Lines = append(coverage.Lines, report.Printable("Change: "+changeScope(r.Change)))
	}
	if r.Command == "scan" {
		coverage.Lines = append(coverage.Lines, "A workload counts once, with all the objects that it owns.")
	}
	var differences []string
	if c := r.Comparison; c != nil {
		coverage.Lines = append(coverage.Lines, "Compared with the engine: "+thousands(report.Count(c.Agreed, "verdict"))+" the same.")
		for _, difference := range c.Differences {
			differences = append(differences, difference.String())
		}
	}
	coverage.add("differences", "Differences from the engine", htmlGroup{Items: differences})
	coverage.add("notes", "Notes", htmlGroup{Items: r.Notices})
	coverage.add("policies", "Policies", htmlGroup{Items: r.Basis.PolicyNames})
	coverage.add("left-out", "Left out", byReason(acrossClusters(r.Coverage().LeftOut, len(scannedClusters(r))))...)
	coverage.add("files", "Files", htmlGroup{Items: inputFiles(r)})
	return coverage
}

func (c *htmlCoverage) add(id, title string, groups ...htmlGroup) {
	list, count := htmlList{ID: id}, 0
	for _, group := range groups {
		printable := htmlGroup{Reason: report.Printable(group.Reason)}
		for _, item := range group.Items {
			printable.Items = append(printable.Items, report.Printable(item))
		}
		list.Groups, count = append(list.Groups, printable), count+len(group.Items)
	}
	if count > 0 {
		amount, _, _ := strings.Cut(thousands(report.Count(count, "item")), " ")
		list.Title, list.Open = title+" ("+amount+")", count <= listedOpen
		c.Lists = append(c.Lists, list)
	}
}

func byReason(gaps []report.Gap) (groups []htmlGroup) {
	reasons := numbering[string]{}
	for _, gap := range gaps {
		i := reasons.of(gap.Reason)
		if len(reasons) > len(groups) {
			groups = append(groups, htmlGroup{Reason: gap.Reason})
		}
		groups[i].Items = append(groups[i].Items, gap.What)
	}
	return groups
}

func inputFiles(r *report.Report) (files []string) {
	for i := range r.Results {
		if file := r.Results[i].File; file != "" {
			files = append(files, file)
		}
	}
	slices.Sort(files)
	return slices.Compact(files)
}
