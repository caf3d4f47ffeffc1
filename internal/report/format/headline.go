package format

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/vapmirror/vapmirror/internal/report"
)

// headline is the report in a few words. It holds no text from the input.
func headline(r *report.Report) string {
	if r.Basis.Owner != nil {
		return headlineWithin(r, " in this owner's share")
	}
	return headlineWithin(r, "")
}

// headlineWithin is the headline with a few words on its scope.
func headlineWithin(r *report.Report, within string) string {
	summary := r.Summary()
	noun, verb := headlineWords(r)
	verb += within
	_, further := splitAnswer(r)
	summary.Reject -= len(further)
	answer := report.Count(summary.Reject, noun) + " " + verb
	refused := "refused"
	if r.Basis.WhatIf != "" {
		refused = "newly refused"
	}
	switch unchecked := summary.Error + summary.NotChecked; {
	case unchecked > 0 && summary.Reject == 0:
		answer = fmt.Sprintf("Incomplete: %d not checked, nothing %s among the rest%s", unchecked, refused, within)
	case unchecked > 0:
		answer = fmt.Sprintf("%s, and %d not checked", answer, unchecked)
	case summary.Reject == 0 && summary.Skip > 0:
		answer = fmt.Sprintf("No %s %s, with %d of %d skipped", noun, verb, summary.Skip, summary.Objects)
	case summary.Reject == 0:
		answer = "No " + noun + " " + verb
	}
	if len(further) > 0 {
		answer += "; " + furtherWords(further)
	}
	for _, words := range asideWords(summary) {
		answer += "; " + words
	}
	if r.Change.NeedsAccepting() {
		answer = "The change loosens the check. " + answer
	}
	if r.Comparison.Differs() {
		answer += "; " + report.Count(len(r.Comparison.Differences), "difference") + " from the engine"
	}
	if summary.Waived > 0 {
		answer += "; " + report.Count(summary.Waived, "finding") + " waived"
	}
	return answer
}

// headlineWords returns what a command judges, and what it says of one that fails.
func headlineWords(r *report.Report) (noun, verb string) {
	switch {
	case r.Basis.WhatIf != "":
		return "workload", "would be newly refused"
	case r.Command == "scan":
		return "workload", "would be refused"
	case r.Command == "lint":
		return "object", "failed lint"
	default:
		return "object", "would be refused"
	}
}

// baselineCounts is empty if the run was compared with nothing.
func baselineCounts(r *report.Report) string {
	summary := r.Summary()
	if summary.New+summary.Unchanged+summary.Fixed == 0 {
		return ""
	}
	return fmt.Sprintf("%s: %d new, %d unchanged, %d fixed", againstBase(r, "Findings against the baseline"), summary.New, summary.Unchanged, summary.Fixed)
}

func summaryLine(r *report.Report) string {
	summary := r.Summary()
	counts := []string{fmt.Sprintf("%d rejected", summary.Reject)}
	if r.Basis.WhatIf != "" {
		counts[0] += " by the change"
	}
	for _, part := range []struct {
		count int
		text  string
	}{
		{summary.Anyway, fmt.Sprintf("%d refused anyway", summary.Anyway)},
		{summary.Warn, fmt.Sprintf("%d with warnings", summary.Warn)},
		{summary.Waived, report.Count(summary.Waived, "finding") + " waived"},
		{summary.Error, fmt.Sprintf("%d undecided", summary.Error)},
		{summary.Skip, fmt.Sprintf("%d skipped", summary.Skip)},
		{summary.NotChecked, fmt.Sprintf("%d not checked", summary.NotChecked)},
		{summary.SkippedFiles, report.Count(summary.SkippedFiles, "file") + " skipped"},
	} {
		if part.count > 0 {
			counts = append(counts, part.text)
		}
	}
	if r.Change.NeedsAccepting() {
		counts = append(counts, fmt.Sprintf("%d loosened", len(r.Change.Loosened)))
	}
	if r.Compared {
		counts[len(counts)-1] += fmt.Sprintf("; findings: %d new, %d unchanged, %d fixed", summary.New, summary.Unchanged, summary.Fixed)
	}
	return fmt.Sprintf("%s, %s: %s (%s)", report.Count(summary.Objects, "object"), report.Count(r.Basis.Policies, "policy"), strings.Join(counts, ", "), versionAndAge(r.Basis))
}

func versionAndAge(basis report.Basis) string {
	text := "Kubernetes " + cmp.Or(basis.KubernetesVersion, "unknown")
	if age := basis.SnapshotAgeSeconds; age != nil {
		text += ", snapshot " + duration.HumanDuration(time.Duration(*age)*time.Second) + " old"
	}
	return text
}
