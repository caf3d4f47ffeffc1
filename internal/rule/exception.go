package rule

import (
	"maps"
	"slices"

	"github.com/vapmirror/vapmirror/internal/excuse"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
)

// exceptions says which objects the exceptions of the lookup's list can name.
func (l Lookup) exceptions() excuse.Exceptions {
	// If two custom kinds in different groups share a name, an exception that gives no group refers to the first.
	custom := map[string]string{}
	for _, kind := range l.rule.CustomKinds() {
		if _, builtIn := kinds.BuiltinByKind(kind.Kind); !builtIn && custom[kind.Kind] == "" {
			custom[kind.Kind] = kind.Kind + "." + kind.Group
		}
	}
	return excuse.Exceptions{
		BuiltinGroups: l.rule.builtinGroups(),
		CustomKinds:   slices.Sorted(maps.Values(custom)),
		CoverRevivals: l.judgesRevivalsByController(),
	}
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
