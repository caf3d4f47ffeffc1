package history

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/report"
)

// keysShown keeps a first confirmation from filling the screen.
const keysShown = 10

// WriteText writes the view for a person, the oldest record first.
func (v *View) WriteText(w io.Writer) error {
	var text strings.Builder
	line := func(format string, args ...any) {
		text.WriteString(report.Printable(fmt.Sprintf(format, args...)) + "\n")
	}
	line("%s (%s), %s", v.Mirror, v.List, v.span())
	if v.Dropped > 0 {
		line("To make room, %s had to go. Nothing is known of that time.", report.Count(v.Dropped, "earlier record"))
	} else {
		line("Nothing earlier is recorded.")
	}
	line("")
	for _, shown := range v.Records {
		line("%s  %s", timestamp(shown.Time), shown.headline())
		for _, detail := range shown.details() {
			line("    %s", detail)
		}
	}
	if len(v.Records) > 0 {
		line("")
	}
	if v.Behind {
		line("The mirror has changed since, and that isn't recorded yet. If this lasts, the controller's log says why.")
	}
	line("%s", v.conclusion())
	_, err := io.WriteString(w, text.String())
	return err
}

func (v *View) span() string { return "from " + timestamp(v.Since) + " to " + timestamp(v.Through) }

func (v *View) conclusion() string {
	switch {
	case v.Key != "" && !v.Complete:
		return fmt.Sprintf("The record is incomplete, so %q may have changed in ways that it doesn't show.", v.Key)
	case v.Key != "" && len(v.Records) == 0:
		return fmt.Sprintf("No change of %q is recorded %s. It may have changed before or since.", v.Key, v.span())
	case v.Key != "":
		return fmt.Sprintf("That is all that happened to %q %s.", v.Key, v.span())
	case !v.Complete:
		return report.Count(len(v.Records), "record") + ", which may not show every change or every key."
	default:
		return report.Count(len(v.Records), "record") + "."
	}
}

func (r Record) headline() string {
	revisions := short(r.From) + " -> " + short(r.To)
	switch r.Type {
	case Change:
		return "change, " + revisions
	case Freeze:
		return strings.TrimSuffix("freeze of every key outside keep, "+revisions+": "+r.Cause, ": ")
	case FreezeEnded:
		return "the freeze ended, " + revisions
	case MatchChanged:
		return fmt.Sprintf("the match changed from %s to %s", r.OldMatch, r.Match)
	case Hold:
		return "a guard held the answer " + short(r.Answer)
	case HoldApproved:
		return "the answer " + short(r.Answer) + " was approved"
	case HoldEnded:
		return "the answer " + short(r.Answer) + " is no longer held"
	case Override:
		return "override" + until(r.Override)
	case OverrideEnded:
		return "the override ended"
	case Exception:
		return "exception" + excepted(r.Exception)
	case ExceptionEnded:
		return "end of the exception" + excepted(r.Exception)
	case Unpublished:
		return "the list couldn't be written, so what was in force from here on isn't known: " + r.Cause
	case Published:
		return "the list could be written again"
	case Gap:
		return "gap, " + revisions + ": changes since the record above may be missing"
	default:
		return string(r.Type)
	}
}

func (s Shown) details() (lines []string) {
	for _, group := range s.Groups() {
		shown := group.Names[:min(len(group.Names), keysShown)]
		for _, key := range shown {
			lines = append(lines, fmt.Sprintf("%-9s  %q", group.Label, key))
		}
		if more := len(group.Names) - len(shown); more > 0 {
			lines = append(lines, fmt.Sprintf("%-9s  and %d more, which -o json names", group.Label, more))
		}
		if unnamed := group.Count - len(group.Names); unnamed > 0 {
			lines = append(lines, fmt.Sprintf("%-9s  and %d that the record has no room to name", group.Label, unnamed))
		}
	}
	for _, label := range s.MaybeIn {
		lines = append(lines, fmt.Sprintf("%-9s  more keys than the record names; this key may be among them", label))
	}
	return lines
}

func until(o *v1alpha1.Override) string {
	if o == nil {
		return ""
	}
	return " until " + timestamp(o.Until.Time) + ": " + o.Why()
}

func excepted(e *v1alpha1.Exception) string {
	if e == nil {
		return ""
	}
	return fmt.Sprintf(" of %q for %s%s", e.Key, report.Object{Kind: e.Kind, Namespace: e.Namespace, Name: e.Name}, until(&e.Override))
}

func short(revision string) string {
	if revision == "" {
		return "no list"
	}
	return fmt.Sprintf("%.12s", strings.TrimPrefix(revision, "sha256:"))
}

func timestamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
