package main

import (
	"encoding/json"
	"fmt"
	"slices"

	apiextensions "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
)

// jsonSchema returns a kind's schema as editors read it.
func jsonSchema(crd apiextensions.CustomResourceDefinitionSpec) apiextensions.JSONSchemaProps {
	version := crd.Versions[0]
	schema := *version.Schema.OpenAPIV3Schema.DeepCopy()
	for name, value := range map[string]string{"apiVersion": v1alpha1.GroupVersion.String(), "kind": crd.Names.Kind} {
		schema.Properties[name] = apiextensions.JSONSchemaProps{Description: "Always " + value + ".", Enum: []apiextensions.JSON{{Raw: fmt.Appendf(nil, "%q", value)}}}
		schema.Required = append(schema.Required, name)
	}
	slices.Sort(schema.Required)
	schema.Properties["metadata"] = apiextensions.JSONSchemaProps{Type: "object", Description: "The name, labels and annotations, as on any Kubernetes object."}
	schema.Title = crd.Names.Kind
	closeObjects(&schema)
	return schema
}

// closeObjects makes an unknown field an error, as it is for the CLI. A CRD leaves that unsaid.
func closeObjects(schema *apiextensions.JSONSchemaProps) {
	if len(schema.Properties) > 0 && schema.XPreserveUnknownFields == nil {
		schema.AdditionalProperties = &apiextensions.JSONSchemaPropsOrBool{}
	}
	for name, field := range schema.Properties {
		closeObjects(&field)
		schema.Properties[name] = field
	}
	if inner, _ := element(*schema); inner != nil {
		closeObjects(inner)
	}
}

func schemaFile(schema apiextensions.JSONSchemaProps) ([]byte, error) {
	schema.Schema = "http://json-schema.org/draft-07/schema#"
	text, err := json.MarshalIndent(schema, "", "  ")
	return append(text, '\n'), err
}
