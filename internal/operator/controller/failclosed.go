package controller

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list/packed"
	"github.com/vapmirror/vapmirror/internal/rule/lint"
)

const (
	reasonBindingsRefuse = "BindingsRefuse"
	reasonNoBinding      = "NoBinding"
	reasonFailsOpen      = "FailsOpen"
	reasonDisagrees      = "LookupDisagrees"
	reasonUnknown        = "PoliciesUnreadable"
)

type (
	policy  = admissionv1.ValidatingAdmissionPolicy
	binding = admissionv1.ValidatingAdmissionPolicyBinding
)

// boundPolicy is a binding with its policy.
type boundPolicy struct {
	policy  *policy
	binding *binding
}

// bindings returns every binding that has a policy, sorted by name.
func (r *reconciler) bindings(ctx context.Context) ([]boundPolicy, error) {
	var allPolicies admissionv1.ValidatingAdmissionPolicyList
	var allBindings admissionv1.ValidatingAdmissionPolicyBindingList
	if err := errors.Join(r.client.List(ctx, &allPolicies, client.UnsafeDisableDeepCopy), r.client.List(ctx, &allBindings, client.UnsafeDisableDeepCopy)); err != nil {
		return nil, err
	}
	policies := map[string]*policy{}
	for i := range allPolicies.Items {
		policies[allPolicies.Items[i].Name] = &allPolicies.Items[i]
	}
	var all []boundPolicy
	for i := range allBindings.Items {
		if b := &allBindings.Items[i]; policies[b.Spec.PolicyName] != nil {
			all = append(all, boundPolicy{policies[b.Spec.PolicyName], b})
		}
	}
	slices.SortFunc(all, func(a, b boundPolicy) int { return strings.Compare(a.binding.Name, b.binding.Name) })
	return all, nil
}

// shapeNamedBy returns the shape in which a binding asks for this mirror's list, if it does.
func (p *plan) shapeNamedBy(bound *policy, b *binding) (packed.Shape, bool) {
	if shard, isShard := packed.RefOfBinding(b); isShard && lint.TakesConfigMap(bound) {
		return shard.Shape, shard.Mirror == p.name
	}
	kind, takesList := lint.TakesList(bound)
	return packed.Shape{Kind: kind}, takesList && p.isNamedBy(b)
}

func (p *plan) isBound(shape packed.Shape, all []boundPolicy) bool {
	return slices.ContainsFunc(all, func(bound boundPolicy) bool {
		named, names := p.shapeNamedBy(bound.policy, bound.binding)
		return names && named == shape
	})
}

// checkFailClosed asks lint whether the bindings that take the mirror's list refuse when it narrows.
func (p *plan) checkFailClosed(all []boundPolicy, readErr error) metav1.Condition {
	if readErr != nil {
		return metav1.Condition{Status: metav1.ConditionUnknown, Reason: reasonUnknown, Message: readErr.Error()}
	}
	var policies []*policy
	var disagreements []string
	var bindings, ours []*binding
	for _, each := range all {
		bound, b := each.policy, each.binding
		if why := p.disagreement(bound, b); why != "" {
			disagreements = append(disagreements, "binding "+b.Name+": "+why)
		}
		_, keepsAlive := b.Labels[v1alpha1.KeepAliveLabel]
		if p.isParamOf(bound, b) || keepsAlive {
			bindings = append(bindings, b)
			if !keepsAlive {
				ours = append(ours, b)
			}
			if !slices.Contains(policies, bound) {
				policies = append(policies, bound)
			}
		}
	}
	if len(disagreements) > 0 {
		return no(reasonDisagrees, strings.Join(disagreements, "; "))
	}
	if len(ours) == 0 {
		return no(reasonNoBinding, "no binding takes this list as its param")
	}
	if read := slices.Concat(versions(policies), versions(bindings)); !slices.Equal(read, p.memo.linted) {
		options := lint.Options{OperatorNamespace: p.namespace, IsMirrored: func(b *binding) bool { return slices.Contains(ours, b) }}
		p.memo.linted, p.memo.findings = read, lint.Run(policies, bindings, options)
	}
	return p.failClosedCondition(p.memo.findings, ours)
}

// versions returns a string for each object that changes whenever the object does.
func versions[T metav1.Object](objects []T) []string {
	names := make([]string, len(objects))
	for i, object := range objects {
		names[i] = object.GetName() + "/" + string(object.GetUID()) + "/" + object.GetResourceVersion()
	}
	return names
}

func (p *plan) isParamOf(bound *policy, b *binding) bool {
	if shape, names := p.shapeNamedBy(bound, b); names {
		return slices.Contains(p.shapes, shape)
	}
	if target := p.mirror.Spec.ConfigMap; target != nil && lint.TakesConfigMap(bound) {
		var has map[string]string
		if p.configMap.found != nil {
			has = p.configMap.found.Labels
		}
		return lint.Names(b, target.Namespace, target.Name, has)
	}
	return false
}

func (p *plan) isNamedBy(b *binding) bool {
	var has map[string]string
	if p.list != nil {
		has = p.list.GetLabels()
	}
	return lint.Names(b, "", p.mirror.Name, has)
}

// disagreement says why a lookup that is bound to this mirror can't use its list, or else is empty.
func (p *plan) disagreement(bound *policy, b *binding) string {
	switch shape, names := p.shapeNamedBy(bound, b); {
	case !names:
		return ""
	case b.Spec.ParamRef.Name == "" && !slices.Contains(p.shapes, shape):
		return "" // A selector matches only lists that exist, so it can't be asking for a shape that this mirror lacks.
	case !shape.IsPlain() && b.Spec.ParamRef.Namespace != p.namespace:
		return "it looks for its shard outside " + p.namespace + "; render the rule with --operator-namespace " + p.namespace
	default:
		return lint.Disagreement(bound, lint.List{Kind: p.kind, Match: p.mirror.Spec.Match, Shapes: p.shapes})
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

// allMirrors reconciles every mirror, since any policy or binding may be the one that takes its list.
func (r *reconciler) allMirrors(ctx context.Context, _ client.Object) []reconcile.Request {
	var mirrors v1alpha1.InventoryMirrorList
	if err := r.client.List(ctx, &mirrors, client.UnsafeDisableDeepCopy); err != nil {
		return nil // Each mirror is also reconciled after its next poll.
	}
	requests := make([]reconcile.Request, len(mirrors.Items))
	for i := range mirrors.Items {
		requests[i].Name = mirrors.Items[i].Name
	}
	return requests
}
