package cache

import (
	"encoding/json"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/util/jsonerr"
)

// IdentityOf returns an object's kind, namespace and name.
func IdentityOf(object Object) kinds.Identity {
	return kinds.Identity{Kind: object.GetObjectKind().GroupVersionKind().GroupKind(), Namespace: object.GetNamespace(), Name: object.GetName()}
}

// Typed converts a custom object, which a cache holds unstructured, to its Go type.
func Typed[T any](object Object) (*T, error) {
	text, err := json.Marshal(object)
	if err != nil {
		return nil, err
	}
	typed := new(T)
	if err := jsonerr.Unmarshal(text, typed); err != nil {
		return nil, fmt.Errorf("%s %s: %w", object.GetObjectKind().GroupVersionKind().Kind, object.GetName(), err)
	}
	return typed, nil
}

// Untyped is the reverse of Typed.
func Untyped(object runtime.Object) (Object, error) {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	return &unstructured.Unstructured{Object: content}, err
}
