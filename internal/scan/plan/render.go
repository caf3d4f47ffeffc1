package plan

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/vapmirror/vapmirror/internal/apiserver/policy"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/list/param"
	"github.com/vapmirror/vapmirror/internal/lookup"
)

const trialSuffix = "-trial"

var clusterScope = admissionv1.NamedRuleWithOperations{RuleWithOperations: admissionv1.RuleWithOperations{
	Operations: []admissionv1.OperationType{admissionv1.OperationAll},
	Rule:       admissionv1.Rule{APIGroups: []string{"*"}, APIVersions: []string{"*"}, Resources: []string{"*/*"}, Scope: new(admissionv1.ClusterScope)},
}}

func excludesClusterScope(d *definition) bool {
	return d.Spec.MatchConstraints != nil && slices.ContainsFunc(d.Spec.MatchConstraints.ExcludeResourceRules,
		func(rule admissionv1.NamedRuleWithOperations) bool { return reflect.DeepEqual(rule, clusterScope) })
}

// render makes an enforced copy of a policy and a trial copy that warns. Two bindings of one policy wouldn't do:
// while its param's CRD is missing, a policy refuses all that it matches, whatever its bindings say.
func render(p *policy.Policy, stage Stage) []runtime.Object {
	deny, isClusterWide := stage.Deny, func(name string) bool { return name == clusterWide }
	namespaces, blocked := slices.DeleteFunc(slices.Clone(deny), isClusterWide), slices.DeleteFunc(slices.Sorted(maps.Keys(stage.Blockers)), isClusterWide)
	enforced, trial := copyOf(p.Definition, ""), copyOf(p.Definition, trialSuffix)
	switch {
	case stage.DenyInNew && len(blocked) == 0: // The trial copy stays, to replace that of an earlier plan.
		narrow(trial, metav1.LabelSelectorOpDoesNotExist, nil)
	case stage.DenyInNew:
		narrow(enforced, metav1.LabelSelectorOpNotIn, blocked)
		narrow(trial, metav1.LabelSelectorOpIn, blocked)
	case len(namespaces) > 0:
		narrow(enforced, metav1.LabelSelectorOpIn, namespaces)
		narrow(trial, metav1.LabelSelectorOpNotIn, namespaces)
	default:
		narrow(enforced, metav1.LabelSelectorOpDoesNotExist, nil)
	}
	// A namespace selector says nothing of an object that has no namespace.
	if len(namespaces) == len(deny) {
		enforced.Spec.MatchConstraints.ExcludeResourceRules = append(enforced.Spec.MatchConstraints.ExcludeResourceRules, clusterScope)
	}
	// A param of an unknown kind and a failing audit annotation both refuse under Fail, whatever the action. A lookup's
	// params are ConfigMaps, which every server knows, so its trial can warn of errors too.
	_, readsShards := lookup.KindOf(trial)
	if trial.Spec.ParamKind != nil && !readsShards || len(trial.Spec.AuditAnnotations) > 0 {
		trial.Spec.FailurePolicy = new(admissionv1.Ignore)
	}
	return slices.Concat(bind(enforced, p.Bindings, "", admissionv1.Deny), bind(trial, p.Bindings, trialSuffix, admissionv1.Warn))
}

func freshMetadata(from metav1.ObjectMeta, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: name, Labels: from.Labels, Annotations: from.Annotations}
}

func copyOf(d *definition, suffix string) *definition {
	return &definition{
		TypeMeta:   metav1.TypeMeta{APIVersion: kinds.Policies.APIVersion(), Kind: kinds.Policies.Kind},
		ObjectMeta: freshMetadata(d.ObjectMeta, d.Name+suffix), Spec: *d.Spec.DeepCopy(),
	}
}

// narrow adds to a policy's selector a condition on the name of the namespace.
func narrow(d *definition, operator metav1.LabelSelectorOperator, namespaces []string) {
	selector := d.Spec.MatchConstraints.NamespaceSelector
	selector.MatchExpressions = append(selector.MatchExpressions, metav1.LabelSelectorRequirement{Key: corev1.LabelMetadataName, Operator: operator, Values: namespaces})
}

func bind(d *definition, bindings []*binding, suffix string, action admissionv1.ValidationAction) []runtime.Object {
	objects := []runtime.Object{d}
	for i, original := range bindings {
		name := original.Name
		if i > 0 && name == bindings[0].Name { // The bindings that were assumed for a policy share its name.
			name = fmt.Sprintf("%s-%d", name, i)
		}
		if stem, isForHead := strings.CutSuffix(name, lookup.HeadSuffix); isForHead {
			name = stem + suffix + lookup.HeadSuffix
		} else {
			name += suffix
		}
		b := &binding{
			TypeMeta:   metav1.TypeMeta{APIVersion: kinds.Bindings.APIVersion(), Kind: kinds.Bindings.Kind},
			ObjectMeta: freshMetadata(original.ObjectMeta, name), Spec: *original.Spec.DeepCopy(),
		}
		b.Spec.PolicyName, b.Spec.ValidationActions = d.Name, []admissionv1.ValidationAction{action}
		if slices.Contains(original.Spec.ValidationActions, admissionv1.Audit) {
			b.Spec.ValidationActions = append(b.Spec.ValidationActions, admissionv1.Audit)
		}
		if action == admissionv1.Warn && b.Spec.ParamRef != nil {
			b.Spec.ParamRef.ParameterNotFoundAction = new(admissionv1.AllowAction)
		} else if _, _, selectsList := param.SelectedBy(b); selectsList { // The candidate may have been rendered for Warn.
			b.Spec.ParamRef.ParameterNotFoundAction = new(admissionv1.DenyAction)
		}
		objects = append(objects, b)
	}
	return objects
}
