package preflight

import (
	"context"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/apiserver/policy"
	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/lookup"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
	"github.com/vapmirror/vapmirror/internal/rule/lint"
)

// noteScope keeps a request from passing in silence because the scope of a rule's policy depends on what isn't known here.
func (b *builder) noteScope(p *policy.Policy) {
	d := p.Definition
	if d.Labels[v1alpha1.RuleLabel] == "" || d.Spec.MatchConstraints == nil {
		return
	}
	if !b.Cache().Complete() && lookup.SelectsByLabel(d) {
		p.NeedsLabelsOf = func(namespace string) bool { return lookup.MayApplyIn(d, namespace) }
	}
	leaveOut := func(what, reason string) {
		b.gaps = append(b.gaps, report.Gap{Grade: report.LeftOut, About: report.AboutStep, What: what + " under " + d.Name, Reason: reason})
	}
	if slices.ContainsFunc(d.Spec.MatchConditions, asksWho) {
		leaveOut("the requests of other users", "a condition reads who is asking, so what it skips here may be refused for somebody else")
	}
	if slices.ContainsFunc(d.Spec.MatchConstraints.ResourceRules, hasNonWrite) {
		leaveOut("DELETE and CONNECT", "only a RuleTest makes such requests")
	}
}

func asksWho(condition admissionv1.MatchCondition) bool {
	return lookup.IsOwnCondition(condition) && slices.ContainsFunc([]expr.Path{{"request", "userInfo"}, {"authorizer"}}, expr.NewScope(nil).Reads(condition.Expression).Touches)
}

func hasNonWrite(rule admissionv1.NamedRuleWithOperations) bool {
	return slices.Contains(rule.Operations, admissionv1.Delete) || slices.Contains(rule.Operations, admissionv1.Connect)
}

// Every OpenShift cluster has these. They stand in for its namespaces where the state doesn't show them.
var openShiftNamespaces = []string{"openshift-apiserver", "openshift-cluster-version", "openshift-etcd", "openshift-ingress", "openshift-monitoring"}

// PlatformNamespaces returns the labels of OpenShift's own namespaces, or nothing if the state isn't that of OpenShift.
func (e *Evaluator) PlatformNamespaces(ctx context.Context) (namespaces []labels.Set) {
	about := e.Cache().State.About()
	hasAPI := slices.ContainsFunc(slices.Concat(about.Served, about.Present), func(r kinds.Resource) bool { return r.Group == "config.openshift.io" })
	if !hasAPI && about.Origin == cluster.OriginCluster {
		return nil
	}
	stored, _ := e.Cache().List(ctx, kinds.Namespaces, "") // Without them, the well-known ones stand in.
	for _, namespace := range stored {
		if lint.OpenShiftNames.Cover(namespace.GetName()) {
			namespaces = append(namespaces, labels.Merge(namespace.GetLabels(), labels.Set{corev1.LabelMetadataName: namespace.GetName()}))
		}
	}
	if hasAPI && len(namespaces) == 0 {
		for _, name := range openShiftNamespaces {
			namespaces = append(namespaces, labels.Set{corev1.LabelMetadataName: name})
		}
	}
	slices.SortFunc(namespaces, func(x, y labels.Set) int {
		return strings.Compare(x[corev1.LabelMetadataName], y[corev1.LabelMetadataName])
	})
	return namespaces
}
