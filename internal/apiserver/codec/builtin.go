package codec

import (
	"errors"
	"fmt"
	"reflect"
	"sync"

	apiextensions "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/install"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	apiregistration "k8s.io/kube-aggregator/pkg/apis/apiregistration/install"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
	kjson "sigs.k8s.io/json"

	"github.com/vapmirror/vapmirror/internal/input/manifest/quick"

	// Kubernetes registers its kinds, with their defaults and conversions, on import.
	_ "k8s.io/kubernetes/pkg/apis/admissionregistration/install"
	_ "k8s.io/kubernetes/pkg/apis/apiserverinternal/install"
	_ "k8s.io/kubernetes/pkg/apis/apps/install"
	_ "k8s.io/kubernetes/pkg/apis/authentication/install"
	_ "k8s.io/kubernetes/pkg/apis/authorization/install"
	_ "k8s.io/kubernetes/pkg/apis/autoscaling/install"
	_ "k8s.io/kubernetes/pkg/apis/batch/install"
	_ "k8s.io/kubernetes/pkg/apis/certificates/install"
	_ "k8s.io/kubernetes/pkg/apis/coordination/install"
	_ "k8s.io/kubernetes/pkg/apis/core/install"
	_ "k8s.io/kubernetes/pkg/apis/discovery/install"
	_ "k8s.io/kubernetes/pkg/apis/events/install"
	_ "k8s.io/kubernetes/pkg/apis/flowcontrol/install"
	_ "k8s.io/kubernetes/pkg/apis/lifecycle/install"
	_ "k8s.io/kubernetes/pkg/apis/networking/install"
	_ "k8s.io/kubernetes/pkg/apis/node/install"
	_ "k8s.io/kubernetes/pkg/apis/policy/install"
	_ "k8s.io/kubernetes/pkg/apis/rbac/install"
	_ "k8s.io/kubernetes/pkg/apis/resource/install"
	_ "k8s.io/kubernetes/pkg/apis/scheduling/install"
	_ "k8s.io/kubernetes/pkg/apis/storage/install"
	_ "k8s.io/kubernetes/pkg/apis/storagemigration/install"
)

// Scheme returns the API server's scheme, with the two groups that it serves through other servers.
var Scheme = sync.OnceValue(func() *runtime.Scheme {
	apiextensions.Install(legacyscheme.Scheme)
	apiregistration.Install(legacyscheme.Scheme)
	return legacyscheme.Scheme
})

// IsBuiltin reports whether Builtin handles a kind.
func IsBuiltin(gvk schema.GroupVersionKind) bool { return Scheme().Recognizes(gvk) }

// Builtin returns the codec of all built-in kinds.
func Builtin() Codec { return builtin{Scheme()} }

type builtin struct {
	*runtime.Scheme
}

func (b builtin) Decode(data []byte, gvk schema.GroupVersionKind) (runtime.Object, []string, error) {
	object, err := b.New(gvk)
	if err != nil {
		return nil, nil, err
	}
	var faults []error
	if !quick.Decode(data, object) {
		faults, err = kjson.UnmarshalStrict(data, object, kjson.DisallowUnknownFields)
	}
	if err != nil {
		return nil, nil, undecodable(gvk, err)
	}
	var unknown []string
	for _, fault := range faults {
		if field, ok := errors.AsType[kjson.FieldError](fault); ok {
			unknown = append(unknown, field.FieldPath())
		}
	}
	b.Default(object)
	return object, unknown, nil
}

func (b builtin) Adopt(object runtime.Object) (runtime.Object, error) {
	if untyped, ok := object.(*unstructured.Unstructured); ok {
		typed, err := b.New(untyped.GroupVersionKind())
		if err != nil {
			return nil, err
		}
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(untyped.Object, typed); err != nil {
			return nil, err
		}
		object = typed
	}
	b.Default(object)
	return object, nil
}

func (b builtin) ToHub(object runtime.Object) (runtime.Object, error) {
	return b.UnsafeConvertToVersion(object, runtime.InternalGroupVersioner)
}

// Convert goes through the hub, since there are no conversions between two served versions.
func (b builtin) Convert(in, out, context any) error {
	object, ok := in.(runtime.Object)
	if !ok {
		return fmt.Errorf("can't convert a %T", in)
	}
	hub, err := b.ToHub(object)
	if err != nil {
		return err
	}
	if reflect.TypeOf(hub) == reflect.TypeOf(out) {
		reflect.ValueOf(out).Elem().Set(reflect.ValueOf(hub).Elem())
		return nil
	}
	return b.Scheme.Convert(hub, out, context)
}
