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
	rendered := map[*manifest.Document][]string{}
	for i := range policies {
		p := &policies[i]
		if len(p.Faults) == 0 && len(p.Parts) > 0 {
			setActions(p, options.Action)
			finish(p)
			rendered[p.Source] = verify(ctx, p, version)
		}
		if len(p.Faults) > 0 {
			p.Parts, p.Notes = nil, nil
		}
	}
	refuseClashes(policies, rendered)
	return &Result{Policies: policies, documents: documents, version: version}
}

// setActions puts the chosen action, if there is one, in the place of those that the source has.
func setActions(p *converted.Policy, chosen admissionv1.ValidationAction) {
	for _, part := range p.Parts {
		if part.Rule != nil && chosen != "" {
			part.Rule.Spec.Actions = []admissionv1.ValidationAction{chosen}
		}
		for _, binding := range part.Bindings {
			if chosen != "" {
				binding.Spec.ValidationActions = []admissionv1.ValidationAction{chosen}
			}
			// A missing param would otherwise refuse requests, although the binding only warns or audits.
			if binding.Spec.ParamRef != nil && !slices.Contains(binding.Spec.ValidationActions, admissionv1.Deny) {
				binding.Spec.ParamRef.ParameterNotFoundAction = new(admissionv1.AllowAction)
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

// IsComplete reports whether nothing is left, no test is broken, and no expected result differs.
func (r *Result) IsComplete() bool {
	return len(r.Left()) == 0 && (r.Proof == nil || len(r.Proof.Differ)+len(r.Proof.Broken) == 0)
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

// companions are the kinds of Kyverno and Gatekeeper that enforce nothing by themselves.
var companions = slices.Concat(bookkeeping, []string{"PolicyException", "GlobalContextEntry", "ConstraintTemplate", "GVKManifest"})

// unclaimed leaves whatever else belongs to an engine, such as a policy with a misspelt kind, so that none is passed over in silence.
func unclaimed(documents []*manifest.Document, claimed []converted.Policy) (left []converted.Policy) {
	for _, document := range documents {
		withoutVersion := &manifest.Document{APIVersion: document.APIVersion + "/v1"}
		isEngines := policydoc.IsForeignPolicy(document) || policydoc.IsForeignPolicy(withoutVersion)
		isPolicy := isEngines && !slices.Contains(companions, document.Kind)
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
