// Package lint finds what makes a policy fail open, or freeze more than it should. It reads syntax
// only, so the controller can use it without linking the evaluator.
package lint

import (
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/lookup"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// Check names one kind of finding.
type Check string

// The checks.
const (
	FailurePolicyIgnore Check = "failure-policy-ignore"
	ParamNotFoundAllow  Check = "param-not-found-allow"
	NoParamRef          Check = "no-param-ref"
	NoDeny              Check = "no-deny"
	NoBinding           Check = "no-binding"
	NoPolicy            Check = "no-policy"
	IgnoresLease        Check = "ignores-lease"
	PassesWhenEmpty     Check = "passes-when-empty" //nolint:gosec // Not a password.
	ScansParam          Check = "scans-param"
	BlocksController    Check = "blocks-controller"
	ExemptionInBinding  Check = "exemption-in-binding"
	ConfigMapWatch      Check = "configmap-watch" //nolint:gosec // Not a password.
	TypeError           Check = "type-error"
	UnguardedShrink     Check = "unguarded-shrink"
	RequesterPicksScope Check = "requester-picks-scope"
	FreezeOutsideScope  Check = "freeze-outside-scope"
	BlocksPlatform      Check = "blocks-platform"
	ListMismatch        Check = "list-mismatch"
	TagDodgesDigest     Check = "tag-dodges-digest"
	ShardUnbound        Check = "shard-unbound"
	HeadUnbound         Check = "head-unbound"
	WrongParamRef       Check = "wrong-param-ref"
	PackedIgnored       Check = "packed-ignored"
	PackedLookup        Check = "packed-lookup"
	LeftBehind          Check = "left-behind"
	CreatorNotExempt    Check = "creator-not-exempt"
	WaiverEnded         Check = "waiver-ended"
	WaiverNamesNothing  Check = "waiver-names-nothing"
)

// Checks lists them all.
var Checks = []Check{
	FailurePolicyIgnore, ParamNotFoundAllow, NoParamRef, NoDeny, NoBinding, NoPolicy,
	IgnoresLease, PassesWhenEmpty, ScansParam, BlocksController, ExemptionInBinding, ConfigMapWatch, TypeError,
	UnguardedShrink, RequesterPicksScope, FreezeOutsideScope, BlocksPlatform,
	ListMismatch, TagDodgesDigest, ShardUnbound, HeadUnbound, WrongParamRef, PackedIgnored, PackedLookup, LeftBehind,
	CreatorNotExempt, WaiverEnded, WaiverNamesNothing,
}

// FailsOpen reports whether a check finds a way for a request to be admitted when the list narrows.
func (c Check) FailsOpen() bool {
	return slices.Contains([]Check{
		FailurePolicyIgnore, ParamNotFoundAllow, NoDeny, PassesWhenEmpty, ConfigMapWatch, ShardUnbound, HeadUnbound, WrongParamRef, PackedLookup,
		UnguardedShrink,
	}, c)
}

// Finding is one fault of a policy or, if Binding is set, of that binding.
type Finding struct {
	Check           Check
	Policy, Binding string
	Path            string
	Message, Fix    string
}

type (
	policy  = admissionv1.ValidatingAdmissionPolicy
	binding = admissionv1.ValidatingAdmissionPolicyBinding
)

// Options say what the policies work with.
type Options struct {
	OperatorNamespace string
	// IsMirrored, if set, reports whether a binding's ConfigMap is written by a mirror.
	IsMirrored func(*admissionv1.ValidatingAdmissionPolicyBinding) bool
	// Lists describes, by name, the mirrors and lists that are known.
	Lists map[string]List
	// FromFiles says that the policies are those of some files, and not all that a cluster has.
	FromFiles bool
	// Platform holds the labels of OpenShift's own namespaces, if the cluster has any.
	Platform []labels.Set
}

// Run checks policies and bindings together.
func Run(policies []*admissionv1.ValidatingAdmissionPolicy, bindings []*admissionv1.ValidatingAdmissionPolicyBinding, options Options) []Finding {
	var findings []Finding
	for _, p := range policies {
		if lookup.IsAuditOnly(p) && slices.ContainsFunc(policies, func(judge *policy) bool { return judge.Name+lookup.AuditSuffix == p.Name }) {
			continue
		}
		l := &linter{Options: options, policy: p, scope: expr.NewScope(p.Spec.Variables)}
		l.bindings = slices.DeleteFunc(slices.Clone(bindings), func(b *binding) bool { return b.Spec.PolicyName != p.Name })
		l.checkEnforcement()
		if isPacked(p) {
			l.reportPacked()
		} else {
			l.checkLookup()
			l.checkLists(policies)
			l.checkBindings()
		}
		l.checkExemptions()
		l.checkScope()
		l.checkWatch(policies, bindings)
		findings = append(findings, l.findings...)
	}
	for _, b := range bindings {
		if !slices.ContainsFunc(policies, func(p *policy) bool { return p.Name == b.Spec.PolicyName }) {
			findings = append(findings, Finding{
				Check: NoPolicy, Policy: b.Spec.PolicyName, Binding: b.Name, Path: "spec.policyName",
				Message: fmt.Sprintf("there is no policy %q, so the binding enforces nothing", b.Spec.PolicyName),
				Fix:     "correct the name, or lint the policy's file together with this one",
			})
		}
	}
	return findings
}

type linter struct {
	Options
	policy   *policy
	bindings []*binding
	scope    *expr.Scope
	findings []Finding
}

func (l *linter) report(check Check, b *binding, path, message, fix string) {
	finding := Finding{Check: check, Policy: l.policy.Name, Path: path, Message: message, Fix: fix}
	if b != nil {
		finding.Binding = b.Name
	}
	l.findings = append(l.findings, finding)
}

// TakesConfigMap reports whether a policy's param is a ConfigMap.
func TakesConfigMap(p *admissionv1.ValidatingAdmissionPolicy) bool {
	return p.Spec.ParamKind != nil && *p.Spec.ParamKind == admissionv1.ParamKind{APIVersion: "v1", Kind: "ConfigMap"}
}

// IsLookup reports whether a policy, under these bindings, reads what a mirror publishes.
func (o Options) IsLookup(p *admissionv1.ValidatingAdmissionPolicy, bindings []*admissionv1.ValidatingAdmissionPolicyBinding) bool {
	_, readsList := KindRead(p)
	return readsList || isPacked(p) || TakesConfigMap(p) && o.IsMirrored != nil && slices.ContainsFunc(bindings, o.IsMirrored)
}

func (l *linter) isMirrored() bool { return l.IsLookup(l.policy, l.bindings) }

func (l *linter) ignoresFailure() bool {
	return ptr.Deref(l.policy.Spec.FailurePolicy, admissionv1.Fail) == admissionv1.Ignore
}

func (l *linter) checkEnforcement() {
	if l.ignoresFailure() {
		l.report(FailurePolicyIgnore, nil, "spec.failurePolicy",
			"with failurePolicy Ignore, a request is admitted when an expression fails or the param is missing", "set failurePolicy: Fail")
	}
	if len(l.bindings) == 0 {
		l.report(NoBinding, nil, "metadata.name", "the policy has no binding, so it enforces nothing", "add a ValidatingAdmissionPolicyBinding with validationActions: [Deny]")
	}
	for _, b := range l.bindings {
		denies := slices.Contains(b.Spec.ValidationActions, admissionv1.Deny)
		if !denies && !l.repeatsPartner(b) {
			l.report(NoDeny, b, "spec.validationActions", fmt.Sprintf("the binding's actions are %v, so it refuses nothing", b.Spec.ValidationActions), "use Deny once the trial is over")
		}
		switch ref := b.Spec.ParamRef; {
		case l.policy.Spec.ParamKind == nil:
		case ref == nil:
			l.report(NoParamRef, b, "spec.paramRef", "the policy takes params and the binding names none, so params is null", "add a paramRef with parameterNotFoundAction: Deny")
		case *l.policy.Spec.ParamKind == admissionv1.ParamKind{APIVersion: v1alpha1.GroupVersion.String(), Kind: "InventoryMirror"}:
			// Such a policy protects what mirrors name. With no mirror there is nothing to protect.
		case selectsEveryList(ref):
			// The same holds for a policy that protects whatever is published, as the chart's does for the operator's namespace.
		case l.readsShards() && !denies:
			// A lookup on trial needs Allow, since under Deny a missing param refuses whatever the actions are.
		case ptr.Deref(ref.ParameterNotFoundAction, admissionv1.AllowAction) == admissionv1.AllowAction:
			l.report(ParamNotFoundAllow, b, "spec.paramRef.parameterNotFoundAction", "while the param is missing, everything is admitted", "set parameterNotFoundAction: Deny")
		}
	}
}
