package trace

import (
	"context"
	"regexp"
	"slices"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// walk writes one trace.
type walk struct {
	*Tracer
	ctx    context.Context //nolint:containedctx // It lasts for one trace.
	result Result
	// shown holds the variables whose definitions the trace has already.
	shown map[string]bool
}

// position is where a node stands in a trace.
type position struct {
	depth int
	// isRoot marks all of what an author wrote in one place.
	isRoot bool
	// toBlame says that every node above this one failed, so that its own failure would explain theirs.
	toBlame bool
}

func (w *walk) add(step report.TraceStep) {
	if step.Depth > maxDepth || len(w.result.Steps) >= maxSteps {
		w.result.Reason = "the rest isn't shown, since the trace is too long"
		return
	}
	w.result.Steps = append(w.result.Steps, step)
}

func (w *walk) value(f frame, node ast.Expr) ref.Val {
	if node.ID() == f.root {
		return f.rootValue
	}
	if value, found := f.state.Value(node.ID()); found && isTracked(node) {
		return value
	}
	return w.evaluate(f, node)
}

// describe adds a step for a node, and then those of its parts.
func (w *walk) describe(f frame, node ast.Expr, at position) {
	text := f.text(node)
	if text == "" || text == "variables" || !at.isRoot && len(names(node)) == 0 && !types.IsError(w.value(f, node)) {
		return
	}
	step := report.TraceStep{Depth: at.depth, Expression: cut(text)}
	if at.isRoot {
		step.Source = f.source
	}
	if w.isSecret(f, node) {
		step.Withheld = true
		w.add(step)
		w.describePublicParts(f, node, position{depth: at.depth + 1})
		return
	}
	value := w.value(f, node)
	if value == nil {
		return
	}
	failure, failed := value.(*types.Err)
	if failed {
		step.Error = cut(variableFailure.ReplaceAllString(failure.Error(), ""))
	} else {
		step.Value = format(value)
	}
	w.add(step)
	below := position{depth: at.depth + 1, toBlame: at.toBlame && failed}
	culprit := w.describeParts(f, node, value, below)
	if below.toBlame && w.result.Fault == nil {
		w.blame(f, culprit, step.Error)
	}
}

// Kubernetes wraps a variable's error in text, once for each variable that it passes. A trace shows those as steps.
var variableFailure = regexp.MustCompile(`^(composited variable "\w+" fails to evaluate: )+`)

// describeParts returns the node that is at fault if none of the parts is: the node itself, or the start of its path.
func (w *walk) describeParts(f frame, node ast.Expr, value ref.Val, at position) ast.Expr {
	parts := operands(node)
	path, _ := expr.PathOf(node)
	switch operator := node.AsCall().FunctionName(); {
	case f.variable(node) != "":
		w.describeVariable(f.variable(node), at)
		return node
	case path != nil && !node.AsSelect().IsTestOnly():
		return w.describePath(f, node, value, at)
	case node.Kind() == ast.ComprehensionKind:
		w.describeLoop(f, node, value, at)
		return node
	case operator == operators.LogicalAnd, operator == operators.LogicalOr:
		parts = w.evaluated(f, chain(node, operator), value, types.Bool(operator == operators.LogicalOr))
	case operator == operators.Conditional:
		switch w.value(f, parts[0]) {
		case types.True:
			parts = parts[:2]
		case types.False:
			parts = []ast.Expr{parts[0], parts[2]}
		default:
			parts = parts[:1]
		}
	}
	for _, part := range parts {
		w.describe(f, part, at)
	}
	return node
}

// fewOperands is how many operands of && or || are shown even if they didn't decide its value.
const fewOperands = 4

// evaluated returns the operands of && or || up to the one that has the value at which the operator stops.
func (w *walk) evaluated(f frame, all []ast.Expr, value, stopsAt ref.Val) []ast.Expr {
	if i := slices.IndexFunc(all, func(operand ast.Expr) bool { return w.value(f, operand) == stopsAt }); i >= 0 {
		all = all[:i+1]
	}
	if len(all) <= fewOperands {
		return all
	}
	return slices.DeleteFunc(all, func(operand ast.Expr) bool { return outcomeOf(w.value(f, operand)) != outcomeOf(value) })
}

// describePath shows the variable that a path starts with or, if the path fails, the last value that it reached.
func (w *walk) describePath(f frame, node ast.Expr, value ref.Val, at position) (culprit ast.Expr) {
	culprit = node
	for len(operands(node)) > 0 {
		node = operands(node)[0]
		_, isAuthors := w.Variables[f.variable(node)]
		fails := types.IsError(value) && types.IsError(w.value(f, node))
		if fails {
			culprit = node
		}
		if isAuthors || types.IsError(value) && !fails {
			w.describe(f, node, at)
			break
		}
	}
	return culprit
}

func (w *walk) describeVariable(name string, at position) {
	definition, isAuthors := w.Variables[name]
	if !isAuthors || w.shown[name] && (!at.toBlame || w.result.Fault != nil) || at.depth > maxSteps {
		return
	}
	w.shown[name] = true
	checked, err := w.Env.compile(definition.Text, nil)
	if err != nil {
		return
	}
	f, value := w.track(frame{checked: checked, source: definition.Source, inVariable: true, input: w.Input}, checked.Expr())
	if value != nil {
		at.isRoot = true
		w.describe(f, checked.Expr(), at)
	}
}

func (w *walk) blame(f frame, node ast.Expr, failure string) {
	fault := &Fault{Expression: Expression{cut(f.text(node)), f.source}, Error: failure, InVariable: f.inVariable}
	w.result.Fault = fault
	if !selects(node) || f.variable(node) != "" || w.isSecret(f, operands(node)[0]) {
		return
	}
	if holder, isMap := w.value(f, operands(node)[0]).(traits.Mapper); isMap {
		fault.Holder = cut(f.text(operands(node)[0]))
		for _, key := range sortedKeys(holder) {
			fault.Fields = append(fault.Fields, format(key))
		}
	}
}
