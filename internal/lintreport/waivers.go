package lintreport

import (
	"context"
	"fmt"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/excuse"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/rule/lint"
	"github.com/vapmirror/vapmirror/internal/rule/waiver"
)

// waiverCheck finds the waivers that have ended, or that name nothing.
type waiverCheck struct {
	state    *cache.Cache
	result   *report.Report
	disabled []string
	now      time.Time
}

func (c waiverCheck) inPolicy(ctx context.Context, p *admissionv1.ValidatingAdmissionPolicy) (findings []lint.Finding) {
	for _, row := range excuse.WaiversIn(p) {
		finding, faulty := c.check(ctx, row)
		finding.Policy, finding.Path = p.Name, "spec.variables"
		if faulty && !slices.Contains(findings, finding) {
			findings = append(findings, finding)
		}
	}
	return findings
}

func (c waiverCheck) inFile(ctx context.Context, f *waiver.File) report.Result {
	result := report.Result{Object: report.Object{APIVersion: f.APIVersion, Kind: f.Kind, Name: f.Metadata.Name}, File: f.Document.File, Line: f.Document.Line()}
	for i, w := range f.Spec.Entries {
		if finding, faulty := c.check(ctx, waiver.Excuse(w)); faulty {
			result.Findings = append(result.Findings, report.Finding{
				Stage: report.StageLint, Severity: report.SeverityDeny, Lint: string(finding.Check), Message: finding.Message, Hint: "Fix: " + finding.Fix,
				Field: waiver.EntryPath(i), Line: f.Document.Locate(waiver.EntryPath(i)).Line,
			})
		}
	}
	result.Verdict = report.VerdictOf(result.Findings)
	return result
}

func (c waiverCheck) check(ctx context.Context, w excuse.Excuse) (finding lint.Finding, faulty bool) {
	waived := w.Object
	subject := fmt.Sprintf("the waiver of %s, whose owner is %s,", report.Object{Kind: waived.Kind.Kind, Namespace: waived.Namespace, Name: waived.Name}, w.Owner)
	switch {
	case !c.now.Before(w.Until) && !slices.Contains(c.disabled, string(lint.WaiverEnded)):
		return lint.Finding{
			Check: lint.WaiverEnded, Message: subject + " ended at " + w.Until.Format(time.RFC3339),
			Fix: "mend the workload and take the waiver out, or agree on a new end; then render again",
		}, true
	case !slices.Contains(c.disabled, string(lint.WaiverNamesNothing)) && c.isAbsent(ctx, w):
		return lint.Finding{
			Check: lint.WaiverNamesNothing, Message: subject + " names nothing that exists, and would cover whatever takes that name",
			Fix: "correct the name or take the waiver out; then render again",
		}, true
	default:
		return finding, false
	}
}

// isAbsent reports whether the waived object doesn't exist. If the state can't tell, it records a gap and returns false.
func (c waiverCheck) isAbsent(ctx context.Context, w excuse.Excuse) bool {
	waived := w.Object
	unknown := func(reason string) bool {
		c.result.Record(report.Gap{Grade: report.LeftOut, About: report.AboutStep, What: string(lint.WaiverNamesNothing) + " for the kind " + waived.Kind.Kind, Reason: reason})
		return false
	}
	resources := c.state.Catalog.All()
	if !c.state.Complete() {
		resources = c.state.Present
	}
	found := false
	for _, resource := range resources {
		if !w.Names(kinds.Identity{Kind: resource.GroupKind(), Namespace: waived.Namespace, Name: waived.Name}) {
			continue
		}
		found = true
		namespace := waived.Namespace
		if !resource.Namespaced {
			namespace = ""
		}
		if object, err := c.state.Stored(ctx, resource, namespace, waived.Name); err != nil {
			return unknown("objects of that kind couldn't be read")
		} else if object != nil {
			return false
		}
	}
	return found || c.state.Complete() || unknown("the files hold no object of that kind; add an export, or lint the cluster")
}
