// Package typecheck finds the mistakes in a rule's expressions that the API server can't, because there an
// object has no type. A misspelt field is then merely absent, which can turn a check off.
//
// It runs the server's own checker, with its functions, over the types of Kubernetes' API. The server's
// TypeChecker won't do: it forgets an object's type in a variable, and refuses much that works.
package typecheck

import (
	"errors"
	"maps"
	"reflect"
	"slices"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/checker"
	"github.com/google/cel-go/common/decls"
	"github.com/google/cel-go/common/types"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
)

// Subject says what a rule's expressions are evaluated on.
type Subject struct {
	// Kinds are the Go types that object may have. metav1.PartialObjectMetadata stands for any kind.
	Kinds []reflect.Type
	// ExtendsPodSpec says that a custom kind may add fields to the spec of its Pod template.
	ExtendsPodSpec bool
}

// Fault is one mistake.
type Fault struct {
	// Offset is its place in the expression, in runes.
	Offset  int
	Message string
}

// Checker checks the expressions of one rule. It is not safe for concurrent use.
type Checker struct {
	env          *cel.Env
	declarations *checker.Env
	schema       *schema
}

// New returns a Checker for the functions and macros of env.
func New(env *cel.Env, subject Subject) (*Checker, error) {
	s := newSchema(env.CELTypeProvider(), subject.ExtendsPodSpec)
	declarations, err := checker.NewEnv(env.Container, s, checker.CrossTypeNumericComparisons(true))
	if err != nil {
		return nil, err
	}
	object := s.object(subject.Kinds)
	err = errors.Join(
		declarations.AddFunctions(slices.Collect(maps.Values(env.Functions()))...),
		declarations.AddIdents(env.Variables()...),
		declarations.AddIdents(
			decls.NewVariable("object", object),
			decls.NewVariable("oldObject", object),
			decls.NewVariable("namespaceObject", s.typeOf(reflect.TypeFor[corev1.Namespace]())),
			decls.NewVariable("request", s.typeOf(reflect.TypeFor[admissionv1.AdmissionRequest]())),
			decls.NewVariable("variables", variablesType),
			decls.NewVariable("authorizer", types.DynType),
			decls.NewVariable("params", types.DynType),
		),
	)
	return &Checker{env: env, declarations: declarations, schema: s}, err
}

// Declare says that a variable holds one of Kubernetes' types.
func (c *Checker) Declare(variable string, goType reflect.Type) {
	c.schema.variables[variable] = c.schema.typeOf(goType)
}

// Define gives a variable the type of an expression.
func (c *Checker) Define(variable, source string) {
	c.schema.variables[variable], _ = c.check(source)
}

// Check returns the mistakes of an expression that the API server can compile.
func (c *Checker) Check(source string) []Fault {
	_, faults := c.check(source)
	return faults
}

// check runs the checker again and again, until a review changes the type of no node.
func (c *Checker) check(source string) (*types.Type, []Fault) {
	parsed, issues := c.env.Parse(source)
	if issues.Err() != nil {
		return types.DynType, nil
	}
	r := &review{Checker: c}
	for {
		root := r.runChecker(parsed)
		if !r.visit(root) {
			return root.Type(), r.faults
		}
	}
}
