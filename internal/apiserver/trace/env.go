package trace

import (
	"fmt"
	"slices"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	admissioncel "k8s.io/apiserver/pkg/admission/plugin/cel"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	apiservercel "k8s.io/apiserver/pkg/cel"
	"k8s.io/apiserver/pkg/cel/environment"
	"k8s.io/apiserver/pkg/cel/library"

	"github.com/vapmirror/vapmirror/internal/util/memo"
)

// Env is the environment of one policy's expressions. It is safe for concurrent use.
type Env struct {
	env      *cel.Env
	compiled memo.Map[string, *ast.AST]
}

// NewEnv takes a compiler that knows the policy's variables. Kubernetes exports its environment without the globals, so
// they are declared here as its createEnvForOpts does. Compare the two on each upgrade.
func NewEnv(compiler *admissioncel.CompositedCompiler, hasParams bool) (*Env, error) {
	base, err := compiler.Env(environment.StoredExpressions)
	if err != nil {
		return nil, err
	}
	namespace, request := admissioncel.BuildNamespaceType(), admissioncel.BuildRequestType()
	provider := apiservercel.NewDeclTypeProvider(namespace, request)
	provider.SetRecognizeKeywordAsFieldName(true)
	options, err := provider.EnvOptions(base.CELTypeProvider())
	if err != nil {
		return nil, err
	}
	options = append(options,
		cel.EnableMacroCallTracking(), // Without it, a loop can't be written back as its author wrote it.
		cel.Variable(admissioncel.ObjectVarName, cel.DynType),
		cel.Variable(admissioncel.OldObjectVarName, cel.DynType),
		cel.Variable(admissioncel.NamespaceVarName, namespace.CelType()),
		cel.Variable(admissioncel.RequestVarName, request.CelType()),
		cel.Variable(admissioncel.AuthorizerVarName, library.AuthorizerType),
		cel.Variable(admissioncel.RequestResourceAuthorizerVarName, library.ResourceCheckType),
	)
	if hasParams {
		options = append(options, cel.Variable(admissioncel.ParamsVarName, cel.DynType))
	}
	env, err := base.Extend(options...)
	return &Env{env: env}, err
}

func (e *Env) compile(text string, locals []Local) (*ast.AST, error) {
	var names []string
	var declarations []cel.EnvOption
	for _, local := range locals {
		names = append(names, local.Name)
		declarations = append(declarations, cel.Variable(local.Name, cel.DynType))
	}
	return e.compiled.Get(fmt.Sprintf("%q %s", names, text), func() (*ast.AST, error) {
		env, err := e.env.Extend(declarations...)
		if err != nil {
			return nil, err
		}
		checked, issues := env.Compile(text)
		if issues.Err() != nil {
			return nil, issues.Err()
		}
		return checked.NativeRep(), nil
	})
}

// plan returns the program of one node of an expression, with the types that it has there.
func (e *Env) plan(checked *ast.AST, node ast.Expr, options ...cel.ProgramOption) (cel.Program, error) {
	part := ast.NewCheckedAST(ast.NewAST(node, checked.SourceInfo()), checked.TypeMap(), checked.ReferenceMap())
	limits := []cel.ProgramOption{cel.CostTracking(&library.CostEstimator{}), cel.InterruptCheckFrequency(celconfig.CheckFrequency)}
	return e.env.PlanProgram(part, slices.Concat(limits, options)...)
}
