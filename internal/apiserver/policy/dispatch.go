package policy

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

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
func (p *Policy) Validate(ctx context.Context, request *Request) []report.Finding {
	findings, _ := p.validate(ctx, request)
	return findings
}

// validate also says whether the request passed without any error, even one that is ignored.
func (p *Policy) validate(ctx context.Context, request *Request) (findings []report.Finding, clean bool) {
	if p.lacksLabels(ctx, request) {
		return nil, false
	}
	results := &recorder{policy: p, request: request}
	findings = results.run(ctx)
	if p.TracePass != nil && len(findings) == 0 {
		request.Traces = append(request.Traces, results.tracePass(ctx))
	}
	if p.Merge != nil && len(findings) > 0 {
		return p.Merge(findings), false
	}
	return findings, len(findings) == 0 && !results.failed
}

// recorder stands between the dispatcher and the compiled policy, and keeps each decision.
type recorder struct {
	policy  *Policy
	request *Request
	binding *admissionv1.ValidatingAdmissionPolicyBinding
	// passKey is worked out once, however many params the bindings select.
	passKey          passKey
	hasKey, reusable bool
	// findings and progress are those of the binding.
	findings []report.Finding
	progress progress
	// failed says that an evaluation had a failure or an error, and refused that the dispatcher refused the request itself.
	failed, refused bool
	// route holds the evaluations that the dispatcher has asked for.
	route route
	// furthest is the evaluation that came furthest under any binding. It is kept only for TracePass.
	furthest *Failure
}

// run follows the route of an earlier request if there is one, and otherwise asks the dispatcher.
func (r *recorder) run(ctx context.Context) []report.Finding {
	request := r.request
	if !r.policy.sharesRoute(request) {
		return r.dispatch(ctx, request.Interfaces)
	}
	if request.routes == nil {
		request.routes = request.Routes.from(request.origin())
	}
	if known, found := request.routes.get(r.policy); found {
		if findings, ok := r.follow(ctx, known); ok {
			return findings
		}
	}
	watch := &conversionWatch{ObjectInterfaces: request.Interfaces}
	findings := r.dispatch(ctx, watch)
	// Whatever went wrong on the way must go wrong for the next request too, so such a route isn't kept.
	if !r.refused && len(request.View.Faults()) == 0 && (!watch.converted || len(r.route) > 0) {
		request.routes.put(r.policy, r.route)
	}
	return findings
}

func (r *recorder) dispatch(ctx context.Context, interfaces admission.ObjectInterfaces) (findings []report.Finding) {
	p, request := r.policy, r.request
	dispatcher := request.dispatcher(p.ReadsNamespace())
	hook := validating.PolicyHook{Policy: p.Definition, Evaluator: r}
	hook.ParamInformer, hook.ParamScope, hook.ConfigurationError = paramSource(request.View, p.Definition.Spec.ParamKind)
	for _, i := range p.bindingsFor(request) {
		r.binding, hook.Bindings = p.Bindings[i], p.withoutActions[i:i+1]
		r.findings, r.progress = nil, unmatched
		if err := dispatcher.Dispatch(ctx, request.Attributes, interfaces, []validating.PolicyHook{hook}); err != nil {
			r.refuse(err)
		}
		if len(request.Unknown) > 0 {
			r.findings = r.settle(r.findings)
		}
		findings = report.AppendNew(findings, r.findings...)
	}
	return findings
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
	at := stop{binding: r.binding, resource: resource, kind: request.VersionedKind, params: params, namespace: namespace, budget: budget}
	r.route = append(r.route, at)
	return r.evaluate(ctx, at, r.request.shared(request), authz)
}

func (r *recorder) evaluate(ctx context.Context, at stop, request *admission.VersionedAttributes, authz authorizer.UnconditionalAuthorizer) validating.ValidateResult {
	if err := r.CompileError(); err != nil {
		r.request.View.Undecided(err)
		return validating.ValidateResult{}
	}
	if view := r.request.View; r.policy.NeedsNamespace && at.namespace != nil && view.Cache.LacksNamespace(ctx, at.namespace.Name) {
		view.Undecided(fmt.Errorf("the policy %s reads the namespace %s, which is neither in the input nor in the state; give its manifest, or a snapshot", r.policy.Definition.Name, at.namespace.Name))
		return validating.ValidateResult{}
	}
	r.binding = at.binding
	passes := r.policy.passes()
	if !r.hasKey {
		r.passKey, r.reusable = passes.keyOf(at.resource, request, at.namespace)
		r.hasKey = true
	}
	key := r.passKey
	key.params = at.params
	// The cache doesn't record whether the validations ran or a match condition skipped them. settle needs to know that
	// if a value is unknown, and so does a trace.
	passed := r.reusable && len(r.request.Unknown) == 0 && r.policy.TracePass == nil && passes.has(key)
	if passed && r.policy.Annotate == nil {
		return validating.ValidateResult{}
	}
	e := &evaluation{
		ctx: ctx, policy: r.policy, binding: at.binding, resource: at.resource, request: request, namespace: at.namespace, budget: at.budget, authorizer: authz,
		origin: r.request,
	}
	if passed {
		r.add(Failure{Params: at.params, View: r.request.View, evaluation: e})
		return validating.ValidateResult{}
	}
	result, findings := e.run(r.policy, at.params)
	r.progress = max(r.progress, skipped)
	if len(result.Decisions) > 0 {
		r.progress = validated
	}
	if r.policy.TracePass != nil {
		r.keepFurthest(e, at.params, result)
	}
	if !isClean(result) {
		r.failed = true
	} else if r.reusable {
		passes.record(key)
	}
	r.add(Failure{Findings: findings, OverBudget: isOverBudget(result), Params: at.params, View: r.request.View, evaluation: e})
	return result
}

// refuse records what the dispatcher refuses whatever the binding's validationActions are: a missing param, or a broken
// audit annotation.
func (r *recorder) refuse(err error) {
	r.refused = true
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
