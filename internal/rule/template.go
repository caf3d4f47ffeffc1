package rule

import (
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/vapmirror/vapmirror/internal/input/workload"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// templateLocation says where some kinds keep their Pod template.
type templateLocation struct {
	// condition is the CEL that is true of a request for one of those kinds.
	condition string
	// template is empty for a Pod, which has its metadata and spec at the top.
	template expr.Path
	// optional says that an object of those kinds need not have a template.
	optional bool
}

// templateLocations are tried in order, and the last has no condition.
func (r *Rule) templateLocations() []templateLocation {
	var locations []templateLocation
	for _, kind := range r.CustomKinds() {
		template := strings.Split(kind.Template, ".")
		locations = append(locations, templateLocation{condition: isResource(kind.Group, kind.Resource), template: template, optional: kind == workload.Rollout})
	}
	return append(locations,
		templateLocation{condition: isPod},
		templateLocation{condition: "request.resource.resource == 'podtemplates'", template: expr.Path{"template"}},
		templateLocation{condition: "request.resource.resource == 'cronjobs'", template: expr.Path{"spec", "jobTemplate", "spec", "template"}},
		templateLocation{template: expr.Path{"spec", "template"}},
	)
}

// byKind returns a chain of CEL conditionals on the request's kind, with one branch for each template location. The
// function of gives each branch's CEL.
func (r *Rule) byKind(of func(templateLocation) string) string {
	var text strings.Builder
	for _, location := range r.templateLocations() {
		if location.condition != "" {
			fmt.Fprintf(&text, "%s ? %s :\n", location.condition, of(location))
		} else {
			text.WriteString(of(location))
		}
	}
	return text.String()
}

// templateVariables returns podSpec and podMetadata. They use dyn(object), because the API server checks an
// expression's types against each kind that a policy matches, and would warn of the fields that a kind lacks.
func (r *Rule) templateVariables() []admissionv1.Variable {
	if !r.Spec.Match.Workloads {
		return nil
	}
	podSpec := r.byKind(func(location templateLocation) string {
		if location.optional {
			return expr.Optional("dyn(object)", slices.Concat(location.template, expr.Path{"spec"})) + ".orValue({'containers': []})"
		}
		return strings.Join(slices.Concat([]string{"dyn(object)"}, location.template, []string{"spec"}), ".")
	})
	podMetadata := r.byKind(func(location templateLocation) string {
		return expr.Optional("dyn(object)", slices.Concat(location.template, expr.Path{"metadata"})) + ".orValue({})"
	})
	return []admissionv1.Variable{{Name: "podSpec", Expression: podSpec}, {Name: "podMetadata", Expression: podMetadata}}
}
