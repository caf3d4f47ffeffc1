package listdiff

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/vapmirror/vapmirror/internal/history"
	"github.com/vapmirror/vapmirror/internal/report"
)

// Diffs are those of several mirrors.
type Diffs struct {
	Lists []Diff `json:"lists"`
}

// ExitCode is 1 if a poll would change any list, or be held.
func (d Diffs) ExitCode() int {
	if slices.ContainsFunc(d.Lists, func(diff Diff) bool { return diff.IsNew || len(diff.Records) > 0 }) {
		return report.ExitRejected
	}
	return report.ExitClean
}

// WriteText writes one line for each key.
func (d Diffs) WriteText(w io.Writer) error {
	var text strings.Builder
	for _, diff := range d.Lists {
		for _, line := range diff.lines() {
			text.WriteString(report.Printable(line) + "\n")
		}
	}
	_, err := io.WriteString(w, text.String())
	return err
}

func (d Diff) lines() []string {
	var summary, keys []string
	if d.IsNew {
		summary = append(summary, "the list would be new")
	}
	for _, record := range d.Records {
		switch record.Type {
		case history.Hold:
			summary = append(summary, "a guard would hold the answer "+record.Answer)
		case history.FreezeEnded:
			summary = append(summary, "the freeze would end")
		case history.Freeze:
			summary = append(summary, "the list would stay frozen")
		case history.MatchChanged:
			summary = append(summary, fmt.Sprintf("the match would change from %s to %s", record.OldMatch, record.Match))
		default:
		}
		for _, group := range record.Groups() {
			summary = append(summary, fmt.Sprintf("%d %s", group.Count, group.Label))
			for _, key := range group.Names {
				line := fmt.Sprintf("  %-9s  %q", group.Label, key)
				if group.Keys == &record.Changed {
					line += fmt.Sprintf(": %s -> %s", d.before[key].Raw, d.after[key].Raw)
				}
				keys = append(keys, line)
			}
		}
	}
	switch {
	case len(summary) > 0:
	case len(d.Records) > 0:
		summary = []string{"only the placeholders of withheld patterns would go"}
	default:
		summary = []string{"no change"}
	}
	return append([]string{fmt.Sprintf("%s (%s): %s", d.Mirror, d.List, strings.Join(summary, ", "))}, keys...)
}
