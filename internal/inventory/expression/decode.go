package expression

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/interpreter"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory/memory"
	"github.com/vapmirror/vapmirror/internal/inventory/page"
)

// decoder is a function that parses a string as a page is parsed.
type decoder struct {
	name, overload string
	format         v1alpha1.Format
	// bytesPerCost is such that one evaluation can decode the largest text of the format twice, and not much more.
	bytesPerCost uint64
}

var decoders = []decoder{
	{"json.decode", "json_decode_string", v1alpha1.FormatJSON, 100},
	{"yaml.decode", "yaml_decode_string", v1alpha1.FormatYAML, 10},
}

func (d decoder) declare(options ...cel.OverloadOpt) cel.EnvOption {
	return cel.Function(d.name, cel.Overload(d.overload, []*cel.Type{cel.StringType}, cel.DynType, options...))
}

// declareDecoders lets expressions name the decoders. Their code needs a mirror's meter, so bindDecoders adds it.
func declareDecoders(env *cel.Env) (_ *cel.Env, err error) {
	for _, d := range decoders {
		if env, err = d.declare()(env); err != nil {
			return nil, err
		}
	}
	return env, nil
}

func bindDecoders(env *cel.Env, source string, meter *memory.Meter) (*cel.Env, error) {
	if !strings.Contains(source, "decode") {
		return env, nil // Most programs can share one environment.
	}
	adapter := env.CELTypeAdapter() // It decides whether 1.10 is a number or text.
	var options []cel.EnvOption
	for _, d := range decoders {
		options = append(options, d.declare(cel.UnaryBinding(func(argument ref.Val) ref.Val {
			text, ok := argument.(types.String)
			if !ok {
				return types.MaybeNoSuchOverloadErr(argument)
			}
			value, err := page.ParseEmbedded(d.format, string(text), meter)
			meter.Charge(0) // This ends the evaluation if the memory ran out.
			if err != nil {
				return types.WrapErr(&decodeError{d.name, err})
			}
			return adapter.NativeToValue(value)
		})))
	}
	return env.Extend(options...)
}

// DecodedFormat returns the format that a call in a program's Syntax decodes, or "" if it is no call of a decoder.
func DecodedFormat(call ast.CallExpr) v1alpha1.Format {
	for _, d := range decoders {
		if call.IsMemberFunction() && call.Target().AsIdent()+"."+call.FunctionName() == d.name {
			return d.format
		}
	}
	return ""
}

// Decode parses a text outside an evaluation, as the program's decoder of that format would.
func (p *Program) Decode(format v1alpha1.Format, text string) (ref.Val, error) {
	p.meter.Start()
	value, err := page.ParseEmbedded(format, text, p.meter)
	return page.Adapter{}.NativeToValue(value), cmp.Or(p.meter.Stop(), err)
}

// decoderCosts makes a call cost by the length of its text. CEL would count 1, and let a loop decode a whole page in each turn.
func decoderCosts() cel.ProgramOption {
	var trackers []interpreter.CostTrackerOption
	for _, d := range decoders {
		trackers = append(trackers, interpreter.OverloadCostTracker(d.overload, func(args []ref.Val, _ ref.Val) *uint64 {
			return new(1 + uint64(len(stringAt(args, 0)))/d.bytesPerCost)
		}))
	}
	return cel.CostTrackerOptions(trackers...)
}

// decodeError is a parser's error. Unlike CEL's own it quotes no data, so it can be shown as it is.
type decodeError struct {
	function string
	cause    error
}

func (e *decodeError) Error() string { return fmt.Sprintf("%s: %s", e.function, e.cause) }
func (e *decodeError) Unwrap() error { return e.cause }
