// Package rulediff compares what rules render to with what is installed or committed, and tells it in the rules' terms.
package rulediff

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/rule"
	"github.com/vapmirror/vapmirror/internal/rulerender"
)

// Change is what applying the rules would do to a policy.
type Change string

// The values of Change.
const (
	Added   Change = "added"
	Changed Change = "changed"
	// LeftBehind is for what stays in force unless the apply prunes it.
	LeftBehind Change = "left behind"
)

// Difference is about one policy with its bindings.
type Difference struct {
	// Rule is empty for a plain policy.
	Rule    string   `json:"rule,omitempty"`
	Policy  string   `json:"policy"`
	Change  Change   `json:"change"`
	Details []string `json:"details,omitempty"`
	// DroppedWaivers are those that the installed policy has, and that the rules would no longer have.
	DroppedWaivers []string `json:"droppedWaivers,omitempty"`
	// OlderRelease says that an older release rendered the installed policy, and Edited that it was changed after rendering.
	OlderRelease bool `json:"olderRelease,omitempty"`
	Edited       bool `json:"edited,omitempty"`
}

// Result is the outcome of a comparison.
type Result struct {
	Differences []Difference `json:"differences"`
	// Same counts the policies that don't differ.
	Same int `json:"same"`
	// Files are those of committed output that differ from what render -o writes, although no policy does.
	Files []string `json:"files,omitempty"`
	// LeftOut says what wasn't compared, and why.
	LeftOut []string `json:"leftOut,omitempty"`
}

// ExitCode is 1 if there is a difference.
func (r *Result) ExitCode() int {
	if len(r.Differences)+len(r.Files) > 0 {
		return report.ExitRejected
	}
	return report.ExitClean
}

// Options narrow what is compared.
type Options struct {
	// Half, if set, leaves out the installed policies of the other half.
	Half v1alpha1.Half
	// OnlyGiven leaves out what was rendered from other rules and plain policies than the given ones.
	OnlyGiven bool
}

// Compare returns how the installed policies differ from the output. Unless the options say otherwise, the output stands
// for all that should be installed, so whatever else was once rendered is left behind.
func Compare(output *rulerender.Output, installed *Installed, options Options) *Result {
	result := &Result{Differences: []Difference{}, LeftOut: slices.Clone(output.LeftOut)}
	c := comparison{Installed: installed, Options: options, wanted: map[string]bool{}, added: map[string][]*policy{}, rules: map[string]bool{}}
	for _, unit := range output.Units {
		if unit.Rule != nil {
			c.rules[unit.Name] = true
		}
		for _, bound := range unit.Policies {
			if difference, differs := c.compare(unit.Rule, bound); differs {
				result.Differences = append(result.Differences, difference)
			} else {
				result.Same++
			}
		}
	}
	c.addLeftBehind(result)
	slices.SortStableFunc(result.Differences, func(a, b Difference) int { return cmp.Compare(a.Rule, b.Rule) })
	return result
}

type comparison struct {
	*Installed
	Options
	// rules and wanted hold the names of the output's rules and policies.
	rules, wanted map[string]bool
	// added holds each rule's policies that aren't installed.
	added map[string][]*policy
}

func (c comparison) compare(r *rule.Rule, bound rule.Bound) (_ Difference, differs bool) {
	want, have := withDefaults(bound.Policy), c.policies[bound.Policy.Name]
	c.wanted[want.Name] = true
	d := Difference{Rule: ruleOf(want), Policy: want.Name, Change: Changed}
	if have == nil {
		c.added[d.Rule] = append(c.added[d.Rule], want)
		d.Change, d.Details = Added, describe(want, bound.Bindings)
		return d, true
	}
	d.OlderRelease, d.Edited = isOlder(have), isEdited(have)
	d.DroppedWaivers = droppedWaivers(have, want)
	d.Details = slices.Concat(c.bindingChanges(want, bound.Bindings), policyChanges(r, have, want))
	if before, after := listOf(have, c.bindingsOf(have.Name)), listOf(want, bound.Bindings); before != "" && after != "" && before != after {
		d.Details = append(d.Details, "list: "+before+" -> "+after,
			"warning: a lookup whose list changes in place can refuse every key meanwhile; make a new mirror, and give the lookup a new name")
	}
	// The words above are for people. Whether the policy differs is decided by all of it.
	if len(d.Details)+len(d.DroppedWaivers) == 0 {
		d.Details = otherChanges(have, want)
	}
	return d, len(d.Details)+len(d.DroppedWaivers) > 0
}

// addLeftBehind adds the rendered policies that the output lacks, and the rendered bindings whose policy is gone.
func (c comparison) addLeftBehind(result *Result) {
	for _, name := range slices.Sorted(maps.Keys(c.policies)) {
		p := c.policies[name]
		if c.wanted[name] || !isRendered(p) {
			continue
		}
		if reason := c.whyLeftOut(p); reason != "" {
			result.LeftOut = append(result.LeftOut, fmt.Sprintf("the installed policy %s %s", name, reason))
			continue
		}
		why := "the rule no longer has it"
		if !c.rules[ruleOf(p)] {
			why = "its source is not among those given"
		}
		result.Differences = append(result.Differences, Difference{
			Rule: ruleOf(p), Policy: name, Change: LeftBehind, OlderRelease: isOlder(p), Edited: isEdited(p),
			Details:        append([]string{why + "; it stays in force until it is pruned"}, describe(p, c.bindingsOf(name))...),
			DroppedWaivers: droppedWaivers(p, c.successorsOf(p)...),
		})
	}
	for _, name := range slices.Sorted(maps.Keys(c.bindings)) {
		b := c.bindings[name]
		if isRendered(b) && !c.wanted[b.Spec.PolicyName] && c.policies[b.Spec.PolicyName] == nil && c.whyLeftOut(b) == "" {
			result.Differences = append(result.Differences, Difference{
				Rule: ruleOf(b), Policy: b.Spec.PolicyName, Change: LeftBehind, Details: []string{"the binding " + name + " is there without its policy"},
			})
		}
	}
}

// successorsOf returns the policies that may have taken the place of one that is left behind, as when a lookup is renamed.
func (c comparison) successorsOf(p *policy) []*policy {
	return slices.DeleteFunc(slices.Clone(c.added[ruleOf(p)]), func(added *policy) bool {
		return ruleOf(p) == "" || added.Labels[v1alpha1.HalfLabel] != p.Labels[v1alpha1.HalfLabel]
	})
}

func (c comparison) whyLeftOut(object metav1.Object) string {
	switch {
	case c.Half != "" && object.GetLabels()[v1alpha1.HalfLabel] != string(c.Half):
		return "is not of the half " + string(c.Half)
	case c.OnlyGiven && !c.rules[ruleOf(object)]:
		return "is not from one of the given rules"
	default:
		return ""
	}
}
