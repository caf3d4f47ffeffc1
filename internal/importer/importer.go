// Package importer turns the policies of other engines into ValidatingAdmissionPolicies and split rules, and runs those
// engines' tests against the result. Each dialect has a package below this one.
package importer

import (
	"context"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/vapmirror/vapmirror/internal/importer/converted"
	"github.com/vapmirror/vapmirror/internal/importer/gatekeeper"
	"github.com/vapmirror/vapmirror/internal/importer/kyverno"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/preflight/policydoc"
)

// Result holds the outcome for each policy, in the order of the input.
type Result struct {
	Policies []converted.Policy
	// Proof is nil until Prove has run.
	Proof *Proof

	documents []*manifest.Document
	version   kinds.Minor
}

// Convert converts the policies among the documents, for a version of Kubernetes. A policy whose output that version would
// refuse is left.
func Convert(ctx context.Context, documents []*manifest.Document, options converted.Options, version kinds.Minor) *Result {
	documents = withoutCopies(documents)
	policies := slices.Concat(kyverno.Convert(documents, options), gatekeeper.Convert(documents))
	policies = append(policies, unclaimed(documents, policies)...)
	slices.SortStableFunc(policies, func(a, b converted.Policy) int {
		return slices.Index(documents, a.Source) - slices.Index(documents, b.Source)
	})
	for i := range policies {
		p := &policies[i]
		if len(p.Faults) == 0 && len(p.Parts) > 0 {
			finish(p)
			verify(ctx, p, version)
		}
		if len(p.Faults) > 0 {
			p.Parts, p.Notes = nil, nil
		}
	}
	refuseClashes(policies)
	return &Result{Policies: policies, documents: documents, version: version}
}

// SetAction puts one action in the place of those that the sources have.
func (r *Result) SetAction(action admissionv1.ValidationAction) {
	for _, p := range r.Policies {
		for _, part := range p.Parts {
			if part.Rule != nil {
				part.Rule.Spec.Actions = []admissionv1.ValidationAction{action}
			}
			for _, binding := range part.Bindings {
				binding.Spec.ValidationActions = []admissionv1.ValidationAction{action}
			}
		}
	}
}

// Converted returns the policies that have output.
func (r *Result) Converted() []converted.Policy {
	return slices.DeleteFunc(slices.Clone(r.Policies), func(p converted.Policy) bool { return len(p.Parts) == 0 })
}

// Left returns the policies that still need their engine.
func (r *Result) Left() []converted.Policy {
	return slices.DeleteFunc(slices.Clone(r.Policies), func(p converted.Policy) bool { return len(p.Faults) == 0 })
}

// IsComplete reports whether nothing is left, and no expected result differs.
func (r *Result) IsComplete() bool {
	return len(r.Left()) == 0 && (r.Proof == nil || len(r.Proof.Differ) == 0)
}

// withoutCopies keeps one of each policy that was given twice, which would otherwise clash with itself.
func withoutCopies(documents []*manifest.Document) (distinct []*manifest.Document) {
	for _, document := range documents {
		if !policydoc.IsForeignPolicy(document) || !holds(distinct, document) {
			distinct = append(distinct, document)
		}
	}
	return distinct
}

func holds(documents []*manifest.Document, wanted *manifest.Document) bool {
	return slices.ContainsFunc(documents, func(d *manifest.Document) bool { return isSame(d, wanted) })
}

func isSame(a, b *manifest.Document) bool { return a.Kind == b.Kind && a.Name == b.Name && a.Equal(b) }

// unclaimed leaves the policies that no dialect knows, so that none is passed over in silence. Kyverno and Gatekeeper also have
// kinds that are no policies, such as exceptions and templates.
func unclaimed(documents []*manifest.Document, claimed []converted.Policy) (left []converted.Policy) {
	for _, document := range documents {
		group := "." + document.GroupVersionKind().Group
		hasDialect := strings.HasSuffix(group, ".kyverno.io") || strings.HasSuffix(group, ".gatekeeper.sh")
		isPolicy := policydoc.IsForeignPolicy(document) && (!hasDialect || strings.HasSuffix(document.Kind, "Policy"))
		if isPolicy && !slices.ContainsFunc(claimed, func(p converted.Policy) bool { return p.Source == document }) {
			fault := document.FieldErrorf("kind", "import doesn't know the %s of %s", document.Kind, document.APIVersion)
			left = append(left, converted.Policy{Source: document, Faults: []error{fault}})
		}
	}
	return left
}

// titleOf names a source policy for people.
func titleOf(source *manifest.Document) string {
	return source.Kind + " " + strings.TrimPrefix(source.Namespace+"/"+source.Name, "/")
}
