package preflight

import (
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/apiserver/policy"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
)

// This file keeps an input from switching off the check that it is under.

func (e *Evaluator) isCandidate(kind schema.GroupKind, namespace, name string) bool {
	wanted := kinds.Identity{Kind: kind, Namespace: namespace, Name: name}
	return slices.ContainsFunc(e.candidates, func(object cache.Object) bool { return identify(object) == wanted })
}

// GivenPolicies returns the names of the validating policies that are candidates, or that a candidate binds.
func (e *Evaluator) GivenPolicies() (names []string) {
	for _, d := range cache.As[*definition](e.candidates) {
		names = append(names, d.Name)
	}
	for _, bound := range cache.As[*binding](e.candidates) {
		names = append(names, bound.Spec.PolicyName)
	}
	return names
}

// bindingsWith returns the bindings that a candidate already has, given or assumed, and then the deployed ones that name it.
func (e *Evaluator) bindingsWith(d *definition, deployed []*binding) (bindings []*binding) {
	for _, p := range slices.Concat(e.inForce, e.noBypass) {
		if p.Definition.Name == d.Name {
			bindings = append(bindings, p.Bindings...)
		}
	}
	for _, added := range deployed {
		isRepeat := slices.ContainsFunc(bindings, func(bound *binding) bool { return equality.Semantic.DeepEqual(bound.Spec, added.Spec) })
		if added.Spec.PolicyName == d.Name && !isRepeat {
			bindings = append(bindings, added)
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
		params, served := e.Catalog().Find(paramGVK(p.Definition.Spec.ParamKind))
		sameKind, samePlural := crd.Spec.Names.Kind == params.Kind, crd.Spec.Names.Plural == params.Plural
		if !served || crd.Spec.Group != params.Group || !sameKind && !samePlural {
			return false
		}
		keepsPlace := sameKind && apihelpers.HasServedCRDVersion(crd, params.Version) && params.Namespaced == (crd.Spec.Scope == apiextensionsv1.NamespaceScoped)
		if params.Guessed { // A CRD knows better than a guess, unless that loses a param that was given.
			return !keepsPlace && slices.ContainsFunc(e.candidates, func(given cache.Object) bool { return identify(given).Kind == params.GroupKind() })
		}
		return isOwn(params) || !keepsPlace || !samePlural
	})
}
