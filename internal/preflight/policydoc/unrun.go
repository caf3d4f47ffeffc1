package policydoc

import (
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/report"
)

// Unrun returns a gap for each document that is meant to judge requests and will judge none. It passes over those for
// which isData is true, since a policy that does run reads them. Gatekeeper, for one, generates policies whose params
// are its constraints.
func Unrun(documents []*manifest.Document, isData func(*manifest.Document) bool) (gaps []report.Gap) {
	for _, document := range documents {
		if reason := whyUnrun(document, documents); reason != "" && !isData(document) {
			gaps = append(gaps, Gap(report.NotChecked, document, reason))
		}
	}
	return gaps
}

func whyUnrun(document *manifest.Document, all []*manifest.Document) string {
	gvk := document.GroupVersionKind()
	// This catches the engines that we don't know. Among policies, a custom kind of such a name can hardly be anything else.
	looksLikePolicy := !kinds.IsBuiltinGroup(gvk.Group) && (strings.HasSuffix(gvk.Kind, "Policy") || strings.HasSuffix(gvk.Kind, "Constraint"))
	kind := gvk.GroupKind()
	switch {
	case IsForeignPolicy(document), looksLikePolicy:
		return OtherEngine
	case kind == kinds.ValidatingWebhooks.GroupKind(), kind == kinds.MutatingWebhooks.GroupKind():
		return "a webhook can't be run; to have it named where it would be called, give it in --state"
	case kind == kinds.MutatingPolicies.GroupKind() && !isMutationBound(document.Name, all):
		return "no MutatingAdmissionPolicyBinding comes with it"
	case (kind == kinds.Policies.GroupKind() || kind == kinds.Bindings.GroupKind()) && gvk.Version != admissionv1.SchemeGroupVersion.Version:
		return "only " + admissionv1.SchemeGroupVersion.String() + " can be run; change its apiVersion"
	default:
		return ""
	}
}

func isMutationBound(name string, documents []*manifest.Document) bool {
	return slices.ContainsFunc(documents, func(document *manifest.Document) bool {
		var bound admissionv1.MutatingAdmissionPolicyBinding
		return document.Kind == kinds.MutatingBindings.Kind && document.Decode(&bound) == nil && bound.Spec.PolicyName == name
	})
}
