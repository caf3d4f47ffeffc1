package publish

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	openreports "github.com/openreports/reports-api/apis/openreports.io/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/internal/list/packed"
	"github.com/vapmirror/vapmirror/internal/report"
)

const (
	resultFail  openreports.Result = "fail"
	resultWarn  openreports.Result = "warn"
	resultError openreports.Result = "error"
	resultSkip  openreports.Result = "skip"

	// maxText keeps any one result far below maxBytes.
	maxText = 8 << 10
)

var resultBySeverity = map[report.Severity]openreports.Result{
	report.SeverityDeny: resultFail, report.SeverityWarn: resultWarn, report.SeverityAudit: resultWarn, report.SeverityError: resultError,
}

// resultOf returns "" for mere information, which is no violation.
func resultOf(finding report.Finding) openreports.Result {
	if finding.Waiver != nil {
		return resultSkip
	}
	return resultBySeverity[finding.Severity]
}

// resultsByNamespace puts cluster-scoped results under "". The order doesn't depend on the scan's.
func resultsByNamespace(r *report.Report) map[string][]openreports.ReportResult {
	results := map[string][]openreports.ReportResult{}
	for _, result := range r.Results {
		if r.Basis.Namespace != "" && result.Namespace != r.Basis.Namespace {
			continue // It would replace a report of which this scan saw only a part.
		}
		findings := result.Findings
		if result.Verdict == report.Error && report.VerdictOf(findings) != report.Error {
			findings = append(slices.Clip(findings), report.Finding{Stage: report.StageInput, Severity: report.SeverityError, Message: "no verdict could be reached"})
		}
		// While a packed lookup is installed beside its successor, two policies give each of its findings. Only the first one's are kept.
		firstPolicy := map[string]string{}
		for _, finding := range findings {
			id := report.Fingerprint(result, finding)
			firstPolicy[id] = cmp.Or(firstPolicy[id], finding.Policy)
			if firstPolicy[id] == finding.Policy && resultOf(finding) != "" {
				results[result.Namespace] = append(results[result.Namespace], convert(result, finding, r.Basis))
			}
		}
	}
	for _, list := range results {
		slices.SortFunc(list, compareResults)
	}
	return results
}

// compareResults gives an order that doesn't depend on which scan wrote last.
func compareResults(a, b openreports.ReportResult) int {
	bySubject := slices.CompareFunc(a.Subjects, b.Subjects, func(x, y corev1.ObjectReference) int {
		return cmp.Or(cmp.Compare(x.Kind, y.Kind), cmp.Compare(x.Name, y.Name))
	})
	by := func(property string) int { return cmp.Compare(a.Properties[property], b.Properties[property]) }
	return cmp.Or(bySubject, cmp.Compare(a.Rule, b.Rule), by("id"), cmp.Compare(a.Description, b.Description), by("waiverSeverity"), by(standsForProperty))
}

func convert(result report.Result, finding report.Finding, basis report.Basis) openreports.ReportResult {
	properties := map[string]string{
		"id": cmp.Or(finding.ID, report.Fingerprint(result, finding)), "impact": string(finding.Impact), "owner": clip(result.Owner), "fix": clip(finding.Hint),
		"cause": finding.Cause,
	}
	if finding.Policy == "" {
		properties[stageProperty] = string(finding.Stage)
	}
	if waiver := finding.Waiver; waiver != nil {
		properties["waiverOwner"], properties["waiverUntil"] = clip(waiver.Owner), waiver.Until.UTC().Format(time.RFC3339)
		properties["waiverSeverity"], properties["waiverReason"] = string(waiver.Severity), clip(waiver.Reason)
		if waiver.Exception {
			properties["exception"] = "true"
		}
	}
	maps.DeleteFunc(properties, func(_, value string) bool { return value == "" })
	return openreports.ReportResult{
		Source: source, Policy: cmp.Or(packed.PlainPolicyName(finding.Policy), finding.Check()), Rule: finding.Check(),
		Result: resultOf(finding), Scored: true, Description: clip(finding.Message),
		Timestamp:  metav1.Timestamp{Seconds: basis.Time.Unix()},
		Subjects:   []corev1.ObjectReference{{APIVersion: result.APIVersion, Kind: result.Kind, Namespace: result.Namespace, Name: result.Name}},
		Properties: properties,
	}
}

// clip shortens a text and replaces invalid UTF-8. The server would return that changed, and the report would then
// be rewritten at every run.
func clip(text string) string {
	if len(text) > maxText {
		text = text[:maxText] + "…"
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}
