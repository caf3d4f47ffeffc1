package pattern

import (
	"slices"
	"strings"

	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// formula is a CEL expression of the type bool. Its constructors simplify it, and a negation is moved down to the terms.
type formula interface {
	// String returns the CEL on one line.
	String() string
	not() formula
}

type constant bool

const (
	always constant = true
	never  constant = false
)

func (c constant) not() formula { return !c }

func (c constant) String() string {
	if c {
		return "true"
	}
	return "false"
}

// term is CEL that binds more tightly than &&, with its negation.
type term struct{ yes, no string }

func (t term) String() string { return t.yes }
func (t term) not() formula   { return term{t.no, t.yes} }

// call returns the term for a call or a name.
func call(source string) formula { return term{source, "!" + source} }

var opposites = map[string]string{"==": "!=", "!=": "==", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}

func compare(left, operator, right string) formula {
	return term{left + " " + operator + " " + right, left + " " + opposites[operator] + " " + right}
}

// among says that a value is one of some strings. Alternatives for one value are joined into one list.
type among struct {
	value   string
	texts   []string
	negated bool
}

func equals(value, text string) formula { return among{value: value, texts: []string{text}} }

func (a among) not() formula { return among{a.value, a.texts, !a.negated} }

func (a among) String() string {
	source := a.value + " in " + expr.Inline(a.texts)
	test := formula(term{source, "!(" + source + ")"})
	if len(a.texts) == 1 {
		test = compare(a.value, "==", expr.Quote(a.texts[0]))
	}
	if a.negated {
		test = test.not()
	}
	return test.String()
}

// junction is two or more formulas, of which all or any must hold.
type junction struct {
	all   bool
	parts []formula
	text  string
	// negation is kept once it is known. Working it out anew would take exponential time in a deep pattern.
	negation formula
}

func and(parts ...formula) formula { return join(true, parts) }
func or(parts ...formula) formula  { return join(false, parts) }

func join(all bool, parts []formula) formula {
	var kept []formula
	for _, part := range parts {
		members := []formula{part}
		if inner, ok := part.(*junction); ok && inner.all == all {
			members = inner.parts
		}
		for _, member := range members {
			if value, isConstant := member.(constant); isConstant && bool(value) != all {
				return value
			} else if !isConstant {
				kept = addPart(kept, member, all)
			}
		}
	}
	switch len(kept) {
	case 0:
		return constant(all)
	case 1:
		return kept[0]
	}
	joined := &junction{all: all, parts: kept}
	var texts []string
	for _, part := range kept {
		texts = append(texts, joined.enclose(part, part.String()))
	}
	joined.text = strings.Join(texts, " "+joined.operator()+" ")
	return joined
}

func addPart(parts []formula, part formula, all bool) []formula {
	added, isAmong := part.(among)
	text := part.String()
	for i, earlier := range parts {
		if earlier.String() == text {
			return parts
		}
		if list, ok := earlier.(among); ok && isAmong && list.value == added.value && list.negated == all && added.negated == all {
			parts[i] = among{list.value, slices.Concat(list.texts, added.texts), all}
			return parts
		}
	}
	return append(parts, part)
}

func (j *junction) String() string { return j.text }

func (j *junction) not() formula {
	if j.negation == nil {
		j.negation = j.rebuild(!j.all, formula.not)
	}
	return j.negation
}

func (j *junction) rebuild(all bool, change func(formula) formula) formula {
	var parts []formula
	for _, part := range j.parts {
		parts = append(parts, change(part))
	}
	return join(all, parts)
}

func (j *junction) operator() string {
	if j.all {
		return "&&"
	}
	return "||"
}

// enclose puts a part's text in parentheses if it has the other operator. CEL needs none around &&, but a reader does.
func (j *junction) enclose(part formula, text string) string {
	if inner, ok := spelled(part).(*junction); ok && inner.all != j.all {
		return "(" + text + ")"
	}
	return text
}

// choose returns the formula that is yes where the test holds, and no elsewhere.
func choose(test, yes, no formula) formula {
	switch {
	case yes.String() == no.String():
		return yes
	case yes == formula(always):
		return or(test, no)
	case no == formula(always):
		return or(test.not(), yes)
	default:
		return or(and(test, yes), and(test.not(), no))
	}
}

// macro is a call such as list.all(item, body), with what follows it.
type macro struct {
	target, name, variable string
	body                   formula
	// otherwise is the value of optMap where the target is empty.
	otherwise constant
}

func every(list, variable string, body formula) formula {
	if body == formula(always) {
		return always
	}
	return &macro{target: list, name: "all", variable: variable, body: body}
}

func some(list, variable string, body formula) formula {
	if body == formula(never) {
		return never
	}
	return &macro{target: list, name: "exists", variable: variable, body: body}
}

func (m *macro) not() formula {
	name := map[string]string{"all": "exists", "exists": "all", "optMap": "optMap"}[m.name]
	return &macro{m.target, name, m.variable, m.body.not(), !m.otherwise}
}

func (m *macro) String() string { return m.around(" " + m.body.String()) }

func (m *macro) around(body string) string {
	source := m.target + "." + m.name + "(" + m.variable + "," + body + ")"
	if m.name == "optMap" {
		source += ".orValue(" + m.otherwise.String() + ")"
	}
	return source
}
