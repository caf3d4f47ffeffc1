package expression

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"

	"github.com/vapmirror/vapmirror/internal/inventory/memory"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

// ErrNoSuchKey is in the error of an expression that reads a member which is missing.
var ErrNoSuchKey = errors.New("no such key")

// Eval returns the expression's value, with an optional unwrapped: an empty one is null.
func (p *Program) Eval(ctx context.Context, vars map[string]any) (ref.Val, error) {
	p.meter.Start()
	value, err := p.run(ctx, vars)
	if p.meter.Stop() != nil {
		return nil, pollerr.Errorf(pollerr.OutOfMemory, "%s: what it copies doesn't fit in the controller's memory; ask for smaller pages, or %s", p.Field, memory.RaiseLimit)
	}
	if failure, ok := errors.AsType[*decodeError](err); ok {
		return nil, fmt.Errorf("%s: %w", p.Field, failure)
	}
	if err != nil {
		return nil, pollerr.Errorf(pollerr.SelectionFailed, "%s: %w", p.Field, p.withoutData(err))
	}
	if optional, ok := value.(*types.Optional); ok {
		if !optional.HasValue() {
			return types.NullValue, nil
		}
		return optional.GetValue(), nil
	}
	return value, nil
}

func (p *Program) run(ctx context.Context, vars map[string]any) (value ref.Val, err error) {
	if p.cheap {
		value, _, err = p.compiled.Eval(vars)
	} else {
		value, _, err = p.compiled.ContextEval(ctx, vars)
	}
	return value, err
}

// withoutData rewrites an evaluation's error so that it holds none of the inventory's data, which CEL would quote.
func (p *Program) withoutData(err error) error {
	text := err.Error()
	if key, ok := strings.CutPrefix(text, "no such key: "); ok {
		words := strings.FieldsFunc(p.source, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) })
		if slices.Contains(words, key) || strings.Contains(p.source, "'"+key+"'") || strings.Contains(p.source, `"`+key+`"`) {
			return fmt.Errorf("%w: %s", ErrNoSuchKey, key)
		}
		return ErrNoSuchKey
	}
	for _, known := range []string{
		"no such overload", "cost limit exceeded", "type conversion error", "index out of", "division by zero", "modulus by zero",
		"overflow", "invalid RFC 3339 timestamp", "illegal base64 data", "invalid UTF-8", "error parsing regexp", "optional.none() dereference",
	} {
		if strings.Contains(text, known) {
			return errors.New(strings.Replace(known, "index out of", "index out of range", 1))
		}
	}
	return errors.New("failed on a value of the wrong type or form")
}

// WrongType is the error for a value that is not what the field needs.
func (p *Program) WrongType(value ref.Val, want string) error {
	return pollerr.Errorf(pollerr.SelectionFailed, "%s: gave %s, not %s", p.Field, value.Type().TypeName(), want)
}

// EvalBool is Eval for a condition.
func (p *Program) EvalBool(ctx context.Context, vars map[string]any) (bool, error) {
	value, err := p.Eval(ctx, vars)
	if err != nil {
		return false, err
	}
	result, ok := value.(types.Bool)
	if !ok {
		return false, p.WrongType(value, "a bool")
	}
	return bool(result), nil
}

// EvalText returns a string, or a whole number's digits. null gives "".
func (p *Program) EvalText(ctx context.Context, vars map[string]any) (string, error) {
	value, err := p.Eval(ctx, vars)
	if err != nil {
		return "", err
	}
	return p.text(value)
}

// EvalID is like EvalText, but for an identifier such as a cursor, in which 2.0 and 2 are different.
func (p *Program) EvalID(ctx context.Context, vars map[string]any) (string, error) {
	value, err := p.Eval(ctx, vars)
	if err != nil {
		return "", err
	}
	if _, computed := value.(types.Double); computed {
		return "", pollerr.Errorf(pollerr.SelectionFailed, "%s: gave a computed number, whose digits may not be those written; take it straight from the record", p.Field)
	}
	return p.text(value)
}

// EvalInt returns a whole number, which the page may also give as text.
func (p *Program) EvalInt(ctx context.Context, vars map[string]any) (int64, error) {
	text, err := p.EvalText(ctx, vars)
	if err != nil {
		return 0, err
	}
	number, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0, pollerr.Errorf(pollerr.Incomplete, "%s: gave no whole number", p.Field)
	}
	return number, nil
}

func (p *Program) text(value ref.Val) (string, error) {
	switch value := value.(type) {
	case types.Null:
		return "", nil
	case types.Double:
		// Some encoders write 2 as 2.0. From 2^53 on, parsing may have changed the digits.
		if number := float64(value); number == math.Trunc(number) && math.Abs(number) < 1<<53 {
			return strconv.FormatInt(int64(number), 10), nil
		}
	case types.String, types.Int, types.Uint:
		text, _ := value.ConvertToType(types.StringType).(types.String)
		return string(text), nil
	}
	return "", p.WrongType(value, "a string or a whole number")
}
