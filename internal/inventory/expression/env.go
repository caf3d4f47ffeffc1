package expression

import (
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/ext"

	"github.com/vapmirror/vapmirror/internal/inventory/page"
)

// pageEnv is the environment of an expression about a whole page. The others extend it.
var pageEnv = sync.OnceValues(func() (*cel.Env, error) {
	env, err := cel.NewEnv(
		cel.Variable("body", cel.DynType),
		cel.Variable("headers", cel.MapType(cel.StringType, cel.StringType)),
		cel.CustomTypeAdapter(page.Adapter{}),
		cel.OptionalTypes(),
		cel.CrossTypeNumericComparisons(true),
		ext.Strings(), ext.Lists(), ext.Sets(), ext.Encoders(), ext.Bindings(), ext.TwoVarComprehensions(),
		declareDecoders,
		cel.ASTValidators(keyValidator{}),
	)
	if err != nil {
		return nil, err
	}
	return env.Extend(boundCopyingMacros(env))
})

var (
	itemEnv    = extend(pageEnv, cel.Variable("item", cel.DynType))
	confirmEnv = extend(pageEnv, cel.Variable("now", cel.TimestampType))
	// Expressions that give an identifier, such as a key, see numbers as they were written: 1.10 stays 1.10.
	pageIDEnv = extend(pageEnv, cel.CustomTypeAdapter(page.Adapter{NumbersAsText: true}))
	itemIDEnv = extend(itemEnv, cel.CustomTypeAdapter(page.Adapter{NumbersAsText: true}))
)

// Env returns an environment with the functions that a mirror's expressions may call.
func Env() (*cel.Env, error) { return pageEnv() }

func extend(base func() (*cel.Env, error), option cel.EnvOption) func() (*cel.Env, error) {
	return sync.OnceValues(func() (*cel.Env, error) {
		env, err := base()
		if err != nil {
			return nil, err
		}
		return env.Extend(option)
	})
}
