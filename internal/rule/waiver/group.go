package waiver

import (
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/vapmirror/vapmirror/internal/excuse"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
)

// groupsOf returns the API groups that a custom kind can be in, for this rule or policy. It takes the first of these that
// gives any: the custom workloads and creators with that kind's name, the resource rules that match the kind's plural, and
// all the custom groups that the resource rules match.
func (t *target) groupsOf(kind string) []string {
	var named, byResource, matched []string
	for _, custom := range t.workloads {
		if custom.Kind == kind {
			named = append(named, custom.Group)
		}
	}
	for creator := range t.creators {
		if custom := schema.ParseGroupKind(creator); custom.Kind == kind {
			named = append(named, custom.Group)
		}
	}
	resource, _ := meta.UnsafeGuessKindToResource(schema.GroupVersionKind{Kind: kind})
	for _, rule := range t.matches {
		groups := slices.DeleteFunc(slices.Clone(rule.APIGroups), kinds.IsBuiltinGroup)
		matched = append(matched, groups...)
		if slices.Contains(rule.Resources, resource.Resource) || slices.Contains(rule.Resources, "*") {
			byResource = append(byResource, groups...)
		}
	}
	for _, groups := range [][]string{named, byResource, matched} {
		if len(groups) > 0 {
			return slices.Compact(slices.Sorted(slices.Values(groups)))
		}
	}
	return nil
}

// fillInGroups gives each waiver of a custom kind its group, so that it covers no kind of the same name in another.
func (t *target) fillInGroups(f *File, faults *faults) {
	for i, w := range f.Spec.Entries {
		if groupOf(w) != excuse.AnyGroup {
			continue
		}
		groups := t.groupsOf(w.Kind)
		isClear := len(groups) == 1 && groups[0] != "*"
		faults.require(isClear, EntryPath(i)+".kind", "needs a group beside it, since %s isn't built in, and the rule or policy doesn't show which is meant", w.Kind)
		if isClear {
			f.Spec.Entries[i].Group = groups[0]
		}
	}
}

func resourceRulesOf(p *policy) []admissionv1.NamedRuleWithOperations {
	if p.Spec.MatchConstraints == nil {
		return nil
	}
	return p.Spec.MatchConstraints.ResourceRules
}
