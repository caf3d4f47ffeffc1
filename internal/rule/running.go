package rule

import (
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// HoldsForPods reports whether a rendered lookup's keys, and its approval of them, mean the same for a Pod as for its
// workload. They don't if they read the workload's own name or labels, or its requester, none of which a Pod inherits.
func HoldsForPods(lookup *admissionv1.ValidatingAdmissionPolicy) (keys, approval bool) {
	// Without these variables, what is left of the scope is what the rule's author wrote.
	scope := expr.NewScope(slices.DeleteFunc(slices.Clone(lookup.Spec.Variables), func(v admissionv1.Variable) bool {
		return v.Name == "podSpec" || v.Name == "podMetadata" || strings.HasPrefix(v.Name, "_")
	}))
	isInherited := func(source string) bool {
		reads := scope.Reads(source)
		ofObject := without(pathsRead(reads, "object"), []expr.Path{{"metadata", "namespace"}})
		return !slices.ContainsFunc(ofObject, expr.Path{"metadata"}.Overlaps) &&
			!slices.ContainsFunc([]expr.Path{{"authorizer"}, {"request", "userInfo"}, {"request", "name"}}, reads.Touches)
	}
	return isInherited(AllKeys), isInherited("variables." + string(CauseUnapproved))
}
