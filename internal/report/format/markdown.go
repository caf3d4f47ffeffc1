package format

import (
	"fmt"
	"io"
	"strings"

	"github.com/vapmirror/vapmirror/internal/report"
)

const (
	// GitHub refuses a comment of more than 65,536 characters. The rest is for headings, the
	// closing lines, and what a bot adds.
	markdownBudget = 58_000
	markdownClip   = 500
)

var markdownSections = [...]string{
	weightUnchecked: "Not checked", weightUrgent: "Urgent: Pods couldn't be replaced now", weightRefused: "Refused",
	weightWarning: "Warnings", weightUnchanged: "Unchanged since the baseline", weightWaived: "Waived",
	weightNote: "For information", weightAnyway: "With or without the change", weightLifted: "Lifted by the change", weightFixed: "Fixed",
}

// WriteMarkdown writes a comment for a pull request. It leaves out the least grave findings if it must, and says so.
func WriteMarkdown(w io.Writer, r *report.Report) error {
	var out strings.Builder
	fmt.Fprintf(&out, "## %s\n\n%s\n", headline(r), markdownCode(summaryLine(r)))
	if counts := baselineCounts(r); counts != "" {
		fmt.Fprintf(&out, "\n%s.\n", counts)
	}
	elsewhere := "The HTML, CSV and JSON reports have every finding."
	if r.Change != nil {
		elsewhere = "The JSON report has them all."
	}
	section := func(title string, count, limit int, item func(int) string) {
		if count == 0 {
			return
		}
		fmt.Fprintf(&out, "\n### %s (%d)\n\n", title, count)
		for i := range count {
			text := item(i)
			if out.Len()+len(text) > limit {
				fmt.Fprintf(&out, "- **%d left out** to fit a comment. %s\n", count-i, elsewhere)
				return
			}
			out.WriteString(text)
		}
	}
	if c := r.Change; c != nil {
		section(loosenedTitle(c), len(c.Loosened), markdownBudget/5, func(i int) string {
			return "- **" + markdownCode(c.Loosened[i].What) + "**: " + markdownCode(c.Loosened[i].Reason) + "\n"
		})
	}
	lines := Caveats(r)
	section("Coverage", len(lines), out.Len()+markdownBudget/8, func(i int) string { return "- " + markdownCode(lines[i]) + "\n" })

	var groups [len(markdownSections)][]flatRow
	for _, row := range append(foldedRows(r), asideRows(r)...) {
		if row.Lint != loosenedCheck {
			groups[row.weight()] = append(groups[row.weight()], row)
		}
	}
	for weight, rows := range groups {
		limit := markdownBudget
		if r.Change != nil {
			limit -= markdownBudget / 4 // This much is kept for the change itself.
		}
		if r.Change != nil && rowWeight(weight) > weightWarning {
			limit = min(limit, out.Len()+markdownBudget/16) // These tell a reviewer less than the differences do.
		}
		if rowWeight(weight) == weightUnchecked {
			limit /= 2 // Gaps must not crowd out every refusal.
		}
		section(againstBase(r, markdownSections[weight]), len(rows), limit, func(i int) string { return markdownItem(rows[i]) })
	}
	if c := r.Change; c != nil {
		// Each list may take half of what is left, so that some of the differences fit too.
		half := func() int { return (out.Len() + markdownBudget) / 2 }
		section("New keys", len(c.Keys), half(), func(i int) string { return "- " + markdownCode(describeKey(c.Keys[i])) + "\n" })
		section("Objects", len(c.Objects), half(), func(i int) string {
			return "- " + string(c.Objects[i].Edit) + " " + markdownCode(describeObject(c.Objects[i])) + "\n"
		})
		writeDifferences(&out, c.Objects)
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func markdownItem(row flatRow) string {
	text := "- **" + markdownCode(row.subject()) + "**"
	if place := row.place(); place != "" {
		text += " in " + markdownCode(place)
	}
	if row.result.Owner != "" {
		text += ", owned by " + markdownCode(row.result.Owner)
	}
	if consequence := row.consequence(); consequence != "" {
		text += ": " + consequence
	}
	text += "\n  - " + markdownCode(row.rule()) + ": " + markdownCode(row.Message) + "\n"
	if row.Waiver != nil {
		text += "  - " + markdownCode(row.Waiver.String()) + "\n"
	}
	if row.Hint != "" && row.weight() < weightLifted {
		text += "  - How to fix: " + markdownCode(row.Hint) + "\n"
	}
	return text
}

// markdownCode makes a code span. Backslashes wouldn't do: GitHub still links addresses, @names and #numbers.
func markdownCode(text string) string {
	text = shortFences(clip(report.Printable(text), markdownClip))
	fence := "`"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	if len(fence) > 1 || text == "" {
		text = " " + text + " "
	}
	return fence + text + fence
}

func clip(text string, length int) string {
	if runes := []rune(text); len(runes) > length {
		return string(runes[:length]) + "… (cut short)"
	}
	return text
}

// shortFences breaks up each run of more than three backticks, since some renderers don't take very long fences.
func shortFences(text string) string {
	for strings.Contains(text, "````") {
		text = strings.ReplaceAll(text, "````", "``` `")
	}
	return text
}
