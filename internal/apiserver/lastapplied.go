package apiserver

import (
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/vapmirror/vapmirror/internal/report"
)

// checkLastApplied reports an object whose annotations would be too large after a client-side apply, which stores a
// copy of the whole object in one. Helm and kubectl create store no copy, so this is only a warning, unless the user
// asked for a client-side apply.
func (r *request) checkLastApplied() {
	// A small body can't reach the limit. Each of its bytes counts at most once as an annotation, and six times, if it
	// is escaped, in the copy.
	if r.method.serverSide || r.method.whole || len(r.body) < validation.TotalAnnotationSizeLimitB/8 {
		return
	}
	annotations := map[string]string{}
	maps.Copy(annotations, r.metadata().GetAnnotations())
	sent := &unstructured.Unstructured{}
	if validation.ValidateAnnotationsSize(annotations) != nil || sent.UnmarshalJSON(r.body) != nil {
		return
	}
	own := map[string]string{}
	maps.Copy(own, sent.GetAnnotations())
	delete(own, corev1.LastAppliedConfigAnnotation)
	sent.SetAnnotations(own)
	sent.SetNamespace(r.namespace)
	copied, err := sent.MarshalJSON()
	if !r.ok(err) {
		return
	}
	annotations[corev1.LastAppliedConfigAnnotation] = string(copied)
	if validation.ValidateAnnotationsSize(annotations) == nil {
		return
	}
	finding := report.Finding{
		Stage: report.StageInput, Severity: report.SeverityWarn, Path: "metadata.annotations",
		Message: fmt.Sprintf("metadata.annotations: Too long: may not be more than %d bytes; only the last-applied annotation of a client-side apply makes it so", validation.TotalAnnotationSizeLimitB),
		Hint:    "deploy it with server-side apply, and check it with --apply server",
	}
	if r.method.chosen == ApplyClient {
		finding.Severity = report.SeverityDeny
	}
	r.add(finding)
}
