package preflight

import (
	"context"
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/apiserver/policy"
	"github.com/vapmirror/vapmirror/internal/explain"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/list/param"
	"github.com/vapmirror/vapmirror/internal/lookup"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/rule"
)

type (
	definition = admissionv1.ValidatingAdmissionPolicy
	binding    = admissionv1.ValidatingAdmissionPolicyBinding
)

func (b *builder) loadPolicies(ctx context.Context) error {
	selected, err := b.Scope(ctx, b.Cache(), b.candidates)
	if err != nil {
		return err
	}
	b.gaps = append(b.gaps, selected.Gaps...)
	for _, d := range selected.Policies {
		b.pair(d, selected.Bindings)
	}
	for _, bound := range cache.As[*binding](b.candidates) {
		if !slices.ContainsFunc(selected.Policies, func(d *definition) bool { return d.Name == bound.Spec.PolicyName }) {
			return fmt.Errorf("the binding %s names the policy %s, which is neither given nor installed", bound.Name, bound.Spec.PolicyName)
		}
	}
	return nil
}

// pair puts a policy in force under those of the bindings that name it.
func (b *builder) pair(d *definition, bindings []*binding) {
	isCandidate := slices.Contains(b.candidates, cache.Object(d))
	if param.IsKeepAlive(d) && !isCandidate || lookup.IsAuditOnly(d) {
		return // It judges nothing, and must not pass for a policy that ran.
	}
	names := func(bound *binding) bool { return bound.Spec.PolicyName == d.Name }
	own := slices.DeleteFunc(slices.Clone(bindings), func(bound *binding) bool { return !names(bound) })
	if isCandidate && !slices.ContainsFunc(cache.As[*binding](b.candidates), names) {
		own = b.assumeBindings(d, own)
	}
	if len(own) == 0 {
		b.unbound = append(b.unbound, d)
		b.gaps = append(b.gaps, unboundGap(d))
		return
	}
	b.addPolicy(d, own)
}

func unboundGap(d *definition) report.Gap {
	return report.Gap{Grade: report.LeftOut, About: report.AboutPolicy, What: d.Name, Reason: "the policy has no binding"}
}

// verifyUnbound counts a policy without a binding as not checked if it is also invalid. An export that is cut short
// inside a policy loses the binding after it too, and nothing else shows that.
func (b *builder) verifyUnbound(ctx context.Context, d *definition) {
	if b.Cache().Complete() {
		return
	}
	fresh := &definition{TypeMeta: d.TypeMeta, ObjectMeta: metav1.ObjectMeta{Name: d.Name}, Spec: *d.Spec.DeepCopy()}
	if _, findings := b.Accept(ctx, kinds.Policies, fresh); len(findings) > 0 {
		gap := &b.gaps[slices.Index(b.gaps, unboundGap(d))]
		gap.Grade, gap.Reason = report.NotChecked, "the policy has no binding and is invalid, as in a file that is cut short: "+findings[0].Message
	}
}

func (b *builder) addPolicy(d *definition, bindings []*binding) {
	if rule.IsNoBypass(d) {
		b.addNoBypass(d, bindings)
		return
	}
	b.workloads = rule.AddWorkloads(b.workloads, d)
	if lookup.Is(d) && lookup.Read(d) == nil {
		b.gaps = append(b.gaps, report.Gap{
			Grade: report.LeftOut, About: report.AboutStep, What: "the keys of " + d.Name,
			Reason: "the lookup was edited, or rendered by a later release, so it was judged as a plain policy",
		})
	}
	if b.Half != "" {
		part, leftOut := rule.OnlyHalf(d, b.Half)
		for _, i := range leftOut {
			validation := d.Spec.Validations[i]
			b.gaps = append(b.gaps, report.OtherHalf(report.Check{Policy: d.Name, Validation: i, Expression: validation.Expression, Message: validation.Message}))
		}
		if part == nil {
			return
		}
		d = part
	}
	p := policy.New(b.compilers, lookup.WithoutAudit(d), bindings)
	p.NeedsNamespace = !b.Cache().Complete() && rule.ReadsNamespaceLabels(d)
	b.noteScope(p)
	explain.Attach(b.compilers, p, b.reasonsOf(d))
	explain.AttachTraces(p, explain.Sources{Rules: b.Rules, Documents: b.Documents}, b.Tracing)
	b.inForce = append(b.inForce, p)
}

// addNoBypass runs a rule's no-bypass policy, but doesn't count it among those in force. Nearly nothing
// can fail it, so it must not pass for a policy that ran, or be named as one that no test covers.
func (b *builder) addNoBypass(d *definition, bindings []*binding) {
	if b.Half == v1alpha1.HalfSelfContained {
		return
	}
	p := policy.New(b.compilers, d, bindings)
	p.JudgesRequester = true
	b.noBypass = append(b.noBypass, p)
}

func (b *builder) noticef(format string, args ...any) {
	b.notices = append(b.notices, fmt.Sprintf(format, args...))
}
