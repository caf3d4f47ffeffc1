package policy

import (
	"context"
	"errors"
	"fmt"
	"regexp"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/admission/plugin/policy/mutating"
	"k8s.io/apiserver/pkg/admission/plugin/policy/mutating/patch"
	"k8s.io/apiserver/pkg/cel/environment"
	"k8s.io/utils/ptr"

	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/apiserver/codec"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
	"github.com/vapmirror/vapmirror/internal/util/panics"
)

// Mutations are a cache's MutatingAdmissionPolicies.
type Mutations struct {
	hooks []mutating.PolicyHook
}

// LoadMutations compiles the policies that have a binding, from whichever version is served.
func LoadMutations(ctx context.Context, w *cache.Cache) (*Mutations, error) {
	definitions, err := listAsV1[*mutating.Policy](ctx, w, kinds.MutatingPolicies)
	if err != nil {
		return nil, err
	}
	bindings, err := listAsV1[*mutating.PolicyBinding](ctx, w, kinds.MutatingBindings)
	if err != nil {
		return nil, err
	}
	mutations := &Mutations{}
	for _, definition := range definitions {
		hook := mutating.PolicyHook{Policy: definition}
		for _, binding := range bindings {
			if binding.Spec.PolicyName == definition.Name {
				hook.Bindings = append(hook.Bindings, binding)
			}
		}
		if len(hook.Bindings) > 0 && definition.Spec.MatchConstraints != nil {
			err := panics.Try(func() error {
				hook.Evaluator = compileMutations(definition)
				return hook.Evaluator.Error
			})
			if err != nil {
				return nil, fmt.Errorf("the mutating policy %s can't be compiled: %w", definition.Name, err)
			}
			mutations.hooks = append(mutations.hooks, hook)
		}
	}
	return mutations, nil
}

func listAsV1[T cache.Object](ctx context.Context, w *cache.Cache, v1 kinds.Resource) ([]T, error) {
	served := w.Catalog.Versions(v1.Storage())
	if len(served) == 0 {
		return nil, nil
	}
	list, err := w.List(ctx, served[0], "")
	for i := 0; i < len(list) && err == nil; i++ {
		list[i], err = cache.AsObject(codec.To(codec.Builtin(), list[i], v1.GVK()))
	}
	return cache.As[T](list), err
}

// compileMutations wires up what the mutating plugin's unexported compilePolicy does.
func compileMutations(definition *mutating.Policy) mutating.PolicyEvaluator {
	spec := &definition.Spec
	declarations := cel.OptionalVariableDeclarations{HasParams: spec.ParamKind != nil, HasAuthorizer: true}
	compiler, err := new(Compilers).get(spec.Variables, declarations)
	if err != nil {
		return mutating.PolicyEvaluator{Error: err}
	}
	conditions := compileConditions(compiler, definition.Name, spec.MatchConditions, spec.FailurePolicy, declarations)
	evaluator := mutating.PolicyEvaluator{Matcher: conditions, CompositedCompiler: compiler}
	declarations.HasPatchTypes = true
	compile := func(expression cel.ExpressionAccessor) cel.MutatingEvaluator {
		return compiler.CompileMutatingEvaluator(expression, declarations, environment.StoredExpressions)
	}
	for _, m := range spec.Mutations {
		switch {
		case m.PatchType == admissionv1.PatchTypeJSONPatch && m.JSONPatch != nil:
			evaluator.Mutators = append(evaluator.Mutators, patch.NewJSONPatcher(compile(&patch.JSONPatchCondition{Expression: m.JSONPatch.Expression})))
		case m.PatchType == admissionv1.PatchTypeApplyConfiguration && m.ApplyConfiguration != nil:
			condition := &patch.ApplyConfigurationCondition{Expression: m.ApplyConfiguration.Expression}
			evaluator.Mutators = append(evaluator.Mutators, patch.NewApplyConfigurationPatcher(compile(condition)))
		}
	}
	return evaluator
}

var mutationRefusal = regexp.MustCompile(`(?s)^policy ['"](.*?)['"](?: with binding '(.*?)')? denied request: (.*)$`)

// Apply mutates the request's object in place, and returns the refusals.
func (m *Mutations) Apply(ctx context.Context, view *cache.View, resource kinds.Resource, c codec.Codec,
	request admission.Attributes, interfaces admission.ObjectInterfaces,
) []report.Finding {
	if m == nil || len(m.hooks) == 0 || Exempt(resource) {
		return nil
	}
	var hooks []mutating.PolicyHook
	for _, hook := range m.hooks {
		hook.ParamInformer, hook.ParamScope, hook.ConfigurationError = paramSource(view, hook.Policy.Spec.ParamKind)
		hooks = append(hooks, hook)
	}
	err := mutating.NewDispatcher(view, newMatcher(view), typeConverters{c}).Dispatch(ctx, request, interfaces, hooks)
	if err == nil {
		return nil
	}
	var findings []report.Finding
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok && status.ErrStatus.Details != nil {
		for _, cause := range status.ErrStatus.Details.Causes {
			if match := mutationRefusal.FindStringSubmatch(cause.Message); match != nil {
				findings = append(findings, report.Finding{Stage: report.StagePolicy, Severity: report.SeverityDeny, Policy: match[1], Binding: match[2], Message: match[3]})
			}
		}
	}
	if len(findings) == 0 {
		findings = append(findings, report.Finding{Stage: report.StageAdmission, Severity: report.SeverityDeny, Plugin: mutating.PluginName, Message: err.Error()})
	}
	return findings
}

// Undecided returns a finding for each policy that may mutate such a request, and may read an unknown value of it.
func (m *Mutations) Undecided(catalog *kinds.Catalog, resource kinds.Resource, operation admission.Operation, unknown []Unknown) (findings []report.Finding) {
	if len(unknown) == 0 {
		return nil
	}
	facts := expr.Facts{Create: operation == admission.Create, Group: resource.Group, Resource: resource.Plural}
	for _, hook := range m.hooks {
		spec := &hook.Policy.Spec
		if _, matches := mayMatch(spec.MatchConstraints, catalog, resource, operation); !matches {
			continue
		}
		var sources []string
		for _, condition := range spec.MatchConditions {
			sources = append(sources, condition.Expression)
		}
		for _, mutation := range spec.Mutations {
			sources = append(sources, ptr.Deref(mutation.JSONPatch, admissionv1.JSONPatch{}).Expression,
				ptr.Deref(mutation.ApplyConfiguration, admissionv1.ApplyConfiguration{}).Expression)
		}
		if u := first(readAmong(unknown, expr.NewScope(spec.Variables).ReadsFor(facts, sources...))); u != nil {
			findings = append(findings, u.Undecided(hook.Policy.Name))
		}
	}
	return findings
}

type typeConverters struct {
	codec codec.Codec
}

func (t typeConverters) GetTypeConverter(gvk schema.GroupVersionKind) managedfields.TypeConverter {
	return t.codec.TypeConverter(gvk)
}

func (typeConverters) Run(context.Context) {}
