package apiserver

import (
	"context"
	"slices"

	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/apiserver/codec"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/report"
)

// Parse returns a document as the server would store it if no admission plugin or policy ran. The object is nil if
// there are findings, which are the reasons that the server would refuse it.
func (e *Evaluator) Parse(ctx context.Context, document *manifest.Document) (cache.Object, []report.Finding) {
	r := e.newRequest(ctx, User(""))
	return r.validateAlone(func() bool { return r.resolve(document) && r.decode(r.body) })
}

// Accept is Parse for an object of a built-in kind that the program itself made.
func (e *Evaluator) Accept(ctx context.Context, resource kinds.Resource, object cache.Object) (cache.Object, []report.Finding) {
	r := e.newRequest(ctx, User(""))
	r.resource, r.codec, r.namespace = resource, codec.Builtin(), object.GetNamespace()
	return r.validateAlone(func() bool {
		own := object.DeepCopyObject()
		r.codec.Default(own)
		var err error
		r.object, err = r.codec.ToHub(own)
		return r.ok(err)
	})
}

func (r *request) validateAlone(decode func() bool) (object cache.Object, findings []report.Finding) {
	r.try(func() {
		if !decode() {
			return
		}
		r.schemaOptional = true
		r.validate()
		var err error
		object, err = r.versioned()
		r.ok(err)
	})
	findings = slices.DeleteFunc(r.finish().Findings, func(f report.Finding) bool { return f.Severity == report.SeverityInfo })
	if len(findings) > 0 {
		return nil, findings
	}
	return object, nil
}
