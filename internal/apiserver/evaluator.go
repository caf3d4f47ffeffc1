// Package apiserver gives the API server's verdict on one object. It runs Kubernetes' own code in the
// server's order, and reports every finding where the server would stop at the first.
//
// This package and those below it are the only ones that import k8s.io/kubernetes.
package apiserver

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/apiserver/plugins"
	"github.com/vapmirror/vapmirror/internal/apiserver/policy"
	"github.com/vapmirror/vapmirror/internal/apiserver/registry"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/workload"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/util/memo"
	"github.com/vapmirror/vapmirror/internal/util/parallel"
)

// Evaluator answers requests against one cache and one set of policies. It never changes once it is
// built, and is safe for concurrent use.
type Evaluator struct {
	cache    *cache.Cache
	policies []*policy.Policy
	// defaultNamespace is used for an object that names no namespace.
	defaultNamespace string
	workloads        workload.Catalog

	registry *registry.Registry
	plugins  *plugins.Pool
	matching memo.Map[matchKey, []*policy.Policy]
	routes   policy.Routes
	hooks    *hooks
}

// New returns an evaluator. Emulate must have been called with the cache's version.
func New(c *cache.Cache, policies []*policy.Policy, defaultNamespace string) *Evaluator {
	return &Evaluator{
		cache: c, policies: policies, defaultNamespace: cmp.Or(defaultNamespace, metav1.NamespaceDefault),
		registry: registry.New(c), plugins: plugins.NewPool(c), hooks: &hooks{},
	}
}

// With returns an evaluator of the same policies and webhooks over a changed cache.
func (e *Evaluator) With(changes cache.Changes) *Evaluator {
	if changes.IsEmpty() {
		return e
	}
	derived := New(e.cache.With(changes), e.policies, e.defaultNamespace)
	derived.hooks, derived.workloads = e.hooks, e.workloads
	return derived
}

// WithWorkloads returns an evaluator that also makes Pods of those custom kinds.
func (e *Evaluator) WithWorkloads(workloads workload.Catalog) *Evaluator {
	derived := New(e.cache, e.policies, e.defaultNamespace)
	derived.workloads = workloads
	return derived
}

// Workloads returns the kinds that lead to Pods.
func (e *Evaluator) Workloads() workload.Catalog { return e.workloads }

// Catalog returns the kinds that are served.
func (e *Evaluator) Catalog() *kinds.Catalog { return e.cache.Catalog }

// Policies returns the policies that are in force.
func (e *Evaluator) Policies() []*policy.Policy { return e.policies }

// Cache returns the objects and kinds that requests are judged against.
func (e *Evaluator) Cache() *cache.Cache { return e.cache }

// Answer is what the server would say to one request, and what that answer leaves out.
type Answer struct {
	Findings []report.Finding
	Gaps     []report.Gap
	// Traces are those of the traced policies that have no finding.
	Traces []report.Trace
}

type matchKey struct {
	resource  kinds.Resource
	operation admission.Operation
}

// policiesFor returns the policies that could judge such a request.
func (e *Evaluator) policiesFor(resource kinds.Resource, operation admission.Operation) []*policy.Policy {
	policies, _ := e.matching.Get(matchKey{resource, operation}, func() ([]*policy.Policy, error) {
		policies := slices.DeleteFunc(slices.Clone(e.policies), func(p *policy.Policy) bool {
			_, matches := p.MayMatch(e.cache.Catalog, resource, operation)
			return !matches
		})
		parallel.Each(policies, (*policy.Policy).Compile) // Otherwise every core would wait for the same policy to compile.
		return policies, nil
	})
	return policies
}

// User returns the user of that name, with the groups that authentication would add. "" is an administrator.
func User(name string, groups ...string) user.Info {
	if name == "" {
		return &user.DefaultInfo{Name: "kubernetes-admin", Groups: []string{user.SystemPrivilegedGroup, user.AllAuthenticated}}
	}
	if namespace, _, err := serviceaccount.SplitUsername(name); err == nil {
		groups = append(serviceaccount.MakeGroupNames(namespace), groups...)
	}
	return &user.DefaultInfo{Name: name, Groups: append(groups[:len(groups):len(groups)], user.AllAuthenticated)}
}
