package cluster

import (
	"errors"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/util/jsonerr"
)

func (f *Files) decode(document *manifest.Document, resource kinds.Resource) (runtime.Object, error) {
	object, err := scheme.Scheme.New(document.GroupVersionKind())
	switch {
	case err == nil:
	case document.GroupVersionKind() == kinds.CRDs.GVK():
		object = &apiextensionsv1.CustomResourceDefinition{}
	default:
		object = &unstructured.Unstructured{}
		// An untyped object accepts metadata of any type. Check the metadata here, while an error can still name the
		// file.
		if err := decodeInto(document, &metav1.PartialObjectMetadata{}); err != nil {
			return nil, err
		}
	}
	if err := decodeInto(document, object); err != nil {
		return nil, err
	}
	metadata, err := meta.Accessor(object)
	if err != nil {
		return nil, document.Errorf("", "%w", err)
	}
	metadata.SetNamespace(namespaceOf(document, resource))
	if f.leased[document] {
		renewLease(object, f.about.TakenAt, f.about.Time)
	}
	return object, nil
}

// decodeInto names the file, the line and the object in its error.
func decodeInto(document *manifest.Document, into any) error {
	err := document.Decode(into)
	if err == nil {
		return nil
	}
	path := ""
	if mistyped, ok := errors.AsType[*jsonerr.FieldError](err); ok {
		path = mistyped.Path
	}
	return document.Errorf(path, "%s %s: %w", document.Kind, document.Name, err)
}

// requireOwnKindsDecode refuses a list or a mirror that has a field of the wrong type, which no cluster could hold. A
// policy reads its param untyped, so it would otherwise give a verdict from such a list without complaint.
func (f *Files) requireOwnKindsDecode() error {
	var faults []error
	for _, document := range f.byKind[kinds.Allowlists.GroupKind()].documents {
		faults = append(faults, decodeInto(document, &v1alpha1.Allowlist{}))
	}
	for _, document := range f.byKind[kinds.Denylists.GroupKind()].documents {
		faults = append(faults, decodeInto(document, &v1alpha1.Denylist{}))
	}
	for _, document := range f.byKind[kinds.Mirrors.GroupKind()].documents {
		faults = append(faults, decodeInto(document, &v1alpha1.InventoryMirror{}))
	}
	return errors.Join(faults...)
}
