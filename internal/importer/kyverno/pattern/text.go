package pattern

import (
	"regexp"
	"slices"
	"strings"
)

// text is a pattern that is a string: alternatives joined by |, each of comparisons joined by &.
type text struct {
	whole        string
	alternatives [][]comparisons
}

// comparisons holds if any of them does. There are two for a range such as 1!-5, and else one.
type comparisons []comparison

var numberRange = regexp.MustCompile(`^([-+]?\d+(?:\.\d+)?[A-Za-z]*)(!?)-([-+]?\d+(?:\.\d+)?[A-Za-z]*)$`)

func (p *parser) parseText(whole string) text {
	parsed := text{whole: whole}
	for alternative := range strings.SplitSeq(whole, "|") {
		var required []comparisons
		for part := range strings.SplitSeq(alternative, "&") {
			required = append(required, p.parsePart(strings.Trim(part, " "))...)
		}
		parsed.alternatives = append(parsed.alternatives, required)
	}
	return parsed
}

func (p *parser) parsePart(part string) []comparisons {
	for _, operator := range []string{">=", "<=", ">", "<", "!"} {
		if operand, found := strings.CutPrefix(part, operator); found && len(part) > 1 {
			return []comparisons{{p.comparison(strings.Replace(operator, "!", "!=", 1), operand)}}
		}
	}
	switch ends := numberRange.FindStringSubmatch(part); {
	case ends == nil:
		return []comparisons{{p.comparison("==", part)}}
	case ends[2] == "":
		return []comparisons{{p.comparison(">=", ends[1])}, {p.comparison("<=", ends[3])}}
	default:
		return []comparisons{{p.comparison("<", ends[1]), p.comparison(">", ends[3])}}
	}
}

func (t text) combine(test func(comparison) formula) formula {
	result := formula(never)
	for _, alternative := range t.alternatives {
		all := formula(always)
		for _, required := range alternative {
			either := formula(never)
			for _, c := range required {
				either = or(either, test(c))
			}
			all = and(all, either)
		}
		result = or(result, all)
	}
	return result
}

func (t text) compared(value any) bool {
	return t.combine(func(c comparison) formula { return constant(c.matches(value)) }) == formula(always)
}

// matches also holds for the pattern's own text, such as "a | b", which Kyverno accepts before it parses it.
func (t text) matches(value any) bool { return value == t.whole || t.compared(value) }

func (t text) test(value string, valueType typeSet, shape Shape) formula {
	result := t.combine(func(c comparison) formula { return c.test(value, valueType, shape) })
	if valueType == stringType && !t.compared(t.whole) && shape.mayHold(t.whole) {
		return or(result, equals(value, t.whole))
	}
	return result
}

func (t text) all() []comparison { return slices.Concat(slices.Concat(t.alternatives...)...) }

func (t text) examples() []any {
	var examples []any
	for _, c := range t.all() {
		if !strings.ContainsAny(string(c.operand), "*?") {
			examples = append(examples, string(c.operand))
		}
		if whole, ok := c.whole(); ok {
			examples = append(examples, whole, whole+1, whole-1)
		}
	}
	return examples
}

// spellsNumbers reports whether the answer for a number depends on how Kyverno writes it.
func (t text) spellsNumbers() bool {
	return slices.ContainsFunc(t.all(), func(c comparison) bool {
		return !c.orders() && c.operand.mayMatchOnly("0123456789.E+-") && !c.operand.matchesAnyText()
	})
}
