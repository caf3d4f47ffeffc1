package rule

import (
	"strings"

	celgo "github.com/google/cel-go/cel"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/admission/plugin/policy/validating"
	"k8s.io/apiserver/pkg/cel/environment"

	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/rule/typecheck"
	"github.com/vapmirror/vapmirror/internal/util/panics"
)

// scope compiles expressions, and checks their types, with the variables that are defined so far.
type scope struct {
	*checker
	compiler *cel.CompositedCompiler
	types    *typecheck.Checker
	minor    kinds.Minor
}

// Env returns the functions that a rule may call on a Kubernetes version.
func Env(minor kinds.Minor) (*environment.EnvSet, error) {
	// In a new policy, an API server accepts only the functions that the previous minor release also has, so that it can
	// be rolled back.
	return environment.MustBaseEnvSet(version.MajorMinor(1, uint(minor)-1)).Extend(environment.VersionedOptions{
		IntroducedVersion: version.MajorMinor(1, 0),
		EnvOptions:        []celgo.EnvOption{celgo.Variable("key", celgo.StringType), celgo.Variable("entry", celgo.DynType)},
	})
}

func newScope(c *checker, minor kinds.Minor) (*scope, error) {
	env, err := Env(minor)
	if err != nil {
		return nil, err
	}
	compiler, err := cel.NewCompositedCompiler(env)
	if err != nil {
		return nil, err
	}
	types, err := typecheck.New(env.NewExpressionsEnv(), c.subject())
	return &scope{checker: c, compiler: compiler, types: types, minor: minor}, err
}

var declarations = cel.OptionalVariableDeclarations{HasParams: true, HasAuthorizer: true}

// define makes a variable known. If its expression has a fault, which check reports, it has the type dyn.
func (s *scope) define(name, source string) {
	err := panics.Catch(func() {
		s.compiler.CompileAndStoreVariable(&validating.Variable{Name: name, Expression: source}, declarations, environment.NewExpressions)
		if goType, isTemplate := templateTypes[name]; isTemplate {
			s.types.Declare(name, goType)
		} else {
			s.types.Define(name, source)
		}
	})
	if err != nil {
		s.compiler.CompileAndStoreVariable(&validating.Variable{Name: name, Expression: "dyn(null)"}, declarations, environment.NewExpressions)
	}
}

// check returns the expression's type, or nil if it doesn't compile or is an optional one that was left out.
func (s *scope) check(path string, accessor cel.ExpressionAccessor, r role) (gives *celgo.Type) {
	isMessage, source := strings.HasSuffix(path, ".messageExpression"), accessor.GetExpression()
	if source == "" && (isMessage || r == approvalRole) {
		return nil
	}
	allowed := declarations
	allowed.HasAuthorizer = !isMessage
	err := panics.Catch(func() {
		s.checkOldCompiler(path, source, s.minor)
		compiled := s.compiler.CompileCELExpression(accessor, allowed, environment.NewExpressions)
		s.checkOne(path, compiled, source, r)
		if compiled.Error == nil {
			s.checkTypes(path, source)
			gives = compiled.OutputType
		}
	})
	if err != nil {
		s.faults = append(s.faults, s.Document.TextErrorf(path, 0, "does not compile: %w", err))
	}
	return gives
}

func (s *scope) checkTypes(path, source string) {
	for _, fault := range s.types.Check(source) {
		s.faults = append(s.faults, s.Document.TextErrorf(path, fault.Offset, "%s", fault.Message))
	}
}
