package controller

import (
	"context"
	"errors"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/internal/list/packed"
	"github.com/vapmirror/vapmirror/internal/list/param"
	"github.com/vapmirror/vapmirror/internal/rule/lint"
)

type (
	policy  = admissionv1.ValidatingAdmissionPolicy
	binding = admissionv1.ValidatingAdmissionPolicyBinding
)

// boundPolicy is a binding with its policy. That is nil if it is missing, and is then taken to read whatever the binding
// names, since it may be about to be made again.
type boundPolicy struct {
	policy  *policy
	binding *binding
}

// bindings are all the cluster's bindings, sorted by name, or the reason why they can't be read.
type bindings struct {
	all []boundPolicy
	err error
}

func readBindings(ctx context.Context, reader client.Reader) (found bindings) {
	var allPolicies admissionv1.ValidatingAdmissionPolicyList
	var allBindings admissionv1.ValidatingAdmissionPolicyBindingList
	if err := errors.Join(reader.List(ctx, &allPolicies, client.UnsafeDisableDeepCopy), reader.List(ctx, &allBindings, client.UnsafeDisableDeepCopy)); err != nil {
		return bindings{err: err}
	}
	policies := byName(allPolicies.Items)
	for i := range allBindings.Items {
		b := &allBindings.Items[i]
		found.all = append(found.all, boundPolicy{policies[b.Spec.PolicyName], b})
	}
	slices.SortFunc(found.all, func(a, b boundPolicy) int { return strings.Compare(a.binding.Name, b.binding.Name) })
	return found
}

func (b boundPolicy) takesConfigMap() bool {
	return b.binding.Spec.ParamRef != nil && (b.policy == nil || lint.TakesConfigMap(b.policy))
}

// selects reports whether a binding asks for the head or the shards of this list by their label. One that selects those of
// every list, as the chart's guard does, needs none of them.
func (b boundPolicy) selects(name string) bool {
	if !b.takesConfigMap() {
		return false
	}
	selector, err := metav1.LabelSelectorAsSelector(b.binding.Spec.ParamRef.Selector)
	if err != nil {
		return false
	}
	requirements, _ := selector.Requirements()
	return slices.ContainsFunc(requirements, func(r labels.Requirement) bool {
		role := param.Role(r.Key())
		return (role == param.RoleHead || role == param.RoleShard) && r.Operator() != selection.NotIn &&
			slices.Contains(r.ValuesUnsorted(), role.Labels(name)[r.Key()])
	})
}

func (b boundPolicy) readsOldShard(name string) bool {
	shard, isShard := packed.RefOfBinding(b.binding)
	return isShard && shard.Mirror == name && b.takesConfigMap()
}

// readsList reports whether a binding takes the Allowlist or the Denylist of that name, whether or not it exists.
func (b boundPolicy) readsList(s stored, name string) bool {
	if b.policy != nil {
		if kind, takesList := lint.TakesList(b.policy); !takesList || kind != s.kind {
			return false
		}
	}
	var has map[string]string
	if s.list != nil {
		has = s.list.GetLabels()
	}
	return lint.Names(b.binding, "", name, has)
}

func (b bindings) selects(name string) bool {
	return slices.ContainsFunc(b.all, func(each boundPolicy) bool { return each.selects(name) })
}

func (b bindings) readsParams(name string, found objects) bool {
	return b.selects(name) || slices.ContainsFunc(b.all, func(each boundPolicy) bool {
		return each.takesConfigMap() && slices.ContainsFunc(slices.Concat(found.heads, found.shards), func(object *corev1.ConfigMap) bool {
			return object.Name == each.binding.Spec.ParamRef.Name
		})
	})
}

func (b bindings) readsOldShards(name string) bool {
	return slices.ContainsFunc(b.all, func(each boundPolicy) bool { return each.readsOldShard(name) })
}

func (b bindings) readsList(s stored, name string) bool {
	return slices.ContainsFunc(b.all, func(each boundPolicy) bool { return each.readsList(s, name) })
}
