package preflight

import (
	"context"
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/apiserver/policy"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/preflight/policydoc"
)

// This file derives an evaluator with further policies, and keeps them from switching off the candidates' checks.

// IsCandidate reports whether an object of that kind and name is among the candidates.
func (e *Evaluator) IsCandidate(id kinds.Identity) bool {
	return slices.ContainsFunc(e.candidates, func(object cache.Object) bool { return cache.IdentityOf(object) == id })
}

// GivenPolicies returns the names of the validating policies that are candidates, or that a candidate binds.
func (e *Evaluator) GivenPolicies() []string { return policyNames(e.candidates) }

// WithPolicies puts in force the policies and bindings that With has added to the state. Only the policies that they
// name are paired and compiled again. Of those, it leaves out each for which canRun is false, given a cache with its
// lists. A candidate is never left out, and keeps the bindings that it has.
func (e *Evaluator) WithPolicies(ctx context.Context, added []cache.Object, canRun func(*policy.Policy, *cache.Cache) bool) (*Evaluator, error) {
	selected, err := e.options.Scope(ctx, e.Cache(), e.candidates)
	if err != nil {
		return nil, err
	}
	names := policyNames(added)
	isNamed := func(p *policy.Policy) bool { return slices.Contains(names, p.Definition.Name) }
	isCandidate := func(d *definition) bool {
		return e.IsCandidate(kinds.Identity{Kind: kinds.Policies.GroupKind(), Name: d.Name})
	}
	b := e.reopen()
	b.gaps = append(b.gaps, selected.Gaps...)
	b.inForce = slices.DeleteFunc(b.inForce, isNamed)
	b.noBypass = slices.DeleteFunc(b.noBypass, isNamed)
	for _, d := range selected.Policies {
		switch {
		case !slices.Contains(names, d.Name):
		case isCandidate(d):
			b.addPolicy(d, e.bindingsWith(d, cache.As[*binding](added)))
		default:
			b.pair(d, selected.Bindings)
		}
	}
	if err := b.placeLists(ctx, names); err != nil {
		return nil, err
	}
	b.inForce = slices.DeleteFunc(b.inForce, func(p *policy.Policy) bool { return isNamed(p) && !isCandidate(p.Definition) && !canRun(p, b.Cache()) })
	b.verify(ctx)
	return b.finish(), nil
}

// bindingsWith returns the bindings that a candidate already has, given or assumed, and then the added ones that name it.
func (e *Evaluator) bindingsWith(d *definition, added []*binding) (bindings []*binding) {
	for _, p := range slices.Concat(e.inForce, e.noBypass) {
		if p.Definition.Name == d.Name {
			bindings = append(bindings, p.Bindings...)
		}
	}
	for _, next := range added {
		isRepeat := slices.ContainsFunc(bindings, func(bound *binding) bool { return equality.Semantic.DeepEqual(bound.Spec, next.Spec) })
		if next.Spec.PolicyName == d.Name && !isRepeat {
			bindings = append(bindings, next)
		}
	}
	return bindings
}

// displacesParams reports whether an object is a CRD that redefines one of our lists, or under which a policy in
// force would no longer find its params where they are.
func (e *Evaluator) displacesParams(object cache.Object) bool {
	crd, isCRD := object.(*apiextensionsv1.CustomResourceDefinition)
	return isCRD && slices.ContainsFunc(e.inForce, func(p *policy.Policy) bool {
		if p.Definition.Spec.ParamKind == nil {
			return false
		}
		params, served := e.Catalog().Find(policydoc.ParamGVK(p.Definition.Spec.ParamKind))
		sameKind, samePlural := crd.Spec.Names.Kind == params.Kind, crd.Spec.Names.Plural == params.Plural
		if !served || crd.Spec.Group != params.Group || !sameKind && !samePlural {
			return false
		}
		keepsPlace := sameKind && apihelpers.HasServedCRDVersion(crd, params.Version) && params.Namespaced == (crd.Spec.Scope == apiextensionsv1.NamespaceScoped)
		if params.Guessed { // A CRD knows better than a guess, unless that loses a param that was given.
			return !keepsPlace && slices.ContainsFunc(e.candidates, func(given cache.Object) bool { return cache.IdentityOf(given).Kind == params.GroupKind() })
		}
		return isOwn(params) || !keepsPlace || !samePlural
	})
}
