package apiserver

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/vapmirror/vapmirror/internal/apiserver/codec"
	"github.com/vapmirror/vapmirror/internal/apiserver/policy"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/report"
)

// TraceUnjudged says why each traced policy doesn't match a stored object whose kind is no Target.
func (e *Evaluator) TraceUnjudged(ctx context.Context, resource kinds.Resource, object runtime.Object, who user.Info) []report.Trace {
	r := e.newRequest(ctx, who)
	r.resource, r.object = resource, object
	r.namespace = r.metadata().GetNamespace()
	r.traceLeftOut(resource, nil)
	return r.traces
}

// traceLeftOut says why each traced policy that isn't among those which judge the request doesn't match it.
func (r *request) traceLeftOut(resource kinds.Resource, judging []*policy.Policy) {
	for _, p := range r.policies {
		if p.TracePass == nil || slices.Contains(judging, p) {
			continue
		}
		if policy.Exempt(resource) {
			r.addTraces(report.Trace{Policy: p.Definition.Name, Outcome: report.TraceUnmatched, By: report.ByResourceRules, Reason: "the API server shows no policy this kind"})
			continue
		}
		asked := policy.Request{View: r.view, Attributes: r.attributes(resource, r.object, r.old), Interfaces: codec.Interfaces(nil, r.cache.Catalog)}
		if trace, found := p.Mismatch(r.ctx, asked); found {
			r.addTraces(trace)
		}
	}
}

// addTraces keeps one trace for each policy, since a stored object may be judged in several versions.
func (r *request) addTraces(traces ...report.Trace) {
	for _, trace := range traces {
		r.traces = slices.DeleteFunc(r.traces, func(earlier report.Trace) bool { return earlier.Policy == trace.Policy })
		r.traces = append(r.traces, trace)
	}
}
