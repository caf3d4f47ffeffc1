package format

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/vapmirror/vapmirror/internal/report"
)

const policiesNamed, gapsNamed, clustersNamed, gapClustersNamed = 10, 10, 10, 3

// Each remark has one of these labels. Formats that know only findings show it as the name of the check.
const (
	scopeCheck   = "scope"
	leftOutCheck = "left-out"
	noticeCheck  = "notice"
	engineCheck  = "engine"
)

// remark is one printable line that a reader needs in order to weigh the verdicts.
type remark struct {
	check, text string
}

// remarks returns the run's scope, the policies that ran, what was left out, what was assumed, and how another engine compares.
func remarks(r *report.Report) []remark {
	var lines []remark
	add := func(check, text string) { lines = append(lines, remark{check, report.Printable(text)}) }
	add(scopeCheck, "Scope: "+scope(r))
	if r.Change != nil {
		add(scopeCheck, "Change: "+changeScope(r.Change))
	}
	if names := r.Basis.PolicyNames; len(names) > 0 {
		add(scopeCheck, "Policies: "+report.Some(names, policiesNamed))
	}
	for _, text := range leftOut(acrossClusters(r.Coverage().LeftOut, len(scannedClusters(r)))) {
		add(leftOutCheck, "Left out: "+text)
	}
	for _, notice := range r.Notices {
		add(noticeCheck, "Note: "+notice)
	}
	if c := r.Comparison; c != nil {
		add(engineCheck, fmt.Sprintf("Compared with the engine: %d the same, %d different.", c.Agreed, len(c.Differences)))
		for _, difference := range c.Differences {
			add(engineCheck, "Differs: "+difference.String())
		}
	}
	return lines
}

// Caveats returns the remarks as text, after the change that a what-if assumes.
func Caveats(r *report.Report) (lines []string) {
	if r.Basis.WhatIf != "" {
		lines = append(lines, report.Printable("What if: "+r.Basis.WhatIf))
	}
	for _, line := range remarks(r) {
		lines = append(lines, line.text)
	}
	return lines
}

var states = map[string]string{
	"cluster": "the live cluster", "snapshot": "a snapshot", "manifests": "a state from manifests", "none": "no cluster state",
}

func scope(r *report.Report) string {
	basis, parts := r.Basis, []string{}
	switch {
	case basis.Namespace != "":
		parts = append(parts, "the namespace "+basis.Namespace)
	case !basis.Slice.IsWhole():
		parts = append(parts, "the namespaces of shard "+basis.Slice.String())
	default:
		parts = append(parts, "all namespaces")
	}
	if basis.Half != "" {
		parts = append(parts, "the "+basis.Half+" half")
	} else {
		parts = append(parts, "both halves")
	}
	parts = append(parts, state(r))
	if basis.Owner != nil {
		parts = append(parts, "only the workloads "+ofOwner(*basis.Owner))
	}
	return strings.Join(parts, ", ")
}

func ofOwner(owner string) string {
	if owner == "" {
		return "without an owner"
	}
	return "of the owner " + owner
}

// state says what was read, and names its clusters.
func state(r *report.Report) string {
	words := cmp.Or(states[r.Basis.State], "an unknown state")
	switch {
	case r.Basis.State == report.StateFleet:
		scanned := scannedClusters(r)
		words = report.Count(len(r.Clusters), "cluster")
		if len(scanned) < len(r.Clusters) {
			words = fmt.Sprintf("%d of %s", len(scanned), words)
		}
		if len(scanned) == 0 {
			return words
		}
		return words + " (" + report.Some(scanned, clustersNamed) + ")"
	case r.Basis.Cluster == "":
		return words
	case r.Basis.State == "cluster":
		return words + " " + r.Basis.Cluster
	default:
		return words + " of the cluster " + r.Basis.Cluster
	}
}

func scannedClusters(r *report.Report) (names []string) {
	for _, c := range r.Clusters {
		if c.Scanned() {
			names = append(names, c.Basis.Cluster)
		}
	}
	return names
}

// acrossClusters makes one gap of those that differ only in their cluster, and names the clusters in it.
func acrossClusters(gaps []report.Gap, scanned int) (joined []report.Gap) {
	clusters := map[report.Gap][]string{}
	for _, gap := range gaps {
		cluster := gap.Cluster
		gap.Cluster = ""
		if clusters[gap] == nil {
			joined = append(joined, gap)
		}
		clusters[gap] = append(clusters[gap], cluster)
	}
	for i, gap := range joined {
		switch names := clusters[gap]; {
		case slices.Contains(names, ""):
		case len(names) == 1:
			joined[i].What += inCluster(gap.What, names[0])
		case len(names) == scanned:
			joined[i].What += " in every cluster"
		default:
			joined[i].What += " in " + report.Count(len(names), "cluster") + " (" + report.Some(names, gapClustersNamed) + ")"
		}
	}
	return joined
}

// leftOut gives a line for each reason. A validation gets a line of its own, since its name is long.
func leftOut(gaps []report.Gap) (lines []string) {
	var reasons []string
	names := map[string][]string{}
	for _, gap := range gaps {
		if gap.About == report.AboutValidation {
			lines = append(lines, gap.What)
			continue
		}
		if names[gap.Reason] == nil {
			reasons = append(reasons, gap.Reason)
		}
		names[gap.Reason] = append(names[gap.Reason], gap.What)
	}
	for _, reason := range reasons {
		lines = append(lines, report.Some(names[reason], gapsNamed)+": "+reason)
	}
	return lines
}

// remarkRows returns the remarks as rows, for the formats that have no other place for them.
func remarkRows(r *report.Report) (rows []flatRow) {
	for _, line := range remarks(r) {
		rows = append(rows, syntheticRow(r, &report.Result{}, report.Finding{Lint: line.check, Severity: report.SeverityInfo, Message: line.text}))
	}
	return rows
}
