package rule

import (
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/workload"
	"github.com/vapmirror/vapmirror/internal/lookup"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// Some requests would start Pods, or change an object's keys, without a lookup being able to judge them. A separate
// policy, RULE.no-bypass, refuses those. It takes no param, because a policy whose param is missing refuses every request
// that it matches, and this one matches status updates, which must keep working.

// bypass is one kind of request that goes round a lookup.
type bypass struct {
	rules []admissionv1.NamedRuleWithOperations
	// condition is the CEL that is true of such a request, and message says what to do instead.
	condition, message string
}

// IsNoBypass reports whether a policy is a rule's no-bypass policy. That policy is about how a request is made, so no
// stored object can violate it.
func IsNoBypass(policy *admissionv1.ValidatingAdmissionPolicy) bool {
	return policy.Labels[v1alpha1.HalfLabel] == string(v1alpha1.HalfLookup) && policy.Spec.ParamKind == nil
}

// noBypass returns the no-bypass policy that protects the given lookups, or false if no request could bypass them.
func (r *Rule) noBypass(lookups []Lookup, options Options) (Bound, bool) {
	var bypasses []bypass
	if slices.ContainsFunc(lookups, Lookup.judgesRevivals) {
		bypasses = append(bypasses, r.replicaSetBypasses()...)
	}
	if slices.ContainsFunc(lookups, func(l Lookup) bool { return l.exempts(workload.StatefulSet) && l.readsTemplate() }) {
		bypasses = append(bypasses, r.statefulSetBypasses()...)
	}
	if slices.ContainsFunc(r.operators(), func(o v1alpha1.ExemptOperator) bool {
		return o.Group == workload.Rollout.Group && o.Kind == workload.Rollout.Kind
	}) {
		bypasses = append(bypasses, r.rolloutBypass())
	}
	for _, l := range lookups {
		bypasses = append(bypasses, l.statusBypasses()...)
	}
	if len(bypasses) == 0 {
		return Bound{}, false
	}

	bound := r.skeleton(v1alpha1.HalfLookup, "", options)
	name := r.Metadata.Name + ".no-bypass" // No rule or lookup has a dot in its name.
	bound.Policy.Name, bound.Bindings[0].Name, bound.Bindings[0].Spec.PolicyName = name, name, name
	spec := &bound.Policy.Spec
	spec.MatchConstraints.ResourceRules, spec.MatchConditions = nil, r.scopeConditions(r.conditionsOfAnyKind())
	for _, b := range bypasses {
		for _, rule := range b.rules {
			spec.MatchConstraints.ResourceRules = appendRule(spec.MatchConstraints.ResourceRules, rule)
		}
		spec.Validations = append(spec.Validations, admissionv1.Validation{Expression: expr.Wrap("!(" + b.condition + ")"), Message: lookup.MessagePrefix(r.Metadata.Name) + b.message})
	}
	variables := withOldVariables(slices.Concat(r.templateVariables(), r.ownVariables("")))
	spec.Variables = expr.Used(slices.Concat(r.timeVariables(), variables), spec.Validations...)
	expr.WrapVariables(spec)
	return bound, true
}

// appendRule adds a resource rule, unless it is there already. It makes the rule match any version, which also keeps the
// API server from type-checking the author's expressions against these kinds.
func appendRule(rules []admissionv1.NamedRuleWithOperations, rule admissionv1.NamedRuleWithOperations) []admissionv1.NamedRuleWithOperations {
	rule.APIVersions = []string{"*"}
	if slices.ContainsFunc(rules, func(other admissionv1.NamedRuleWithOperations) bool { return other.String() == rule.String() }) {
		return rules
	}
	return append(rules, rule)
}

func updatesOf(group string, resources ...string) []admissionv1.NamedRuleWithOperations {
	rule := resourceRule(group, "*", resources...)
	rule.Operations = []admissionv1.OperationType{admissionv1.Update}
	return []admissionv1.NamedRuleWithOperations{rule}
}

// trusted returns the users who may make a request that would otherwise be a bypass: the controllers of the given kinds,
// and the operators that the rule exempts.
func (r *Rule) trusted(owners ...workload.Kind) []string {
	users := []string{user.KubeControllerManager}
	for _, kind := range owners {
		users = append(users, kind.Username())
	}
	for _, operator := range r.operators() {
		users = append(users, operator.User)
	}
	return slices.Compact(slices.Sorted(slices.Values(users)))
}

func (r *Rule) replicaSetBypasses() []bypass {
	return []bypass{{
		rules:     updatesOf("apps", "replicasets/scale"),
		condition: celFiles.Fill("scalesUpEmptyRevision", r.trusted(workload.Deployment)),
		message:   "this ReplicaSet holds a template that no Pod runs; scale its owner, or patch spec.replicas",
	}, {
		rules:     updatesOf("apps", "replicasets", "replicasets/status"),
		condition: celFiles.Fill("changesDesiredReplicas", r.trusted(workload.Deployment)),
		message:   "only the Deployment controller may change the annotation deployment.kubernetes.io/desired-replicas",
	}}
}

func (r *Rule) rolloutBypass() bypass {
	return bypass{
		rules:     updatesOf(workload.Rollout.Group, workload.Rollout.Resource+"/status"),
		condition: celFiles.Fill("changesStableReplicaSet", r.trusted()),
		message:   "only the Rollout's controller may say which ReplicaSet is stable",
	}
}

func (r *Rule) statefulSetBypasses() []bypass {
	keepRevisions := r.trusted(workload.StatefulSet, workload.DaemonSet)
	return []bypass{{
		rules:     updatesOf("apps", "statefulsets"),
		condition: celFiles.Fill("raisesPartitionOverEmptyRevision", nil),
		message:   "a higher partition would bring back a template that no Pod runs any more; to go back to it, use kubectl rollout undo",
	}, {
		rules:     updatesOf("apps", "statefulsets/status"),
		condition: celFiles.Fill("changesCurrentRevision", r.trusted(workload.StatefulSet)),
		message:   "only the StatefulSet controller may say which revision is current, since Pods are made from it",
	}, {
		rules:     append(updatesOf("", "pods/status"), resourceRule("", "*", "pods")),
		condition: celFiles.Fill("setsRevisionLabel", keepRevisions),
		message:   "only a controller may set the label controller-revision-hash, which a StatefulSet relies on",
	}, {
		rules:     []admissionv1.NamedRuleWithOperations{resourceRule("apps", "*", "controllerrevisions")},
		condition: celFiles.Fill("writesRevision", keepRevisions),
		message:   "only a controller may write a ControllerRevision; to orphan what an operator owns, delete its revisions first",
	}}
}

// statusBypasses covers the status updates that also change metadata which the lookup reads, such as a label.
func (l Lookup) statusBypasses() []bypass {
	r := l.rule
	rules := r.statusRules(l.reads(r.withConditions(l.Keys, l.Expression)...))
	if len(rules) == 0 {
		return nil
	}
	var ways []string
	if changes := r.statusChanges(l.reads(l.Keys)); changes != never {
		// Neither of the next two steps can fail, since a rule for which they would is refused when it is read.
		tree, _ := expr.Parse(l.Keys)
		old, _ := tree.ForOldObject()
		ways = append(ways, "("+changes+") &&\n  !"+expr.Group(l.Keys)+".all(key, key in "+expr.Group(old)+")")
	}
	if changes := r.statusChangesByRequester(l.reads(r.withConditions(l.Expression)...)); changes != never {
		ways = append(ways, "("+changes+")")
	}
	// Other bypasses make the policy match the statuses of more kinds, so the condition must name this lookup's own.
	var resources []string
	for _, rule := range rules {
		for _, name := range rule.Resources {
			resource, _, _ := strings.Cut(name, "/")
			resources = append(resources, resource)
		}
	}
	isMatched := r.isUnnamedStatus()
	if !slices.Contains(resources, "*") {
		isMatched += " && request.resource.resource in " + expr.Inline(slices.Compact(resources))
	}
	return []bypass{{
		rules:     rules,
		condition: isMatched + " && (\n  " + anyOf(ways...) + ")",
		message:   "this changes a label or an annotation that " + l.String() + " reads; change it in the object itself, and not through a subresource",
	}}
}
