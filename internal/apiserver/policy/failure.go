package policy

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"

	celgo "github.com/google/cel-go/cel"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/admission/plugin/policy/validating"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/cel/environment"

	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/report"
)

// Failure is a request that a policy refused under one binding and one param. Code that knows how the policy is built
// can use its methods to evaluate more on the same request, and so explain the refusal.
type Failure struct {
	Findings []report.Finding
	// OverBudget says that the server gave up on an expression, or on all of them, because it cost too much.
	OverBudget bool
	// Validated says that no match condition skipped the policy, and IgnoresError that its failurePolicy let an error pass.
	// They are set for TracePass.
	Validated, IgnoresError bool
	// Params is nil if the policy takes none, or if they are missing.
	Params runtime.Object
	// View gives the other objects that the request could read. It is set with Params.
	View *cache.View
	// evaluation is nil if the request was refused before any expression ran.
	evaluation *evaluation
}

// evaluation holds all that the dispatcher gives a policy, except the param.
type evaluation struct {
	ctx        context.Context //nolint:containedctx // It lasts for one request.
	policy     *Policy
	binding    *admissionv1.ValidatingAdmissionPolicyBinding
	resource   schema.GroupVersionResource
	request    *admission.VersionedAttributes
	namespace  *corev1.Namespace
	budget     int64
	authorizer authorizer.UnconditionalAuthorizer
	// origin is the request as it was given to the policy.
	origin *Request
}

func (e *evaluation) run(p *Policy, params runtime.Object) (result validating.ValidateResult, findings []report.Finding) {
	result = p.validator().Validate(e.ctx, e.resource, e.request, unconverted(params), e.namespace, e.budget, e.authorizer)
	for i, decision := range result.Decisions {
		if decision.Action != validating.ActionDeny {
			continue
		}
		finding := report.Finding{Stage: report.StagePolicy, Severity: severityOf(e.binding), Policy: p.Definition.Name, Binding: e.binding.Name, Message: decision.Message}
		finding.Errored = decision.Evaluation == validating.EvalError
		if len(result.Decisions) == len(p.Definition.Spec.Validations) {
			finding.Validation = new(i)
		}
		p.withholdSecrets(&finding, decision, e.resource.GroupResource())
		findings = append(findings, finding)
	}
	return result, findings
}

// These are the only trace that a decision keeps of a spent budget. Kubernetes drops the typed errors, and itself tells
// the two by their text. The first is for one expression, and the second for all that one param evaluates.
const (
	costLimitError  = "operation cancelled: actual cost limit exceeded"
	costBudgetError = "validation failed due to running out of cost budget"
)

func isOverBudget(result validating.ValidateResult) bool {
	return slices.ContainsFunc(result.Decisions, func(d validating.PolicyDecision) bool {
		return d.Evaluation == validating.EvalError && (strings.Contains(d.Message, costLimitError) || strings.Contains(d.Message, costBudgetError))
	})
}

// Retry returns the findings of a variant of the policy on the same request. passed is false also for an
// error that the variant's failurePolicy ignores. Call it only after Strings or Rows has succeeded.
func (f Failure) Retry(variant *Policy, params runtime.Object) (findings []report.Finding, passed bool) {
	result, findings := f.evaluation.run(variant, params)
	for _, decision := range result.Decisions {
		if decision.Evaluation != validating.EvalAdmit {
			return findings, false
		}
	}
	return findings, true
}

// Under returns the explained findings of another policy on the same request, with another param.
func (f Failure) Under(other *Policy, params runtime.Object) []report.Finding {
	e := *f.evaluation
	e.policy = other
	_, findings := e.run(other, params)
	if len(findings) == 0 || other.Explain == nil {
		return findings
	}
	return other.Explain(Failure{Findings: findings, Params: params, View: f.View, evaluation: &e})
}

// Request returns the request that was evaluated.
func (f Failure) Request() admission.Attributes { return f.evaluation.request }

// ErrSecret is the answer to a question whose expression reads a Secret's values.
var ErrSecret = errors.New("the answer could hold a Secret's value")

// Strings evaluates an expression that gives a list of strings, with the policy's variables. It refuses
// one that reads a Secret's values.
func (f Failure) Strings(expression string) ([]string, error) { return evaluate[string](f, expression) }

// Rows is Strings for an expression that gives a list of lists of strings.
func (f Failure) Rows(expression string) ([][]string, error) {
	return evaluate[[]string](f, expression)
}

func evaluate[T string | []string](f Failure, expression string) ([]T, error) {
	e := f.evaluation
	if e == nil {
		return nil, errors.New("the policy was not evaluated")
	}
	if e.policy.readsSecrets(e.resource.GroupResource(), expression) {
		return nil, ErrSecret
	}
	compiled, err := e.policy.queries.Get(expression, func() (cel.ConditionEvaluator, error) {
		declarations := declarationsOf(&e.policy.Definition.Spec)
		compiler, err := e.policy.compilers.get(e.policy.Definition.Spec.Variables, declarations)
		if err != nil {
			return nil, err
		}
		return compiler.CompileCondition([]cel.ExpressionAccessor{query(expression)}, declarations, environment.StoredExpressions), nil
	})
	if err != nil {
		return nil, err
	}
	request := cel.CreateAdmissionRequest(e.request.Attributes, metav1.GroupVersionResource(e.resource), metav1.GroupVersionKind(e.request.VersionedKind))
	bindings := cel.OptionalVariableBindings{VersionedParams: unconverted(f.Params), Authorizer: e.authorizer}
	results, _, err := compiled.ForInput(e.ctx, e.request, request, bindings, cel.CreateNamespaceObject(e.namespace), e.budget)
	if err != nil {
		return nil, err
	}
	if results[0].Error != nil {
		return nil, results[0].Error
	}
	value, err := results[0].EvalResult.ConvertToNative(reflect.TypeFor[[]T]())
	items, _ := value.([]T)
	return items, err
}

// query is an expression of any type.
type query string

func (q query) GetExpression() string { return string(q) }

func (query) ReturnTypes() []*celgo.Type { return []*celgo.Type{celgo.AnyType} }
