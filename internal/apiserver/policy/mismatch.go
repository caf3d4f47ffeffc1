package policy

import (
	"context"
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/admission/plugin/policy/matching"

	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/report"
)

// Mismatch says why neither the policy nor any of its bindings matches a request. It returns false if they do match.
func (p *Policy) Mismatch(ctx context.Context, request Request) (report.Trace, bool) {
	// What can't be read for a trace must not leave the request undecided.
	_, request.View = request.View.Cache.NewView(ctx)
	trace := report.Trace{Policy: p.Definition.Name, Outcome: report.TraceUnmatched}
	trace.By, trace.Reason = p.obstacle(&request, p.Definition.Spec.MatchConstraints)
	if trace.By != "" {
		return trace, true
	}
	var reasons []string
	for _, binding := range p.Bindings {
		by, reason := p.obstacle(&request, binding.Spec.MatchResources)
		if by == "" {
			return report.Trace{}, false
		}
		trace.By = by
		reasons = append(reasons, "under the binding "+binding.Name+", "+reason)
	}
	trace.Reason = report.Some(reasons, 3)
	return trace, true
}

// obstacle asks the server's matcher about each part of the criteria in turn.
func (p *Policy) obstacle(request *Request, match *admissionv1.MatchResources) (report.Obstacle, string) {
	if match == nil {
		return "", ""
	}
	attributes := request.Attributes
	matcher := matching.NewMatcher(namesOnly{namespace: cache.BareNamespace(attributes.GetNamespace())}, nil)
	if p.ReadsNamespace() {
		matcher = newMatcher(request.View)
	}
	fails := func(part admissionv1.MatchResources) bool {
		part.MatchPolicy = match.MatchPolicy
		matches, _, _, err := matcher.Matches(attributes, request.Interfaces, criteria(part))
		return !matches && err == nil
	}
	resource := attributes.GetResource()
	what := fmt.Sprintf("%s of %s %s %q", attributes.GetOperation(), resource.GroupVersion(), resource.Resource, attributes.GetName())
	switch {
	case fails(admissionv1.MatchResources{ResourceRules: match.ResourceRules}):
		return report.ByResourceRules, "its resourceRules don't cover " + what + "; they cover " + describeRules(match.ResourceRules)
	case fails(admissionv1.MatchResources{ExcludeResourceRules: match.ExcludeResourceRules}):
		return report.ByResourceRules, "its excludeResourceRules leave out " + what
	case fails(admissionv1.MatchResources{NamespaceSelector: match.NamespaceSelector}):
		own, _ := request.namespaceLabels(p.ReadsNamespace())
		return report.ByNamespaceSelector, fmt.Sprintf("its namespaceSelector (%s) doesn't select the namespace %s, %s",
			metav1.FormatLabelSelector(match.NamespaceSelector), attributes.GetNamespace(), describeLabels(own, match.NamespaceSelector))
	case fails(admissionv1.MatchResources{ObjectSelector: match.ObjectSelector}):
		return report.ByObjectSelector, fmt.Sprintf("its objectSelector (%s) doesn't select the object, %s",
			metav1.FormatLabelSelector(match.ObjectSelector), describeLabels(labelsOfObject(attributes.GetObject()), match.ObjectSelector))
	default:
		return "", ""
	}
}

func labelsOfObject(object runtime.Object) map[string]string {
	if labelled, ok := object.(metav1.Object); ok {
		return labelled.GetLabels()
	}
	return nil
}

func describeRules(rules []admissionv1.NamedRuleWithOperations) string {
	var described []string
	for _, rule := range rules {
		text := fmt.Sprintf("%v of %v in the groups %q, versions %v", rule.Operations, rule.Resources, rule.APIGroups, rule.APIVersions)
		if len(rule.ResourceNames) > 0 {
			text += ", named " + report.Some(rule.ResourceNames, 3)
		}
		if rule.Scope != nil && *rule.Scope != admissionv1.AllScopes {
			text += ", scope " + string(*rule.Scope)
		}
		described = append(described, text)
	}
	return report.Some(described, 2)
}

// describeLabels gives the labels that a selector asks about.
func describeLabels(own map[string]string, selector *metav1.LabelSelector) string {
	var described []string
	for _, name := range slices.Compact(slices.Sorted(slices.Values(labelsOf(selector)))) {
		if value, has := own[name]; has {
			described = append(described, name+"="+value)
		} else {
			described = append(described, "no label "+name)
		}
	}
	return "which has " + strings.Join(described, " and ")
}

// criteria are match criteria in which a part that isn't set matches everything.
type criteria admissionv1.MatchResources

func (c criteria) GetParsedNamespaceSelector() (labels.Selector, error) {
	return selectorOf(c.NamespaceSelector)
}

func (c criteria) GetParsedObjectSelector() (labels.Selector, error) {
	return selectorOf(c.ObjectSelector)
}

func (c criteria) GetMatchResources() admissionv1.MatchResources {
	return admissionv1.MatchResources(c)
}

func selectorOf(selector *metav1.LabelSelector) (labels.Selector, error) {
	if selector == nil {
		return labels.Everything(), nil
	}
	return metav1.LabelSelectorAsSelector(selector)
}
