package format

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/vapmirror/vapmirror/internal/report"
)

const namedInHeadline = 5

// headline prints a scan's answer: how many workloads would be refused, where, and by which checks.
func (p printer) headline(r *report.Report) {
	if r.Basis.WhatIf != "" {
		p.line(bold, "Assuming %s:", r.Basis.WhatIf)
	}
	summary := r.Summary()
	lead, further := splitAnswer(r)
	_, verb := headlineWords(r)
	refusing := func(view View) []tally {
		return slices.DeleteFunc(tallies(lead, view), func(t tally) bool { return t.refused == 0 })
	}
	namespaces, refused, urgent, running := refusing(ByNamespace), 0, 0, 0
	for _, namespace := range namespaces {
		refused, urgent, running = refused+namespace.refused, urgent+namespace.urgent, running+namespace.running
	}
	switch {
	case refused > 0:
		where, clusters := report.Count(len(namespaces), "namespace"), []tally(nil)
		if r.Basis.State == report.StateFleet {
			clusters = refusing(ByCluster)
			where += " of " + report.Count(len(clusters), "cluster")
		}
		p.line(red, "%s %s, in %s.", report.Count(refused, "workload"), verb, where)
		p.line(plain, "  %d urgent: %s", urgent, report.ImpactPods.Describe())
		p.line(plain, "  %d later: %s", refused-urgent-running, report.ImpactRollout.Describe())
		if running > 0 {
			p.line(plain, "  %d running: %s", running, report.ImpactRunning.Describe())
		}
		if len(clusters) > 0 {
			p.line(plain, "  Clusters: %s", largest(clusters))
		}
		p.line(plain, "  Namespaces: %s", largest(namespaces))
		p.line(plain, "  Checks: %s", largest(refusing(ByPolicy)))
	case summary.Error+summary.NotChecked > 0:
		p.line(bold, "Nothing that was checked %s.", verb)
	default:
		p.line(bold, "Nothing %s.", verb)
	}
	if len(further) > 0 {
		p.line(red, "%s.", furtherWords(further))
	}
	for _, words := range asideWords(summary) {
		p.line(plain, "%s.", words)
	}
	if summary.Warn > 0 {
		p.line(yellow, "%s would be warned of.", report.Count(summary.Warn, "workload"))
	}
	if summary.Waived > 0 {
		p.line(yellow, "%s waived, the first until %s.", report.Count(summary.Waived, "finding"), firstWaiverEnd(r).UTC().Format(time.RFC3339))
	}
	if r.Comparison.Differs() {
		p.line(red, "The comparison with the engine found %s.", report.Count(len(r.Comparison.Differences), "difference"))
	}
	if summary.Error+summary.NotChecked > 0 {
		p.line(red, "This answer is incomplete: %d undecided, %d not checked.", summary.Error, summary.NotChecked)
	}
}

func firstWaiverEnd(r *report.Report) (first time.Time) {
	for _, result := range r.Results {
		for _, finding := range result.Findings {
			if finding.Waiver != nil && (first.IsZero() || finding.Waiver.Until.Before(first)) {
				first = finding.Waiver.Until
			}
		}
	}
	return first
}

func largest(groups []tally) string {
	var names []string
	for _, group := range groups {
		names = append(names, fmt.Sprintf("%s (%d)", group.name, group.refused))
	}
	return report.Some(names, namedInHeadline)
}

const usersNamed, unusedNamed = 3, 20

func (p printer) usage(rows []report.EntryUse) {
	var unused []string
	sameList := func(a, b report.EntryUse) bool { return a.Mirror == b.Mirror && a.Cluster == b.Cluster }
	for i, row := range rows {
		if i == 0 || !sameList(row, rows[i-1]) {
			p.line(bold, "Use of the inventory %s%s", row.Mirror, inCluster("", row.Cluster))
		}
		var users []string
		for _, user := range row.Users {
			users = append(users, user.String())
		}
		standing := ""
		if row.Kept {
			standing = " (kept in a freeze)"
		} else if !row.Listed {
			standing = " (not listed)"
		}
		if len(users) == 0 {
			unused = append(unused, row.Key)
		} else {
			p.line(plain, "  %s%s: %s: %s", row.Key, standing, report.Count(len(users), "user"), report.Some(users, usersNamed))
		}
		if i == len(rows)-1 || !sameList(row, rows[i+1]) {
			p.line(plain, "  Nobody uses: %s", cmp.Or(report.Some(unused, unusedNamed), "-"))
			p.line(plain, "")
			unused = nil
		}
	}
}
