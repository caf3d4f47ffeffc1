package lintreport

import (
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/rule"
	"github.com/vapmirror/vapmirror/internal/rule/lint"
)

// packedRules returns a result for each rule that has the field packed.
func packedRules(rules []*rule.Rule) (results []report.Result) {
	for _, r := range rules {
		var fields []string
		if r.Spec.Lookup != nil && r.Spec.Lookup.Packed != nil {
			fields = append(fields, "spec.lookup.packed")
		}
		for i, l := range r.Spec.Lookups {
			if l.Packed != nil {
				fields = append(fields, fmt.Sprintf("spec.lookups[%d].packed", i))
			}
		}
		if len(fields) > 0 {
			results = append(results, packedResult(report.Object{APIVersion: r.APIVersion, Kind: r.Kind, Name: r.Metadata.Name}, r.Document, fields...))
		}
	}
	return results
}

// packedMirrors returns a result for each mirror that has the field packed.
func packedMirrors(state cluster.State, mirrors []cache.Object) (results []report.Result) {
	for _, m := range cache.As[*unstructured.Unstructured](mirrors) {
		if packed, _, _ := unstructured.NestedFieldNoCopy(m.Object, "spec", "packed"); packed == nil {
			continue
		}
		var document *manifest.Document
		if files, ok := state.(*cluster.Files); ok && !files.About().Complete() {
			document = files.Document(kinds.Mirrors, "", m.GetName())
		}
		results = append(results, packedResult(report.Object{APIVersion: m.GetAPIVersion(), Kind: m.GetKind(), Name: m.GetName()}, document, "spec.packed"))
	}
	return results
}

// packedResult says to remove some fields of an object. The document is nil for one that is in a cluster or a snapshot.
func packedResult(object report.Object, document *manifest.Document, fields ...string) report.Result {
	result := report.Result{Object: object}
	if document != nil {
		result.File, result.Line = document.File, document.Line()
	}
	for _, field := range fields {
		finding := report.Finding{
			Stage: report.StageLint, Severity: report.SeverityDeny, Lint: string(lint.PackedIgnored), Field: field,
			Message: "packed is ignored, since the controller divides every list by itself", Hint: "Fix: remove " + field,
		}
		if document != nil {
			finding.Line = document.Locate(field).Line
		}
		result.Findings = append(result.Findings, finding)
	}
	result.Verdict = report.VerdictOf(result.Findings)
	return result
}
