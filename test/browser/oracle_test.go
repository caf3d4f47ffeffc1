package browser_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
)

// This file works out from a report's JSON what the page must show. It uses nothing of the product.

type storedResult struct {
	Kind, Namespace, Name, Owner, Cluster, Unit, File, TargetNamespace, Verdict, SkipReason string
	Line                                                                                    int
	RefusedBefore, RefusedAnyway                                                            bool
	Findings                                                                                []storedFinding
}

type storedFinding struct {
	Severity, Impact, Baseline, Policy, Message, Subject string
	Waiver                                               *struct{ Reason string }
}

type storedReport struct {
	Command                        string
	Compared                       bool
	Results, Anyway, Lifted, Fixed []storedResult
	Clean                          []struct {
		Kind, Namespace, Owner, Cluster string
		Names                           []string
	}
	Basis    struct{ WhatIf string }
	Coverage struct {
		NotChecked []struct{ About, What, Reason, Namespace, TargetNamespace, Owner, Cluster string }
	}
}

// line is a finding, a gap, or an object without a finding.
type line struct {
	storedFinding
	of    *storedResult
	grade string
}

type oracle struct {
	storedReport
	lines, clean []line
}

func newOracle(text []byte) (o oracle, err error) {
	if err := json.Unmarshal(text, &o.storedReport); err != nil {
		return o, err
	}
	for _, gap := range o.Coverage.NotChecked {
		if gap.About != "result" {
			of := &storedResult{Name: gap.What, Namespace: gap.Namespace, TargetNamespace: gap.TargetNamespace, Owner: gap.Owner, Cluster: gap.Cluster, Verdict: "error"}
			o.lines = append(o.lines, line{storedFinding{Severity: "error", Message: gap.Reason}, of, "unchecked"})
		}
	}
	for _, result := range o.Results {
		for _, f := range result.Findings {
			grade := map[string]string{"deny": "refused", "warn": "warning", "audit": "audit", "error": "unchecked", "info": "waived"}[f.Severity]
			if grade == "refused" && o.Basis.WhatIf != "" && (result.RefusedAnyway || result.RefusedBefore) {
				grade = "further"
			}
			o.lines = append(o.lines, line{f, &result, grade})
		}
		if result.Verdict == "skip" {
			o.lines = append(o.lines, line{storedFinding{Severity: "info", Message: result.SkipReason}, &result, "skipped"})
		} else if len(result.Findings) == 0 {
			o.clean = append(o.clean, line{of: &result})
		}
	}
	for grade, results := range map[string][]storedResult{"anyway": o.Anyway, "lifted": o.Lifted, "fixed": o.Fixed} {
		for _, result := range results {
			result.Verdict = ""
			for _, f := range result.Findings {
				f.Baseline, f.Impact = grade, ""
				o.lines = append(o.lines, line{f, &result, grade})
			}
		}
	}
	for _, group := range o.Clean {
		for _, name := range group.Names {
			o.clean = append(o.clean, line{of: &storedResult{Kind: group.Kind, Namespace: group.Namespace, Name: name, Owner: group.Owner, Cluster: group.Cluster}})
		}
	}
	return o, nil
}

func where(lines []line, keep func(line) bool) []line {
	return slices.DeleteFunc(slices.Clone(lines), func(l line) bool { return !keep(l) })
}

func graded(lines []line, grade string) []line {
	return where(lines, func(l line) bool { return l.grade == grade })
}

func byWorkload(lines []line) map[*storedResult][]line {
	groups := map[*storedResult][]line{}
	for _, l := range lines {
		groups[l.of] = append(groups[l.of], l)
	}
	return groups
}

// isIn reports whether a line shows under the filter's places.
func (l line) isIn(filter url.Values) bool {
	for place, own := range map[string][]string{"cluster": {l.of.Cluster}, "owner": {l.of.Owner}, "namespace": {l.of.Namespace, l.of.TargetNamespace}} {
		named := slices.DeleteFunc(own, func(name string) bool { return name == "" })
		anywhere := l.grade == "unchecked" || l.of.Kind == "" && l.of.Verdict != ""
		if filter.Has(place) && !slices.Contains(named, filter.Get(place)) && (len(named) > 0 || filter.Get(place) != "" && !anywhere) {
			return false
		}
	}
	return true
}

// query is a search, with what it means.
type query struct {
	text    string
	isName  bool
	matches func(line) bool
}

// view returns the lines that are totalled, those that are listed, and the gaps that concern them.
func (o oracle) view(filter url.Values, search query) (totalled, listed, unchecked []line) {
	matches := func(l line) bool { return l.isIn(filter) && (search.text == "" || search.matches(l)) }
	found, clean := where(o.lines, matches), where(o.clean, matches)
	unchecked = where(graded(o.lines, "unchecked"), func(l line) bool { return l.isIn(filter) })
	if named := slices.Concat(found, clean); search.isName && len(named) > 0 {
		if gaps := len(graded(found, "unchecked")); gaps+len(graded(found, "skipped")) == len(found) && (gaps > 0 || len(clean) == 0) {
			named = nil // Nothing that was asked for has a verdict, which other gaps could put in doubt.
		}
		unchecked = where(unchecked, func(gap line) bool {
			return matches(gap) || gap.of.Kind == "" && slices.ContainsFunc(named, func(l line) bool {
				return l.of.Kind != "" && gap.isIn(url.Values{"cluster": {l.of.Cluster}, "namespace": {l.of.Namespace}})
			})
		})
	}
	is := func(facet, value string) bool { return !filter.Has(facet) || filter.Get(facet) == value }
	totalled = where(found, func(l line) bool { return is("check", l.Policy) && is("baseline", l.Baseline) })
	listed = totalled
	if filter.Get("grade") == "unchecked" {
		listed = unchecked
	}
	listed = where(listed, func(l line) bool {
		return is("grade", l.grade) && (!filter.Has("impact") || l.Severity == "deny" && is("impact", l.Impact))
	})
	return totalled, listed, unchecked
}

// tiles returns each total by the name of its tile, and "leading" for the number in the headline.
func (o oracle) tiles(totalled, unchecked []line) map[string]int {
	totals := map[string]int{
		"unchecked": len(byWorkload(unchecked)), "waived": len(graded(totalled, "waived")), "lifted": len(graded(totalled, "lifted")),
		"new":    len(where(totalled, func(l line) bool { return l.Baseline == "new" })),
		"anyway": len(byWorkload(where(graded(totalled, "anyway"), func(l line) bool { return l.Severity == "deny" }))),
	}
	for _, grade := range []string{"warning", "skipped", "further"} {
		totals[grade] = len(byWorkload(graded(totalled, grade)))
	}
	for result, refusals := range byWorkload(graded(totalled, "refused")) {
		has := func(impact string) bool {
			return slices.ContainsFunc(refusals, func(l line) bool { return l.Impact == impact })
		}
		switch {
		case has("pods"):
			totals["urgent"]++
		case has("rollout") || o.Command != "scan":
			totals["refused"]++
		default:
			totals["running"]++
		}
		if !result.RefusedBefore && slices.ContainsFunc(refusals, func(l line) bool { return l.Baseline != "unchanged" }) {
			totals["leading"]++
		}
	}
	return totals
}

// csvCompared are the columns of record, in its order.
var csvCompared = []string{"message", "verdict", "severity", "impact", "baseline", "kind", "namespace", "name", "owner", "cluster", "unit", "targetNamespace", "key", "waiverReason"}

func (l line) record() string {
	reason := cmp.Or(l.Waiver, &struct{ Reason string }{}).Reason
	of := l.of
	return strings.Join([]string{l.Message, of.Verdict, l.Severity, l.Impact, l.Baseline, of.Kind, of.Namespace, of.Name, of.Owner, of.Cluster, of.Unit, of.TargetNamespace, l.Subject, reason}, "|")
}

func (l line) place() string { return fmt.Sprintf("%s:%d", l.of.File, l.of.Line) }
