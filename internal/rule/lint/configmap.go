package lint

import (
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
)

// Names reports whether a binding's paramRef selects the object with this namespace, name and labels. Pass nil labels
// for an object that doesn't exist yet: it is then taken to have those that the controller would give it.
func Names(b *admissionv1.ValidatingAdmissionPolicyBinding, namespace, name string, objectLabels map[string]string) bool {
	ref := b.Spec.ParamRef
	if ref == nil || ref.Namespace != "" && ref.Namespace != namespace {
		return false
	}
	if objectLabels == nil {
		objectLabels = map[string]string{v1alpha1.ManagedByLabel: v1alpha1.ManagedByValue}
	}
	selector, err := metav1.LabelSelectorAsSelector(ref.Selector)
	return ref.Name == name || ref.Name == "" && err == nil && selector.Matches(labels.Set(objectLabels))
}

// selectsEveryList reports whether a paramRef selects the heads, or the shards, of all lists alike.
func selectsEveryList(ref *admissionv1.ParamRef) bool {
	if ref.Selector == nil || len(ref.Selector.MatchLabels) > 0 || len(ref.Selector.MatchExpressions) != 1 {
		return false
	}
	only := ref.Selector.MatchExpressions[0]
	return only.Operator == metav1.LabelSelectorOpExists && (only.Key == v1alpha1.HeadLabel || only.Key == v1alpha1.ShardLabel)
}

// checkWatch guards against kubernetes/kubernetes#130887: when the last binding with a ConfigMap param
// is deleted, the API server stops its watch of ConfigMaps and never starts it again.
func (l *linter) checkWatch(policies []*policy, bindings []*binding) {
	if !TakesConfigMap(l.policy) || !l.isMirrored() {
		return
	}
	if l.FromFiles { // The chart installs the keep-alive binding, so a repository needn't have it.
		return
	}
	keepsAlive := func(b *binding) bool {
		_, marked := b.Labels[v1alpha1.KeepAliveLabel]
		return marked && slices.ContainsFunc(policies, func(p *policy) bool { return p.Name == b.Spec.PolicyName && TakesConfigMap(p) })
	}
	if !slices.ContainsFunc(bindings, keepsAlive) {
		l.report(ConfigMapWatch, nil, "spec.paramKind",
			"if the last binding with a ConfigMap param is ever deleted and made again, the API server goes on using the old list until it restarts",
			"install the keep-alive policy, which is in the chart and in config/configmap-keep-alive.yaml")
	}
}
