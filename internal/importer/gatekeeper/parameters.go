package gatekeeper

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	kjson "sigs.k8s.io/json"

	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// settle returns parameters as the API server would store them: with the schema's defaults, and without nulls that it doesn't
// allow. The server would also drop an unknown one, which is a fault here, since its author meant something by it.
func (t *template) settle(source *manifest.Document, path string, value any, schema *apiextensionsv1.JSONSchemaProps) (_ any, faults []error) {
	if schema == nil {
		return value, nil
	}
	if value == nil && !schema.Nullable && schema.Default != nil {
		_ = kjson.UnmarshalCaseSensitivePreserveInts(schema.Default.Raw, &value) // It was decoded from JSON.
	}
	if value != nil && schema.Type != "" && !fits(value, schema.Type) {
		return value, []error{source.FieldErrorf(path, "must be of type %s", schema.Type)}
	}
	switch value := value.(type) {
	case []any:
		for i := range value {
			if schema.Items != nil {
				item, below := t.settle(source, fmt.Sprintf("%s[%d]", path, i), value[i], schema.Items.Schema)
				value[i], faults = item, append(faults, below...)
			}
		}
	case map[string]any:
		faults = t.settleFields(source, path, value, schema)
	}
	return value, faults
}

func (t *template) settleFields(source *manifest.Document, path string, fields map[string]any, schema *apiextensionsv1.JSONSchemaProps) (faults []error) {
	for name, property := range schema.Properties {
		if _, given := fields[name]; !given && property.Default != nil {
			var value any
			_ = kjson.UnmarshalCaseSensitivePreserveInts(property.Default.Raw, &value) // It was decoded from JSON.
			fields[name] = value
		}
	}
	keepsUnknown := t.keepsUnknown || schema.XPreserveUnknownFields != nil && *schema.XPreserveUnknownFields
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		var own *apiextensionsv1.JSONSchemaProps
		if property, known := schema.Properties[name]; known {
			own = &property
		} else if schema.AdditionalProperties != nil {
			own = schema.AdditionalProperties.Schema
		} else if !keepsUnknown {
			faults = append(faults, source.FieldErrorf(path+expr.Step(name), "the template has no such parameter"))
		}
		value, below := t.settle(source, path+expr.Step(name), fields[name], own)
		fields[name], faults = value, append(faults, below...)
		if value == nil && own != nil && !own.Nullable {
			delete(fields, name)
		}
	}
	return faults
}

// fits reports whether a value that isn't null has a type of OpenAPI.
func fits(value any, wanted string) bool {
	switch value.(type) {
	case map[string]any:
		return wanted == "object"
	case []any:
		return wanted == "array"
	case string:
		return wanted == "string"
	case bool:
		return wanted == "boolean"
	case int64:
		return wanted == "integer" || wanted == "number"
	default:
		return wanted == "number"
	}
}

// literal writes decoded JSON as CEL, and names its type.
func literal(value any) (text, celType string) {
	switch value := value.(type) {
	case string:
		return expr.Quote(value), "string"
	case bool:
		return strconv.FormatBool(value), "bool"
	case int64:
		return strconv.FormatInt(value, 10), "int"
	case float64:
		text = strconv.FormatFloat(value, 'g', -1, 64)
		if !strings.ContainsAny(text, ".e") {
			text += ".0"
		}
		return text, "double"
	case []any:
		items, itemType := literals(value)
		return enclose("[", items, "]"), "list(" + itemType + ")"
	case map[string]any:
		names := slices.Sorted(maps.Keys(value))
		var values []any
		for _, name := range names {
			values = append(values, value[name])
		}
		items, itemType := literals(values)
		for i, name := range names {
			items[i] = expr.Quote(name) + ": " + items[i]
		}
		return enclose("{", items, "}"), "map(" + itemType + ")"
	default:
		return "null", "null"
	}
}

// literals writes the members of a list or a map. Kubernetes refuses members of different types, unless each is dyn.
func literals(values []any) (texts []string, celType string) {
	var types []string
	for _, value := range values {
		text, own := literal(value)
		texts, types = append(texts, text), append(types, own)
	}
	types = slices.Compact(types)
	if len(types) <= 1 {
		return texts, strings.Join(types, "")
	}
	for i, text := range texts {
		texts[i] = "dyn(" + text + ")"
	}
	return texts, "dyn"
}

func enclose(open string, items []string, end string) string {
	const width = 100
	if line := strings.Join(items, ", "); len(line) <= width && !strings.Contains(line, "\n") {
		return open + line + end
	}
	return open + strings.ReplaceAll("\n"+strings.Join(items, ",\n"), "\n", "\n  ") + "\n" + end
}
