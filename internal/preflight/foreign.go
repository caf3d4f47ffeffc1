package preflight

import (
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/apiserver/policy"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/report"
)

// This file finds the policies that only another engine can run, so that none is passed over in silence.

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

// PolicyGap returns the gap of a policy that didn't run, with its file.
func PolicyGap(grade report.Grade, document *manifest.Document, reason string) report.Gap {
	return report.Gap{Grade: grade, About: report.AboutPolicy, What: document.Kind + " " + document.Name + " (" + document.Place() + ")", Reason: reason}
}

// OtherEngine is the reason for which a foreign policy didn't run.
const OtherEngine = "it is for another engine, and only Kubernetes' own admission policies can be run"

// recordUnrun records each candidate that is meant to judge requests and will judge none.
func (b *builder) recordUnrun(candidates []cache.Object) {
	for _, document := range b.Documents {
		if reason := b.whyUnrun(document, candidates); reason != "" {
			b.gaps = append(b.gaps, PolicyGap(report.NotChecked, document, reason))
		}
	}
	b.gaps = append(b.gaps, b.Unread...)
}

func (b *builder) whyUnrun(document *manifest.Document, candidates []cache.Object) string {
	gvk := document.GroupVersionKind()
	// An engine that we don't know still calls its kinds so, and nothing else has a reason to lie among policies.
	looksLikePolicy := !kinds.IsBuiltinGroup(gvk.Group) && (strings.HasSuffix(gvk.Kind, "Policy") || strings.HasSuffix(gvk.Kind, "Constraint"))
	switch kind := gvk.GroupKind(); {
	case b.isRead(document, candidates):
		return ""
	case IsForeignPolicy(document), looksLikePolicy:
		return OtherEngine
	case kind == kinds.ValidatingWebhooks.GroupKind(), kind == kinds.MutatingWebhooks.GroupKind():
		return "a webhook can't be run; to have it named where it would be called, give it in --state"
	case kind == kinds.MutatingPolicies.GroupKind() && !b.isMutationBound(document.Name):
		return "no MutatingAdmissionPolicyBinding comes with it"
	case (kind == kinds.Policies.GroupKind() || kind == kinds.Bindings.GroupKind()) && gvk.Version != admissionv1.SchemeGroupVersion.Version:
		return "only " + admissionv1.SchemeGroupVersion.String() + " can be run; change its apiVersion"
	default:
		return ""
	}
}

// isRead reports whether a document is data for a policy that does run. Gatekeeper, for one, generates policies
// whose params are its constraints.
func (b *builder) isRead(document *manifest.Document, candidates []cache.Object) bool {
	takesIt := func(d *definition) bool { return isParam(d.Spec.ParamKind, document) }
	return b.MayBeEntry(document) || slices.ContainsFunc(cache.As[*definition](candidates), takesIt) ||
		slices.ContainsFunc(b.inForce, func(p *policy.Policy) bool { return takesIt(p.Definition) }) ||
		slices.ContainsFunc(cache.As[*admissionv1.MutatingAdmissionPolicy](candidates), func(m *admissionv1.MutatingAdmissionPolicy) bool {
			return isParam(m.Spec.ParamKind, document)
		})
}

func isParam(kind *admissionv1.ParamKind, document *manifest.Document) bool {
	return kind != nil && paramGVK(kind).GroupKind() == document.GroupVersionKind().GroupKind()
}

func paramGVK(kind *admissionv1.ParamKind) schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(kind.APIVersion, kind.Kind)
}

func (b *builder) isMutationBound(name string) bool {
	return slices.ContainsFunc(b.Documents, func(document *manifest.Document) bool {
		var bound admissionv1.MutatingAdmissionPolicyBinding
		return document.Kind == kinds.MutatingBindings.Kind && document.Decode(&bound) == nil && bound.Spec.PolicyName == name
	})
}
