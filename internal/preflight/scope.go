package preflight

import (
	"cmp"
	"context"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/rule/lint"
)

// A Scope chooses the policies to put in force, from a cache in which the candidates already count as installed.
type Scope func(ctx context.Context, c *cache.Cache, candidates []cache.Object) (Selection, error)

// Selection is what a Scope chose.
type Selection struct {
	Policies []*admissionv1.ValidatingAdmissionPolicy
	Bindings []*admissionv1.ValidatingAdmissionPolicyBinding
	// Gaps say what was passed over.
	Gaps []report.Gap
}

// AllPolicies is the Scope of all that is installed or given.
func AllPolicies(ctx context.Context, c *cache.Cache, _ []cache.Object) (Selection, error) {
	definitions, err := c.List(ctx, kinds.Policies, "")
	if err != nil {
		return Selection{}, err
	}
	bindings, err := c.List(ctx, kinds.Bindings, "")
	return Selection{Policies: cache.As[*definition](definitions), Bindings: cache.As[*binding](bindings)}, err
}

// OnlyCandidates is the Scope of the candidates, and of the installed policies that they bind. It reads those by name,
// so that trying a candidate needs no right to list what is installed.
func OnlyCandidates(ctx context.Context, c *cache.Cache, candidates []cache.Object) (Selection, error) {
	selected := Selection{Bindings: cache.As[*binding](candidates)}
	slices.SortStableFunc(selected.Bindings, func(x, y *binding) int { return cmp.Compare(x.Name, y.Name) })
	names := policyNames(candidates)
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		object, err := c.Get(ctx, kinds.Policies, "", name)
		if err != nil {
			return Selection{}, err
		}
		if d, ok := object.(*definition); ok {
			selected.Policies = append(selected.Policies, d)
		}
	}
	return selected, nil
}

// RulesAndLists is AllPolicies without the installed policies that come from no rule and read no list.
func RulesAndLists(ctx context.Context, c *cache.Cache, candidates []cache.Object) (Selection, error) {
	selected, err := AllPolicies(ctx, c, candidates)
	all, given := len(selected.Policies), policyNames(candidates)
	selected.Policies = slices.DeleteFunc(selected.Policies, func(d *definition) bool {
		_, takesList := lint.TakesList(d)
		return !takesList && !lint.TakesConfigMap(d) && d.Labels[v1alpha1.RuleLabel] == "" && !slices.Contains(given, d.Name)
	})
	if len(selected.Policies) < all {
		selected.Gaps = []report.Gap{{
			Grade: report.LeftOut, About: report.AboutPolicy, What: "other policies", Reason: "they come from no rule and read no list; check --cluster runs them too",
		}}
	}
	return selected, err
}

// policyNames returns the names of the validating policies that are among the objects, or that one of them binds.
func policyNames(objects []cache.Object) (names []string) {
	for _, d := range cache.As[*definition](objects) {
		names = append(names, d.Name)
	}
	for _, bound := range cache.As[*binding](objects) {
		names = append(names, bound.Spec.PolicyName)
	}
	return names
}
