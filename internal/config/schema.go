package config

import (
	"github.com/spf13/pflag"
	apiextensions "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

type schema = apiextensions.JSONSchemaProps

// Schema returns the file's JSON Schema. The arguments are those of CommandLine.
func Schema(flags *pflag.FlagSet, connectionFlags []string) apiextensions.JSONSchemaProps {
	closed := &apiextensions.JSONSchemaPropsOrBool{}
	entry := schema{Type: "object", Required: []string{"reason"}, AdditionalProperties: closed, Properties: map[string]schema{
		"path":   texts("Files or folders, as patterns of a .gitignore."),
		"unit":   texts("Units that can never be checked, as a report names them. A * stands for any text."),
		"reason": texts("Why it is left out. The report's coverage shows it."),
	}}
	file := schema{Title: fileName, Description: "A repository's settings for vapmirror check.", Type: "object", AdditionalProperties: closed, Properties: map[string]schema{
		pathsKey:    texts("What to check if the command line names nothing, relative to this file."),
		leaveOutKey: {Description: "What isn't checked, and why.", Type: "array", Items: &apiextensions.JSONSchemaPropsOrArray{Schema: &entry}},
	}}
	refused := refusedFlags(connectionFlags)
	flags.VisitAll(func(flag *pflag.Flag) {
		_, usage := pflag.UnquoteUsage(flag)
		switch _, repeatable := flag.Value.(pflag.SliceValue); {
		case refused[flag.Name] != "":
		case flag.Value.Type() == "bool":
			file.Properties[flag.Name] = schema{Description: usage, Type: "boolean"}
		case repeatable:
			file.Properties[flag.Name] = texts(usage)
		default:
			file.Properties[flag.Name] = text(usage)
		}
	})
	return file
}

// text allows a number, since a value such as 1.30 is read as it is written.
func text(description string) schema {
	return schema{Description: description, AnyOf: []schema{{Type: "string"}, {Type: "number"}}}
}

func texts(description string) schema {
	one := text(description)
	one.AnyOf = append(one.AnyOf, schema{Type: "array", Items: &apiextensions.JSONSchemaPropsOrArray{Schema: new(text(""))}})
	return one
}
