package variable

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	kjson "sigs.k8s.io/json"
)

// step is one part of a path. Exactly one of its fields is set, except that an index may be 0.
type step struct {
	field string
	// fields is .[a, b][], which joins the lists of several fields.
	fields []string
	// each is [], which goes on with every element.
	each  bool
	index int
}

// path is the part of JMESPath that is converted: steps, and perhaps a constant after ||.
type path struct {
	text     string
	steps    []step
	fallback *Value
}

const name = `(?:[A-Za-z_]\w*|"(?:[^"\\]|\\.)+")`

var (
	namePattern     = regexp.MustCompile(name)
	stepPattern     = regexp.MustCompile(`^(?:\.(` + name + `)|\.\[\s*(` + name + `(?:\s*,\s*` + name + `)*)\s*\]\[\]|\[(\d{1,9})\]|\[\])`)
	fallbackPattern = regexp.MustCompile("^\\s*\\|\\|\\s*(?:'([^'\\\\]*)'|`([^`]*)`)$")
)

func parse(text string) (path, error) {
	p := path{text: strings.TrimSpace(text)}
	notPlain := fmt.Errorf("%q is more of JMESPath than a plain path", p.text)
	rest := "." + p.text
	for found := stepPattern.FindStringSubmatch(rest); found != nil; found = stepPattern.FindStringSubmatch(rest) {
		rest = rest[len(found[0]):]
		names := namePattern.FindAllString(found[1]+found[2], -1)
		for i := range names {
			if names[i][0] == '"' && json.Unmarshal([]byte(names[i]), &names[i]) != nil {
				return p, notPlain
			}
		}
		switch {
		case found[1] != "":
			p.steps = append(p.steps, step{field: names[0]})
		case found[2] != "":
			p.steps = append(p.steps, step{fields: names})
		case found[3] != "":
			index, _ := strconv.Atoi(found[3]) // The pattern allows nine digits.
			p.steps = append(p.steps, step{index: index})
		default:
			p.steps = append(p.steps, step{each: true})
		}
	}
	if len(p.steps) == 0 {
		return p, notPlain
	}
	if rest == "" {
		return p, nil
	}
	found := fallbackPattern.FindStringSubmatch(rest)
	if found == nil {
		return p, notPlain
	}
	var constant any = found[1]
	if strings.HasSuffix(rest, "`") && kjson.UnmarshalCaseSensitivePreserveInts([]byte(found[2]), &constant) != nil {
		return p, notPlain
	}
	fallback, err := Constant(constant)
	p.fallback = &fallback
	return p, err
}

func (s step) projects() bool { return s.each || s.fields != nil }

var variablePattern = regexp.MustCompile(`\{\{((?:\{[^{}]*\}|[^{}])*)\}\}`)

// Whole returns what stands between the braces, if a text is one variable and nothing else.
func Whole(text string) (string, bool) {
	found := variablePattern.FindStringSubmatch(text)
	if found == nil || found[0] != text {
		return "", false
	}
	return strings.TrimSpace(found[1]), true
}

// Fields returns the names in a text that is one variable with nothing but names, or else nil.
func Fields(text string) []string {
	inner, _ := Whole(text)
	p, err := parse(inner)
	if err != nil || p.fallback != nil {
		return nil
	}
	var names []string
	for _, s := range p.steps {
		if s.field == "" {
			return nil
		}
		names = append(names, s.field)
	}
	return names
}
