// Package trace shows how an expression came to its value: the values of its parts, of the variables that it read, and
// of the element that decided a loop. It only evaluates again what a policy has evaluated, and gives no verdict.
package trace

import (
	"context"
	"time"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/interpreter"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"github.com/vapmirror/vapmirror/internal/report"
)

const (
	// budget is the cost, in CEL's units, after which a Tracer evaluates no more parts. planCost is charged for each
	// evaluation on top of its own cost, since planning a program takes time too.
	budget, planCost = 5 * celconfig.PerCallLimit, 2000
	// timeLimit is a last resort for a run with state tracking, which has no cost limit.
	timeLimit = 5 * time.Second
	maxSteps  = 80
	maxDepth  = 16
)

// Expression is CEL as its author wrote it. Source is its file and line, if they are known.
type Expression struct {
	Text, Source string
}

// Local is a name that an expression can read besides the policy's own, such as a lookup's key.
type Local struct {
	Name string
	// Value is as decoded from JSON.
	Value any
	Note  string
}

// Tracer traces expressions on one request. All its traces share one budget. It is not safe for concurrent use.
type Tracer struct {
	Env *Env
	// Input is the activation that Kubernetes built for the request.
	Input interpreter.Activation
	// IsSecret reports whether an expression may read a Secret's value.
	IsSecret func(text string) bool
	// Variables are the definitions to show. Any other variable is shown by its value alone.
	Variables map[string]Expression

	spent uint64
}

// Result is one expression's trace.
type Result struct {
	// Trace has no Outcome if the expression couldn't be traced. An expression that gives no bool counts as true.
	report.Trace
	// Fault is set if the expression failed, unless the failure could tell something of a Secret's value.
	Fault *Fault
}

// Fault is the innermost part that made an expression fail.
type Fault struct {
	Expression
	Error string
	// InVariable says that the part is in a variable's definition.
	InVariable bool
	// Holder is the map that lacks what the part selects, if that is the fault. Fields are the keys that it has.
	Holder string
	Fields []string
}

// Trace evaluates an expression, and describes its parts.
func (t *Tracer) Trace(ctx context.Context, expression Expression, locals ...Local) Result {
	w := &walk{Tracer: t, ctx: ctx, shown: map[string]bool{}}
	if t.isSpent() {
		w.result.Reason = tooCostly
		return w.result
	}
	checked, err := t.Env.compile(expression.Text, locals)
	if err != nil {
		w.result.Outcome = report.TraceError
		w.add(report.TraceStep{Expression: cut(expression.Text), Source: expression.Source, Error: "it doesn't compile"})
		return w.result
	}
	f := frame{checked: checked, source: expression.Source, input: t.Input}
	for _, local := range locals {
		value := types.DefaultTypeAdapter.NativeToValue(local.Value)
		f = f.with(local.Name, value, false)
		w.add(report.TraceStep{Expression: local.Name, Value: format(value), Note: local.Note})
	}
	f, value := w.track(f, checked.Expr())
	if value == nil {
		w.result.Reason = tooCostly
		return w.result
	}
	w.result.Outcome = outcomeOf(value)
	w.describe(f, checked.Expr(), position{isRoot: true, toBlame: true})
	return w.result
}

const tooCostly = "the rest isn't shown, since it costs too much to trace"

func (t *Tracer) isSpent() bool { return t.spent > budget }

func outcomeOf(value ref.Val) report.TraceOutcome {
	switch {
	case types.IsError(value):
		return report.TraceError
	case value == types.False:
		return report.TraceFalse
	default:
		return report.TraceTrue
	}
}

// evaluate returns a node's value, under the server's cost limit. It returns nil if that or the budget is exceeded.
func (w *walk) evaluate(f frame, node ast.Expr) ref.Val {
	w.spent += planCost
	program, err := w.Env.plan(f.checked, node)
	if err != nil {
		return nil
	}
	return w.run(program, f)
}

func (w *walk) run(program cel.Program, f frame) ref.Val {
	if w.isSpent() {
		w.result.Reason = tooCostly
		return nil
	}
	value, details, _ := program.ContextEval(w.ctx, f.input) // An expression's own error is also its value.
	w.spent++
	if cost := details.ActualCost(); cost != nil {
		w.spent += *cost
	}
	return value
}

// track evaluates a node, and returns a frame that has the values of its parts. cel-go stops counting the cost once it
// tracks state, so a run without tracking first shows that the node is within the limit.
func (w *walk) track(f frame, node ast.Expr) (frame, ref.Val) {
	f.state = interpreter.NewEvalState()
	before := w.spent
	value := w.evaluate(f, node)
	if value == nil {
		return f, nil
	}
	w.spent += w.spent - before
	program, err := w.Env.plan(f.checked, node, cel.EvalOptions(cel.OptTrackState))
	if err == nil {
		ctx, cancel := context.WithTimeout(w.ctx, timeLimit)
		defer cancel()
		if _, details, _ := program.ContextEval(ctx, f.input); ctx.Err() == nil && details != nil {
			f.state = details.State()
		}
	}
	f.root, f.rootValue = node.ID(), value
	return f, value
}
