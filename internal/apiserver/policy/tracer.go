package policy

import (
	"context"
	"errors"
	"slices"

	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/interpreter"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/cel"

	"github.com/vapmirror/vapmirror/internal/apiserver/trace"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// Tracer traces expressions on the request and the param of one evaluation.
type Tracer struct {
	tracer trace.Tracer
	ctx    context.Context //nolint:containedctx // It lasts for one request.
}

// Trace evaluates an expression with the policy's variables, and describes its parts.
func (t *Tracer) Trace(expression trace.Expression, locals ...trace.Local) trace.Result {
	return t.tracer.Trace(t.ctx, expression, locals...)
}

// Tracer returns a tracer that shows the definitions of those variables.
func (f Failure) Tracer(variables map[string]trace.Expression) (*Tracer, error) {
	if f.evaluation == nil {
		return nil, errors.New("the policy was not evaluated")
	}
	return f.tracerOn(f.evaluation.request, f.IsSecret, variables)
}

// OldTracer is Tracer with the old object in the place of the object. Call it only after Tracer has succeeded.
func (f Failure) OldTracer(variables map[string]trace.Expression) (*Tracer, error) {
	request := *f.evaluation.request
	if request.GetOperation() != admission.Update {
		return nil, errors.New("the request is no update")
	}
	request.VersionedObject = request.VersionedOldObject
	var carried []expr.Path
	for _, path := range f.evaluation.origin.secretPaths() {
		carried = append(carried, path, slices.Concat(expr.Path{cel.ObjectVarName}, path[1:]))
	}
	return f.tracerOn(&request, func(text string) bool { return f.evaluation.isSecret(text, carried) }, variables)
}

func (f Failure) tracerOn(request *admission.VersionedAttributes, isSecret func(string) bool, variables map[string]trace.Expression) (*Tracer, error) {
	e := f.evaluation
	spec := &e.policy.Definition.Spec
	compiler, err := e.policy.compilers.get(spec.Variables, declarationsOf(spec))
	if err != nil {
		return nil, err
	}
	env, err := e.policy.compilers.traceEnvs.Get(compiler, func() (*trace.Env, error) { return trace.NewEnv(compiler, spec.ParamKind != nil) })
	if err != nil {
		return nil, err
	}
	// A trace may ask the authorizer what the policy didn't. In the request's own view, that could leave it undecided.
	ctx, view := f.View.Cache.NewView(e.ctx)
	input := &inputCatcher{CompositionContext: compiler.CreateContext(ctx)}
	asked := cel.CreateAdmissionRequest(request.Attributes, metav1.GroupVersionResource(e.resource), metav1.GroupVersionKind(request.VersionedKind))
	bindings := cel.OptionalVariableBindings{VersionedParams: unconverted(f.Params), Authorizer: view}
	blank := cel.NewCondition(make([]cel.CompilationResult, 1))
	if _, _, err := blank.ForInput(input, request, asked, bindings, cel.CreateNamespaceObject(e.namespace), e.budget); err != nil {
		return nil, err
	}
	return &Tracer{trace.Tracer{Env: env, Input: input.activation, IsSecret: isSecret, Variables: variables}, ctx}, nil
}

// IsSecret reports whether a trace must withhold an expression's value. Call it only after Tracer has succeeded.
func (f Failure) IsSecret(text string) bool {
	return f.evaluation.isSecret(text, f.evaluation.origin.secretPaths())
}

func (e *evaluation) isSecret(text string, carried []expr.Path) bool {
	secrets := e.policy.secrets(e.resource.GroupResource())
	if len(secrets)+len(carried) == 0 {
		return false
	}
	reads := e.policy.scope().Reads(text)
	return slices.ContainsFunc(carried, reads.ReadsValue) || slices.ContainsFunc(secrets, func(secret string) bool { return mayHoldValues(reads, secret) })
}

// mayHoldValues counts every annotation of a Secret, since several tools keep a copy of the object in one.
func mayHoldValues(reads *expr.ReadSet, secret string) bool {
	return slices.ContainsFunc([]expr.Path{{secret, "data"}, {secret, "stringData"}, {secret, "metadata", "annotations"}}, reads.Touches)
}

// inputCatcher keeps the activation that Kubernetes builds for a request, which it shows only to the variables.
type inputCatcher struct {
	cel.CompositionContext
	activation interpreter.Activation
}

func (c *inputCatcher) Variables(activation any) ref.Val {
	c.activation, _ = activation.(interpreter.Activation)
	return c.CompositionContext.Variables(activation)
}
