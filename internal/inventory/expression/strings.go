package expression

import (
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"github.com/vapmirror/vapmirror/internal/inventory/memory"
)

// resultBytes predicts the size of the result of each string function that can far outgrow its arguments.
var resultBytes = map[string]func(args []ref.Val) int{
	"split": func(args []ref.Val) int {
		const headerBytes = 16 // The parts share the text.
		return matches(args, 2) * headerBytes
	},
	"replace": func(args []ref.Val) int {
		return len(stringAt(args, 0)) + matches(args, 3)*(len(stringAt(args, 2))-len(stringAt(args, 1)))
	},
	"join": func(args []ref.Val) int {
		list, ok := args[0].(traits.Lister)
		if !ok {
			return 0
		}
		size, _ := list.Size().(types.Int)
		return int(size) * len(stringAt(args, 1))
	},
}

func stringAt(args []ref.Val, i int) string {
	if i >= len(args) {
		return ""
	}
	text, _ := args[i].(types.String)
	return string(text)
}

// matches counts how often a call's second argument occurs in its first. The argument at limitAt, if there is one, caps the count.
func matches(args []ref.Val, limitAt int) int {
	count := strings.Count(stringAt(args, 0), stringAt(args, 1))
	if limitAt < len(args) {
		if limit, ok := args[limitAt].(types.Int); ok && limit >= 0 {
			return min(count, int(limit))
		}
	}
	return count
}

// boundStringFunctions makes the functions of resultBytes charge for their result before they build it.
func boundStringFunctions(env *cel.Env, source string, meter *memory.Meter) (*cel.Env, error) {
	var options []cel.EnvOption
	for name, predict := range resultBytes {
		if !strings.Contains(source, name) {
			continue
		}
		function := env.Functions()[name]
		bindings, err := function.Bindings()
		if err != nil {
			return nil, err
		}
		for _, overload := range function.OverloadDecls() {
			for _, binding := range bindings {
				if binding.Operator != overload.ID() || binding.Unary != nil {
					continue
				}
				bounded := cel.FunctionBinding(func(args ...ref.Val) ref.Val {
					meter.Charge(predict(args))
					if binding.Binary != nil {
						return binding.Binary(args[0], args[1])
					}
					return binding.Function(args...)
				})
				options = append(options, cel.Function(name, cel.MemberOverload(overload.ID(), overload.ArgTypes(), overload.ResultType(), bounded)))
			}
		}
	}
	if len(options) == 0 {
		return env, nil // Most programs can share one environment.
	}
	return env.Extend(options...)
}
