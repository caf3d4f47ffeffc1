package rule

import (
	"maps"
	"slices"

	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// excepted returns the CEL that gives the keys of the list's exceptions which cover the request, and haven't ended.
func (l Lookup) excepted() string {
	names := "e.kind == request.kind.kind && e.name == object.metadata.name && " + l.rule.isExceptedGroup()
	if l.judgesRevivalsByController() { // A rollback is looked up a second time, when the controller scales up the earlier ReplicaSet.
		names += " ||\n    e.kind == 'Deployment' && e.?group.orValue('apps') == 'apps' && " + byDeploymentController + ` &&
    object.metadata.?ownerReferences.orValue([]).exists(o, o.?controller.orValue(false) == true && o.kind == e.kind && o.name == e.name)`
	}
	// A request for a Namespace has that Namespace as its own, though the kind is cluster-scoped.
	return `variables.list.?exceptions.orValue([]).filter(e, (` + names + `) &&
  (e.?namespace.orValue('') == request.?namespace.orValue('') || !has(e.namespace) && request.kind.group == '' && e.kind == 'Namespace') &&
  variables._times.all(t, timestamp(t) < timestamp(e.until))).map(e, e.key)`
}

// isExceptedGroup returns the condition that the exception `e` is for the request's API group. One that names no group
// is for the built-in kind of its name or, if there is none, for the custom workload of that name that the rule has.
func (r *Rule) isExceptedGroup() string {
	custom := map[string]string{}
	for _, kind := range r.CustomKinds() {
		if _, builtIn := kinds.BuiltinByKind(kind.Kind); !builtIn && custom[kind.Kind] == "" {
			custom[kind.Kind] = kind.Kind + "." + kind.Group
		}
	}
	unnamed := "request.kind.group in " + expr.Inline(r.builtinGroups())
	if len(custom) > 0 {
		unnamed += " ||\n      e.kind + '.' + request.kind.group in " + expr.Inline(slices.Sorted(maps.Values(custom)))
	}
	return "(has(e.group) ? e.group == request.kind.group :\n      " + unnamed + ")"
}

// builtinGroups returns the built-in API groups that the rule matches.
func (r *Rule) builtinGroups() (groups []string) {
	matched := r.matchedGroups()
	for _, resource := range kinds.Builtin(kinds.Newest) {
		if slices.Contains(matched, resource.Group) || slices.Contains(matched, "*") {
			groups = append(groups, resource.Group)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(groups)))
}

// matchedGroups returns the API groups of the rule's resources, among which may be a *.
func (r *Rule) matchedGroups() (groups []string) {
	for _, rule := range r.resourceRules() {
		groups = append(groups, rule.APIGroups...)
	}
	return groups
}
