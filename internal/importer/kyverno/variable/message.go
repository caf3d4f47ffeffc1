package variable

import (
	"strings"

	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// Message returns CEL that fills in a message's variables, or "" if it fills in none. It also reports whether it fills in
// all. The others stay as they are written, since a message decides nothing.
func (s Scope) Message(text string) (cel string, isWhole bool) {
	var parts []string
	isWhole, done := true, 0
	for _, at := range variablePattern.FindAllStringIndex(text, -1) {
		operand, err := s.Operand(text[at[0]:at[1]])
		value, ok := operand.Scalar()
		if err != nil || !ok || strings.HasSuffix(text[:at[0]], `\`) {
			isWhole = false
			continue
		}
		if at[0] > done {
			parts = append(parts, expr.Quote(text[done:at[0]]))
		}
		parts, done = append(parts, value), at[1]
	}
	if len(parts) > 0 && done < len(text) {
		parts = append(parts, expr.Quote(text[done:]))
	}
	if len(parts) == 1 {
		return "string(" + parts[0] + ")", isWhole // The API server wants to know the type.
	}
	return strings.Join(parts, " + "), isWhole
}
