package schemas

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// node is one level of a JSON schema.
type node = map[string]any

const (
	intOrString     = "x-kubernetes-int-or-string"
	preserveUnknown = "x-kubernetes-preserve-unknown-fields"
)

// unsupported are the keywords of JSON Schema that limit a value and that a CRD can't express.
var unsupported = []string{
	"$ref", "$dynamicRef", "additionalItems", "contains", "dependencies", "dependentRequired", "dependentSchemas", "if",
	"patternProperties", "prefixItems", "propertyNames", "unevaluatedItems", "unevaluatedProperties",
}

// Convert undoes what was done to a CRD's schema to make a JSON schema of it.
func Convert(data []byte) (*apiextensionsv1.JSONSchemaProps, error) {
	var root node
	if err := utiljson.Unmarshal(data, &root); err != nil {
		return nil, fmt.Errorf("it is not a JSON schema: %w", err)
	}
	if err := convertValue(root, ""); err != nil {
		return nil, err
	}
	if root["type"] != "object" {
		return nil, errors.New("it is not the schema of an object")
	}
	// The server has its own rules for metadata, and a CRD may only restrict name and generateName further.
	if fields := child(root, "properties"); fields != nil {
		names := child(child(fields, "metadata"), "properties")
		maps.DeleteFunc(names, func(name string, _ any) bool { return name != "name" && name != "generateName" })
		fields["metadata"] = node{"type": "object", "properties": names}
	}
	data, err := json.Marshal(root)
	if err != nil {
		return nil, err
	}
	props := &apiextensionsv1.JSONSchemaProps{}
	if err := utiljson.Unmarshal(data, props); err != nil {
		return nil, err
	}
	if err := compile(props); err != nil {
		return nil, err
	}
	return props, nil
}

func child(parent node, key string) node {
	found, _ := parent[key].(node)
	return found
}

// convertValue converts the schema that gives a value its type and its fields.
func convertValue(n node, path string) error {
	if n == nil {
		return fmt.Errorf("%s: a schema must be an object", at(path))
	}
	convertType(n)
	// A CRD refuses the fields that it doesn't name unless it says otherwise, and JSON Schema is the reverse. Catalogs
	// add "additionalProperties: false" to every object that names fields, even where the CRD allowed others, so it
	// says nothing about the CRD.
	switch others := n["additionalProperties"]; {
	case others == false:
		delete(n, "additionalProperties")
	case others == true, others == nil && n["type"] == "object" && n["properties"] == nil, n["type"] == nil && n[intOrString] != true:
		delete(n, "additionalProperties")
		n[preserveUnknown] = true
	}
	if n[preserveUnknown] == false {
		delete(n, preserveUnknown)
	}
	if n["type"] == "array" && n["items"] == nil {
		n["items"] = node{}
	}
	return convertKeywords(n, path, convertValue)
}

// convertCondition converts a schema under allOf, anyOf, oneOf or not, which only limits a value further.
func convertCondition(n node, path string) error {
	if n == nil {
		return fmt.Errorf("%s: a schema must be an object", at(path))
	}
	if n["additionalProperties"] == false {
		delete(n, "additionalProperties")
	}
	return convertKeywords(n, path, convertCondition)
}

// convertKeywords does what is the same for every schema, and passes those of fields and items to convert.
func convertKeywords(n node, path string, convert func(node, string) error) error {
	for _, keyword := range unsupported {
		if _, found := n[keyword]; found {
			return fmt.Errorf("%s: a CRD can't express %s", at(path), keyword)
		}
	}
	for _, keyword := range []string{"$schema", "$id", "id", "definitions", "description", "example", "externalDocs"} {
		delete(n, keyword)
	}
	if value, found := n["const"]; found {
		n["enum"] = []any{value}
	}
	if pattern, ok := n["pattern"].(string); ok {
		if _, err := regexp.Compile(pattern); err != nil {
			return fmt.Errorf("%s: %w", at(path), err)
		}
	}
	var faults []error
	fields := child(n, "properties")
	// If an object has a field named "properties", catalogs mistake its map of fields for a schema, and add
	// "additionalProperties: false" to that map too.
	if fields["additionalProperties"] == false {
		delete(fields, "additionalProperties")
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if fields[name] == true {
			fields[name] = node{}
		}
		faults = append(faults, convert(child(fields, name), path+"."+name))
	}
	for _, keyword := range []string{"items", "additionalProperties"} {
		if n[keyword] != nil && n[keyword] != true {
			faults = append(faults, convert(child(n, keyword), path+"[*]"))
		}
	}
	for _, condition := range slices.Concat(list(n["allOf"]), list(n["anyOf"]), list(n["oneOf"]), list(n["not"])) {
		schema, _ := condition.(node)
		faults = append(faults, convertCondition(schema, path))
	}
	if first := slices.IndexFunc(faults, func(err error) bool { return err != nil }); first >= 0 {
		return faults[first]
	}
	return nil
}

// convertType rewrites a schema that allows several types, since a CRD's schema has one type or none.
func convertType(n node) {
	types := list(n["type"])
	choices := list(n["oneOf"])
	if len(types) == 0 && !slices.ContainsFunc(choices, saysMoreThanType) {
		for _, choice := range choices {
			types = append(types, list(choice.(node)["type"])...) //nolint:forcetypeassert // saysMoreThanType has checked it.
		}
		delete(n, "oneOf")
	}
	isNull := func(name any) bool { return name == "null" }
	if slices.ContainsFunc(types, isNull) {
		n["nullable"], types = true, slices.DeleteFunc(types, isNull)
	}
	delete(n, "type")
	switch {
	case n["format"] == "int-or-string", len(types) == 2 && slices.Contains(types, "string") && slices.Contains(types, "integer"):
		n[intOrString] = true
		delete(n, "format")
	case len(types) == 1:
		n["type"] = types[0]
	case len(types) > 1:
		var anyOf []any
		for _, name := range types {
			anyOf = append(anyOf, node{"type": name})
		}
		n["allOf"] = append(list(n["allOf"]), node{"anyOf": anyOf})
	case n[preserveUnknown] != true && (n["properties"] != nil || child(n, "additionalProperties") != nil):
		n["type"] = "object"
	}
}

func saysMoreThanType(choice any) bool {
	schema, _ := choice.(node)
	return len(schema) != 1 || schema["type"] == nil
}

// list returns the values of a keyword that takes one or several.
func list(value any) []any {
	if values, ok := value.([]any); ok || value == nil {
		return values
	}
	return []any{value}
}

func at(path string) string {
	if path == "" {
		return "at its root"
	}
	return "at " + strings.TrimPrefix(path, ".")
}
