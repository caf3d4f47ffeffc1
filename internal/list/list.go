// Package list holds a list of either kind, an Allowlist or a Denylist, as one type, and converts between that type
// and the objects in which a list is published. Below it, pattern says which keys an entry covers, and packed
// divides a long list into shards.
package list

import (
	"encoding/json"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/util/jsonerr"
)

// Spec is the content of a list of either kind, whether it is published as one object or as shards. The fields are
// described in v1alpha1.AllowlistSpec and v1alpha1.DenylistSpec.
type Spec struct {
	Entries     v1alpha1.Entries
	Keep        map[string]bool
	ValidUntil  metav1.Time
	ConfirmedAt *metav1.Time
	Narrowed    bool
	Exceptions  []v1alpha1.Exception
	Revision    string
	Match       v1alpha1.Match
	// Lengths and Within are the index, which pattern.Index fills in. Only a Denylist has a Within.
	Lengths []int32
	Within  map[string]string
}

// DeepCopy returns a copy that shares nothing with the list.
func (s *Spec) DeepCopy() *Spec {
	return (*Spec)((*v1alpha1.DenylistSpec)(s).DeepCopy()) // That type has the same fields, and generated code to copy them.
}

// Object is an Allowlist or a Denylist.
type Object interface {
	runtime.Object
	metav1.Object
}

// Decode returns the content of an Allowlist or a Denylist, typed or unstructured. The result shares its maps
// and slices with a typed object.
func Decode(object Object) (*Spec, error) {
	switch object := object.(type) {
	case *v1alpha1.Allowlist:
		s := &object.Spec
		return &Spec{
			Entries: s.Entries, Keep: s.Keep, ValidUntil: s.ValidUntil, ConfirmedAt: s.ConfirmedAt, Narrowed: s.Narrowed,
			Exceptions: s.Exceptions, Revision: s.Revision, Match: s.Match, Lengths: s.Lengths,
		}, nil
	case *v1alpha1.Denylist:
		return new(Spec(object.Spec)), nil
	case *unstructured.Unstructured:
		typed, err := toTyped(object)
		if err != nil {
			return nil, fmt.Errorf("%s %s: %w", object.GetKind(), object.GetName(), err)
		}
		return Decode(typed)
	default:
		return nil, fmt.Errorf("a %T is neither an Allowlist nor a Denylist", object)
	}
}

func toTyped(object *unstructured.Unstructured) (Object, error) {
	var typed Object
	switch v1alpha1.ListKind(object.GetKind()) {
	case v1alpha1.KindAllowlist:
		typed = &v1alpha1.Allowlist{}
	case v1alpha1.KindDenylist:
		typed = &v1alpha1.Denylist{}
	default:
		return nil, errors.New("it is neither an Allowlist nor a Denylist")
	}
	text, err := json.Marshal(object)
	if err != nil {
		return nil, err
	}
	return typed, jsonerr.Unmarshal(text, typed)
}

// NewObject returns the object of that kind in which a list is published. It shares its maps and slices with the list.
func NewObject(kind v1alpha1.ListKind, metadata metav1.ObjectMeta, s *Spec) Object {
	typeMeta := metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: string(kind.OrDefault())}
	if kind == v1alpha1.KindDenylist {
		return &v1alpha1.Denylist{TypeMeta: typeMeta, ObjectMeta: metadata, Spec: v1alpha1.DenylistSpec(*s)}
	}
	return &v1alpha1.Allowlist{TypeMeta: typeMeta, ObjectMeta: metadata, Spec: v1alpha1.AllowlistSpec{
		Entries: s.Entries, Keep: s.Keep, ValidUntil: s.ValidUntil, ConfirmedAt: s.ConfirmedAt, Narrowed: s.Narrowed,
		Exceptions: s.Exceptions, Revision: s.Revision, Match: s.Match, Lengths: s.Lengths,
	}}
}

// Metadata returns the metadata that the controller gives a mirror's list.
func Metadata(mirror string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: mirror, Labels: map[string]string{v1alpha1.ManagedByLabel: v1alpha1.ManagedByValue}}
}
