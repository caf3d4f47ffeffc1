// Package policydoc tells which documents are policies, and which of them can't be run here, so that none is passed
// over in silence.
package policydoc

import (
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/report"
)

// IsAdmissionPolicy reports whether a document is one of Kubernetes' own admission policies, or a binding of one.
func IsAdmissionPolicy(document *manifest.Document) bool {
	kind := document.GroupVersionKind().GroupKind()
	return kind == kinds.Policies.GroupKind() || kind == kinds.Bindings.GroupKind() || IsMutation(document)
}

// IsMutation reports whether a document is a MutatingAdmissionPolicy, or a binding of one.
func IsMutation(document *manifest.Document) bool {
	kind := document.GroupVersionKind().GroupKind()
	return kind == kinds.MutatingPolicies.GroupKind() || kind == kinds.MutatingBindings.GroupKind()
}

// engineDomains hold the API groups of Kyverno, Gatekeeper, Kubewarden, jsPolicy and Sigstore's policy controller.
var engineDomains = []string{"kyverno.io", "gatekeeper.sh", "policies.kubewarden.io", "policy.jspolicy.com", "policy.sigstore.dev"}

// engineExtras are the groups below those domains that hold an engine's tests, settings and results.
var engineExtras = []string{
	"chainsaw.kyverno.io", "cli.kyverno.io", "reports.kyverno.io",
	"config.gatekeeper.sh", "connection.gatekeeper.sh", "status.gatekeeper.sh", "syncset.gatekeeper.sh", "test.gatekeeper.sh",
}

// IsForeignPolicy reports whether a document is a policy, a template or a constraint of a well-known engine.
func IsForeignPolicy(document *manifest.Document) bool {
	group := document.GroupVersionKind().Group
	isBelow := func(domain string) bool { return strings.HasSuffix("."+group, "."+domain) }
	return slices.ContainsFunc(engineDomains, isBelow) && !slices.Contains(engineExtras, group)
}

// Gap returns the gap of a policy that didn't run, with its file.
func Gap(grade report.Grade, document *manifest.Document, reason string) report.Gap {
	return report.Gap{Grade: grade, About: report.AboutPolicy, What: document.Kind + " " + document.Name + " (" + document.Place() + ")", Reason: reason}
}

// OtherEngine is the reason for which a foreign policy didn't run.
const OtherEngine = "it is for another engine, and only Kubernetes' own admission policies can be run; " +
	"vapmirror import converts those of Kyverno and Gatekeeper, as docs/start/migrate.md shows"

// IsParam reports whether a document is of the kind that a policy takes as its param. kind may be nil.
func IsParam(kind *admissionv1.ParamKind, document *manifest.Document) bool {
	return kind != nil && ParamGVK(kind).GroupKind() == document.GroupVersionKind().GroupKind()
}

// ParamGVK returns the group, version and kind that a policy's paramKind names.
func ParamGVK(kind *admissionv1.ParamKind) schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(kind.APIVersion, kind.Kind)
}
