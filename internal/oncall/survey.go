package oncall

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/list/packed"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/rule/lint"
)

// Survey is the state of some mirrors at one moment.
type Survey struct {
	// Time is on the API server's clock.
	Time    time.Time `json:"time"`
	Mirrors []Status  `json:"mirrors"`
	// LeftOut says what the user's rights didn't let the survey see.
	LeftOut []string `json:"leftOut,omitempty"`
}

// ExitCode is 1 if any mirror needs attention, and otherwise 2 if the health of one couldn't be told.
func (s *Survey) ExitCode() int {
	code := report.ExitClean
	for _, status := range s.Mirrors {
		if status.Reason == reasonControllerUnseen {
			code = report.ExitUndecided
		} else if !status.Healthy {
			return report.ExitRejected
		}
	}
	return code
}

// Dependent is a policy that reads a mirror's list.
type Dependent struct {
	// Rule is empty for a policy that wasn't rendered from one.
	Rule    string                         `json:"rule,omitempty"`
	Policy  string                         `json:"policy"`
	Actions []admissionv1.ValidationAction `json:"actions"`
}

// Survey reads the named mirrors. With no names it reads all, and also reports each that a binding names and that
// doesn't exist.
func (c *Client) Survey(ctx context.Context, names []string, commands Commands) (*Survey, error) {
	mirrors, err := c.named(ctx, names)
	if err != nil {
		return nil, err
	}
	survey := &Survey{}
	dependents, err := c.dependents(ctx, mirrors)
	if apierrors.IsForbidden(err) {
		survey.LeftOut = append(survey.LeftOut, "the rules that depend on each mirror, for which the role vapmirror-explainer is enough: "+err.Error())
	} else if err != nil {
		return nil, err
	}
	around := surroundings{operatorNamespace: c.operatorNamespace, commands: commands}
	around.absence, around.leaseErr = c.controllerAbsence(ctx)
	survey.Time = c.Now()
	around.now = survey.Time
	for _, m := range mirrors {
		status := around.assess(m)
		if dependents != nil {
			status.Rules = append([]Dependent{}, dependents[m.Name]...)
		}
		survey.Mirrors = append(survey.Mirrors, status)
		delete(dependents, m.Name)
	}
	if len(names) == 0 {
		for _, name := range slices.Sorted(maps.Keys(dependents)) {
			survey.Mirrors = append(survey.Mirrors, missing(name, dependents[name]))
		}
	}
	if len(survey.Mirrors) == 0 {
		return nil, errors.New("this cluster has no mirrors")
	}
	survey.Time = survey.Time.UTC().Truncate(time.Second)
	return survey, nil
}

func (c *Client) named(ctx context.Context, names []string) (mirrors []*v1alpha1.InventoryMirror, err error) {
	if len(names) == 0 {
		return c.Mirrors(ctx)
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		m, err := c.Mirror(ctx, name)
		if err != nil {
			return nil, err
		}
		mirrors = append(mirrors, m)
	}
	return mirrors, nil
}

// dependents returns, by a mirror's name, the policies whose param is that mirror's list, its shards or its ConfigMap.
func (c *Client) dependents(ctx context.Context, mirrors []*v1alpha1.InventoryMirror) (map[string][]Dependent, error) {
	policies, err := getAll[admissionv1.ValidatingAdmissionPolicy](ctx, c, kinds.Policies)
	if err != nil {
		return nil, err
	}
	bindings, err := getAll[admissionv1.ValidatingAdmissionPolicyBinding](ctx, c, kinds.Bindings)
	if err != nil {
		return nil, err
	}
	dependents := map[string][]Dependent{}
	for _, p := range policies {
		actions := map[string][]admissionv1.ValidationAction{}
		for _, b := range bindings {
			if b.Spec.PolicyName == p.Name && !packed.IsKeepAlive(p) {
				for _, name := range mirrorsRead(p, b, mirrors) {
					actions[name] = append(actions[name], b.Spec.ValidationActions...)
				}
			}
		}
		for name, all := range actions {
			slices.Sort(all)
			dependents[name] = append(dependents[name], Dependent{Rule: p.Labels[v1alpha1.RuleLabel], Policy: p.Name, Actions: slices.Compact(all)})
		}
	}
	return dependents, nil
}

func mirrorsRead(p *admissionv1.ValidatingAdmissionPolicy, b *admissionv1.ValidatingAdmissionPolicyBinding, mirrors []*v1alpha1.InventoryMirror) (names []string) {
	if name := lint.MirrorOf(p, b); name != "" {
		return []string{name}
	}
	kind, takesList := lint.TakesList(p)
	for _, m := range mirrors {
		selectsList := takesList && kind == m.Spec.List.OrDefault() && m.Spec.Packed == nil && lint.Names(b, "", m.Name, nil)
		target := m.Spec.ConfigMap
		selectsConfigMap := target != nil && lint.TakesConfigMap(p) && lint.Names(b, target.Namespace, target.Name, nil)
		if selectsList || selectsConfigMap {
			names = append(names, m.Name)
		}
	}
	return names
}
