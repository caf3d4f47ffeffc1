package format

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/vapmirror/vapmirror/internal/report"
)

const (
	// loosenedCheck is the check that a Loosening is filed under, in formats that know only findings.
	loosenedCheck = "loosened"
	acceptAdvice  = "once that has been reviewed, pass --accept-loosening"

	shortCommit = 12
	// A diff is cut at this many lines, and each line at this many characters.
	diffLines, diffWidth = 200, 300
)

func changeScope(c *report.Change) string {
	text := fmt.Sprintf("since %.*s, the merge base with %s", shortCommit, c.MergeBase, c.Base)
	if len(c.Basis) > 0 {
		text += "; it touches " + report.Some(c.Basis, gapsNamed) + ", so every unit was judged"
	}
	if c.OldFindings > 0 {
		text += "; it doesn't answer for " + report.Count(c.OldFindings, "old finding")
	}
	return text
}

// againstBase rewords a title for a report that was compared with a commit, and not with a baseline.
func againstBase(r *report.Report, title string) string {
	if r.Change == nil {
		return title
	}
	return strings.Replace(title, "baseline", "base", 1)
}

func loosenedTitle(c *report.Change) string {
	if c.Accepted {
		return "Newly left out or excused, and accepted"
	}
	return "Newly left out or excused; " + acceptAdvice
}

func loosenedRows(r *report.Report) (rows []flatRow) {
	if r.Change == nil {
		return nil
	}
	for _, l := range r.Change.Loosened {
		result := &report.Result{Object: report.Object{Name: l.What}, File: l.File, Verdict: report.Reject}
		finding := report.Finding{Lint: loosenedCheck, Severity: report.SeverityDeny, Message: l.Reason, Hint: acceptAdvice, Baseline: report.New}
		if r.Change.Accepted {
			result.Verdict, finding.Severity, finding.Hint = report.Warn, report.SeverityWarn, ""
		}
		rows = append(rows, syntheticRow(r, result, finding))
	}
	return rows
}

func describeObject(o report.ObjectChange) string {
	return o.String() + " in " + cmp.Or(o.Unit, o.File)
}

func describeKey(k report.NewKey) string {
	var users []string
	for _, user := range k.Users {
		users = append(users, user.String())
	}
	return fmt.Sprintf("%s, for policy %s, in %s", k.Key, k.Policy, report.Some(users, usersNamed))
}

func (p printer) loosened(c *report.Change) {
	if c == nil || len(c.Loosened) == 0 {
		return
	}
	colour := red
	if c.Accepted {
		colour = yellow
	}
	p.line(bold, "%s:", loosenedTitle(c))
	for _, l := range c.Loosened {
		p.line(colour, "LOOSENED %s: %s", l.What, l.Reason)
	}
	p.line(plain, "")
}

func (p printer) change(c *report.Change) {
	if c == nil || len(c.Objects) == 0 {
		return
	}
	for _, o := range c.Objects {
		p.line(plain, "%-7s %s", strings.ToUpper(string(o.Edit)), describeObject(o))
	}
	for _, k := range c.Keys {
		p.line(plain, "NEW KEY %s", describeKey(k))
	}
	p.line(plain, "")
}

// writeDifferences adds as many of the objects' diffs as fit a comment. Those of changed objects come first, since
// the others are whole manifests.
func writeDifferences(out *strings.Builder, objects []report.ObjectChange) {
	if len(objects) == 0 || objects[0].Diff == nil {
		return
	}
	out.WriteString("\n### Differences\n")
	shown := 0
	for _, edit := range []report.Edit{report.Changed, report.Added, report.Removed} {
		for _, o := range objects {
			if o.Edit != edit {
				continue
			}
			text := "\n" + markdownCode(describeObject(o)) + ", " + string(edit) + ":\n\n" + markdownDiff(o.Diff())
			if out.Len()+len(text) > markdownBudget {
				fmt.Fprintf(out, "\n**The differences of %s were left out** to fit a comment.\n", report.Count(len(objects)-shown, "object"))
				return
			}
			out.WriteString(text)
			shown++
		}
	}
}

// markdownDiff makes a fenced block. No line can close it, since none has a run of backticks as long as the fence.
func markdownDiff(lines []string) string {
	const maxBytes = markdownBudget / 8
	var text strings.Builder
	for i, line := range lines {
		if i == diffLines || text.Len() > maxBytes {
			fmt.Fprintf(&text, "@@ %s left out @@\n", report.Count(len(lines)-i, "more line"))
			break
		}
		text.WriteString(shortFences(clip(report.Printable(line), diffWidth)) + "\n")
	}
	return "````diff\n" + text.String() + "````\n"
}
