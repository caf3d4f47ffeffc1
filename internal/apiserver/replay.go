package apiserver

import (
	"context"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/vapmirror/vapmirror/internal/apiserver/codec"
	"github.com/vapmirror/vapmirror/internal/apiserver/policy"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
)

// Target is a kind of stored object whose creation some policy judges.
type Target struct {
	// Resource is the kind, in the API version in which its stored objects are listed.
	Resource kinds.Resource
	// requests holds, for each version that a create would have to use, the policies that judge it.
	requests []targetRequest
}

type targetRequest struct {
	resource kinds.Resource
	policies []*policy.Policy
	// replicas is set for Pods.
	replicas func() *policy.Replicas
}

// Policies returns the policies that judge the kind.
func (t Target) Policies() (policies []*policy.Policy) {
	for _, request := range t.requests {
		policies = append(policies, request.policies...)
	}
	return policies
}

// Targets returns what a scan must list.
func (e *Evaluator) Targets() []Target {
	var targets []Target
	for _, resource := range e.cache.Catalog.All() {
		if versions := e.cache.Catalog.Versions(resource.Storage()); resource == versions[0] && resource.Stored {
			if target := e.target(versions); len(target.requests) > 0 {
				targets = append(targets, target)
			}
		}
	}
	return targets
}

// target assigns each policy to one version of a kind: the version in which the policy sees the object or, if there is
// none, the first that it matches. The first version that has a policy is the one to list, so that the server does the
// conversion where it can.
func (e *Evaluator) target(versions []kinds.Resource) Target {
	var target Target
	assigned := map[*policy.Policy]bool{}
	for _, version := range versions {
		request := targetRequest{resource: version}
		for _, p := range e.policies {
			seenAs, matches := p.MayMatch(e.cache.Catalog, version, admission.Create)
			if matches && !p.JudgesRequester && !assigned[p] && (seenAs == version.GVK() || !e.judgesDirectly(p, versions)) {
				assigned[p] = true
				request.policies = append(request.policies, p)
			}
		}
		if version.GVK() == kinds.Pods.GVK() {
			request.replicas = sync.OnceValue(func() *policy.Replicas { return policy.NewReplicas(request.policies) })
		}
		if len(request.policies) > 0 {
			target.requests = append(target.requests, request)
			target.Resource = target.requests[0].resource
		}
	}
	return target
}

// judgesDirectly reports whether a policy matches one of the versions without the object being converted.
func (e *Evaluator) judgesDirectly(p *policy.Policy, versions []kinds.Resource) bool {
	return slices.ContainsFunc(versions, func(version kinds.Resource) bool {
		seenAs, matches := p.MayMatch(e.cache.Catalog, version, admission.Create)
		return matches && seenAs == version.GVK()
	})
}

// Replay returns what the policies would say if the object were created now. It has passed the
// server's other steps once, so they are not run again. Replay may modify the object.
func (e *Evaluator) Replay(ctx context.Context, target Target, object runtime.Object, who user.Info) Answer {
	r := e.newRequest(ctx, who)
	r.try(func() { r.replay(ctx, target, object) })
	return r.finish()
}

// replay reads with the caller's context. With the request's own, every failed read would make the request undecided,
// even one of a CRD that turns out not to be needed.
func (r *request) replay(ctx context.Context, target Target, object runtime.Object) {
	r.resource = target.Resource
	normal, err := r.cache.Normalize(ctx, target.Resource, object)
	if !r.ok(err) {
		return
	}
	r.object, r.namespace = normal, normal.GetNamespace()
	if r.cache.Redacts(target.Resource) {
		r.noteBlanked()
	}
	if r.codec, err = r.cache.Codec(ctx, target.Resource); err != nil {
		r.codec = &codec.Custom{} // The CRD only matters for a conversion, which then fails by itself.
	}
	for _, request := range target.requests {
		if request.replicas != nil {
			r.judgeBy(request.resource, request.policies, request.replicas().Validate)
		} else {
			r.judge(request.resource, request.policies)
		}
	}
}
