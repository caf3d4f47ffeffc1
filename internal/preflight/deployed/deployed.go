// Package deployed works out which of the policies, bindings and params that a repository deploys to a cluster can be
// put in force for that cluster's other objects, and records why the others can't.
package deployed

import (
	"context"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/apiserver/policy"
	"github.com/vapmirror/vapmirror/internal/excuse"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/preflight/policydoc"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/util/parallel"
)

type (
	definition = admissionv1.ValidatingAdmissionPolicy
	binding    = admissionv1.ValidatingAdmissionPolicyBinding
)

// deployer lays one cluster's documents over an evaluator, step by step.
type deployer struct {
	*preflight.Evaluator
	gaps    []report.Gap
	clashes []clash
	// listNamespaces are where the lookups read their heads and shards.
	listNamespaces []string
}

// Apply returns an evaluator for which the policies, bindings and params among a cluster's documents are installed.
// None takes the place of a candidate, or else a change could switch off the check that it is under.
func Apply(ctx context.Context, base *preflight.Evaluator, documents []*manifest.Document) (*preflight.Evaluator, error) {
	r := &deployer{Evaluator: base}
	policies := r.deploy(ctx, only(documents, policydoc.IsAdmissionPolicy))
	params, err := r.deployParams(ctx, documents, policies)
	if err != nil {
		return nil, err
	}
	if len(policies)+len(params) > 0 {
		r.Evaluator, err = r.WithPolicies(ctx, policies, func(p *policy.Policy, c *cache.Cache) bool { return r.knowsParams(ctx, c, p, documents) })
		if err != nil {
			return nil, err
		}
		r.recordClashes(policies)
	}
	return r.WithGaps(r.gaps...), nil
}

// only returns the documents that parsed and are wanted.
func only(documents []*manifest.Document, wanted func(*manifest.Document) bool) []*manifest.Document {
	return slices.DeleteFunc(slices.Clone(documents), func(d *manifest.Document) bool { return d.Err != nil || !wanted(d) })
}

// parsed is a document and, if the server would accept it, the object that it would store.
type parsed struct {
	object cache.Object
	origin *manifest.Document
	valid  bool
}

// deploy lays documents over the state, and returns their objects. It leaves out those that the server would refuse,
// that hold a value which isn't known, that pose as a list's head or shard, or that would replace a candidate.
func (r *deployer) deploy(ctx context.Context, documents []*manifest.Document) (objects []cache.Object) {
	all := parallel.Map(documents, func(document *manifest.Document) parsed {
		object, findings := r.Parse(ctx, document)
		return parsed{object, document, len(findings) == 0}
	})
	latest := map[kinds.Identity]parsed{}
	for _, c := range all {
		isPolicy := policydoc.IsAdmissionPolicy(c.origin)
		switch {
		case isPolicy && hasUnknown(c.origin):
			r.gaps = append(r.gaps, policydoc.Gap(report.NotChecked, c.origin, "it was not applied, since it depends on "+c.origin.Rendered.Unknown[0].Cause))
		case isPolicy && !c.valid:
			r.gaps = append(r.gaps, policydoc.Gap(report.LeftOut, c.origin, "it was not applied, since the server would refuse it"))
		case !c.valid, hasUnknown(c.origin): // A policy that needs this param says so.
		case r.posesAsList(c.object):
			r.gaps = append(r.gaps, policydoc.Gap(report.LeftOut, c.origin, "it was not applied, since only the controller writes a list's head and shards"))
		case !r.IsCandidate(cache.IdentityOf(c.object)):
			id := cache.IdentityOf(c.object)
			if earlier, repeated := latest[id]; repeated && !equality.Semantic.DeepEqual(asWritten(earlier.object), asWritten(c.object)) {
				r.clashes = append(r.clashes, clash{earlier.origin, c.origin})
			}
			latest[id] = c
			objects = append(objects, c.object)
		case c.origin.Kind == kinds.Policies.Kind && !IsInForce(ctx, r.Evaluator, c.origin):
			r.gaps = append(r.gaps, policydoc.Gap(report.LeftOut, c.origin, "it was not applied, since -p gives another policy of its name"))
		}
	}
	r.Evaluator = r.With(cache.Changes{Add: objects})
	return objects
}

// hasUnknown reports whether a document was rendered with a value that can't be known offline.
func hasUnknown(document *manifest.Document) bool {
	return document.Rendered != nil && len(document.Rendered.Unknown) > 0
}

// IsInForce reports whether a document says the same as the policy or the binding of its name that is installed or given.
func IsInForce(ctx context.Context, e *preflight.Evaluator, document *manifest.Document) bool {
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
		return excuse.WithoutWaivers(object).Spec
	default:
		content, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(object) // API types always convert.
		return content["spec"]
	}
}
