package format

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/vapmirror/vapmirror/internal/report"
)

// View is a way to group results in the text.
type View string

// The values of View.
const (
	ByResource  View = "resource"
	ByPolicy    View = "policy"
	ByNamespace View = "namespace"
	ByOwner     View = "owner"
	ByCluster   View = "cluster"
)

// tally counts the results in one group of a view, such as one check or one cluster. A result that has several findings in
// the group is counted once, under the most severe.
type tally struct {
	name                                     string
	refused, urgent, running, warned, waived int
	// remark follows the numbers: a check's message, or that a cluster wasn't checked.
	remark string
}

// tallyRank orders the findings that a tally counts. It is 0 for the others.
func tallyRank(f *report.Finding) int {
	switch {
	case f == nil:
		return 0
	case f.Severity == report.SeverityDeny:
		return 3 + f.Impact.Rank()
	case f.Severity == report.SeverityWarn:
		return 2
	case f.Waiver != nil:
		return 1
	default:
		return 0
	}
}

// tallies groups the results that are refused, warned of or waived, the largest group first.
func tallies(r *report.Report, view View) []tally {
	groups, worst := map[string]*tally{}, map[string]*report.Finding{}
	for i := range r.Results {
		result := &r.Results[i]
		clear(worst)
		for j := range result.Findings {
			finding := &result.Findings[j]
			name := groupOf(flatRow{finding, result, &r.Basis}, view)
			if tallyRank(finding) > tallyRank(worst[name]) {
				worst[name] = finding
			}
		}
		for name, finding := range worst {
			if groups[name] == nil {
				groups[name] = &tally{name: name}
				if view == ByPolicy {
					groups[name].remark = finding.Message
				}
			}
			group := groups[name]
			switch {
			case finding.Waiver != nil:
				group.waived++
			case finding.Severity == report.SeverityWarn:
				group.warned++
			case finding.Impact == report.ImpactPods:
				group.refused, group.urgent = group.refused+1, group.urgent+1
			case finding.Impact == report.ImpactRunning:
				group.refused, group.running = group.refused+1, group.running+1
			default:
				group.refused++
			}
		}
	}
	if view == ByCluster {
		addClusters(groups, r)
	}
	var sorted []tally
	for _, group := range slices.SortedFunc(maps.Values(groups), func(a, b *tally) int {
		return cmp.Or(b.refused-a.refused, b.warned-a.warned, b.waived-a.waived, cmp.Compare(a.name, b.name))
	}) {
		sorted = append(sorted, *group)
	}
	return sorted
}

// addClusters gives every cluster of a fleet a row, and tells a clean one from one that wasn't checked.
func addClusters(groups map[string]*tally, r *report.Report) {
	unchecked := map[string]int{}
	for _, gap := range r.Coverage().NotChecked {
		unchecked[gap.Cluster]++
	}
	for _, c := range r.Clusters {
		name := c.Basis.Cluster
		if groups[name] == nil {
			groups[name] = &tally{name: name}
		}
		if !c.Scanned() {
			groups[name].remark = "NOT CHECKED"
		} else if unchecked[name] > 0 {
			groups[name].remark = fmt.Sprintf("%d not checked", unchecked[name])
		}
	}
}

func groupOf(row flatRow, view View) string {
	switch view {
	case ByPolicy:
		return row.Check()
	case ByOwner:
		return cmp.Or(row.result.Owner, "(no owner)")
	case ByCluster:
		return cmp.Or(row.cluster(), "(no name)")
	default:
		namespace := cmp.Or(row.result.Namespace, "(cluster-wide)")
		if row.result.Cluster != "" {
			return row.result.Cluster + "/" + namespace
		}
		return namespace
	}
}

func (p printer) view(r *report.Report, view View) {
	if view == ByResource {
		p.resources(r)
		return
	}
	groups := tallies(r, view)
	if len(groups) == 0 {
		return
	}
	width := len(view)
	for _, group := range groups {
		width = max(width, len(group.name))
	}
	anyWaived := slices.ContainsFunc(groups, func(t tally) bool { return t.waived > 0 })
	waivedColumn := func(cell any) string {
		if !anyWaived {
			return ""
		}
		return fmt.Sprintf("  %6v", cell)
	}
	p.line(bold, "%-*s  REFUSED  URGENT  WARNED%s", width, strings.ToUpper(string(view)), waivedColumn("WAIVED"))
	for _, group := range groups {
		p.line(plain, "%-*s  %7d  %6d  %6d%s  %s", width, group.name, group.refused, group.urgent, group.warned, waivedColumn(group.waived), group.remark)
	}
	p.line(plain, "")
}
