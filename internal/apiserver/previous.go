package apiserver

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/report"
)

// stored returns the object that the request would update, or nil.
func (r *request) stored(name string) (cache.Object, error) {
	if r.previous == nil {
		return r.cache.Stored(r.ctx, r.resource, r.namespace, name)
	}
	object := r.previousObject()
	if object == nil {
		what := report.Object{Kind: r.resource.Kind, Namespace: r.namespace, Name: name}
		r.leaveOut(report.AboutState, "the earlier "+what.String(), "it is invalid or can't be converted, so no update of it was judged")
	}
	return object, nil
}

// previousObject returns nil for a manifest that the server can't have stored. To mend such a one is no update.
func (r *request) previousObject() cache.Object {
	// A request of its own, so that its faults don't leave this one undecided.
	past := r.newRequest(r.ctx, User(""))
	past.unknownFields = report.SeverityInfo
	valid, _ := past.validateAlone(func() bool { return past.resolve(r.previous) && past.decode(past.body) })
	written := &unstructured.Unstructured{}
	if valid == nil || written.UnmarshalJSON(past.body) != nil {
		return nil
	}
	written.SetNamespace(r.namespace)
	written.SetResourceVersion("")
	object, _ := r.cache.Normalize(past.ctx, r.resource, written) // It is nil after an error.
	return object
}

// isOldRedacted reports whether the stored object lacks its secret values, as one from a snapshot does.
func (r *request) isOldRedacted() bool { return r.previous == nil && r.cache.Redacts(r.resource) }
