package rule

import (
	"embed"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/vapmirror/vapmirror/internal/celfile"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

//go:embed cel
var files embed.FS

// celFiles hold the CEL that says which requests a rule judges, and what a workload's images are.
var celFiles = celfile.New(files, nil, "cel/*.cel")

const isPod = "request.resource.resource == 'pods'"

func isResource(group, resource string) string {
	return "request.resource.group == " + expr.Quote(group) + " && request.resource.resource == " + expr.Quote(resource)
}

// never is the condition that no update meets.
const never = "false"

// anyOf joins conditions with ||. Each must bind at least as tightly as that.
func anyOf(conditions ...string) string {
	conditions = slices.DeleteFunc(conditions, func(c string) bool { return c == never })
	if len(conditions) == 0 {
		return never
	}
	return strings.Join(conditions, " ||\n  ")
}

func createdOr(updated string) string { return "oldObject == null || (\n" + updated + ")" }

func matchCondition(name string) admissionv1.MatchCondition {
	return admissionv1.MatchCondition{Name: name, Expression: celFiles.Fill(name, nil)}
}

// nowName is the variable that holds the request's time.
const nowName = "now"

// timeVariables returns the variables that read a request's time stamps (see stamps.cel). It adds now and oldNow, unless
// the rule's author has defined a variable named now.
func (r *Rule) timeVariables() []admissionv1.Variable {
	variables := celFiles.Variables(nil, celfile.Stamps...)
	if r.defines(nowName) {
		return variables
	}
	return append(variables, celFiles.Variables(nil, nowName, expr.OldName(nowName))...)
}
