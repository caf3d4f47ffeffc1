package trace

import (
	"fmt"
	"slices"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"github.com/vapmirror/vapmirror/internal/report"
)

// element is one turn of a loop. The key of a list's element is its index.
type element struct {
	key, value ref.Val
	inList     bool
}

// describeLoop shows what a loop goes through, and the first element that decided it: the one that failed an all, that
// satisfied an exists, or that gave an error. CEL's state keeps only a loop's last turn, so each is evaluated by itself.
func (w *walk) describeLoop(f frame, node ast.Expr, value ref.Val, at position) {
	loop := node.AsComprehension()
	w.describe(f, loop.IterRange(), at)
	note := decidingNote(f, node, value)
	if note == "" {
		return
	}
	start, isSecret := w.evaluate(f, loop.AccuInit()), w.isSecret(f, loop.IterRange())
	turn, err := w.Env.plan(f.checked, loop.LoopStep())
	if err != nil || start == nil {
		return
	}
	for _, e := range elementsOf(w.value(f, loop.IterRange())) {
		inner := f.with(loop.AccuVar(), start, false)
		bound, values := e.bind(loop)
		for i, name := range bound {
			inner = inner.with(name, values[i], isSecret)
		}
		got := w.run(turn, inner)
		if got == nil {
			return
		}
		if outcomeOf(got) != outcomeOf(value) {
			continue
		}
		if e.inList {
			note += fmt.Sprintf(", at index %v", e.key)
		}
		for i, name := range bound {
			step := report.TraceStep{Depth: at.depth, Expression: name, Withheld: isSecret}
			if !isSecret {
				step.Value, step.Note = format(values[i]), note
			}
			w.add(step)
		}
		for _, body := range bodies(loop.LoopStep(), loop.AccuVar()) {
			if tracked, value := w.track(inner, body); value != nil {
				w.describe(tracked, body, at)
			}
		}
		return
	}
}

// decidingNote says what the element that decided a loop did. It is "" if no single element decides.
func decidingNote(f frame, node ast.Expr, value ref.Val) string {
	macro, found := f.checked.SourceInfo().GetMacroCall(node.ID())
	switch {
	case types.IsError(value):
		return "the first element that gives an error"
	case found && macro.AsCall().FunctionName() == "all" && value == types.False:
		return "the first element that fails"
	case found && macro.AsCall().FunctionName() == "exists" && value == types.True:
		return "the first element that matches"
	default:
		return ""
	}
}

// bind returns the names that a loop gives an element, and their values.
func (e element) bind(loop ast.ComprehensionExpr) ([]string, []ref.Val) {
	switch {
	case loop.HasIterVar2():
		return []string{loop.IterVar(), loop.IterVar2()}, []ref.Val{e.key, e.value}
	case e.inList:
		return []string{loop.IterVar()}, []ref.Val{e.value}
	default:
		return []string{loop.IterVar()}, []ref.Val{e.key}
	}
}

func elementsOf(value ref.Val) (elements []element) {
	switch value := value.(type) {
	case traits.Mapper:
		for _, key := range sortedKeys(value) {
			elements = append(elements, element{key: key, value: value.Get(key)})
		}
	case traits.Lister:
		for items := value.Iterator(); items.HasNext() == types.True; {
			elements = append(elements, element{key: types.Int(len(elements)), value: items.Next(), inList: true})
		}
	}
	return elements
}

// bodies returns what the author wrote of a loop's step. The rest is the macro's, and reads its accumulator.
func bodies(step ast.Expr, accumulator string) (own []ast.Expr) {
	if !reads(step, accumulator) {
		return []ast.Expr{step}
	}
	for _, operand := range operands(step) {
		own = append(own, bodies(operand, accumulator)...)
	}
	return own
}

func reads(node ast.Expr, name string) bool {
	return node.AsIdent() == name || slices.ContainsFunc(operands(node), func(operand ast.Expr) bool { return reads(operand, name) })
}
