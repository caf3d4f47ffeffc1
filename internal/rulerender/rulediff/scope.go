package rulediff

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/internal/lookup"
)

// scopeChanges says how the requests that a policy judges would change.
func scopeChanges(have, want *policy) []string {
	before, after := matchOf(have), matchOf(want)
	changes := slices.Concat(
		change("scope, namespaces", namespaces(have), namespaces(want)),
		change("scope, objects", selected(before.ObjectSelector), selected(after.ObjectSelector)),
		setChanges("scope, resource", resources(before.ResourceRules), resources(after.ResourceRules)),
		setChanges("scope, excluded resource", resources(before.ExcludeResourceRules), resources(after.ExcludeResourceRules)),
	)
	old, current := conditions(have), conditions(want)
	both := maps.Clone(old)
	maps.Copy(both, current)
	for _, name := range slices.Sorted(maps.Keys(both)) {
		switch {
		case old[name] == current[name]:
		case name == lookup.NamespaceCondition && namespaces(have) != namespaces(want):
		case name == lookup.ChangedCondition:
			changes = append(changes, "scope: other updates are checked")
		case name == lookup.ExemptionCondition:
			changes = append(changes, "scope: other requests are exempt")
		default:
			changes = append(changes, change("scope, condition "+strings.TrimPrefix(name, lookup.OwnConditionPrefix), old[name], current[name])...)
		}
	}
	return changes
}

// matchOf allows for a file whose policy lacks its matchConstraints.
func matchOf(p *policy) admissionv1.MatchResources {
	if p.Spec.MatchConstraints == nil {
		return admissionv1.MatchResources{}
	}
	return *p.Spec.MatchConstraints
}

func conditions(p *policy) map[string]string {
	byName := map[string]string{}
	for _, condition := range p.Spec.MatchConditions {
		byName[condition.Name] = oneLine(condition.Expression)
	}
	return byName
}

// namespaces puts in words the policy's selector, and the patterns that a selector can't hold.
func namespaces(p *policy) string {
	text := selected(matchOf(p).NamespaceSelector)
	if only := p.Annotations[lookup.NamespacesAnnotation]; only != "" {
		text += ", only " + only
	}
	if excluded := p.Annotations[lookup.ExcludedNamespacesAnnotation]; excluded != "" {
		text += ", except " + excluded
	}
	return text
}

// selected puts a selector in words, as in "name in (shop), stage=prod".
func selected(selector *metav1.LabelSelector) string {
	if selector == nil || len(selector.MatchLabels)+len(selector.MatchExpressions) == 0 {
		return "all"
	}
	var terms []string
	for _, key := range slices.Sorted(maps.Keys(selector.MatchLabels)) {
		terms = append(terms, key+"="+selector.MatchLabels[key])
	}
	for _, term := range selector.MatchExpressions {
		text := strings.Replace(term.Key, corev1.LabelMetadataName, "name", 1) + " " + strings.ToLower(string(term.Operator))
		if len(term.Values) > 0 {
			text += " (" + strings.Join(term.Values, ", ") + ")"
		}
		terms = append(terms, text)
	}
	return strings.Join(terms, ", ")
}

// resources names each resource of the rules, with its operations.
func resources(rules []admissionv1.NamedRuleWithOperations) (names []string) {
	for _, r := range rules {
		for _, group := range r.APIGroups {
			for _, resource := range r.Resources {
				names = append(names, fmt.Sprintf("%s %v", strings.TrimSuffix(resource+"."+group, "."), r.Operations))
			}
		}
	}
	return names
}
