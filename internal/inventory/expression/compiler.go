package expression

import (
	"fmt"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/parser"
)

// CEL's compiler has no limit on its own memory, and a short expression can make it take any amount. This file
// guards against such expressions, since a mirror that crashes the controller would crash it again at every start.

// parseAndCheck is env.Compile, but gives every loop variable the type dyn. Otherwise each step of
// [1].map(a, {a: a}).map(a, {a: a})... would double the size of a type.
func parseAndCheck(env *cel.Env, source string) (*cel.Ast, *cel.Issues) {
	parsed, issues := env.Parse(source)
	if issues.Err() != nil {
		return nil, issues
	}
	factory, lastID := ast.NewExprFactory(), ast.MaxID(parsed.NativeRep())
	asDyn := func(node ast.Expr) ast.Expr {
		lastID++
		return factory.NewCall(lastID, overloads.TypeConvertDyn, node)
	}
	ast.PostOrderVisit(parsed.NativeRep().Expr(), ast.NewExprVisitor(func(node ast.Expr) {
		if node.Kind() != ast.ComprehensionKind {
			return
		}
		loop := node.AsComprehension()
		start := loop.AccuInit()
		if loop.AccuVar() != parser.HiddenAccumulatorName { // cel.bind and optMap keep their variable there.
			start = asDyn(start)
		}
		node.SetKindCase(factory.NewComprehensionTwoVar(node.ID(), asDyn(loop.IterRange()), loop.IterVar(), loop.IterVar2(),
			loop.AccuVar(), start, loop.LoopCondition(), loop.LoopStep(), loop.Result()))
	}))
	return env.Check(parsed)
}

// maxCopiedNodes is enough for six calls of optMap in a row.
const maxCopiedNodes = 500

// boundCopyingMacros limits optMap and optFlatMap, whose expansions hold two copies of the expression that they
// are called on. So each call in a chain doubles the size of the whole.
func boundCopyingMacros(env *cel.Env) cel.EnvOption {
	var bounded []cel.Macro
	for _, macro := range env.Macros() {
		if macro.Function() != "optMap" && macro.Function() != "optFlatMap" {
			continue
		}
		expand := func(helper cel.MacroExprFactory, target ast.Expr, args []ast.Expr) (ast.Expr, *cel.Error) {
			nodes := 0
			ast.PostOrderVisit(target, ast.NewExprVisitor(func(ast.Expr) { nodes++ }))
			if nodes > maxCopiedNodes {
				return nil, helper.NewError(target.ID(), fmt.Sprintf("what stands before %s is too long; name it with cel.bind", macro.Function()))
			}
			return macro.Expander()(helper, target, args)
		}
		bounded = append(bounded, cel.ReceiverMacro(macro.Function(), macro.ArgCount(), expand))
	}
	return cel.Macros(bounded...)
}

// keyValidator refuses bytes as a map's key. CEL's checker accepts them, and building the map panics.
type keyValidator struct{}

func (keyValidator) Name() string { return "vapmirror.keys" }

func (keyValidator) Validate(_ *cel.Env, _ cel.ValidatorConfig, checked *ast.AST, issues *cel.Issues) {
	for _, literal := range ast.MatchDescendants(ast.NavigateAST(checked), ast.KindMatcher(ast.MapKind)) {
		for _, entry := range literal.AsMap().Entries() {
			if key := entry.AsMapEntry().Key(); checked.GetType(key.ID()).Kind() == types.BytesKind {
				issues.ReportErrorAtID(key.ID(), "a map's key can't be bytes")
			}
		}
	}
}
