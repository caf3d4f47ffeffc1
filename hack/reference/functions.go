package main

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/decls"

	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/inventory/expression"
	"github.com/vapmirror/vapmirror/internal/rule"
)

const functionsIntroduction = `# CEL functions

The functions that an expression may call, beside CEL's operators. *Rules* is the first Kubernetes version that accepts the function
in a [rule](../rules/writing.md); give it to ` + "`render --kubernetes-version`" + `. *Mirrors* says whether a mirror's
[expressions](../mirrors/sources.md), such as those of ` + "`select`" + `, have it. A macro takes a variable's name or an expression as it is written.

| Function | Forms | Rules | Mirrors |
| --- | --- | --- | --- |
`

func functionsPage() (string, error) {
	mirrors, err := expression.Env()
	if err != nil {
		return "", err
	}
	inMirrors := functionsOf(mirrors)
	forms, since := functionsOf(mirrors), map[string]string{}
	for minor := kinds.Newest; minor >= kinds.Oldest; minor-- {
		env, err := rule.Env(minor)
		if err != nil {
			return "", err
		}
		for name, own := range functionsOf(env.NewExpressionsEnv()) {
			forms[name], since[name] = append(forms[name], own...), minor.String()
		}
	}
	var page strings.Builder
	page.WriteString(functionsIntroduction)
	for _, name := range slices.Sorted(maps.Keys(forms)) {
		has := ""
		if inMirrors[name] != nil {
			has = "yes"
		}
		slices.Sort(forms[name])
		fmt.Fprintf(&page, "| `%s` | %s | %s | %s |\n", name, strings.Join(slices.Compact(forms[name]), ", "), since[name], has)
	}
	return page.String(), nil
}

// callable leaves out operators, and the functions that only macros expand to.
var callable = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9.]*$`)

// functionsOf returns the forms of each function and macro.
func functionsOf(env *cel.Env) map[string][]string {
	forms := map[string][]string{}
	for name, function := range env.Functions() {
		if !callable.MatchString(name) || function.IsDeclarationDisabled() {
			continue
		}
		for _, overload := range function.OverloadDecls() {
			forms[name] = append(forms[name], form(name, overload))
		}
	}
	for _, macro := range env.Macros() {
		forms[macro.Function()] = append(forms[macro.Function()], "a macro")
	}
	return forms
}

func form(name string, overload *decls.OverloadDecl) string {
	var arguments []string
	for _, argument := range overload.ArgTypes() {
		arguments = append(arguments, typeText(argument))
	}
	if overload.IsMemberFunction() {
		name, arguments = arguments[0]+"."+name, arguments[1:]
	}
	return fmt.Sprintf("`%s(%s) %s`", name, strings.Join(arguments, ", "), typeText(overload.ResultType()))
}

var shortTypes = strings.NewReplacer("google.protobuf.", "", "kubernetes.authorization.", "", "kubernetes.", "", "net.", "", "optional_type", "optional", "<", "", ">", "")

func typeText(t *cel.Type) string { return shortTypes.Replace(t.String()) }
