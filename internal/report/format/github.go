package format

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"github.com/vapmirror/vapmirror/internal/report"
)

var (
	githubData     = strings.NewReplacer("%", "%25")
	githubProperty = strings.NewReplacer("%", "%25", ":", "%3A", ",", "%2C")
)

// WriteGitHub writes workflow commands, which GitHub Actions shows as annotations.
func WriteGitHub(w io.Writer, r *report.Report) error {
	out := bufio.NewWriter(w)
	// Printable leaves no line break, so no text can start a command of its own.
	property := func(text string) string { return githubProperty.Replace(report.Printable(text)) }
	command := func(level, properties, text string) {
		fmt.Fprintf(out, "::%s %s::%s\n", level, properties, githubData.Replace(report.Printable(text)))
	}
	// The totals come first, because GitHub shows only a step's first annotations of each level.
	totals := headline(r) + ". " + summaryLine(r)
	if counts := baselineCounts(r); counts != "" {
		totals += ". " + counts
	}
	for _, text := range append([]string{totals}, Caveats(r)...) {
		command("notice", "title=vapmirror", text)
	}
	for _, row := range foldedRows(r) {
		properties := "title=" + property(row.rule())
		if row.file() != "" {
			properties += ",file=" + property(row.location())
			if row.line() > 0 {
				properties += fmt.Sprintf(",line=%d", row.line())
			}
		}
		command(row.level("error", "warning", "notice"), properties, row.sentence())
	}
	return out.Flush()
}
