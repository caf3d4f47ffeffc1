package codec

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/kube-openapi/pkg/util"

	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/util/suggest"
)

// Fault is one field that doesn't fit its kind.
type Fault struct {
	Path string
	// Err is set for a value of the wrong type. Otherwise the field is unknown.
	Err  error
	Hint string
}

// Inspection adds what the decoder doesn't report: the path of each faulty field, and the fields that
// an older version of Kubernetes doesn't have.
type Inspection struct {
	Faults []Fault
	// Removed are the paths of fields that the chosen version has, but that the Kubernetes we link has removed.
	Removed []string
	// Body is the object without its unknown and removed fields.
	Body []byte

	version kinds.Minor
}

// Inspect compares a body with the Go type of a built-in kind, as of a Kubernetes version.
func Inspect(data []byte, gvk schema.GroupVersionKind, version kinds.Minor) (*Inspection, error) {
	object, err := Scheme().New(gvk)
	if err != nil {
		return nil, err
	}
	var body any
	if err := utiljson.Unmarshal(data, &body); err != nil {
		return nil, err
	}
	inspection := &Inspection{version: version}
	inspection.walk(body, reflect.TypeOf(object), "")
	for i, fault := range inspection.Faults {
		if fault.Err != nil {
			inspection.Faults[i].Err = undecodable(gvk, fault.Err)
		}
	}
	inspection.Body, err = json.Marshal(body)
	return inspection, err
}

var unmarshaler = reflect.TypeFor[json.Unmarshaler]()

func (in *Inspection) walk(value any, t reflect.Type, path string) {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	object, isObject := value.(map[string]any)
	list, isList := value.([]any)
	switch parsesItself := reflect.PointerTo(t).Implements(unmarshaler); {
	case value == nil:
	case !parsesItself && isObject && t.Kind() == reflect.Struct:
		in.walkStruct(object, t, path)
	case !parsesItself && isObject && t.Kind() == reflect.Map:
		for _, key := range slices.Sorted(maps.Keys(object)) {
			in.walk(object[key], t.Elem(), path+"["+key+"]")
		}
	case !parsesItself && isList && t.Kind() == reflect.Slice:
		for i, element := range list {
			in.walk(element, t.Elem(), fmt.Sprintf("%s[%d]", path, i))
		}
	default:
		in.checkLeaf(value, t, path)
	}
}

func (in *Inspection) walkStruct(object map[string]any, t reflect.Type, path string) {
	fields, model := kinds.FieldsOf(t), ""
	if namer, ok := reflect.TypeAssert[util.OpenAPIModelNamer](reflect.New(t)); ok {
		model = namer.OpenAPIModelName()
	}
	for _, name := range slices.Sorted(maps.Keys(object)) {
		child := strings.TrimPrefix(path+"."+name, ".")
		span, varies := kinds.FieldSpan(model, name)
		switch fieldType, known := fields[name]; {
		case varies && in.version < span.First:
			in.Faults = append(in.Faults, Fault{Path: child, Hint: fmt.Sprintf("this field came in Kubernetes %s", span.First)})
		case varies && in.version > span.Last:
			in.Faults = append(in.Faults, Fault{Path: child, Hint: fmt.Sprintf("this field was removed in Kubernetes %s", span.Last+1)})
		case known:
			in.walk(object[name], fieldType, child)
			continue
		case varies:
			in.Removed = append(in.Removed, child)
		default:
			in.Faults = append(in.Faults, Fault{Path: child, Hint: didYouMean(name, slices.Collect(maps.Keys(fields)))})
		}
		delete(object, name)
	}
}

func (in *Inspection) checkLeaf(value any, t reflect.Type, path string) {
	if _, isText := value.(string); isText && t.Kind() == reflect.String {
		return
	}
	text, err := json.Marshal(value)
	if err == nil {
		err = utiljson.Unmarshal(text, reflect.New(t).Interface())
	}
	if err == nil {
		return
	}
	fault := Fault{Path: path, Err: err}
	switch value.(type) {
	case bool, int64, float64:
		if t.Kind() == reflect.String {
			fault.Hint = "put the value in quotes"
		}
	}
	in.Faults = append(in.Faults, fault)
}

var listIndex = regexp.MustCompile(`\[\d+\]`)

// Suggest returns advice on an unknown field of a custom object, or "".
func (c *Custom) Suggest(version, path string) string {
	shape := c.Structural[version]
	names := strings.Split(listIndex.ReplaceAllString(path, ""), ".")
	for _, name := range names[:len(names)-1] {
		if shape == nil {
			return ""
		}
		if child, found := shape.Properties[name]; found {
			shape = &child
		} else if shape.AdditionalProperties != nil {
			shape = shape.AdditionalProperties.Structural
		} else {
			return ""
		}
		for shape != nil && shape.Items != nil {
			shape = shape.Items
		}
	}
	if shape == nil {
		return ""
	}
	return didYouMean(names[len(names)-1], slices.Collect(maps.Keys(shape.Properties)))
}

func didYouMean(name string, known []string) string {
	if meant := suggest.Misspelling(name, known); meant != "" {
		return fmt.Sprintf("did you mean %q?", meant)
	}
	return ""
}
