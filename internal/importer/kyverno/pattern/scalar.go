package pattern

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// scalar is a pattern that is neither a map nor a list.
type scalar interface {
	// matches is Kyverno's answer for nil, a bool, an int64 or a string.
	matches(value any) bool
	// test returns the same answer in CEL, for a value that is a string, an int or a double.
	test(value string, valueType typeSet, shape Shape) formula
	// examples are values that are likely to match, or just not to.
	examples() []any
}

// matchScalar matches a value or, if that is a list, each of its items.
func matchScalar(n node, at place) (outcome, error) {
	types := at.shape.types()
	if types&listType == 0 {
		test, err := scalarTest(n, at.shape)
		if err != nil {
			return outcome{}, err
		}
		return decided(at.probe(test, standIns(n.scalar, at.shape))), nil
	}
	item := at.item()
	if types != listType {
		item = place{root: "each", dynamic: true}
	}
	test, err := scalarTest(n, item.shape)
	if err != nil {
		return outcome{}, err
	}
	return decided(at.probe(func(value string) formula {
		if types != listType {
			value = asList(value, at)
		}
		return every(value, item.root, item.probe(test, nil))
	}, map[constant]string{always: "[]"})), nil
}

// asList returns the CEL that puts a value into a list unless it is one.
func asList(value string, at place) string {
	alone := value
	if len(at.fields) > 0 && !expr.IsName(at.fields[len(at.fields)-1]) {
		alone = "dyn(" + value + ")" // To the type checker, dyn[?key] has one unknown type, which can't be its own list.
	}
	return fmt.Sprintf("(type(%[1]s) == list ? %[1]s : [%s])", value, alone)
}

// scalarTest returns the test of one value, with a branch for each type that it may have. No list or map passes.
func scalarTest(n node, shape Shape) (func(value string) formula, error) {
	types := shape.types()
	if t, isText := n.scalar.(text); isText && types&(intType|doubleType) != 0 && t.spellsNumbers() {
		return nil, &Fault{Path: n.path, Reason: "the field may hold a number, which Kyverno matches with wildcards now as 15 and now as 1.5E+01"}
	}
	return func(value string) formula {
		var branches []formula
		for _, one := range []typeSet{stringType, intType, doubleType, boolType, nullType} {
			if types&one == 0 {
				continue
			}
			branch := testOfType(n.scalar, value, one, shape)
			if !impliesType(branch, value) {
				branch = and(hasType(value, types, one), branch)
			}
			branches = append(branches, branch)
		}
		return or(branches...)
	}, nil
}

func testOfType(s scalar, value string, valueType typeSet, shape Shape) formula {
	switch valueType {
	case nullType:
		return constant(s.matches(nil))
	case boolType:
		if s.matches(true) == s.matches(false) {
			return constant(s.matches(true))
		}
		return compare(value, "==", strconv.FormatBool(s.matches(true)))
	default:
		return s.test(value, valueType, shape)
	}
}

// impliesType reports whether a test is one of equality with a literal, which in CEL is false for any other type. An
// int can equal a double, but Kyverno takes them for equal too.
func impliesType(test formula, value string) bool {
	if list, ok := test.(among); ok {
		return !list.negated && list.value == value
	}
	t, ok := test.(term)
	return ok && strings.HasPrefix(t.yes, value+" == ")
}

var typeNames = map[typeSet]string{stringType: "string", intType: "int", doubleType: "double", boolType: "bool", listType: "list", mapType: "map"}

// hasType tests whether a value that has one of the possible types has the wanted one.
func hasType(value string, possible, wanted typeSet) formula {
	switch {
	case possible&wanted == 0 || possible == wanted:
		return constant(possible == wanted)
	case wanted == nullType:
		return compare(value, "==", "null")
	default:
		return compare("type("+value+")", "==", typeNames[wanted])
	}
}

// standIns returns a literal of the value's type that matches, and one that doesn't, if it finds them.
func standIns(s scalar, shape Shape) map[constant]string {
	found := map[constant]string{}
	for _, example := range append([]any{"", int64(0), false, true, int64(1)}, s.examples()...) {
		literal, literalType := fmt.Sprint(example), intType
		switch example := example.(type) {
		case string:
			literal, literalType = expr.Quote(example), stringType
			if !shape.mayHold(example) {
				continue // The test may rest on that.
			}
		case bool:
			literalType = boolType
		}
		if result := constant(s.matches(example)); literalType == shape.types() && found[result] == "" {
			found[result] = literal
		}
	}
	return found
}

// boolean is the pattern true or false, which no string equals.
type boolean bool

func (b boolean) matches(value any) bool            { return value == bool(b) }
func (boolean) test(string, typeSet, Shape) formula { return never }
func (boolean) examples() []any                     { return nil }

// empty is the pattern null, which matches the zero of each type.
type empty struct{}

func (empty) examples() []any { return nil }

func (empty) matches(value any) bool {
	return value == nil || value == false || value == int64(0) || value == ""
}

func (empty) test(value string, valueType typeSet, _ Shape) formula {
	if valueType == stringType {
		return equals(value, "")
	}
	return compare(value, "==", "0")
}

// integer is a whole number, which also matches the strings that Go parses as it.
type integer int64

func (i integer) examples() []any { return []any{int64(i)} }

func (i integer) matches(value any) bool {
	if text, isText := value.(string); isText {
		parsed, err := strconv.ParseInt(text, 10, 64)
		return err == nil && parsed == int64(i)
	}
	return value == int64(i)
}

func (i integer) test(value string, valueType typeSet, _ Shape) formula {
	digits := strconv.FormatInt(int64(i), 10)
	switch {
	case valueType != stringType:
		return compare(value, "==", digits)
	case i == 0:
		return matchesRegexp(value, "^[+-]?0+$")
	case i < 0:
		return matchesRegexp(value, "^-0*"+digits[1:]+"$")
	default:
		return matchesRegexp(value, "^[+]?0*"+digits+"$")
	}
}

// float is any other number, and any number within anyPattern.
type float float64

// floatSyntax is what Go parses as a finite float, and CEL's double too.
const floatSyntax = `(?i)^[+-]?((D[.]?(D)?|[.]D)(e[+-]?D)?|0x(_?H[.]?(H)?|[.]H)p[+-]?D)$`

func (f float) isWhole() bool {
	return float64(f) == math.Trunc(float64(f)) && math.Abs(float64(f)) < math.MaxInt64
}

func (f float) examples() []any { return []any{int64(f)} }

func (f float) matches(value any) bool {
	if text, isText := value.(string); isText {
		parsed, err := strconv.ParseFloat(text, 64)
		return err == nil && parsed == float64(f)
	}
	return f.isWhole() && value == int64(f)
}

func (f float) test(value string, valueType typeSet, _ Shape) formula {
	switch {
	case valueType == stringType:
		syntax := strings.NewReplacer("D", "[0-9](_?[0-9])*", "H", "[0-9a-f](_?[0-9a-f])*").Replace(floatSyntax)
		return and(matchesRegexp(value, syntax), compare("double("+value+")", "==", doubleLiteral(float64(f))))
	case f.isWhole():
		return compare(value, "==", strconv.FormatInt(int64(f), 10))
	case valueType == doubleType:
		return compare(value, "==", doubleLiteral(float64(f)))
	default:
		return never
	}
}

func doubleLiteral(number float64) string {
	literal := strconv.FormatFloat(number, 'g', -1, 64)
	if !strings.ContainsAny(literal, ".e") {
		literal += ".0"
	}
	return literal
}

func matchesRegexp(value, syntax string) formula {
	return call(value + ".matches(" + expr.Quote(syntax) + ")")
}
