package variable

import (
	"encoding/json"
	"reflect"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/vapmirror/vapmirror/internal/input/kinds"
)

// Type is what is known of a value's type in JSON.
type Type int

// The values of Type.
const (
	Unknown Type = iota
	Null
	String
	Int
	Bool
	List
	Map
)

// Schema holds the Go type of a value in each kind that a rule matches. It is nil if that isn't known for one of them.
type Schema []reflect.Type

// SchemaOf returns the schema of an object that has one of the kinds. Of a custom kind, only the metadata is known.
func SchemaOf(objectKinds ...schema.GroupVersionKind) Schema {
	var s Schema
	for _, kind := range objectKinds {
		t, ok := scheme.Scheme.AllKnownTypes()[kind]
		if !ok {
			return Schema{reflect.TypeFor[metav1.PartialObjectMetadata]()}
		}
		s = append(s, t)
	}
	return s
}

// field leaves out the kinds that lack the field, since they never give a value.
func (s Schema) field(name string) Schema {
	var fields Schema
	for _, t := range s {
		switch {
		case typeOf(t) != Map:
			return nil
		case t.Kind() == reflect.Map:
			fields = append(fields, indirect(t.Elem()))
		default:
			if field, ok := kinds.FieldsOf(t)[name]; ok {
				fields = append(fields, indirect(field))
			}
		}
	}
	return fields
}

func (s Schema) item() Schema {
	if s.jsonType() != List {
		return nil
	}
	var items Schema
	for _, t := range s {
		items = append(items, indirect(t.Elem()))
	}
	return items
}

func (s Schema) jsonType() Type {
	if len(s) == 0 {
		return Unknown
	}
	for _, t := range s[1:] {
		if typeOf(t) != typeOf(s[0]) {
			return Unknown
		}
	}
	return typeOf(s[0])
}

func indirect(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}

func typeOf(t reflect.Type) Type {
	switch {
	case t == reflect.TypeFor[resource.Quantity](), t == reflect.TypeFor[[]byte]():
		return String
	case reflect.PointerTo(t).Implements(reflect.TypeFor[json.Marshaler]()):
		return Unknown
	}
	switch t.Kind() {
	case reflect.String:
		return String
	case reflect.Int32, reflect.Int64:
		return Int
	case reflect.Bool:
		return Bool
	case reflect.Slice:
		return List
	case reflect.Map, reflect.Struct:
		return Map
	default:
		return Unknown
	}
}
