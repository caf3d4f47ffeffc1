package condition

import (
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/vapmirror/vapmirror/internal/importer/kyverno/logic"
	"github.com/vapmirror/vapmirror/internal/importer/kyverno/variable"
)

func notEquals(key, value variable.Value) (logic.Bool, error) {
	equal, err := equals(key, value)
	return logic.Not(equal), err
}

func equals(key, value variable.Value) (logic.Bool, error) {
	switch {
	case value.Type == variable.Null:
		return logic.False, nil
	case key.Type == variable.String && value.Type == variable.String:
		return equalStrings(key, value), nil
	case key.Type == variable.Unknown && value.Type == variable.String && value.IsConstant:
		return equalsText(key, value)
	case key.Type == variable.Int && value.Type == variable.String && value.IsConstant:
		number, err := strconv.ParseFloat(value.Text, 64)
		if err != nil || number != float64(int64(number)) {
			return logic.False, nil //nolint:nilerr // A number equals no other text.
		}
		return same(key, variable.Value{CEL: strconv.FormatInt(int64(number), 10), IsConstant: true}), nil
	case key.Type == variable.Bool || value.Type == variable.Bool:
		if key.Type != value.Type && key.Type != variable.Unknown && value.Type != variable.Unknown {
			return logic.False, nil
		}
		return same(key, value), nil
	case key.Type == variable.Unknown || value.Type == variable.Unknown:
		return logic.False, errTypes
	case key.Type == value.Type && key.CEL != "" && value.CEL != "":
		return same(key, value), nil
	case key.Type != value.Type && (isCollection(key) || isCollection(value)):
		return logic.False, nil
	}
	return logic.False, errTypes
}

func isCollection(v variable.Value) bool { return v.Type == variable.List || v.Type == variable.Map }

func same(a, b variable.Value) logic.Bool {
	if a.IsConstant && b.IsConstant {
		return logic.Of(a.CEL == b.CEL)
	}
	return logic.Compare(a.CEL, "==", b.CEL)
}

// equalsText compares a key of any type with a text that no number can equal.
func equalsText(key, text variable.Value) (logic.Bool, error) {
	if _, err := strconv.ParseFloat(text.Text, 64); err == nil || isDuration(text) == logic.True || isQuantity(text) == logic.True {
		return logic.False, errTypes
	}
	if !logic.HasWildcard(text.Text) {
		return same(key, text), nil
	}
	return logic.And(logic.Compare("type("+key.CEL+")", "==", "string"), equalStrings(key, text)), nil
}

// quantityCharacters are those that a quantity can have, and the wildcards.
const quantityCharacters = "0123456789+-.eEinumkKMGTP*?"

// equalStrings compares two durations or two quantities by their size. Any other key is matched with the value as a
// wildcard, unless the key is a quantity: "5" doesn't equal "*".
func equalStrings(key, value variable.Value) logic.Bool {
	result := covers(value, key)
	matchesNoQuantity := value.IsConstant && isQuantity(value) == logic.False &&
		(!logic.HasWildcard(value.Text) || strings.Trim(value.Text, quantityCharacters) != "")
	if !matchesNoQuantity {
		sameSize := logic.Compare("quantity("+key.CEL+").compareTo(quantity("+value.CEL+"))", "==", "0")
		result = logic.If(isQuantity(key), logic.And(isQuantity(value), sameSize), result)
	}
	sameSpan := logic.Compare("duration("+key.CEL+")", "==", "duration("+value.CEL+")")
	return logic.If(logic.And(isDuration(key), isDuration(value)), sameSpan, result)
}

func isQuantity(text variable.Value) logic.Bool {
	if text.IsConstant {
		_, err := resource.ParseQuantity(text.Text)
		return logic.Of(err == nil)
	}
	return logic.Call("isQuantity(" + text.CEL + ")")
}

// isDuration leaves out "0", as Kyverno does.
func isDuration(text variable.Value) logic.Bool {
	if text.IsConstant {
		_, err := time.ParseDuration(text.Text)
		return logic.Of(err == nil && text.Text != "0")
	}
	return logic.Call(text.CEL + `.matches(r'^([-+]0|[-+]?((\d+\.?\d*|\.\d+)([nuµμm]?s|m|h))+)$')`)
}

// covers is true if one string, read as a wildcard, matches another.
func covers(wildcard, text variable.Value) logic.Bool {
	switch {
	case wildcard.IsConstant && text.IsConstant:
		return logic.Of(logic.Covers(wildcard.Text, text.Text))
	case wildcard.IsConstant:
		return logic.Matches(text.CEL, wildcard.Text)
	case wildcard.IsName:
		return same(text, wildcard)
	}
	return logic.MatchesValue(text.CEL, wildcard.CEL)
}

// order compares whole numbers, or a string with a quantity that can be nothing else, such as 1Gi.
func order(relation string) operator {
	return func(key, value variable.Value) (logic.Bool, error) {
		_, notWhole := strconv.ParseInt(value.Text, 10, 64)
		_, notNumber := strconv.ParseFloat(value.Text, 64)
		switch {
		case key.Type == variable.Bool || isCollection(key) || value.Type == variable.Null:
			return logic.False, nil
		case key.Type == variable.Int && value.Type == variable.Int:
			return logic.Compare(key.CEL, relation, value.CEL), nil
		case key.Type == variable.Int && notWhole == nil:
			return logic.Compare(key.CEL, relation, strings.TrimPrefix(value.Text, "+")), nil
		case key.Type == variable.String && value.Type == variable.String && notNumber != nil &&
			isQuantity(value) == logic.True && isDuration(value) == logic.False:
			return logic.And(isQuantity(key), logic.Compare("quantity("+key.CEL+").compareTo(quantity("+value.CEL+"))", relation, "0")), nil
		}
		return logic.False, errTypes
	}
}
