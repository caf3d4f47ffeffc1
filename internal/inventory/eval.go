package inventory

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

	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

var errNoSuchKey = errors.New("no such key")

// eval returns the expression's value, with an optional unwrapped: an empty one is null.
func (p *program) eval(ctx context.Context, vars variables) (ref.Val, error) {
	p.meter.start()
	value, err := p.run(ctx, vars)
	if p.meter.stop() != nil {
		return nil, pollerr.Errorf(pollerr.OutOfMemory, "%s: what it copies doesn't fit in the controller's memory; ask for smaller pages, or %s", p.field, raiseLimit)
	}
	if err != nil {
		return nil, pollerr.Errorf(pollerr.SelectionFailed, "%s: %w", p.field, p.withoutData(err))
	}
	if optional, ok := value.(*types.Optional); ok {
		if !optional.HasValue() {
			return types.NullValue, nil
		}
		return optional.GetValue(), nil
	}
	return value, nil
}

func (p *program) run(ctx context.Context, vars map[string]any) (value ref.Val, err error) {
	if p.cheap {
		value, _, err = p.compiled.Eval(vars)
	} else {
		value, _, err = p.compiled.ContextEval(ctx, vars)
	}
	return value, err
}

// withoutData rewrites an evaluation's error so that it holds none of the inventory's data, which CEL would quote.
func (p *program) withoutData(err error) error {
	text := err.Error()
	if key, ok := strings.CutPrefix(text, "no such key: "); ok {
		words := strings.FieldsFunc(p.source, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) })
		if slices.Contains(words, key) || strings.Contains(p.source, "'"+key+"'") || strings.Contains(p.source, `"`+key+`"`) {
			return fmt.Errorf("%w: %s", errNoSuchKey, key)
		}
		return errNoSuchKey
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

func (p *program) wrongType(value ref.Val, want string) error {
	return pollerr.Errorf(pollerr.SelectionFailed, "%s: gave %s, not %s", p.field, value.Type().TypeName(), want)
}

func (p *program) evalBool(ctx context.Context, vars variables) (bool, error) {
	value, err := p.eval(ctx, vars)
	if err != nil {
		return false, err
	}
	result, ok := value.(types.Bool)
	if !ok {
		return false, p.wrongType(value, "a bool")
	}
	return bool(result), nil
}

// evalText returns a string, or a whole number's digits. null gives "".
func (p *program) evalText(ctx context.Context, vars variables) (string, error) {
	value, err := p.eval(ctx, vars)
	if err != nil {
		return "", err
	}
	return p.text(value)
}

// evalName is like evalText, but for an identifier such as a cursor, in which 2.0 and 2 are different.
func (p *program) evalName(ctx context.Context, vars variables) (string, error) {
	value, err := p.eval(ctx, vars)
	if err != nil {
		return "", err
	}
	if _, computed := value.(types.Double); computed {
		return "", pollerr.Errorf(pollerr.SelectionFailed, "%s: gave a computed number, whose digits may not be those written; take it straight from the record", p.field)
	}
	return p.text(value)
}

func (p *program) evalInt(ctx context.Context, vars variables) (int64, error) {
	text, err := p.evalText(ctx, vars)
	if err != nil {
		return 0, err
	}
	number, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0, pollerr.Errorf(pollerr.Incomplete, "%s: gave no whole number", p.field)
	}
	return number, nil
}

func (p *program) text(value ref.Val) (string, error) {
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
	return "", p.wrongType(value, "a string or a whole number")
}
