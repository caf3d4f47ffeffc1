package pattern

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/kubernetes/scheme"
)

// typeSet is a set of JSON's types.
type typeSet uint8

const (
	stringType typeSet = 1 << iota
	intType
	doubleType
	boolType
	nullType
	listType
	mapType
	anyType = mapType<<1 - 1
)

// Shape is what the API server guarantees about a value's type. The zero Shape guarantees nothing.
type Shape struct {
	// goTypes are those that the value may have. There are none if it may be anything.
	goTypes []reflect.Type
	lacks   typeSet
	present bool
	// untyped says that Kubernetes' type checker would warn of the value, unless it is read through dyn.
	untyped bool
	// labels says that the value is an object's labels, or one of them.
	labels bool
}

// customObject is what every kind has. Its other fields are unknown.
type customObject struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
}

// ShapeOf returns the shape of an object that has one of the kinds. An empty version stands for any. Unless all are
// built in, only the metadata is known. The shape of Pod also serves for a Pod's template.
func ShapeOf(kinds ...schema.GroupVersionKind) Shape {
	custom := Shape{goTypes: []reflect.Type{reflect.TypeFor[customObject]()}}
	var goTypes []reflect.Type
	for _, kind := range kinds {
		before := len(goTypes)
		for known, goType := range scheme.Scheme.AllKnownTypes() {
			if known.GroupKind() == kind.GroupKind() && (kind.Version == "" || kind.Version == known.Version) {
				goTypes = append(goTypes, goType)
			}
		}
		if len(goTypes) == before {
			return custom
		}
	}
	if len(goTypes) == 0 {
		return custom
	}
	return shapeOfTypes(goTypes)
}

// Field returns the shape of a field or of a map's value. A field that no type has may be anything, since a later
// version of Kubernetes may add it.
func (s Shape) Field(name string) Shape {
	var goTypes []reflect.Type
	present, nullable, untyped := true, false, s.untyped
	for _, parent := range s.goTypes {
		if parent.Kind() == reflect.Map {
			goTypes, present = append(goTypes, parent.Elem()), false
			continue
		}
		field, found := fieldOf(parent, name)
		if !found {
			present, untyped = false, true
			continue
		}
		goTypes = append(goTypes, field.Type)
		omitted := isOmitted(field)
		present = present && !omitted && name != "status" // A template has no status.
		nullable = nullable || !omitted && isNilable(field.Type) && (parent != reflect.TypeFor[corev1.PodSpec]() || name != "containers")
	}
	shape := shapeOfTypes(goTypes)
	shape.present, shape.untyped = present && len(goTypes) > 0, shape.untyped || untyped || nullable
	shape.labels = s.labels || name == "labels" && s.is(reflect.TypeFor[metav1.ObjectMeta]())
	if nullable {
		shape.lacks &^= nullType
	}
	return shape
}

// Item returns the shape of a list's items, as for foreach.
func (s Shape) Item() Shape {
	var goTypes []reflect.Type
	for _, list := range s.goTypes {
		if list.Kind() == reflect.Slice {
			goTypes = append(goTypes, list.Elem())
		}
	}
	return shapeOfTypes(goTypes)
}

func shapeOfTypes(goTypes []reflect.Type) Shape {
	shape := Shape{lacks: anyType}
	for _, goType := range goTypes {
		if goType.Kind() == reflect.Pointer {
			goType = goType.Elem()
		}
		shape.goTypes = append(shape.goTypes, goType)
		shape.lacks &^= typesOf(goType)
		shape.untyped = shape.untyped || confusesChecker(goType)
	}
	if len(goTypes) == 0 || shape.lacks == 0 {
		return Shape{untyped: true}
	}
	shape.untyped = shape.untyped || !slices.Contains([]typeSet{stringType, intType, boolType, listType, mapType}, shape.types())
	return shape
}

func (s Shape) types() typeSet { return anyType &^ s.lacks }

func (s Shape) isOpen() bool { return len(s.goTypes) == 0 }

func (s Shape) is(goTypes ...reflect.Type) bool {
	return !s.isOpen() && !slices.ContainsFunc(s.goTypes, func(t reflect.Type) bool { return !slices.Contains(goTypes, t) })
}

func (s Shape) isQuantity() bool { return s.is(reflect.TypeFor[resource.Quantity]()) }

// mayHold is false for some strings that the API server would refuse there. The text is a whole pattern, such as "a | b".
func (s Shape) mayHold(text string) bool {
	switch {
	case s.labels:
		return len(validation.IsValidLabelValue(text)) == 0
	case s.isQuantity():
		_, err := resource.ParseQuantity(text)
		return err == nil
	case s.is(reflect.TypeFor[corev1.SeccompProfileType](), reflect.TypeFor[corev1.AppArmorProfileType](), reflect.TypeFor[corev1.ProcMountType](),
		reflect.TypeFor[corev1.PullPolicy](), reflect.TypeFor[corev1.ServiceType](), reflect.TypeFor[corev1.Protocol]()):
		return !strings.ContainsAny(text, "|&!<>")
	default:
		return true
	}
}

func typesOf(goType reflect.Type) typeSet {
	switch kind := goType.Kind(); {
	case goType == reflect.TypeFor[resource.Quantity](), goType == reflect.TypeFor[[]byte]():
		return stringType
	case goType == reflect.TypeFor[intstr.IntOrString]():
		return stringType | intType
	case writesItself(goType):
		return anyType
	case kind == reflect.String:
		return stringType
	case kind == reflect.Bool:
		return boolType
	case kind == reflect.Int32, kind == reflect.Int64:
		return intType
	case kind == reflect.Slice:
		return listType
	case kind == reflect.Struct, kind == reflect.Map:
		return mapType
	default:
		return anyType
	}
}

func writesItself(goType reflect.Type) bool {
	return reflect.PointerTo(goType).Implements(reflect.TypeFor[json.Marshaler]())
}

// confusesChecker reports whether the type checker lacks the type, as with a quantity, or takes it for another than
// the value has, as with bytes. It then also lacks a list or a map of that type.
func confusesChecker(goType reflect.Type) bool {
	return goType == reflect.TypeFor[[]byte]() || writesItself(goType) || isNilable(goType) && confusesChecker(goType.Elem())
}

func isNilable(goType reflect.Type) bool {
	return slices.Contains([]reflect.Kind{reflect.Pointer, reflect.Slice, reflect.Map}, goType.Kind())
}

// isOmitted reports whether JSON leaves the field out when it is empty. omitempty doesn't do that to a struct.
func isOmitted(field reflect.StructField) bool {
	tag := field.Tag.Get("json")
	return strings.Contains(tag, ",omitzero") || strings.Contains(tag, ",omitempty") && field.Type.Kind() != reflect.Struct
}

func fieldOf(parent reflect.Type, name string) (reflect.StructField, bool) {
	if parent.Kind() != reflect.Struct || writesItself(parent) {
		return reflect.StructField{}, false
	}
	for field := range parent.Fields() {
		written, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if written == "" && field.Anonymous {
			if inner, found := fieldOf(field.Type, name); found {
				return inner, true
			}
		} else if written == name && name != "" && name != "-" {
			return field, true
		}
	}
	return reflect.StructField{}, false
}
