package controller

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/rule/lint"
)

const (
	reasonBindingsRefuse = "BindingsRefuse"
	reasonNoBinding      = "NoBinding"
	reasonFailsOpen      = "FailsOpen"
	reasonDisagrees      = "LookupDisagrees"
	reasonRenderAgain    = "RenderAgain"
	reasonTimerFails     = "TimerFails"
	reasonUnknown        = "PoliciesUnreadable"
)

// failClosed says whether the bindings that take the mirror's list refuse when it narrows, even with the controller dead.
func (p *plan) failClosed() metav1.Condition {
	if previous := meta.FindStatusCondition(p.mirror.Status.Conditions, v1alpha1.ConditionFailClosed); p.isStandIn && previous != nil {
		return *previous
	}
	if p.bindings.err != nil {
		return metav1.Condition{Status: metav1.ConditionUnknown, Reason: reasonUnknown, Message: p.bindings.err.Error()}
	}
	var policies []*policy
	var disagreements, outdated []string
	var linted, ours []*binding
	readsHead := false
	for _, each := range p.bindings.all {
		b := each.binding
		if each.policy == nil {
			continue
		}
		if why := p.disagreement(each); why != "" {
			disagreements = append(disagreements, "binding "+b.Name+": "+why)
		}
		if each.readsOldShard(p.name) && !slices.Contains(outdated, each.policy.Name) {
			outdated = append(outdated, each.policy.Name)
		}
		_, keepsAlive := b.Labels[v1alpha1.KeepAliveLabel]
		if !keepsAlive && !p.isParamOf(each) {
			continue
		}
		linted, readsHead = append(linted, b), readsHead || each.selects(p.name)
		if !keepsAlive {
			ours = append(ours, b)
		}
		if !slices.Contains(policies, each.policy) {
			policies = append(policies, each.policy)
		}
	}
	switch {
	case len(outdated) > 0:
		return p.renderAgain(outdated)
	case len(disagreements) > 0:
		return no(reasonDisagrees, strings.Join(disagreements, "; "))
	case len(ours) == 0:
		return no(reasonNoBinding, "no binding takes this list as its param")
	}
	if read := slices.Concat(versions(policies), versions(linted)); !slices.Equal(read, p.memo.linted) {
		options := lint.Options{OperatorNamespace: p.namespace, IsMirrored: func(b *binding) bool { return slices.Contains(ours, b) }}
		p.memo.linted, p.memo.findings = read, lint.Run(policies, linted, options)
	}
	condition := p.failClosedCondition(p.memo.findings, ours)
	if fault := cmp.Or(p.timerErr, p.clusterErr); fault != nil && readsHead && condition.Status == metav1.ConditionTrue {
		return no(reasonTimerFails, "if the controller stops, an update with a forged time stamp could outlast the lease: "+fault.Error())
	}
	return condition
}

func (p *plan) renderAgain(policies []string) metav1.Condition {
	when := "now, since their lease has ended"
	if end := p.oldLeaseEnd(); end.After(p.now) {
		when = "before their lease ends at " + timestamp(metav1.NewTime(end))
	}
	return no(reasonRenderAgain, fmt.Sprintf("the shards of an earlier release get no changes; render and apply the rules again %s, and then delete "+
		"these policies and their bindings: %s", when, strings.Join(policies, ", ")))
}

// versions returns a string for each object that changes whenever the object does.
func versions[T metav1.Object](objects []T) []string {
	names := make([]string, len(objects))
	for i, object := range objects {
		names[i] = object.GetName() + "/" + string(object.GetUID()) + "/" + object.GetResourceVersion()
	}
	return names
}

func (p *plan) isParamOf(b boundPolicy) bool {
	if b.selects(p.name) || b.readsList(p.stored, p.name) {
		return true
	}
	target := p.mirror.Spec.ConfigMap
	if target == nil || !b.takesConfigMap() {
		return false
	}
	var has map[string]string
	if p.configMap.found != nil {
		has = p.configMap.found.Labels
	}
	return lint.Names(b.binding, target.Namespace, target.Name, has)
}

// disagreement says why a lookup that is bound to this mirror can't use its list, or else is empty.
func (p *plan) disagreement(b boundPolicy) string {
	ref := b.binding.Spec.ParamRef
	switch {
	case b.selects(p.name) && ref.Namespace != p.namespace:
		return "it looks for its list outside " + p.namespace + "; render the rule with --operator-namespace " + p.namespace
	// A selector of the other kind matches only lists that exist, so it can't be asking for this one.
	case b.selects(p.name), b.readsList(p.stored, p.name), b.readsList(p.otherKind.stored, p.name) && ref.Name != "":
		return lint.Disagreement(b.policy, lint.List{Kind: p.kind, Match: p.mirror.Spec.Match})
	default:
		return ""
	}
}

func (p *plan) failClosedCondition(findings []lint.Finding, ours []*binding) metav1.Condition {
	var names, faults []string
	caveat := ""
	for _, b := range ours {
		names = append(names, b.Name)
		for _, f := range findings {
			switch {
			case f.Policy != b.Spec.PolicyName || f.Binding != "" && f.Binding != b.Name:
			case f.Check == lint.IgnoresLease:
				caveat = "; the policy " + f.Policy + " ignores the lease, so this holds only while the controller runs"
			case f.Check.FailsOpen() && f.Binding != "":
				faults = append(faults, fmt.Sprintf("binding %s, %s: %s", b.Name, f.Path, f.Message))
			case f.Check.FailsOpen():
				faults = append(faults, fmt.Sprintf("binding %s, its policy's %s: %s", b.Name, f.Path, f.Message))
			}
		}
	}
	if p.configMap.fault != nil {
		faults = append(faults, p.configMap.fault.Error())
	}
	if len(faults) > 0 {
		return no(reasonFailsOpen, strings.Join(faults, "; "))
	}
	return yes(reasonBindingsRefuse, "these bindings refuse when the list narrows: "+strings.Join(names, ", ")+caveat)
}
