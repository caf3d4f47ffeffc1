// Package variable turns Kyverno's variables into CEL, where they are plain paths into the request.
package variable

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/vapmirror/vapmirror/internal/importer/kyverno/logic"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// Value is a constant, or a value of the request.
type Value struct {
	Type Type
	// CEL gives the value. It is empty for null, and for a list that is gathered from several places.
	CEL string
	// Fields lead to the value from the object, with "" for a list's item. They are nil if it lies elsewhere.
	Fields []string

	// Elements gives a list's elements, and none if it is missing. It is empty for a list that is gathered in several loops.
	Elements string

	IsConstant bool
	// Text is a constant as Kyverno prints it, and Items are the elements of a constant list.
	Text  string
	Items []Value
	// IsName marks a string that can't hold a wildcard.
	IsName bool

	schema Schema
	exists func(test Test) logic.Bool
}

// Test is a condition on a value.
type Test func(Value) logic.Bool

// Exists is true if a test holds for some element of a list.
func (v Value) Exists(test Test) logic.Bool {
	if !v.IsConstant {
		return v.exists(test)
	}
	var tests []logic.Bool
	for _, item := range v.Items {
		tests = append(tests, test(item))
	}
	return logic.Or(tests...)
}

// Text returns a constant string.
func Text(text string) Value {
	return Value{Type: String, CEL: expr.Quote(text), IsConstant: true, Text: text}
}

// Constant returns the value of decoded JSON that holds no variable.
func Constant(decoded any) (Value, error) {
	switch constant := decoded.(type) {
	case nil:
		return Value{Type: Null, IsConstant: true}, nil
	case string:
		if strings.Contains(constant, "{{") || strings.Contains(constant, "$(") {
			return Value{}, fmt.Errorf("%q has a variable or a reference among other text or values", constant)
		}
		return Text(constant), nil
	case bool:
		text := strconv.FormatBool(constant)
		return Value{Type: Bool, CEL: text, IsConstant: true, Text: text}, nil
	case int64:
		text := strconv.FormatInt(constant, 10)
		return Value{Type: Int, CEL: text, IsConstant: true, Text: text}, nil
	case []any:
		list := Value{Type: List, IsConstant: true}
		for _, element := range constant {
			item, err := Constant(element)
			if err != nil {
				return Value{}, err
			}
			if item.Type == List || item.Type == Null {
				return Value{}, errors.New("a list that holds a list or null isn't converted")
			}
			list.Items = append(list.Items, item)
		}
		return list, nil
	}
	return Value{}, errors.New("a map or a fraction isn't converted as a constant")
}

// Operand is what a variable gives, in each of the cases that Kyverno tells apart.
type Operand struct {
	// Defined is false where Kyverno fails to resolve the variable.
	Defined logic.Bool
	cases   []branch
	// loopsSafely says that a loop over the first case's value is empty in the other case, and needs no test before it.
	loopsSafely bool
}

// branch is a value, for the requests that meet its test and no earlier one. The last test is true.
type branch struct {
	test  logic.Bool
	value Value
}

func always(value Value) Operand {
	return Operand{Defined: logic.True, cases: []branch{{logic.True, value}}}
}

// Test is true if a test holds for the operand's value. It is only meaningful where the operand is defined.
func (o Operand) Test(test Test) logic.Bool {
	result := logic.False
	for i := len(o.cases) - 1; i >= 0; i-- {
		switch c := o.cases[i]; c.test {
		case logic.False:
		case logic.True:
			result = test(c.value)
		default:
			result = logic.If(c.test, test(c.value), result)
		}
	}
	return result
}

// Only returns the operand's value where it isn't null, unless it has a fallback of another type or text.
func (o Operand) Only() (Value, bool) {
	return o.cases[0].value, len(o.cases) == 1 || len(o.cases) == 2 && o.cases[1].value.Type == Null
}

// Scalar returns CEL that gives the operand as a string, and fails where it has no value. It reports false for a list
// or a map.
func (o Operand) Scalar() (string, bool) {
	text := ""
	for i := len(o.cases) - 1; i >= 0; i-- {
		c := o.cases[i]
		value := c.value.CEL
		switch c.value.Type {
		case Null:
			continue
		case List, Map:
			return "", false
		case Int, Bool, Unknown:
			value = "string(" + value + ")"
		case String:
		}
		if text == "" || c.test == logic.True {
			text = value
		} else if c.test != logic.False {
			text = "(" + c.test.String() + " ? " + value + " : " + text + ")"
		}
	}
	return text, text != ""
}

// Loop is true if a test holds for some element of a foreach's list. A missing list has none, and a lone value is one.
func (o Operand) Loop(test Test) logic.Bool {
	if list, ok := o.Only(); ok && o.loopsSafely {
		return list.Exists(test)
	}
	return logic.And(o.Defined, o.Test(func(list Value) logic.Bool {
		if list.IsConstant && list.Type != List && list.Type != Null {
			return test(list)
		}
		return list.Exists(test)
	}))
}
