package lint

import (
	"cmp"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
)

// The writes that the controller needs in order to come back, and to end a freeze.
var (
	controllerNeedsInNamespace = []schema.GroupResource{
		{Resource: "pods"}, {Group: "apps", Resource: "replicasets"}, {Group: "apps", Resource: "deployments"}, {Group: "coordination.k8s.io", Resource: "leases"},
	}
	// Heads and shards are ConfigMaps, and timers are Jobs.
	controllerPublishesInNamespace = []schema.GroupResource{{Resource: "configmaps"}, {Group: "batch", Resource: "jobs"}}
	controllerNeedsClusterWide     = []schema.GroupResource{kinds.Allowlists.Storage(), kinds.Denylists.Storage(), {Group: v1alpha1.GroupVersion.Group, Resource: "inventorycheckpoints"}}
)

func (l *linter) checkExemptions() {
	match := l.policy.Spec.MatchConstraints
	if match == nil || l.policy.Spec.ParamKind == nil {
		return
	}
	operator := cmp.Or(l.OperatorNamespace, v1alpha1.DefaultNamespace)
	if l.isMirrored() {
		applies := len(l.bindings) == 0 || slices.ContainsFunc(l.bindings, func(b *binding) bool { return selects(b.Spec.MatchResources, operator) })
		fix := "leave kube-system and " + operator + " out with matchConstraints.namespaceSelector"
		switch {
		case !applies || !selects(match, operator):
		case matchesAny(match, controllerNeedsInNamespace):
			l.report(BlocksController, nil, "spec.matchConstraints",
				"the lookup applies in "+operator+", so a freeze can keep the controller from coming back", fix)
		case matchesAny(match, controllerPublishesInNamespace):
			l.report(BlocksController, nil, "spec.matchConstraints",
				"the lookup applies to ConfigMaps or Jobs in "+operator+", so a freeze can keep the controller from ending it", fix)
		}
		if matchesAny(match, controllerNeedsClusterWide) {
			l.report(BlocksController, nil, "spec.matchConstraints",
				"the lookup applies to vapmirror's own kinds, so a freeze can keep the controller from ending it",
				"add the group vapmirror.io to matchConstraints.excludeResourceRules")
		}
	}
	// A built-in param kind can't go missing, and under Ignore a missing one refuses nothing.
	if l.ignoresFailure() || kinds.IsBuiltinGroup(schema.FromAPIVersionAndKind(l.policy.Spec.ParamKind.APIVersion, "").Group) {
		return
	}
	for _, namespace := range []string{metav1.NamespaceSystem, operator} {
		if len(l.bindings) > 0 && selects(match, namespace) && !slices.ContainsFunc(l.bindings, func(b *binding) bool { return selects(b.Spec.MatchResources, namespace) }) {
			l.report(ExemptionInBinding, l.bindings[0], "spec.matchResources.namespaceSelector",
				"only bindings leave "+namespace+" out; while the param's CRD is missing, the policy refuses there before it reads them",
				"put the exemption in the policy's matchConstraints.namespaceSelector")
			return
		}
	}
}

// selects reports whether a match covers a namespace, supposing that its only label is its name.
func selects(match *admissionv1.MatchResources, namespace string) bool {
	return selectsLabels(match, labels.Set{corev1.LabelMetadataName: namespace})
}

func matchesAny(match *admissionv1.MatchResources, resources []schema.GroupResource) bool {
	return slices.ContainsFunc(resources, func(resource schema.GroupResource) bool {
		names := func(rule admissionv1.NamedRuleWithOperations) bool {
			has := func(list []string, names ...string) bool {
				return slices.ContainsFunc(list, func(name string) bool { return slices.Contains(names, name) })
			}
			return has(rule.APIGroups, resource.Group, "*") && has(rule.Resources, resource.Resource, "*", "*/*") && len(rule.ResourceNames) == 0
		}
		return slices.ContainsFunc(match.ResourceRules, names) && !slices.ContainsFunc(match.ExcludeResourceRules, names)
	})
}
