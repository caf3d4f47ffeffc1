package apiserver

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/apiserver/codec"
	"github.com/vapmirror/vapmirror/internal/apiserver/policy"
	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
)

// AsWritten returns what the policies say of objects that get no defaults, plugins or validation. No server asks them
// that way, but the test tools of other engines do. A create has no old object, and a delete has no other.
func (e *Evaluator) AsWritten(ctx context.Context, who user.Info, object, old *manifest.Document) Outcome {
	document := cmp.Or(object, old)
	resource, served := e.cache.Catalog.Find(document.GroupVersionKind())
	if !served {
		resource = cluster.Guess(document)
		e = e.With(cache.Changes{Guess: []kinds.Resource{resource}})
	}
	r := e.newRequest(ctx, who)
	// A policy that names another version of the kind sees the same fields under that version.
	renaming := apiextensionsv1.CustomResourceDefinitionSpec{Conversion: &apiextensionsv1.CustomResourceConversion{Strategy: apiextensionsv1.NoneConverter}}
	r.resource, r.codec = resource, &codec.Custom{Definition: &apiextensionsv1.CustomResourceDefinition{Spec: renaming}}
	if resource.Namespaced {
		r.namespace = cmp.Or(document.Namespace, e.defaultNamespace)
	}
	operation := admission.Update
	if object == nil {
		operation = admission.Delete
	} else if old == nil {
		operation = admission.Create
	}
	r.try(func() {
		written, stored, namespace := r.asWritten(object), r.asWritten(old), r.namespace
		if resource.GroupKind() == kinds.Namespaces.GroupKind() {
			namespace = document.Name
		}
		attributes := admission.NewAttributesRecord(written, stored, resource.GVK(), namespace, document.Name, resource.GVR(), "", operation, nil, false, r.user)
		judged := &policy.Request{View: r.view, Attributes: attributes, Interfaces: r.interfaces()}
		for _, p := range e.policies {
			r.findings = append(r.findings, p.Validate(r.ctx, judged)...)
		}
	})
	return Outcome{Resource: resource, Namespace: r.namespace, Answer: r.finish()}
}

// asWritten adds only what places an object, since a policy's scope rests on that. The document may be nil.
func (r *request) asWritten(document *manifest.Document) runtime.Object {
	if document == nil {
		return nil
	}
	object := &unstructured.Unstructured{}
	body, err := document.JSON()
	if !r.ok(err) || !r.ok(object.UnmarshalJSON(body)) {
		return nil
	}
	object.SetNamespace(r.namespace)
	if r.resource.GroupKind() == kinds.Namespaces.GroupKind() {
		// This fails only if the labels are no map, and a policy then sees them as they are.
		_ = unstructured.SetNestedField(object.Object, object.GetName(), "metadata", "labels", corev1.LabelMetadataName)
	}
	return object
}
