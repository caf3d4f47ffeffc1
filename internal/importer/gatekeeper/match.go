package gatekeeper

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

type match struct {
	Source             string                `json:"source"`
	Kinds              []kindSet             `json:"kinds"`
	Scope              admissionv1.ScopeType `json:"scope"`
	Namespaces         []string              `json:"namespaces"`
	ExcludedNamespaces []string              `json:"excludedNamespaces"`
	LabelSelector      *metav1.LabelSelector `json:"labelSelector"`
	NamespaceSelector  *metav1.LabelSelector `json:"namespaceSelector"`
	Name               string                `json:"name"`
}

func (m match) faults(source *manifest.Document) (faults []error) {
	if !slices.Contains([]string{"", "All", "Original"}, m.Source) {
		faults = append(faults, source.FieldErrorf("spec.match.source", "only All and Original can be converted, since a policy sees no generated object"))
	}
	if !slices.Contains([]admissionv1.ScopeType{"", admissionv1.AllScopes, admissionv1.ClusterScope, admissionv1.NamespacedScope}, m.Scope) {
		faults = append(faults, source.FieldErrorf("spec.match.scope", "must be *, Cluster or Namespaced"))
	}
	return faults
}

// conditions returns what the rules and the selectors can't say.
func (m match) conditions() (conditions []admissionv1.MatchCondition) {
	add := func(name, expression string) {
		conditions = append(conditions, admissionv1.MatchCondition{Name: name, Expression: expression})
	}
	if !m.hasOnlyKnownKinds() {
		if expression := m.kindCondition(); expression != "" {
			add("kinds", expression)
		}
	}
	// Names of namespaces don't narrow the match for an object that has none. A request for a Namespace lies in that one.
	const hasNone = "request.?namespace.orValue('') == '' || "
	if len(m.Namespaces) > 0 {
		add("namespaces", hasNone+matchesAny("request.namespace", m.Namespaces))
	}
	if len(m.ExcludedNamespaces) > 0 {
		add("excluded-namespaces", hasNone+"!("+matchesAny("request.namespace", m.ExcludedNamespaces)+")")
	}
	if m.Name != "" {
		test := matchesAny("o.metadata.?name.orValue('')", []string{m.Name})
		if strings.HasSuffix(m.Name, "*") {
			test += " || " + matchesAny("o.metadata.?generateName.orValue('')", []string{m.Name})
		}
		add("name", "[dyn(object), dyn(oldObject)].exists(o, o != null && ("+test+"))")
	}
	return conditions
}

// matchesAny tests a text against Gatekeeper's wildcards, in which a * counts only at either end.
func matchesAny(subject string, wildcards []string) string {
	var whole, tests []string
	for _, wildcard := range wildcards {
		inner := expr.Quote(strings.TrimSuffix(strings.TrimPrefix(wildcard, "*"), "*"))
		switch opens, closes := strings.HasPrefix(wildcard, "*"), strings.HasSuffix(wildcard, "*"); {
		case opens && closes:
			tests = append(tests, fmt.Sprintf("%s.contains(%s)", subject, inner))
		case opens:
			tests = append(tests, fmt.Sprintf("%s.endsWith(%s)", subject, inner))
		case closes:
			tests = append(tests, fmt.Sprintf("%s.startsWith(%s)", subject, inner))
		default:
			whole = append(whole, wildcard)
		}
	}
	if len(whole) > 0 {
		tests = slices.Insert(tests, 0, isAmong(subject, whole))
	}
	return strings.Join(tests, " || ")
}

func isAmong(subject string, texts []string) string {
	if len(texts) == 1 {
		return subject + " == " + expr.Quote(texts[0])
	}
	return subject + " in " + expr.Inline(texts)
}

// bindings carry the selectors. Gatekeeper selects a Namespace by its old labels or its new ones, so that an update can't take it
// out of the match unjudged. A namespaceSelector sees only the new ones, so Namespaces get a binding with an objectSelector.
func (m match) bindings(policy string, actions []admissionv1.ValidationAction) []*admissionv1.ValidatingAdmissionPolicyBinding {
	bind := func(name string, resources *admissionv1.MatchResources) *admissionv1.ValidatingAdmissionPolicyBinding {
		return &admissionv1.ValidatingAdmissionPolicyBinding{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Spec:       admissionv1.ValidatingAdmissionPolicyBindingSpec{PolicyName: policy, ValidationActions: actions, MatchResources: resources},
		}
	}
	if m.LabelSelector == nil && m.NamespaceSelector == nil {
		return []*admissionv1.ValidatingAdmissionPolicyBinding{bind(policy, nil)}
	}
	selected := &admissionv1.MatchResources{NamespaceSelector: m.NamespaceSelector, ObjectSelector: m.LabelSelector}
	bindings := []*admissionv1.ValidatingAdmissionPolicyBinding{bind(policy, selected)}
	if m.NamespaceSelector == nil || !m.hasKind("", "Namespace") {
		return bindings
	}
	namespaces := []admissionv1.NamedRuleWithOperations{ruleFor("", []string{"namespaces"}, []admissionv1.OperationType{admissionv1.OperationAll})}
	selected.ExcludeResourceRules = namespaces
	return append(bindings, bind(policy+".namespaces", &admissionv1.MatchResources{ResourceRules: namespaces, ObjectSelector: both(m.NamespaceSelector, m.LabelSelector)}))
}

// both returns a selector of what two select. The second may be nil.
func both(first, second *metav1.LabelSelector) *metav1.LabelSelector {
	joined := first.DeepCopy()
	if second == nil {
		return joined
	}
	for _, key := range slices.Sorted(maps.Keys(second.MatchLabels)) {
		joined.MatchExpressions = append(joined.MatchExpressions, metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOpIn, Values: []string{second.MatchLabels[key]}})
	}
	joined.MatchExpressions = append(joined.MatchExpressions, second.MatchExpressions...)
	return joined
}
