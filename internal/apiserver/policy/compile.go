package policy

import (
	"fmt"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/admission/plugin/policy/validating"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/matchconditions"
	"k8s.io/apiserver/pkg/cel/environment"

	"github.com/vapmirror/vapmirror/internal/apiserver/trace"
	"github.com/vapmirror/vapmirror/internal/util/memo"
	"github.com/vapmirror/vapmirror/internal/util/panics"
)

// compile gives a validator with a CompileError if the compiler panics. An expression that merely has an error gives no
// CompileError: it fails when it is evaluated, as in the server.
func (c *Compilers) compile(definition *admissionv1.ValidatingAdmissionPolicy) (validator validating.Validator) {
	err := panics.Try(func() (err error) {
		validator, err = c.newValidator(definition)
		return err
	})
	if err != nil {
		return validating.NewValidator(nil, nil, nil, nil, new(admissionv1.Fail), fmt.Errorf("the policy %s can't be compiled: %w", definition.Name, err))
	}
	return validator
}

// newValidator wires up what the server's unexported compilePolicy does. Compare the two on each upgrade.
func (c *Compilers) newValidator(definition *admissionv1.ValidatingAdmissionPolicy) (validating.Validator, error) {
	spec := &definition.Spec
	declarations := declarationsOf(spec)
	compiler, err := c.get(spec.Variables, declarations)
	if err != nil {
		return nil, err
	}

	checks := make([]cel.ExpressionAccessor, len(spec.Validations))
	// The list stops at the last messageExpression, because Kubernetes' code spends time on a list of nothing but blanks.
	var messages []cel.ExpressionAccessor
	for i, v := range spec.Validations {
		checks[i] = &validating.ValidationCondition{Expression: v.Expression, Message: v.Message, Reason: v.Reason}
		if v.MessageExpression != "" {
			messages = append(messages, make([]cel.ExpressionAccessor, i-len(messages))...)
			messages = append(messages, &validating.MessageExpressionCondition{MessageExpression: v.MessageExpression})
		}
	}
	var annotations []cel.ExpressionAccessor
	for _, a := range spec.AuditAnnotations {
		annotations = append(annotations, &validating.AuditAnnotationCondition{Key: a.Key, ValueExpression: a.ValueExpression})
	}
	return validating.NewValidator(
		compiler.CompileCondition(checks, declarations, environment.StoredExpressions),
		compileConditions(compiler, definition.Name, spec.MatchConditions, spec.FailurePolicy, declarations),
		compiler.CompileCondition(annotations, declarations, environment.StoredExpressions),
		compiler.CompileCondition(messages, cel.OptionalVariableDeclarations{HasParams: declarations.HasParams}, environment.StoredExpressions),
		spec.FailurePolicy,
		nil,
	), nil
}

func declarationsOf(spec *admissionv1.ValidatingAdmissionPolicySpec) cel.OptionalVariableDeclarations {
	return cel.OptionalVariableDeclarations{HasParams: spec.ParamKind != nil, HasAuthorizer: true}
}

// Compilers lets policies that have the same variables share a compiler, which takes longer to set up
// than a policy does to compile. Its zero value is ready for use, under one Kubernetes version.
type Compilers struct {
	byScope memo.Map[string, *cel.CompositedCompiler]
	// traceEnvs is filled only when an expression is traced.
	traceEnvs memo.Map[*cel.CompositedCompiler, *trace.Env]
}

// get returns a compiler that knows the variables.
func (c *Compilers) get(variables []admissionv1.Variable, declarations cel.OptionalVariableDeclarations) (*cel.CompositedCompiler, error) {
	return c.byScope.Get(fmt.Sprintf("%q %v", variables, declarations), func() (*cel.CompositedCompiler, error) {
		compiler, err := cel.NewCompositedCompiler(environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion()))
		if err != nil {
			return nil, err
		}
		for _, v := range variables {
			variable := &validating.Variable{Name: v.Name, Expression: v.Expression}
			if err := panics.Catch(func() { compiler.CompileAndStoreVariable(variable, declarations, environment.StoredExpressions) }); err != nil {
				return nil, fmt.Errorf("variables.%s: %w", v.Name, err)
			}
		}
		return compiler, nil
	})
}

// compileConditions returns the matcher of a policy's conditions, or nil if it has none.
func compileConditions(compiler *cel.CompositedCompiler, name string, conditions []admissionv1.MatchCondition,
	failurePolicy *admissionv1.FailurePolicyType, declarations cel.OptionalVariableDeclarations,
) matchconditions.Matcher {
	if len(conditions) == 0 {
		return nil
	}
	var accessors []cel.ExpressionAccessor
	for _, condition := range conditions {
		accessors = append(accessors, new(matchconditions.MatchCondition(condition)))
	}
	compiled := compiler.CompileCondition(accessors, declarations, environment.StoredExpressions)
	return matchconditions.NewMatcher(compiled, failurePolicy, "policy", "validate", name)
}
