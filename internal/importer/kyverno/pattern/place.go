package pattern

import (
	"regexp"
	"slices"
	"strings"

	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// place is a value that CEL reaches from a root, or from a loop's variable, by selecting fields.
type place struct {
	root   string
	fields []string
	shape  Shape
	// dynamic says that the root has no type for the type checker, and so needs no dyn.
	dynamic bool
}

func (p place) field(name string) place {
	return place{p.root, append(slices.Clip(p.fields), name), p.shape.Field(name), p.dynamic}
}

var lastWord = regexp.MustCompile(`[A-Z]?[a-z]{2,}s$`)

// taken are the names that a loop's variable can't have, or that would hide a type or a global.
var taken = strings.Fields(`break const continue else false for function import let loop namespace null package return true var void while
	bool bytes double dyn int list map optional string type uint authorizer object request`)

// item returns the place of a list's item. Its variable is named after the list: initContainers gives container.
func (p place) item() place {
	name := ""
	if len(p.fields) > 0 {
		name = strings.ToLower(lastWord.FindString(p.fields[len(p.fields)-1]))
	}
	if stem, found := strings.CutSuffix(name, "ies"); found {
		name = stem + "ys"
	}
	name = strings.TrimSuffix(name, "s")
	if len(name) < 3 || strings.HasSuffix(name, "s") || strings.HasSuffix(name, "se") || slices.Contains(taken, name) {
		name = "item"
	}
	return place{root: name, shape: p.shape.Item(), dynamic: p.dynamic || p.shape.untyped}
}

// selected returns the CEL that selects the first n fields.
func (p place) selected(n int) string {
	source := p.root
	if p.shape.untyped && !p.dynamic {
		source = "dyn(" + source + ")"
	}
	for _, field := range p.fields[:n] {
		if expr.IsName(field) {
			source += "." + field
		} else {
			source += "[" + expr.Quote(field) + "]"
		}
	}
	return source
}

// probe is a test of the value at a place. It stays apart from its CEL until it is known which fields on the way may be
// missing, so that a.?b.?c.orValue(0) can stand for a test of each.
type probe struct {
	place
	test func(value string) formula
	// standIns holds, if they are known, a literal that passes the test and one that fails it.
	standIns map[constant]string
	// sure counts the fields that are known to be there. If a later one is missing, the probe's value is otherwise.
	sure      int
	otherwise constant
	// spelling is the CEL. negation is kept once it is known, as a junction's is.
	spelling, negation formula
}

func (p place) probe(test func(value string) formula, standIns map[constant]string) formula {
	if value, isConstant := test("value").(constant); isConstant {
		return value
	}
	return probe{place: p, test: test, standIns: standIns, sure: len(p.fields)}.spell()
}

func (p *probe) String() string { return p.spelling.String() }

func (p *probe) not() formula {
	if p.negation != nil {
		return p.negation
	}
	negated := *p
	negated.test = func(value string) formula { return p.test(value).not() }
	negated.standIns, negated.otherwise = map[constant]string{always: p.standIns[never], never: p.standIns[always]}, !p.otherwise
	opposite := negated.spell()
	p.negation, opposite.negation = opposite, p
	return opposite
}

// spelled returns the CEL of a probe, and any other formula as it is.
func spelled(f formula) formula {
	if p, ok := f.(*probe); ok {
		return spelled(p.spelling)
	}
	return f
}

// longPath is the length above which a value that is tested twice gets a name.
const longPath = 32

func (p probe) spell() *probe {
	const mark = "\x00" // Quote escapes it, so no literal holds it.
	uses := strings.Count(p.test(mark).String(), mark)
	value, doubtful := p.selected(len(p.fields)), p.fields[p.sure:]
	optional := expr.Optional(p.selected(p.sure), doubtful)
	switch standIn := p.standIns[p.otherwise]; {
	case len(doubtful) == 0:
		p.spelling = p.test(value)
	case uses == 1 && standIn != "":
		p.spelling = p.test(optional + ".orValue(" + standIn + ")")
	case uses > 1 && len(value) > longPath || uses > 0 && len(doubtful) > 1:
		p.spelling = &macro{target: optional, name: "optMap", variable: "value", body: p.test("value"), otherwise: p.otherwise}
	case len(doubtful) == 1 && expr.IsName(doubtful[0]):
		p.spelling = choose(call("has("+value+")"), p.test(value), p.otherwise)
	default:
		p.spelling = choose(call(optional+".hasValue()"), p.test(value), p.otherwise)
	}
	p.negation = nil
	return &p
}

// ifPresent returns the formula that is body where the place's last field is there, and otherwise where it is missing.
// All that body tests lies at or below the place.
func (p place) ifPresent(body formula, otherwise constant) formula {
	if p.shape.present {
		return body
	}
	sure := len(p.fields) - 1
	if whenMissing(body, otherwise) == otherwise {
		return doubt(body, sure, otherwise)
	}
	has := probe{place: p, test: func(string) formula { return always }, sure: sure}.spell()
	return choose(has, body, otherwise)
}

// whenMissing returns what doubt's formula gives if the fields are missing.
func whenMissing(f formula, otherwise constant) constant {
	switch f := f.(type) {
	case constant:
		return f
	case *probe:
		if f.sure < len(f.fields) {
			return f.otherwise
		}
	case *junction:
		return constant(f.all != slices.ContainsFunc(f.parts, func(part formula) bool { return bool(whenMissing(part, otherwise)) != f.all }))
	}
	return otherwise
}

// doubt makes each probe allow for missing fields after the first sure ones. A probe that allowed for none gives otherwise then.
func doubt(f formula, sure int, otherwise constant) formula {
	switch f := f.(type) {
	case *probe:
		doubted := *f
		doubted.sure, doubted.otherwise = sure, whenMissing(f, otherwise)
		return doubted.spell()
	case *junction:
		return f.rebuild(f.all, func(part formula) formula { return doubt(part, sure, otherwise) })
	default:
		return f
	}
}
