package gatekeeper

import (
	"maps"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/vapmirror/vapmirror/internal/input/kinds"
)

// kindSet names each of its kinds in each of its groups.
type kindSet struct {
	APIGroups []string `json:"apiGroups"`
	Kinds     []string `json:"kinds"`
}

func isAny(names []string) bool { return len(names) == 0 || slices.Contains(names, "*") }

func (m match) sets() []kindSet {
	if len(m.Kinds) == 0 {
		return []kindSet{{}}
	}
	return m.Kinds
}

func (m match) hasKind(group, kind string) bool {
	return slices.ContainsFunc(m.sets(), func(s kindSet) bool {
		return (isAny(s.APIGroups) || slices.Contains(s.APIGroups, group)) && (isAny(s.Kinds) || slices.Contains(s.Kinds, kind))
	})
}

// subresources are those that Gatekeeper's webhook hears writes of, with the kind that such a request carries.
var subresources = []struct{ group, resource, kindGroup, kind string }{
	{"", "pods/ephemeralcontainers", "", "Pod"},
	{"", "pods/resize", "", "Pod"},
	{"", "pods/binding", "", "Binding"},
	{"", "pods/eviction", "policy", "Eviction"},
	{"", "services/status", "", "Service"},
	{"", "replicationcontrollers/scale", "autoscaling", "Scale"},
	{"apps", "deployments/scale", "autoscaling", "Scale"},
	{"apps", "replicasets/scale", "autoscaling", "Scale"},
	{"apps", "statefulsets/scale", "autoscaling", "Scale"},
}

// pluralOf returns the resource of a built-in kind. Any other gets "*", since a wrong guess would match nothing.
func pluralOf(group, kind string) string {
	for _, resource := range kinds.Builtin(kinds.Newest) {
		if resource.Group == group && resource.Kind == kind {
			return resource.Plural
		}
	}
	return "*"
}

// resources returns the resources that may hold the matched kinds, by group. Either may be "*".
func (m match) resources() map[string][]string {
	byGroup := map[string][]string{}
	for _, set := range m.sets() {
		groups, names := set.APIGroups, set.Kinds
		if isAny(groups) {
			groups = []string{"*"}
		}
		if isAny(names) {
			names = []string{"*"}
		}
		for _, group := range groups {
			for _, kind := range names {
				byGroup[group] = append(byGroup[group], pluralOf(group, kind))
			}
		}
	}
	for group, resources := range byGroup {
		if slices.Contains(resources, "*") {
			byGroup[group] = []string{"*"}
		}
	}
	if _, hasAll := byGroup["*"]; hasAll { // The other groups would only repeat it.
		byGroup = map[string][]string{"*": {"*"}}
	}
	for _, s := range subresources {
		if m.hasKind(s.kindGroup, s.kind) {
			byGroup[s.group] = append(byGroup[s.group], s.resource)
		}
	}
	return byGroup
}

func (m match) rules(operations []admissionv1.OperationType) (rules []admissionv1.NamedRuleWithOperations) {
	byGroup := m.resources()
	for _, group := range slices.Sorted(maps.Keys(byGroup)) {
		rule := ruleFor(group, slices.Compact(slices.Sorted(slices.Values(byGroup[group]))), operations)
		if m.Scope != "" {
			rule.Scope = &m.Scope
		}
		rules = append(rules, rule)
	}
	return rules
}

func ruleFor(group string, resources []string, operations []admissionv1.OperationType) admissionv1.NamedRuleWithOperations {
	return admissionv1.NamedRuleWithOperations{RuleWithOperations: admissionv1.RuleWithOperations{
		Operations: operations, Rule: admissionv1.Rule{APIGroups: []string{group}, APIVersions: []string{"*"}, Resources: resources},
	}}
}

// hasOnlyKnownKinds reports whether the rules match the Constraint's kinds and no others.
func (m match) hasOnlyKnownKinds() bool {
	for _, resources := range m.resources() {
		if slices.Contains(resources, "*") {
			return false
		}
	}
	return true
}

// kindCondition returns "" if every kind is matched.
func (m match) kindCondition() string {
	var alternatives []string
	for _, set := range m.sets() {
		var tests []string
		if !isAny(set.APIGroups) {
			tests = append(tests, isAmong("request.kind.group", set.APIGroups))
		}
		if !isAny(set.Kinds) {
			tests = append(tests, isAmong("request.kind.kind", set.Kinds))
		}
		if len(tests) == 0 {
			return ""
		}
		alternatives = append(alternatives, strings.Join(tests, " && "))
	}
	return strings.Join(alternatives, " ||\n")
}
