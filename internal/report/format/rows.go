// Package format writes a report for a terminal, a browser, a spreadsheet or a CI system.
package format

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/vapmirror/vapmirror/internal/report"
)

const (
	// gapCheck is the check that a Gap is filed under, in formats that know only findings.
	gapCheck = "not-checked"
	// These mark the rows that come from Report.Fixed and Report.Aside.
	noveltyFixed  report.Novelty = "fixed"
	noveltyAnyway report.Novelty = "anyway"
	noveltyLifted report.Novelty = "lifted"
)

// flatRow is one finding with its result, which is the unit of most formats. It points into the report,
// which several outputs share, so nothing may be changed through it.
type flatRow struct {
	*report.Finding
	result *report.Result
	basis  *report.Basis
}

// syntheticRow makes a row of something that isn't a finding in the report, such as a gap or a remark.
func syntheticRow(r *report.Report, result *report.Result, finding report.Finding) flatRow {
	finding.ID = report.Fingerprint(*result, finding)
	return flatRow{&finding, result, &r.Basis}
}

// appendRows adds a row for each finding. A verdict that no finding explains gets a row too, so that it is still shown.
func appendRows(rows []flatRow, r *report.Report, result *report.Result) []flatRow {
	for i := range result.Findings {
		rows = append(rows, flatRow{&result.Findings[i], result, &r.Basis})
	}
	severity, explain := unexplained[result.Verdict]
	if explain && (result.SkipReason != "" || !slices.ContainsFunc(result.Findings, func(f report.Finding) bool { return f.Severity == severity })) {
		message := cmp.Or(result.SkipReason, "the verdict is "+string(result.Verdict))
		rows = append(rows, syntheticRow(r, result, report.Finding{Stage: report.StageInput, Severity: severity, Message: message}))
	}
	return rows
}

// unexplained gives the severity of the finding that should account for each verdict.
var unexplained = map[report.Verdict]report.Severity{report.Error: report.SeverityError, report.Reject: report.SeverityDeny, report.Skip: report.SeverityInfo}

func gapRows(r *report.Report) []flatRow {
	var rows []flatRow
	for _, gap := range r.Coverage().BeyondResults() {
		result := &report.Result{Object: report.Object{Name: gap.What}, Cluster: gap.Cluster, Verdict: report.Error}
		row := syntheticRow(r, result, report.Finding{Lint: gapCheck, Severity: report.SeverityError, Message: gap.Reason, Subject: gap.What})
		result.Namespace, result.TargetNamespace, result.Owner = gap.Namespace, gap.TargetNamespace, gap.Owner // These are no part of the ID.
		rows = append(rows, row)
	}
	return rows
}

// openRows returns the gaps and the findings that aren't fixed. The gravest come first, because readers and services both cut long lists short.
func openRows(r *report.Report) []flatRow {
	rows := slices.Grow(gapRows(r), len(r.Results))
	for i := range r.Results {
		rows = appendRows(rows, r, &r.Results[i])
	}
	slices.SortStableFunc(rows, byWeight)
	return append(loosenedRows(r), rows...)
}

func byWeight(a, b flatRow) int {
	return cmp.Compare(a.weight(), b.weight())
}

// asideRows returns the findings that the run doesn't answer for: those that a what-if leaves or lifts, and the fixed ones.
func asideRows(r *report.Report) (rows []flatRow) {
	add := func(results []report.Result, novelty report.Novelty) {
		for i := range results {
			for _, finding := range results[i].Findings {
				finding.Baseline = novelty
				rows = append(rows, flatRow{&finding, &results[i], &r.Basis})
			}
		}
	}
	add(r.Anyway, noveltyAnyway)
	add(r.Lifted, noveltyLifted)
	add(r.Fixed, noveltyFixed)
	return rows
}

func (f flatRow) isAside() bool { return f.weight() >= weightAnyway }

// rowWeight is how much a finding matters to this run, the gravest first.
type rowWeight int

const (
	weightUnchecked rowWeight = iota
	weightUrgent
	weightRefused
	weightWarning
	weightUnchanged
	weightWaived
	weightNote
	weightAnyway
	weightLifted
	weightFixed
)

func (f flatRow) weight() rowWeight {
	switch {
	case f.Baseline == noveltyFixed:
		return weightFixed
	case f.Baseline == noveltyLifted:
		return weightLifted
	case f.Baseline == noveltyAnyway:
		return weightAnyway
	case f.Severity == report.SeverityError: // No baseline excuses what wasn't checked.
		return weightUnchecked
	case f.Waiver != nil:
		return weightWaived
	case f.Severity != report.SeverityDeny && f.Severity != report.SeverityWarn:
		return weightNote
	case f.Baseline == report.Unchanged:
		return weightUnchanged
	case f.Severity == report.SeverityWarn:
		return weightWarning
	case f.Impact == report.ImpactPods:
		return weightUrgent
	default:
		return weightRefused
	}
}

// level picks among a format's words for a failure, a warning and a remark.
func (f flatRow) level(failure, warning, remark string) string {
	switch weight := f.weight(); {
	case weight <= weightRefused:
		return failure
	case weight == weightWarning:
		return warning
	default:
		return remark
	}
}

func (f flatRow) rule() string { return cmp.Or(f.Check(), "vapmirror") }
func (f flatRow) file() string { return cmp.Or(f.File, f.result.File) }

// key is the one that a lookup refused, if there is one.
func (f flatRow) key() string {
	if f.Policy == "" {
		return ""
	}
	return f.Subject
}

// cluster is also set in the report of one cluster, whose results don't name it.
func (f flatRow) cluster() string { return cmp.Or(f.result.Cluster, f.basis.Cluster) }

func (f flatRow) subject() string {
	return cmp.Or(f.result.String(), f.result.File, "input") + inUnit(*f.result) + inCluster(f.result.String(), f.result.Cluster)
}

// inCluster returns the words to put after the name of a fleet's object or gap. A gap that is the cluster itself needs none.
func inCluster(what, cluster string) string {
	if cluster == "" || what == "cluster "+cluster {
		return ""
	}
	return " in cluster " + cluster
}

// objectName returns the name, with a star for the part of a name that the server will generate.
func objectName(result *report.Result) string {
	if result.Name == "" && result.GenerateName != "" {
		return result.GenerateName + "*"
	}
	return result.Name
}

// inUnit returns the words to put after the name of a rendered object.
func inUnit(result report.Result) string {
	if result.Unit == "" {
		return ""
	}
	return " in " + result.Unit
}

func (f flatRow) line() int {
	if f.File != "" {
		return f.Line // The result's line is in another file.
	}
	return cmp.Or(f.Line, f.result.Line)
}

// place is the file and line, or nothing.
func (f flatRow) place() string { return fileAndLine(f.file(), f.line()) }

func fileAndLine(file string, line int) string {
	if file == "" || line == 0 {
		return file
	}
	return fmt.Sprintf("%s:%d", file, line)
}

// location is the file or, for formats that drop a finding without one, a path made of the object's name.
func (f flatRow) location() string {
	if f.file() != "" {
		return filepath.ToSlash(filepath.Clean(f.file()))
	}
	root, names := "cluster", []string{f.result.Namespace, f.result.Kind, objectName(f.result)}
	if f.result.Kind == "" {
		root, names = cmp.Or(f.Lint, gapCheck), nil
	}
	parts := []string{root}
	for _, part := range append([]string{f.result.Cluster}, names...) {
		if part != "" {
			parts = append(parts, pathPart.Replace(report.Printable(part)))
		}
	}
	return strings.Join(parts, "/")
}

var pathPart = strings.NewReplacer("/", "_", "..", "__")

// consequence describes the finding's impact, if it has one.
func (f flatRow) consequence() string {
	switch {
	case f.Impact == "" || f.Baseline == noveltyFixed || f.Baseline == noveltyLifted:
		return ""
	case f.Severity == report.SeverityWarn && f.Impact != report.ImpactRunning:
		return "if enforced, " + f.Impact.Describe()
	default:
		return f.Impact.Describe()
	}
}

// sentence is the whole finding on one printable line.
func (f flatRow) sentence() string {
	if f.result.String() == "" && f.result.File == "" && f.Lint != "" {
		return f.Message // A remark on the whole run.
	}
	text := f.subject() + ": " + f.Message
	switch {
	case f.Baseline == noveltyFixed:
		return report.Printable("Fixed: " + text)
	case f.Baseline == noveltyLifted:
		return report.Printable("Lifted by the change: " + text)
	case f.Baseline == noveltyAnyway && f.Waiver != nil:
		text = "Waived, with or without the change: " + text + " (" + f.Waiver.String() + ")"
	case f.Baseline == noveltyAnyway:
		text = "With or without the change: " + text
	case f.Severity == report.SeverityError:
		text = "Not checked: " + text
	case f.Waiver != nil:
		text = "Waived: " + text + " (" + f.Waiver.String() + ")"
	case f.Baseline == report.Unchanged:
		text = "Unchanged: " + text
	}
	if consequence := f.consequence(); consequence != "" {
		text += " (" + consequence + ")"
	}
	if f.Hint != "" {
		text += " | How to fix: " + f.Hint
	}
	return report.Printable(text)
}

// distinctIDs tells apart findings with one ID, such as an object's in two overlays: services keep only one of them.
type distinctIDs map[string]int

func (seen distinctIDs) of(id string) string {
	seen[id]++
	if n := seen[id]; n > 1 {
		return fmt.Sprintf("%s-%d", id, n)
	}
	return id
}
