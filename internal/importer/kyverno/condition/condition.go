// Package condition turns the conditions of deny, preconditions and exceptions into CEL.
package condition

import (
	"encoding/json"
	"errors"

	"github.com/vapmirror/vapmirror/internal/importer/kyverno/logic"
	"github.com/vapmirror/vapmirror/internal/importer/kyverno/source"
	"github.com/vapmirror/vapmirror/internal/importer/kyverno/variable"
)

// Outcome says when conditions hold and when they don't. Where neither is true, Kyverno fails to resolve a variable,
// which refuses a request in some places and skips a check in others.
type Outcome struct {
	Holds, Fails logic.Bool
}

func certain(holds logic.Bool) Outcome { return Outcome{holds, logic.Not(holds)} }

// IsCertain reports whether Kyverno always comes to an answer.
func (o Outcome) IsCertain() bool { return o.Fails == logic.Not(o.Holds) }

func (o Outcome) not() Outcome { return Outcome{o.Fails, o.Holds} }

// and keeps Kyverno's order: an error in the first is not hidden by the second being false.
func (o Outcome) and(next Outcome) Outcome {
	holds := logic.And(o.Holds, next.Holds)
	switch {
	case o.IsCertain() && next.IsCertain():
		return certain(holds)
	case o.IsCertain():
		return Outcome{holds, logic.Or(o.Fails, next.Fails)}
	}
	return Outcome{holds, logic.Or(o.Fails, logic.And(o.Holds, next.Fails))}
}

// Convert reads the conditions at a path of a policy. If there are none, they hold. An error is a *source.Fault.
func Convert(data json.RawMessage, path string, scope variable.Scope) (Outcome, error) {
	conditions, err := source.ParseConditions(data, path)
	if err != nil {
		return Outcome{}, err
	}
	// Each list is joined from its end, so that no condition is written more than twice.
	all, none := certain(logic.True), certain(logic.True)
	for i := len(conditions.All) - 1; i >= 0; i-- {
		outcome, err := convert(conditions.All[i], scope)
		if err != nil {
			return Outcome{}, err
		}
		all = outcome.and(all)
	}
	for i := len(conditions.Any) - 1; i >= 0; i-- {
		outcome, err := convert(conditions.Any[i], scope)
		if err != nil {
			return Outcome{}, err
		}
		none = outcome.not().and(none)
	}
	if conditions.Any == nil {
		return all, nil
	}
	both := none.not().and(all)
	if !all.IsCertain() {
		// Kyverno goes on to all even if any has failed.
		both.Fails = logic.And(both.Fails, logic.Or(all.Holds, all.Fails))
	}
	return both, nil
}

func convert(c source.Condition, scope variable.Scope) (Outcome, error) {
	operator, ok := operators[c.Operator]
	if !ok {
		return Outcome{}, source.Faultf(c.Path+".operator", "the operator %q isn't converted", c.Operator)
	}
	if c.Key == nil || c.Value == nil {
		return Outcome{}, source.Faultf(c.Path, "needs a key and a value")
	}
	if isVariable(c.Key) && isVariable(c.Value) {
		scope = scope.Naming() // Comparing two strings as Kyverno does takes each several times.
	}
	key, err := scope.Operand(c.Key)
	if err != nil {
		return Outcome{}, source.Faultf(c.Path+".key", "%v", err)
	}
	value, err := scope.Operand(c.Value)
	if err != nil {
		return Outcome{}, source.Faultf(c.Path+".value", "%v", err)
	}
	holds := key.Test(func(key variable.Value) logic.Bool {
		return value.Test(func(value variable.Value) logic.Bool {
			if key.Type == variable.Null {
				return logic.False
			}
			holds, fault := operator(key, value)
			if fault != nil {
				err = fault
			}
			return holds
		})
	})
	if err != nil {
		return Outcome{}, source.Faultf(c.Path, "%s %v", c.Operator, err)
	}
	if defined := logic.And(key.Defined, value.Defined); defined != logic.True {
		return Outcome{logic.And(defined, holds), logic.And(defined, logic.Not(holds))}, nil
	}
	return certain(holds), nil
}

func isVariable(operand any) bool {
	text, _ := operand.(string)
	_, is := variable.Whole(text)
	return is
}

// operator compares a key that isn't null with a value.
type operator func(key, value variable.Value) (logic.Bool, error)

var errTypes = errors.New("isn't converted for values of these types, or of types that aren't known")

var operators = map[string]operator{
	"Equals":              equals,
	"Equal":               equals,
	"NotEquals":           notEquals,
	"NotEqual":            notEquals,
	"AnyIn":               membership{inside: true}.test,
	"AllIn":               membership{inside: true, all: true}.test,
	"AnyNotIn":            membership{}.test,
	"AllNotIn":            membership{all: true}.test,
	"In":                  membership{inside: true}.testOne,
	"NotIn":               membership{}.testOne,
	"GreaterThan":         order(">"),
	"GreaterThanOrEquals": order(">="),
	"LessThan":            order("<"),
	"LessThanOrEquals":    order("<="),
}
