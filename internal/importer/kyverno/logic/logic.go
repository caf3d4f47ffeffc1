// Package logic builds conditions in CEL. It folds constants and lays out long lines, so that its callers can state a
// general rule and still give short text.
package logic

import (
	"slices"
	"strings"

	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// width is the length past which an expression is spread over lines.
const width = 110

// binding says how tightly an expression holds together, and so whether it needs parentheses inside another.
type binding int

const (
	choice binding = iota
	disjunction
	conjunction
	relation
	call
)

// Bool is a condition. Two are equal if they have the same text.
type Bool struct {
	text    string
	binding binding
	// opposite is the negation, if that can be written without putting ! before the text.
	opposite        string
	oppositeBinding binding
}

// The constants.
var (
	True  = Bool{"true", call, "false", call}
	False = Bool{"false", call, "true", call}
)

// Of returns a constant.
func Of(value bool) Bool {
	if value {
		return True
	}
	return False
}

// Call is a condition that never needs parentheses, such as a function's call.
func Call(text string) Bool { return Bool{text: text, binding: call} }

// Text is a condition of any form, such as one that a policy's author wrote.
func Text(text string) Bool {
	text = strings.TrimSpace(text)
	tree, err := expr.Parse(text)
	if err != nil || strings.Contains(text, "//") {
		return Bool{text: text, binding: choice}
	}
	switch function := tree.Root().AsCall().FunctionName(); {
	case function == "_?_:_":
		return Bool{text: text, binding: choice}
	case function == "_||_":
		return Bool{text: text, binding: disjunction}
	case function == "_&&_":
		return Bool{text: text, binding: conjunction}
	case strings.ContainsAny(function, "_@"):
		return Bool{text: text, binding: relation}
	}
	return Call(text)
}

var opposites = map[string]string{"==": "!=", "!=": "==", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}

// Compare relates two values, neither of which needs parentheses.
func Compare(left, operator, right string) Bool {
	compared := Bool{text: left + " " + operator + " " + right, binding: relation}
	if opposite, ok := opposites[operator]; ok {
		compared.opposite, compared.oppositeBinding = left+" "+opposite+" "+right, relation
	}
	return compared
}

func (b Bool) String() string { return b.text }

func (b Bool) within(outer binding) string {
	switch {
	case b.binding >= outer && (outer != choice || !strings.Contains(b.text, "//")):
		return b.text
	case strings.Contains(b.text, "\n") || strings.Contains(b.text, "//"):
		return "(\n" + indent(b.text) + "\n)"
	}
	return "(" + b.text + ")"
}

func indent(text string) string {
	if strings.Contains(text, `'''`) || strings.Contains(text, `"""`) {
		return text // A string may span lines, and its content must stay.
	}
	return "  " + strings.ReplaceAll(text, "\n", "\n  ")
}

func isLong(text string) bool { return len(text) > width || strings.Contains(text, "\n") }

// Not negates a condition.
func Not(b Bool) Bool {
	if b.opposite != "" {
		return Bool{b.opposite, b.oppositeBinding, b.text, b.binding}
	}
	return Bool{"!" + b.within(call), call, b.text, b.binding}
}

// And is true if all are. As in CEL, a false operand hides an error in another.
func And(operands ...Bool) Bool { return join(operands, conjunction, disjunction, True) }

// Or is true if any is. As in CEL, a true operand hides an error in another.
func Or(operands ...Bool) Bool { return join(operands, disjunction, conjunction, False) }

func join(operands []Bool, own, dual binding, neutral Bool) Bool {
	var kept []Bool
	for _, operand := range operands {
		if operand == Not(neutral) {
			return operand
		}
		if operand != neutral && !slices.Contains(kept, operand) {
			kept = append(kept, operand)
		}
	}
	switch len(kept) {
	case 0:
		return neutral
	case 1:
		return kept[0]
	}
	var negated []Bool
	for _, operand := range kept {
		negated = append(negated, Not(operand))
	}
	return Bool{chain(kept, own), own, chain(negated, dual), dual}
}

func chain(operands []Bool, binding binding) string {
	operator := " &&"
	if binding == disjunction {
		operator = " ||"
	}
	texts := make([]string, len(operands))
	for i, operand := range operands {
		texts[i] = operand.within(binding)
	}
	if text := strings.Join(texts, operator+" "); !isLong(text) {
		return text
	}
	return strings.Join(texts, operator+"\n")
}

// If chooses between two conditions by a test that can't fail.
func If(test, then, otherwise Bool) Bool {
	switch {
	case test == True || test == False:
		return Choose(test, then, otherwise)
	case then == otherwise:
		return then
	case then == True:
		return Or(test, otherwise)
	case then == False:
		return And(Not(test), otherwise)
	case otherwise == True:
		return Or(Not(test), then)
	case otherwise == False:
		return And(test, then)
	}
	return Choose(test, then, otherwise)
}

// Choose is If for a test that can fail: the result then fails too.
func Choose(test, then, otherwise Bool) Bool {
	switch test {
	case True:
		return then
	case False:
		return otherwise
	}
	return Bool{ternary(test, then, otherwise), choice, ternary(test, Not(then), Not(otherwise)), choice}
}

func ternary(test, then, otherwise Bool) string {
	parts := []string{test.within(disjunction), "? " + then.within(disjunction), ": " + otherwise.within(choice)}
	if text := strings.Join(parts, " "); !isLong(text) {
		return text
	}
	return strings.Join(parts, "\n")
}

// Exists is true if a condition holds for some element of a list. Its negation is written with all.
func Exists(list, element string, body Bool) Bool {
	switch body {
	case False:
		return False
	case True:
		return Compare("size("+list+")", ">", "0")
	}
	return Bool{loop(list, "exists", element, body), call, loop(list, "all", element, Not(body)), call}
}

func loop(list, macro, element string, body Bool) string {
	head := list + "." + macro + "(" + element + ","
	if isLong(head + body.text) {
		return head + "\n" + indent(body.text) + ")"
	}
	return head + " " + body.text + ")"
}
