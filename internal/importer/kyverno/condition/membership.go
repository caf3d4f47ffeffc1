package condition

import (
	"encoding/json"
	"errors"
	"math"
	"regexp"
	"slices"
	"strconv"

	"github.com/vapmirror/vapmirror/internal/importer/kyverno/logic"
	"github.com/vapmirror/vapmirror/internal/importer/kyverno/variable"
)

// membership asks whether any or all of the keys are inside or outside the values.
type membership struct {
	inside, all bool
}

// testOne is for In and NotIn, which agree with the others only on one key and a list.
func (m membership) testOne(key, value variable.Value) (logic.Bool, error) {
	if value.Type != variable.Null && (value.Type != variable.List || key.Type == variable.List || key.Type == variable.Unknown) {
		return logic.False, errTypes
	}
	return m.test(key, value)
}

func (m membership) test(key, value variable.Value) (logic.Bool, error) {
	switch {
	case key.Type == variable.Map || value.Type == variable.Null || value.Type == variable.Map:
		return logic.False, nil
	case key.Type == variable.Int && slices.ContainsFunc(value.Items, mayMatchLargeNumber):
		return logic.False, errors.New("isn't converted for a wildcard or a number from 1000000 on, which Kyverno compares as 1e+06")
	case value.Type == variable.List:
		return m.each(key, func(key variable.Value) logic.Bool { return isListed(key, value) })
	case value.Type == variable.String && value.IsConstant && key.Type != variable.Unknown:
		return m.testText(key, value.Text)
	}
	return logic.False, errTypes
}

func mayMatchLargeNumber(item variable.Value) bool {
	number, err := strconv.ParseFloat(item.Text, 64)
	return logic.HasWildcard(item.Text) || err == nil && math.Abs(number) >= 1e6
}

// each applies a test to one key, or to the keys of a list.
func (m membership) each(key variable.Value, isInside variable.Test) (logic.Bool, error) {
	var err error
	decides := func(key variable.Value) logic.Bool {
		if isCollection(key) {
			err = errTypes
		}
		if m.inside != m.all {
			return isInside(key)
		}
		return logic.Not(isInside(key))
	}
	var found logic.Bool
	if key.Type == variable.List || key.Type == variable.Unknown {
		found = key.Exists(decides)
	} else {
		found = decides(key)
	}
	if m.all {
		found = logic.Not(found)
	}
	return found, err
}

// printed is a value as Kyverno compares it with a list's elements.
func printed(v variable.Value) variable.Value {
	switch {
	case v.IsConstant:
		return variable.Text(v.Text)
	case v.Type != variable.String:
		return variable.Value{Type: variable.String, CEL: "string(" + v.CEL + ")", IsName: v.Type == variable.Int || v.Type == variable.Bool}
	}
	return v
}

// isListed reads both the key and the elements as wildcards. So the verb * of a Role is in every list of verbs.
func isListed(key, list variable.Value) logic.Bool {
	key = printed(key)
	if !list.IsConstant || key.IsConstant {
		return list.Exists(func(item variable.Value) logic.Bool {
			item = printed(item)
			if key.IsConstant && !item.IsConstant && !logic.HasWildcard(key.Text) {
				return covers(item, key)
			}
			return logic.Or(covers(item, key), covers(key, item))
		})
	}
	var texts, wildcards []string
	for _, item := range list.Items {
		texts = append(texts, item.Text)
		if logic.HasWildcard(item.Text) {
			wildcards = append(wildcards, item.Text)
		}
	}
	switch {
	case key.IsName || len(texts) == 0:
		return logic.Matches(key.CEL, texts...)
	case len(texts) == 1:
		return logic.Or(logic.Matches(key.CEL, wildcards...), covers(key, variable.Text(texts[0])))
	}
	return logic.Or(logic.Matches(key.CEL, wildcards...), logic.Exists(logic.Strings(texts), "listed", logic.MatchesValue("listed", key.CEL)))
}

var (
	anyRange   = regexp.MustCompile(`^[-|+]?\d+(\.\d+)?[A-Za-z]*-[-|+]?\d+(\.\d+)?[A-Za-z]*$`)
	wholeRange = regexp.MustCompile(`^(\d{1,15})-(\d{1,15})$`)
)

// testText is for values that are one string: a range, a list in JSON, or a wildcard.
func (m membership) testText(key variable.Value, text string) (logic.Bool, error) {
	if anyRange.MatchString(text) {
		return m.testRange(key, text)
	}
	texts := []string{text}
	if json.Valid([]byte(text)) && (json.Unmarshal([]byte(text), &texts) != nil || logic.HasWildcard(text)) {
		return logic.False, errors.New("isn't converted for a string that is JSON, unless it lists plain strings; write a list")
	}
	if key.Type != variable.List {
		return m.each(key, func(key variable.Value) logic.Bool {
			key = printed(key)
			if key.IsConstant {
				return logic.Of(logic.Covers(text, key.Text) || slices.Contains(texts, key.Text))
			}
			return logic.Matches(key.CEL, slices.Compact(append(texts, text))...)
		})
	}
	list := variable.Value{Type: variable.List, IsConstant: true}
	for _, text := range texts {
		list.Items = append(list.Items, variable.Text(text))
	}
	return m.test(key, list)
}

func (m membership) testRange(key variable.Value, text string) (logic.Bool, error) {
	bounds := wholeRange.FindStringSubmatch(text)
	if bounds == nil {
		return logic.False, errors.New("is converted for a range only if that is of whole numbers")
	}
	isWhole := true
	inside, err := m.each(key, func(key variable.Value) logic.Bool {
		isWhole = isWhole && key.Type == variable.Int
		return logic.And(logic.Compare(key.CEL, ">=", bounds[1]), logic.Compare(key.CEL, "<=", bounds[2]))
	})
	if !isWhole {
		return logic.False, errTypes
	}
	return inside, err
}
