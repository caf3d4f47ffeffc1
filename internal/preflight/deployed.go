package preflight

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/apiserver/policy"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/rule/waiver"
)

// This file puts in force the policies that a repository deploys to one cluster.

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

// WithDeployed returns an evaluator for which the policies, bindings and params among a cluster's documents are
// installed. None takes the place of a candidate, or else a change could switch off the check that it is under.
func (e *Evaluator) WithDeployed(ctx context.Context, documents []*manifest.Document) (*Evaluator, error) {
	b := &builder{Options: e.options, Evaluator: new(*e)}
	b.gaps, b.notices = slices.Clone(e.gaps), slices.Clone(e.notices)
	deployed := b.deploy(ctx, only(documents, IsAdmissionPolicy))
	params, err := b.deployParams(ctx, documents, deployed)
	if err != nil || len(deployed)+len(params) == 0 {
		return b.Evaluator, err
	}
	// Only the policies that the documents bear on are paired and compiled again.
	names := map[string]bool{}
	for _, d := range cache.As[*definition](deployed) {
		names[d.Name] = true
	}
	for _, bound := range cache.As[*binding](deployed) {
		names[bound.Spec.PolicyName] = true
	}
	isNamed := func(p *policy.Policy) bool { return names[p.Definition.Name] }
	b.inForce, b.noBypass = slices.DeleteFunc(slices.Clone(e.inForce), isNamed), slices.DeleteFunc(slices.Clone(e.noBypass), isNamed)
	definitions, bindings, err := b.policiesInScope(ctx, e.candidates)
	if err != nil {
		return nil, err
	}
	b.workloads = e.Workloads()
	for _, d := range definitions {
		switch {
		case !names[d.Name]:
		case e.isCandidate(kinds.Policies.GroupKind(), "", d.Name):
			b.addPolicy(d, e.bindingsWith(d, cache.As[*binding](deployed)))
		default:
			b.pair(ctx, []*definition{d}, bindings, e.candidates)
		}
	}
	b.inForce = slices.DeleteFunc(b.inForce, func(p *policy.Policy) bool {
		return names[p.Definition.Name] && !b.isCandidate(kinds.Policies.GroupKind(), "", p.Definition.Name) && !b.knowsParams(ctx, p, documents)
	})
	b.recordClashes(deployed)
	if err := b.foldLists(ctx); err != nil {
		return nil, err
	}
	b.recordShards(ctx)
	return b.finish(), nil
}

func only(documents []*manifest.Document, wanted func(*manifest.Document) bool) []*manifest.Document {
	return slices.DeleteFunc(slices.Clone(documents), func(d *manifest.Document) bool { return d.Err != nil || !wanted(d) })
}

// deploy lays documents over the state, and returns those that count.
func (b *builder) deploy(ctx context.Context, documents []*manifest.Document) (objects []cache.Object) {
	latest := map[kinds.Identity]candidate{}
	for _, c := range b.parse(ctx, documents) {
		isPolicy := IsAdmissionPolicy(c.origin)
		switch {
		case isPolicy && hasUnknown(c.origin):
			b.gaps = append(b.gaps, PolicyGap(report.NotChecked, c.origin, "it was not applied, since it depends on "+c.origin.Rendered.Unknown[0].Cause))
		case isPolicy && c.err != nil:
			b.gaps = append(b.gaps, PolicyGap(report.LeftOut, c.origin, "it was not applied, since the server would refuse it"))
		case c.err != nil, hasUnknown(c.origin): // A policy that needs this param says so.
		case !b.isCandidate(identify(c.object).Kind, c.object.GetNamespace(), c.object.GetName()):
			if earlier, repeated := latest[identify(c.object)]; repeated && !equality.Semantic.DeepEqual(asWritten(earlier.object), asWritten(c.object)) {
				b.clashes = append(b.clashes, clash{earlier.origin, c.origin})
			}
			latest[identify(c.object)], objects = c, append(objects, c.object)
		case c.origin.Kind == kinds.Policies.Kind && !b.Applies(ctx, c.origin):
			b.gaps = append(b.gaps, PolicyGap(report.LeftOut, c.origin, "it was not applied, since -p gives another policy of its name"))
		}
	}
	b.Evaluator = b.With(cache.Changes{Add: objects})
	return objects
}

func hasUnknown(document *manifest.Document) bool {
	return document.Rendered != nil && len(document.Rendered.Unknown) > 0
}

// Applies reports whether a document says the same as the policy or the binding of its name that is installed or given.
func (e *Evaluator) Applies(ctx context.Context, document *manifest.Document) bool {
	resource, served := e.Catalog().Find(document.GroupVersionKind())
	if !served {
		return false
	}
	known, _ := e.Cache().Get(ctx, resource, "", document.Name) // What can't be read wasn't applied.
	if known == nil {
		return false
	}
	object, _ := e.Parse(ctx, document)
	return equality.Semantic.DeepEqual(specOf(object), specOf(known))
}

// specOf leaves out a policy's waivers, which -p may give in a file of their own.
func specOf(object cache.Object) any {
	switch object := object.(type) {
	case nil:
		return nil
	case *definition:
		return waiver.Without(object).Spec
	default:
		content, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(object) // API types always convert.
		return content["spec"]
	}
}
