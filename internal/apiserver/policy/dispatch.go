package policy

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/policy/validating"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"github.com/vapmirror/vapmirror/internal/report"
)

// Validate returns every failure of the policy on one request.
func (p *Policy) Validate(ctx context.Context, request *Request) (findings []report.Finding) {
	if p.lacksLabels(ctx, request) {
		return nil
	}
	dispatcher := request.dispatcher(p.ReadsNamespace())
	results := &recorder{policy: p, request: request}
	hook := validating.PolicyHook{Policy: p.Definition, Evaluator: results}
	hook.ParamInformer, hook.ParamScope, hook.ConfigurationError = paramSource(request.View, p.Definition.Spec.ParamKind)
	for _, i := range p.bindingsFor(request) {
		results.binding, hook.Bindings = p.Bindings[i], p.withoutActions[i:i+1]
		results.findings, results.progress = nil, unmatched
		if err := dispatcher.Dispatch(ctx, request.Attributes, request.Interfaces, []validating.PolicyHook{hook}); err != nil {
			results.refuse(err)
		}
		if len(request.Unknown) > 0 {
			results.findings = results.settle(results.findings)
		}
		findings = report.AppendNew(findings, results.findings...)
	}
	if p.TracePass != nil && len(findings) == 0 {
		request.Traces = append(request.Traces, results.tracePass(ctx))
	}
	if p.Merge != nil && len(findings) > 0 {
		return p.Merge(findings)
	}
	return findings
}

// recorder stands between the dispatcher and the compiled policy, and keeps each decision.
type recorder struct {
	policy  *Policy
	request *Request
	binding *admissionv1.ValidatingAdmissionPolicyBinding
	// passKey is worked out once, however many params the bindings select.
	passKey func() (passKey, bool)
	// findings and progress are those of the binding.
	findings []report.Finding
	progress progress
	// furthest is the evaluation that came furthest under any binding. It is kept only for TracePass.
	furthest *Failure
}

// tracePass says why the policy has no finding.
func (r *recorder) tracePass(ctx context.Context) report.Trace {
	if r.furthest != nil {
		return r.policy.TracePass(*r.furthest)
	}
	if trace, found := r.policy.Mismatch(ctx, *r.request); found {
		return trace
	}
	return report.Trace{
		Policy: r.policy.Definition.Name, Outcome: report.TraceUnmatched, By: report.ByParams,
		Reason: "its binding finds no param that can be used, and its parameterNotFoundAction or failurePolicy lets that pass",
	}
}

func (r *recorder) keepFurthest(e *evaluation, params runtime.Object, result validating.ValidateResult) {
	own := &Failure{Params: params, View: r.request.View, evaluation: e, Validated: len(result.Decisions) > 0}
	own.IgnoresError = slices.ContainsFunc(result.Decisions, func(d validating.PolicyDecision) bool { return d.Evaluation == validating.EvalError })
	if r.furthest == nil || own.IgnoresError || own.Validated && !r.furthest.Validated {
		r.furthest = own
	}
}

func (r *recorder) CompileError() error { return r.policy.validator().CompileError() }

func (r *recorder) Validate(ctx context.Context, resource schema.GroupVersionResource, request *admission.VersionedAttributes,
	params runtime.Object, namespace *corev1.Namespace, budget int64, authz authorizer.UnconditionalAuthorizer,
) validating.ValidateResult {
	if err := r.CompileError(); err != nil {
		r.request.View.Undecided(err)
		return validating.ValidateResult{}
	}
	if view := r.request.View; r.policy.NeedsNamespace && namespace != nil && view.Cache.LacksNamespace(ctx, namespace.Name) {
		view.Undecided(fmt.Errorf("the policy %s reads the namespace %s, which is neither in the input nor in the state; give its manifest, or a snapshot", r.policy.Definition.Name, namespace.Name))
		return validating.ValidateResult{}
	}
	request = r.request.shared(request)
	passes := r.policy.passes()
	if r.passKey == nil {
		r.passKey = sync.OnceValues(func() (passKey, bool) { return passes.keyOf(resource, request, namespace) })
	}
	key, reusable := r.passKey()
	key.params = params
	e := &evaluation{
		ctx: ctx, policy: r.policy, binding: r.binding, resource: resource, request: request, namespace: namespace, budget: budget, authorizer: authz,
		origin: r.request,
	}
	// The cache doesn't record whether the validations ran or a match condition skipped them. settle needs to know that
	// if a value is unknown, and so does a trace.
	if reusable && len(r.request.Unknown) == 0 && r.policy.TracePass == nil && passes.has(key) {
		r.add(Failure{Params: params, View: r.request.View, evaluation: e})
		return validating.ValidateResult{}
	}
	result, findings := e.run(r.policy, params)
	r.progress = max(r.progress, skipped)
	if len(result.Decisions) > 0 {
		r.progress = validated
	}
	if r.policy.TracePass != nil {
		r.keepFurthest(e, params, result)
	}
	if reusable {
		passes.record(key, result)
	}
	r.add(Failure{Findings: findings, OverBudget: isOverBudget(result), Params: params, View: r.request.View, evaluation: e})
	return result
}

// refuse records what the dispatcher refuses whatever the binding's validationActions are: a missing param, or a broken
// audit annotation.
func (r *recorder) refuse(err error) {
	finding := report.Finding{Stage: report.StagePolicy, Severity: report.SeverityDeny, Policy: r.policy.Definition.Name, Binding: r.binding.Name, Message: err.Error()}
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok && status.ErrStatus.Details != nil {
		for _, cause := range status.ErrStatus.Details.Causes {
			if refuser, message, found := strings.Cut(cause.Message, " denied request: "); found {
				finding.Message = message
				if !strings.Contains(refuser, " with binding ") {
					finding.Binding = ""
				}
			}
		}
	}
	r.add(Failure{Findings: []report.Finding{finding}})
}

func (r *recorder) add(failure Failure) {
	if len(failure.Findings) > 0 && r.policy.Explain != nil {
		failure.Findings = r.policy.Explain(failure)
	}
	if failure.evaluation != nil && r.policy.Annotate != nil {
		failure.Findings = append(failure.Findings, r.policy.Annotate(failure)...)
	}
	for i := 0; i < len(failure.Findings) && r.request.FindFields; i++ {
		failure.Findings[i].Field = r.fieldOf(failure.Findings[i], failure)
		failure.Findings[i].Evidence = r.evidenceOf(failure.Findings[i])
	}
	if len(failure.Findings) > 0 && r.policy.Trace != nil {
		r.policy.Trace(failure)
	}
	r.findings = report.AppendNew(r.findings, failure.Findings...)
}

func severityOf(binding *admissionv1.ValidatingAdmissionPolicyBinding) report.Severity {
	switch actions := binding.Spec.ValidationActions; {
	case slices.Contains(actions, admissionv1.Deny):
		return report.SeverityDeny
	case slices.Contains(actions, admissionv1.Warn):
		return report.SeverityWarn
	default:
		return report.SeverityAudit
	}
}
