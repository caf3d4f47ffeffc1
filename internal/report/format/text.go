package format

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/vapmirror/vapmirror/internal/report"
)

// Text is the terminal's format.
type Text struct {
	// Views are the groupings to print, in order. The default is by resource.
	Views       []View
	Colour      bool
	HideSummary bool
}

// printer writes lines in which nothing but its own styles can steer the terminal.
type printer struct {
	*bufio.Writer
	colour bool
}

type style string

const (
	plain  style = ""
	bold   style = "1"
	red    style = "31"
	yellow style = "33"
)

var verdictStyles = map[report.Verdict]style{report.Reject: red, report.Error: red, report.Warn: yellow}

func (p printer) line(s style, format string, args ...any) {
	text := strings.TrimRight(report.Printable(fmt.Sprintf(format, args...)), " ")
	if p.colour && s != plain {
		text = "\x1b[" + string(s) + "m" + text + "\x1b[0m"
	}
	fmt.Fprintln(p, text)
}

// Write writes the answer, the findings, what wasn't checked, and a summary line.
func (t Text) Write(w io.Writer, r *report.Report) error {
	p := printer{bufio.NewWriter(w), t.Colour}
	// A scan prints its answer before the findings, and the other commands after them. The coverage goes next to the answer.
	answerFirst := r.Command == "scan"
	if answerFirst {
		p.headline(r)
		p.coverage(r, false)
		p.line(plain, "")
	}
	p.loosened(r.Change)
	p.change(r.Change)
	views := t.Views
	if len(views) == 0 {
		views = []View{ByResource}
	}
	for _, view := range views {
		p.view(r, view)
	}
	p.usage(r.Usage)
	for _, row := range asideRows(r) {
		if row.Baseline == noveltyFixed || row.Severity != report.SeverityInfo {
			p.line(plain, "%-6s %s: %s%s", strings.ToUpper(string(row.Baseline)), title(*row.result), origin(*row.Finding, *row.result), row.Message)
		}
	}
	if !answerFirst {
		p.coverage(r, t.HideSummary && r.ExitCode() == report.ExitClean)
	}
	if !t.HideSummary {
		p.line(bold, "%s", summaryLine(r))
	}
	return p.Flush()
}

func (p printer) resources(r *report.Report) {
	kinds := slices.DeleteFunc(schemalessRows(r), func(row flatRow) bool { return row.Baseline == report.Unchanged })
	for _, result := range r.Results {
		findings := slices.DeleteFunc(slices.Clone(result.Findings), func(f report.Finding) bool {
			return f.Stage == report.StageWebhook || f.Baseline == report.Unchanged || f.NoSchema && len(kinds) > 0
		})
		if len(findings) == 0 && len(result.Traces) == 0 {
			continue
		}
		heading := title(result)
		if result.Impact == report.ImpactPods || result.Impact == report.ImpactRunning {
			heading += ": " + result.Impact.Describe()
		}
		if result.RefusedAnyway {
			heading += " (refused anyway, for another reason)"
		}
		verdict := strings.ToUpper(string(result.Verdict))
		if result.Verdict == report.Admit && slices.ContainsFunc(findings, func(f report.Finding) bool { return f.Waiver != nil }) {
			verdict = "WAIVED"
		}
		p.line(verdictStyles[result.Verdict], "%-6s %s", verdict, heading)
		for _, finding := range report.WithoutEchoes(findings) {
			if finding.Waiver != nil {
				p.line(plain, "  waived %s%s", origin(finding, result), finding.Message)
				p.line(plain, "        %s", finding.Waiver)
			} else {
				p.line(plain, "  %-5s %s%s", finding.Severity, origin(finding, result), finding.Message)
			}
			if finding.Hint != "" {
				p.line(plain, "        %s", finding.Hint)
			}
			for _, line := range finding.Trace.Lines() {
				p.line(plain, "        | %s", line)
			}
		}
		for _, trace := range result.Traces {
			for _, line := range trace.Lines() {
				p.line(plain, "  | %s", line)
			}
		}
		p.line(plain, "")
	}
	p.schemaless(kinds)
}

// coverage prints what wasn't checked, and the remarks. If quiet is set, the only remarks are the notices.
func (p printer) coverage(r *report.Report, quiet bool) {
	for _, gap := range r.Coverage().BeyondResults() {
		p.line(red, "NOT CHECKED %s%s: %s", gap.What, inCluster(gap.What, gap.Cluster), gap.Reason)
	}
	for _, line := range remarks(r) {
		if !quiet || line.check == noticeCheck {
			p.line(plain, "%s", line.text)
		}
	}
}

func title(r report.Result) string {
	place := r.File
	if r.Line > 0 {
		place += ":" + strconv.Itoa(r.Line)
	}
	within := inUnit(r) + inCluster(r.String(), r.Cluster)
	switch {
	case r.Kind == "" || place == "":
		return strings.TrimSpace(place+" "+r.String()) + within
	case r.Operation == "update":
		return r.String() + " (" + place + ", an update)" + within
	default:
		return r.String() + " (" + place + ")" + within
	}
}

func countKinds(objects map[string]int) string {
	var counts []string
	for _, kind := range slices.Sorted(maps.Keys(objects)) {
		counts = append(counts, report.Count(objects[kind], kind))
	}
	return strings.Join(counts, ", ")
}

// origin returns the prefix of a finding's message: its line, the check that gave it, and the owned objects that have it.
func origin(f report.Finding, result report.Result) string {
	var parts []string
	if f.File != "" {
		parts = append(parts, fileAndLine(f.File, f.Line))
	} else if f.Line > 0 && f.Line != result.Line {
		parts = append(parts, "line "+strconv.Itoa(f.Line))
	}
	switch {
	case f.Lint != "":
		parts = append(parts, f.Lint)
	case f.Policy != "" && f.Binding != "" && f.Binding != f.Policy:
		parts = append(parts, "policy "+f.Policy+" (binding "+f.Binding+")")
	case f.Policy != "":
		parts = append(parts, "policy "+f.Policy)
	case f.Plugin != "":
		parts = append(parts, f.Plugin)
	}
	if len(f.Objects) > 1 || len(f.Objects) == 1 && f.Objects[result.Kind] != 1 {
		parts = append(parts, "on "+countKinds(f.Objects))
	}
	if len(parts) == 0 {
		return ""
	}
	return strings.Join(parts, ", ") + ": "
}
