package apiserver

import (
	"cmp"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/endpoints/deprecation"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/utils/ptr"

	"github.com/vapmirror/vapmirror/internal/apiserver/codec"
	"github.com/vapmirror/vapmirror/internal/apiserver/registry"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/report"
)

// maxRequestBytes is the server's limit on a request's body.
const maxRequestBytes = 3 << 20

// resolve finds what kubectl would send for the document, and to which resource.
func (r *request) resolve(document *manifest.Document) bool {
	gvk := document.GroupVersionKind()
	resource, served := r.cache.Catalog.Find(gvk)
	if !served {
		if r.ok(r.cache.Unavailable[gvk.GroupVersion()]) {
			hint, noSchema := r.explainUnserved(gvk)
			r.add(report.Finding{
				Stage: report.StageDecode, Severity: report.SeverityDeny, Path: "kind", Hint: hint, NoSchema: noSchema,
				Message: fmt.Sprintf("no matches for kind %q in version %q", document.Kind, document.APIVersion),
			})
		}
		return false
	}
	r.resource = resource
	if resource.Namespaced {
		r.namespace = cmp.Or(document.Namespace, r.defaultNamespace)
		// The scope of a kind without a CRD is only a guess.
		if document.Namespace == "" && document.Rendered != nil && document.Rendered.NoDefaultNamespace && !resource.Guessed {
			r.add(report.Finding{
				Stage: report.StageInput, Severity: report.SeverityDeny, Path: "metadata.namespace",
				Message: "it names no namespace, and its deployer gives it none", Hint: "set its namespace, or the Kustomization's targetNamespace",
			})
		}
	}
	var err error
	if r.body, err = document.JSON(); err == nil {
		r.codec, err = r.cache.Codec(r.ctx, resource)
	}
	return r.ok(err)
}

// decode reads a body strictly, as kubectl asks the server to.
func (r *request) decode(body []byte) bool {
	r.stage = report.StageDecode
	if len(body) > maxRequestBytes {
		r.refuse(report.Finding{Stage: r.stage}, fmt.Errorf("request entity too large: limit is %d", maxRequestBytes))
		return false
	}
	object, unknown, err := r.codec.Decode(body, r.resource.GVK())
	if wrapped, name := codec.WrapIntegers(body, r.resource.GVK(), err); wrapped != nil && (r.method.serverSide || r.isStored(name)) {
		return r.decode(wrapped)
	}
	if custom, ok := r.codec.(*codec.Custom); ok {
		for _, path := range unknown {
			r.unknownField(path, custom.Suggest(r.resource.Version, path))
		}
	} else if err != nil || len(unknown) > 0 || r.cache.Emulated < kinds.Newest {
		if object, err = r.inspect(body, err); object == nil && err == nil {
			return false
		}
	}
	if err == nil {
		r.warnOfDeprecation(object)
		r.object, err = r.codec.ToHub(object)
	}
	if err != nil {
		r.refuse(report.Finding{Stage: r.stage}, err)
		return false
	}
	r.metadata().SetNamespace(r.namespace)
	if r.old == nil {
		rest.WipeObjectMetaSystemFields(r.metadata())
	}
	return true
}

// isStored reports whether the state is known to hold the object, so that kubectl apply would send a patch.
func (r *request) isStored(name string) bool {
	if name == "" || !r.resource.Stored {
		return false
	}
	stored, err := r.cache.Stored(r.ctx, r.resource, r.namespace, name)
	return err == nil && stored != nil
}

// inspect reports each field that doesn't fit, and decodes the rest. It gives no object if a value has the wrong type.
func (r *request) inspect(body []byte, decodeErr error) (runtime.Object, error) {
	inspection, err := codec.Inspect(body, r.resource.GVK(), r.cache.Emulated)
	if err != nil {
		return nil, cmp.Or(decodeErr, err)
	}
	mistyped := false
	for _, fault := range inspection.Faults {
		if fault.Err == nil {
			r.unknownField(fault.Path, fault.Hint)
			continue
		}
		if !mistyped { // The server names only the first, and in its own words.
			fault.Err = cmp.Or(decodeErr, fault.Err)
		}
		mistyped = true
		r.findings = append(r.findings, report.Finding{Stage: r.stage, Severity: report.SeverityDeny, Path: fault.Path, Message: fault.Err.Error(), Hint: fault.Hint})
	}
	for _, path := range inspection.Removed {
		r.leaveOut(report.AboutStep, r.resource.Kind+" "+path, "the field has since been removed from Kubernetes")
		r.add(report.Finding{Stage: r.stage, Severity: report.SeverityInfo, Path: path, Message: path + " has since been removed from Kubernetes, and was not checked"})
	}
	if mistyped {
		return nil, nil //nolint:nilnil // The findings say why.
	}
	object, _, err := r.codec.Decode(inspection.Body, r.resource.GVK())
	return object, err
}

func (r *request) unknownField(path, hint string) {
	r.add(report.Finding{Stage: report.StageDecode, Severity: r.unknownFields, Path: path, Message: fmt.Sprintf("unknown field %q", path), Hint: hint})
}

func (r *request) warnOfDeprecation(object runtime.Object) {
	custom, isCustom := r.codec.(*codec.Custom)
	if !isCustom && deprecation.IsDeprecated(object, 1, int(r.cache.Emulated)) {
		r.AddWarning("", deprecation.WarningMessage(object))
	}
	if !isCustom || custom.Definition == nil {
		return
	}
	for _, version := range custom.Definition.Spec.Versions {
		if version.Name == r.resource.Version && version.Deprecated {
			r.AddWarning("", ptr.Deref(version.DeprecationWarning, r.resource.APIVersion()+" "+r.resource.Kind+" is deprecated"))
		}
	}
}

func describeNoSchema(err error, resource kinds.Resource) error {
	if errors.Is(err, registry.ErrNoSchema) {
		return fmt.Errorf("%s in %s can't be validated: %w", resource.Kind, resource.APIVersion(), err)
	}
	return err
}
