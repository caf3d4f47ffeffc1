package lint

import (
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/lookup"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// OpenShiftNames cover the namespaces that OpenShift keeps for itself.
var OpenShiftNames = lookup.Names{"openshift", "openshift-*"}

func (l *linter) checkScope() {
	l.findings = append(l.findings, l.CheckPlatform(l.policy, l.bindings)...)
	match := l.policy.Spec.MatchConstraints
	if l.policy.Labels[v1alpha1.RuleLabel] == "" || match == nil {
		return
	}
	for i, condition := range l.policy.Spec.MatchConditions {
		if lookup.IsOwnCondition(condition) {
			l.checkCondition(fmt.Sprintf("spec.matchConditions[%d]", i), condition)
		}
	}
	if lookup.SelectsByLabel(l.policy) && matchesAny(match, []schema.GroupResource{kinds.Namespaces.Storage()}) {
		l.report(RequesterPicksScope, nil, "spec.matchConstraints.namespaceSelector",
			"the rule judges Namespaces and selects them by label, so whoever writes one can leave the scope by its labels",
			"name the namespaces in match.namespaces, or guard the label with a rule that has no selector")
	}
	l.checkMissingList()
}

func (l *linter) checkCondition(path string, condition admissionv1.MatchCondition) {
	name := strings.TrimPrefix(condition.Name, lookup.OwnConditionPrefix)
	reads := expr.NewScope(nil).Reads(condition.Expression)
	written := expr.Outside(slices.Concat(reads.PathsOf("object"), reads.PathsOf("oldObject")),
		expr.Path{"metadata", "namespace"}, expr.Path{"kind"}, expr.Path{"apiVersion"})
	readsKind := slices.ContainsFunc([]expr.Path{
		{"object", "kind"}, {"object", "apiVersion"}, {"request", "kind"}, {"request", "resource"}, {"request", "requestKind"}, {"request", "requestResource"},
	}, reads.Touches)
	switch {
	case len(written) > 0 || reads.Touches(expr.Path{"request", "name"}) || reads.Touches(expr.Path{"request", "options"}):
		l.report(RequesterPicksScope, nil, path, "the condition "+name+" reads what the requester writes, so they can take an object out of the rule's scope",
			"select by namespace or by user, or use a waiver; if opting out is meant, pass --disable "+string(RequesterPicksScope))
	case readsKind && l.hasCondition(func(c admissionv1.MatchCondition) bool { return c.Name == lookup.ExemptionCondition }):
		l.report(RequesterPicksScope, nil, path, "the condition "+name+" may skip a kind whose controller is exempt, and then nothing looks up its Pods",
			"name the kinds in match.resourceRules, from which the exemptions follow")
	}
}

func (l *linter) hasCondition(test func(admissionv1.MatchCondition) bool) bool {
	return slices.ContainsFunc(l.policy.Spec.MatchConditions, test)
}

// checkMissingList finds a freeze that would reach past the scope: the server looks for a param before it reads a condition.
func (l *linter) checkMissingList() {
	hasConditions := l.hasCondition(func(c admissionv1.MatchCondition) bool {
		return c.Name == lookup.NamespaceCondition || lookup.IsOwnCondition(c)
	})
	deletes := slices.ContainsFunc(l.bindings, func(b *binding) bool { return l.Lists[MirrorOf(l.policy, b)].Deletes })
	if hasConditions && deletes {
		l.report(FreezeOutsideScope, nil, "spec.matchConditions",
			"a freeze deletes the list, and a missing list refuses even where a name with a * or a condition leaves a request out",
			"give the mirror onUnconfirmed.action: Narrow, or scope the rule by whole names and labels")
	}
}

// CheckPlatform finds a lookup that covers the platform's own namespaces. bindings are the policy's own.
func (o Options) CheckPlatform(p *admissionv1.ValidatingAdmissionPolicy, bindings []*admissionv1.ValidatingAdmissionPolicyBinding) []Finding {
	if len(o.Platform) == 0 || !o.IsLookup(p, bindings) || p.Spec.MatchConstraints == nil || !slices.ContainsFunc(p.Spec.MatchConstraints.ResourceRules, mayBeNamespaced) {
		return nil
	}
	for _, namespace := range o.Platform {
		name := namespace[corev1.LabelMetadataName]
		bound := slices.ContainsFunc(bindings, func(b *binding) bool { return selectsLabels(b.Spec.MatchResources, namespace) })
		if bound && selectsLabels(p.Spec.MatchConstraints, namespace) && !lookup.SkipsNamespace(p, name) {
			return []Finding{{
				Check: BlocksPlatform, Policy: p.Name, Path: "spec.matchConstraints",
				Message: "the lookup applies in " + name + ", which belongs to OpenShift, so a freeze or a missing entry would stop the cluster's upgrade",
				Fix:     "give the rule match.excludeNamespaces: [" + strings.Join(OpenShiftNames, ", ") + "]",
			}}
		}
	}
	return nil
}

func mayBeNamespaced(rule admissionv1.NamedRuleWithOperations) bool {
	return ptr.Deref(rule.Scope, admissionv1.AllScopes) != admissionv1.ClusterScope && slices.ContainsFunc(rule.Resources, func(plural string) bool {
		return !slices.ContainsFunc(kinds.Builtin(kinds.Newest), func(r kinds.Resource) bool {
			return !r.Namespaced && r.Plural == plural && slices.Equal(rule.APIGroups, []string{r.Group})
		})
	})
}

func selectsLabels(match *admissionv1.MatchResources, namespace labels.Set) bool {
	if match == nil || match.NamespaceSelector == nil {
		return true
	}
	selector, err := metav1.LabelSelectorAsSelector(match.NamespaceSelector)
	return err != nil || selector.Matches(namespace)
}
