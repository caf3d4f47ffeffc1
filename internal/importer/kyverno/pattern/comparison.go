package pattern

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

// comparison is an operator of CEL with its right side. Kyverno compares durations if both sides are one, or else
// quantities if both are, or else matches wildcards. So 500m is eight hours beside 1h, and a half beside 1.
type comparison struct {
	operator string
	operand  glob
	// duration and quantity are nil unless the operand is one.
	duration *time.Duration
	quantity *resource.Quantity
	// element is Target.Element.
	element bool
}

// durationSyntax is what Go parses as a duration. CEL has no isDuration.
const durationSyntax = `^[+-]?(0|(([0-9]+[.]?[0-9]*|[.][0-9]+)([nuµμm]?s|m|h))+)$`

func (p *parser) comparison(operator, operand string) comparison {
	operand = strings.TrimSpace(operand)
	c := comparison{operator: operator, operand: glob(operand), element: p.element}
	if duration, err := time.ParseDuration(operand); err == nil {
		c.duration = &duration
	}
	if quantity, err := resource.ParseQuantity(operand); err == nil {
		c.quantity = &quantity
	}
	return c
}

func (c comparison) orders() bool { return c.operator != "==" && c.operator != "!=" }

// holds applies the operator to the sign of the value minus the operand.
func (c comparison) holds(sign int) bool {
	return map[string]bool{"==": sign == 0, "!=": sign != 0, "<": sign < 0, "<=": sign <= 0, ">": sign > 0, ">=": sign >= 0}[c.operator]
}

// whole returns the operand if it is a quantity that an int can hold.
func (c comparison) whole() (int64, bool) {
	if c.quantity == nil {
		return 0, false
	}
	whole := c.quantity.Value()
	return whole, c.quantity.CmpInt64(whole) == 0
}

func (c comparison) matches(value any) bool {
	written := fmt.Sprint(value)
	if value == nil {
		written = "0"
	} else if _, isNumber := value.(int64); isNumber && c.element {
		written += ".0"
	}
	if duration, err := time.ParseDuration(written); err == nil && c.duration != nil {
		return c.holds(cmp.Compare(duration, *c.duration))
	}
	if quantity, err := resource.ParseQuantity(written); err == nil && c.quantity != nil {
		return c.holds(quantity.Cmp(*c.quantity))
	}
	return value != nil && !c.orders() && c.operand.matches(written) == (c.operator == "==")
}

func (c comparison) test(value string, valueType typeSet, shape Shape) formula {
	if c.operator == "!=" {
		c.operator = "=="
		return c.test(value, valueType, shape).not()
	}
	if valueType == stringType {
		return c.testString(value, shape)
	}
	var result formula
	switch whole, isWhole := c.whole(); {
	case c.quantity != nil && valueType == doubleType:
		result = c.testDouble(value)
	case isWhole:
		result = compare(value, c.operator, strconv.FormatInt(whole, 10))
	case c.quantity != nil:
		result = c.testQuantity("string(" + value + ")")
	default:
		result = constant(!c.orders() && c.operand.matchesAnyText())
	}
	if !c.element && c.duration != nil && (c.quantity == nil || c.quantity.Sign() != cmp.Compare(*c.duration, 0)) { // Of all numbers, only 0 is a duration.
		return choose(compare(value, "==", "0"), constant(c.matches(int64(0))), result)
	}
	return result
}

func (c comparison) testString(value string, shape Shape) formula {
	var result formula
	switch {
	case c.quantity != nil && shape.isQuantity():
		result = c.testQuantity(value)
		if !strings.Contains(string(c.operand), ".") {
			return result // Whole minutes are in the same order as thousandths.
		}
	case c.quantity != nil:
		result = and(call("isQuantity("+value+")"), c.testQuantity(value))
	case c.orders() || c.duration != nil:
		result = never
	case shape.isQuantity() && c.operand.matchesAnyText():
		result = always
	default:
		result = c.operand.test(value)
	}
	if c.duration == nil {
		return result
	}
	asDuration := compare("duration("+value+")", c.operator, "duration("+expr.Quote(string(c.operand))+")")
	return choose(matchesRegexp(value, durationSyntax), asDuration, result)
}

func (c comparison) testQuantity(text string) formula {
	return compare("quantity("+text+").compareTo(quantity("+expr.Quote(string(c.operand))+"))", c.operator, "0")
}

// testDouble compares as Kyverno does, after it has rounded the value to six places.
func (c comparison) testDouble(value string) formula {
	reaches, exceeds := c.bound(value, 0), c.bound(value, 1)
	return map[string]formula{"==": and(reaches, exceeds.not()), "<": reaches.not(), "<=": exceeds.not(), ">": exceeds, ">=": reaches}[c.operator]
}

// bound returns the test for the doubles that, once rounded, compare with the operand as at least sign.
func (c comparison) bound(value string, sign int) formula {
	enough := func(number float64) bool {
		rounded := resource.MustParse(strconv.FormatFloat(number, 'f', 6, 64))
		return rounded.Cmp(*c.quantity) >= sign
	}
	guess := max(min(c.quantity.AsApproximateFloat64(), math.MaxFloat64/4), -math.MaxFloat64/4)
	low, high := guess-math.Abs(guess)-1, guess+math.Abs(guess)+1
	for middle := low/2 + high/2; low < middle && middle < high; middle = low/2 + high/2 {
		if enough(middle) {
			high = middle
		} else {
			low = middle
		}
	}
	if len(doubleLiteral(low)) < len(doubleLiteral(high)) {
		return compare(value, ">", doubleLiteral(low))
	}
	return compare(value, ">=", doubleLiteral(high))
}
