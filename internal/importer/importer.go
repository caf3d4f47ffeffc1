// Package importer turns the policies of other engines into ValidatingAdmissionPolicies and split rules, and runs those
// engines' tests against the result. Each dialect has a package below this one.
package importer

import (
	"context"
	"slices"
	"strings"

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
	policies := slices.Concat(kyverno.Convert(documents, options), gatekeeper.Convert(documents), ofOtherEngines(documents))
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

// ofOtherEngines leaves the policies for which there is no dialect, so that none is passed over in silence.
func ofOtherEngines(documents []*manifest.Document) (left []converted.Policy) {
	for _, document := range documents {
		group := "." + document.GroupVersionKind().Group
		if policydoc.IsForeignPolicy(document) && !strings.HasSuffix(group, ".kyverno.io") && !strings.HasSuffix(group, ".gatekeeper.sh") {
			fault := document.FieldErrorf("apiVersion", "only the policies of Kyverno and Gatekeeper can be converted")
			left = append(left, converted.Policy{Source: document, Faults: []error{fault}})
		}
	}
	return left
}

// titleOf names a source policy for people.
func titleOf(source *manifest.Document) string {
	return source.Kind + " " + strings.TrimPrefix(source.Namespace+"/"+source.Name, "/")
}
