package oncall

import (
	"context"
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/rule"
)

// Leftover is an installed policy that its rule no longer has.
type Leftover struct {
	Rule   string `json:"rule"`
	Policy string `json:"policy"`
}

// leftovers returns those of all rules or, if mirrors are named, of the rules that depend on them.
func (c *Client) leftovers(ctx context.Context, mirrors []string, dependents map[string][]Dependent) (found []Leftover, err error) {
	policies, err := getAll[admissionv1.ValidatingAdmissionPolicy](ctx, c, kinds.Policies)
	if err != nil {
		return nil, err
	}
	for _, p := range rule.Leftovers(policies, nil) {
		name := p.Labels[v1alpha1.RuleLabel]
		isRead := func(mirror string) bool {
			return slices.ContainsFunc(dependents[mirror], func(d Dependent) bool { return d.Rule == name })
		}
		if len(mirrors) == 0 || slices.ContainsFunc(mirrors, isRead) {
			found = append(found, Leftover{Rule: name, Policy: p.Name})
		}
	}
	return found, nil
}

func (l Leftover) text() string {
	return fmt.Sprintf("policy %s: left behind\n  Cause:       another rendering of the rule %s is installed, and doesn't have this policy\n"+
		"  Next:        Confirm it with vapmirror diff, and then prune the policy and its bindings.\n", report.Printable(l.Policy), report.Printable(l.Rule))
}
