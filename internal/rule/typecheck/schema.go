package typecheck

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/google/cel-go/common/types"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/util/suggest"
)

// schema tells the checker the fields of Kubernetes' objects. It reads their Go types, from which the server makes the
// values that an expression gets. OpenAPI differs from those: for example, it has a time stamp where the value is a
// string.
type schema struct {
	types.Provider
	// objects holds, by the name of a CEL type, the Go types that a value of it may have.
	objects        map[string][]reflect.Type
	variables      map[string]*types.Type
	extendsPodSpec bool
}

var (
	variablesType = types.NewObjectType("kubernetes.variables")
	anyKind       = reflect.TypeFor[metav1.PartialObjectMetadata]()
	podSpec       = reflect.TypeFor[corev1.PodSpec]()
	marshaler     = reflect.TypeFor[json.Marshaler]()
)

func newSchema(others types.Provider, extendsPodSpec bool) *schema {
	return &schema{Provider: others, objects: map[string][]reflect.Type{}, variables: map[string]*types.Type{}, extendsPodSpec: extendsPodSpec}
}

// FindStructType implements types.Provider.
func (s *schema) FindStructType(name string) (*types.Type, bool) {
	if s.objects[name] == nil && name != variablesType.TypeName() {
		return s.Provider.FindStructType(name)
	}
	return types.NewTypeTypeWithParam(types.NewObjectType(name)), true
}

// FindStructFieldType implements types.Provider. An unknown field is dyn here, and the review reports it.
func (s *schema) FindStructFieldType(name, field string) (*types.FieldType, bool) {
	t := types.DynType
	if s.objects[name] != nil {
		t, _ = s.field(types.NewObjectType(name), field)
	} else if name == variablesType.TypeName() && s.variables[field] != nil {
		t = s.variables[field]
	}
	return &types.FieldType{Type: t}, true
}

func (s *schema) isObject(t *types.Type) bool { return s.objects[t.TypeName()] != nil }

// object returns the type of a value that has any of those Go types.
func (s *schema) object(goTypes []reflect.Type) *types.Type {
	byName := map[string]reflect.Type{}
	for _, t := range goTypes {
		byName[path.Base(path.Dir(t.PkgPath()))+"/"+t.String()] = t // As in core/v1.Pod.
	}
	name := strings.Join(slices.Sorted(maps.Keys(byName)), "|")
	s.objects[name] = slices.Collect(maps.Values(byName))
	return types.NewObjectType(name)
}

func (s *schema) typeOf(t reflect.Type) *types.Type {
	switch kind := t.Kind(); {
	case reflect.PointerTo(t).Implements(marshaler): // Such as a quantity, a time, or a port that may be a name.
		return types.DynType
	case kind == reflect.Pointer:
		return s.typeOf(t.Elem())
	case kind == reflect.Struct:
		return s.object([]reflect.Type{t})
	case kind == reflect.Map:
		return types.NewMapType(types.StringType, s.typeOf(t.Elem()))
	case kind == reflect.String, kind == reflect.Slice && t.Elem().Kind() == reflect.Uint8: // Bytes come in base64.
		return types.StringType
	case kind == reflect.Slice:
		return types.NewListType(s.typeOf(t.Elem()))
	case kind == reflect.Bool:
		return types.BoolType
	case kind == reflect.Int32, kind == reflect.Int64:
		return types.IntType
	default:
		return types.DynType
	}
}

// field returns the type of an object's field. If none of its Go types has that field, in any supported
// version of Kubernetes, it returns dyn and the fault.
func (s *schema) field(object *types.Type, name string) (t *types.Type, fault string) {
	goTypes := s.objects[object.TypeName()]
	var found []*types.Type
	var names []string
	for _, goType := range goTypes {
		fields := kinds.FieldsOf(goType)
		if field, has := fields[name]; has {
			found = append(found, s.typeOf(field))
		} else if goType == anyKind || wasRemoved(goType, name) {
			found = append(found, types.DynType)
		}
		names = slices.AppendSeq(names, maps.Keys(fields))
	}
	if len(found) > 0 {
		return s.join(found...), ""
	}
	fault = fmt.Sprintf("unknown field %q", name)
	if len(goTypes) == 1 {
		fault += " of " + goTypes[0].Name()
	}
	switch meant := suggest.Misspelling(name, names); {
	case meant != "":
		return types.DynType, fmt.Sprintf("%s; did you mean %q?", fault, meant)
	case s.extendsPodSpec && slices.Contains(goTypes, podSpec):
		return types.DynType, ""
	default:
		return types.DynType, fault + "; if a later Kubernetes has it, put what stands before it in dyn(...)"
	}
}

// wasRemoved reports whether a field that the Go type lacks is in an earlier version of Kubernetes that we support.
func wasRemoved(t reflect.Type, field string) bool {
	model, ok := reflect.TypeAssert[interface{ OpenAPIModelName() string }](reflect.New(t))
	if ok {
		_, ok = kinds.FieldSpan(model.OpenAPIModelName(), field)
	}
	return ok
}
