package codec

import (
	"encoding/base64"
	"encoding/json"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/vapmirror/vapmirror/internal/input/kinds"
)

// These are pairs of a small and a large value, for each type other than plain text that a field may have.
var (
	numbers = [2]any{int64(1), int64(32000)}
	flags   = [2]any{false, true}
	objects = [2]any{map[string]any{}, map[string]any{}}
	arrays  = [2]any{[]any{}, []any{}}

	standIns     = [][2]any{numbers, flags, {"1s", "9h"}, {"2000-01-01T00:00:00Z", "2100-01-01T00:00:00Z"}, objects, arrays}
	bySchemaType = map[string][2]any{"integer": numbers, "number": numbers, "boolean": flags, "object": objects, "array": arrays}
)

// StandIns returns a small and a large value of the type that the kind's schema has at a path. typed is false if the
// given value needs no replacing: it isn't text, or the schema takes text there or doesn't say.
func (c *Custom) StandIns(version string, path []string, value any) (values [2]any, typed bool) {
	shape := c.Structural[version]
	for i := 0; i < len(path) && shape != nil; i++ {
		if child, found := shape.Properties[path[i]]; found {
			shape = &child
		} else if shape.AdditionalProperties != nil {
			shape = shape.AdditionalProperties.Structural
		} else {
			shape = shape.Items
		}
	}
	if _, isText := value.(string); !isText || shape == nil {
		return values, false
	}
	values, typed = bySchemaType[shape.Type]
	return values, typed
}

// StandIns returns two values, far apart, that decode as the field of a built-in kind at that path. Both are
// the given value if that decodes, or if the kind has no such field.
func StandIns(gvk schema.GroupVersionKind, path []string, value any) [2]any {
	object, err := Scheme().New(gvk)
	if err != nil {
		return [2]any{value, value}
	}
	t := typeAt(reflect.TypeOf(object), path)
	decodes := func(value any) bool {
		text, err := json.Marshal(value)
		return t == nil || err == nil && utiljson.Unmarshal(text, reflect.New(t).Interface()) == nil
	}
	if text, isText := value.(string); isText && t == reflect.TypeFor[[]byte]() {
		value = base64.StdEncoding.EncodeToString([]byte(text))
	}
	if i := slices.IndexFunc(standIns, func(pair [2]any) bool { return decodes(pair[0]) }); i >= 0 && !decodes(value) {
		return standIns[i]
	}
	return [2]any{value, value}
}

func typeAt(t reflect.Type, path []string) reflect.Type {
	for t != nil && t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch {
	case t == nil || len(path) == 0:
		return t
	case t.Kind() == reflect.Struct:
		return typeAt(kinds.FieldsOf(t)[path[0]], path[1:])
	case t.Kind() == reflect.Map || t.Kind() == reflect.Slice:
		return typeAt(t.Elem(), path[1:])
	default:
		return nil
	}
}
