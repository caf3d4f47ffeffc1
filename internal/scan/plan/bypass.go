package plan

import (
	"maps"
	"slices"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/apiserver/policy"
	"github.com/vapmirror/vapmirror/internal/lookup"
)

// addNoBypass plans a rule's no-bypass policy to be enforced wherever one of the rule's lookups is.
// stages[i] is the stage of policies[i]. The objects are added to the stage of the rule's last lookup.
func addNoBypass(stages []Stage, policies []*policy.Policy, noBypass *policy.Policy) {
	own, last := Stage{Blockers: map[string][]string{}}, -1
	for i, p := range policies {
		if lookup.Is(p.Definition) && p.Definition.Labels[v1alpha1.RuleLabel] == noBypass.Definition.Labels[v1alpha1.RuleLabel] {
			own.Deny = append(own.Deny, stages[i].Deny...)
			own.DenyInNew = own.DenyInNew || stages[i].DenyInNew
			maps.Copy(own.Blockers, stages[i].Blockers)
			if len(stages[i].Blockers[clusterWide]) == 0 {
				own.Deny = append(own.Deny, clusterWide)
			}
			last = i
		}
	}
	if last < 0 {
		return
	}
	own.Deny = slices.Compact(slices.Sorted(slices.Values(own.Deny)))
	maps.DeleteFunc(own.Blockers, func(namespace string, _ []string) bool { return slices.Contains(own.Deny, namespace) })
	stages[last].Objects = append(stages[last].Objects, render(noBypass, own)...)
}
