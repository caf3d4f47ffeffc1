package inventory

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/ext"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
	"github.com/vapmirror/vapmirror/internal/util/panics"
)

// programs are a mirror's compiled expressions. One that the spec leaves out, and that has no default, is nil.
type programs struct {
	items, where, key, attributes *program
	expires                       *program
	nextURL, cursor               *program
	total, snapshot, recordID     *program
	confirm, sequence             *program
	// meter is shared by all of them, since only one runs at a time.
	meter *meter
}

type program struct {
	field    string
	source   string
	compiled cel.Program
	// cheap is set if no input can make the expression slow. It then runs with no cost limit and no context,
	// which would take longer to set up for each record than the expression itself takes.
	cheap bool
	meter *meter
}

// variables are what an expression sees.
type variables map[string]any

var pageEnv = sync.OnceValues(func() (*cel.Env, error) {
	env, err := cel.NewEnv(
		cel.Variable("body", cel.DynType),
		cel.Variable("headers", cel.MapType(cel.StringType, cel.StringType)),
		cel.CustomTypeAdapter(adapter{}),
		cel.OptionalTypes(),
		cel.CrossTypeNumericComparisons(true),
		ext.Strings(), ext.Lists(), ext.Sets(), ext.Encoders(), ext.Bindings(), ext.TwoVarComprehensions(),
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
	pageNameEnv = extend(pageEnv, cel.CustomTypeAdapter(adapter{asWritten: true}))
	itemNameEnv = extend(itemEnv, cel.CustomTypeAdapter(adapter{asWritten: true}))
)

func extend(base func() (*cel.Env, error), option cel.EnvOption) func() (*cel.Env, error) {
	return sync.OnceValues(func() (*cel.Env, error) {
		env, err := base()
		if err != nil {
			return nil, err
		}
		return env.Extend(option)
	})
}

func compile(spec *v1alpha1.InventoryMirrorSpec) (*programs, error) {
	var faults []string
	meter := &meter{}
	one := func(env func() (*cel.Env, error), field string, source v1alpha1.Expression, kinds ...types.Kind) *program {
		if source == "" {
			return nil
		}
		p := &program{field: field, source: string(source), meter: meter}
		if err := panics.Try(func() error { return p.compile(env, kinds) }); err != nil {
			faults = append(faults, field+": "+err.Error())
		}
		return p
	}
	selection, paging := spec.Select, spec.Source.Paging
	if spec.Source.Kubernetes != nil && selection.Items == "" {
		selection.Items, selection.Key = "[body]", cmp.Or(selection.Key, "item.metadata.name")
	}
	all := &programs{
		meter:      meter,
		items:      one(pageEnv, "spec.select.items", cmp.Or(selection.Items, "body"), types.ListKind),
		where:      one(itemEnv, "spec.select.where", selection.Where, types.BoolKind),
		key:        one(itemNameEnv, "spec.select.key", cmp.Or(selection.Key, "item"), types.StringKind, types.IntKind, types.UintKind),
		attributes: one(itemEnv, "spec.select.attributes", selection.Attributes, types.MapKind),
		expires:    one(itemEnv, "spec.select.expires", selection.Expires),
		nextURL:    one(pageEnv, "spec.source.paging.nextURL", paging.NextURL),
		total:      one(pageEnv, "spec.source.paging.total", paging.Total),
		snapshot:   one(pageNameEnv, "spec.source.paging.snapshot", paging.Snapshot),
		recordID:   one(itemNameEnv, "spec.source.paging.recordID", paging.RecordID),
		confirm:    one(confirmEnv, "spec.source.confirm", spec.Source.Confirm, types.BoolKind),
		sequence:   one(pageEnv, "spec.source.sequence", spec.Source.Sequence),
	}
	if paging.Cursor != nil {
		all.cursor = one(pageNameEnv, "spec.source.paging.cursor.next", paging.Cursor.Next)
	}
	if len(faults) > 0 {
		return nil, pollerr.Errorf(pollerr.InvalidSpec, "%s", strings.Join(faults, "; "))
	}
	return all, nil
}

func (p *program) compile(newEnv func() (*cel.Env, error), kinds []types.Kind) error {
	env, err := newEnv()
	if err != nil {
		return err
	}
	ast, issues := parseAndCheck(env, p.source)
	if issues.Err() != nil {
		firstLine, _, _ := strings.Cut(issues.String(), "\n")
		return errors.New("does not compile: " + strings.TrimPrefix(firstLine, "ERROR: <input>:"))
	}
	if got := ast.OutputType(); len(kinds) > 0 && got.Kind() != types.DynKind && !slices.Contains(kinds, got.Kind()) {
		return errors.New("gives a value of the wrong type, " + got.String())
	}
	if env, err = boundStringFunctions(env, p.source, p.meter); err != nil {
		return err
	}
	options := []cel.ProgramOption{cel.EvalOptions(cel.OptOptimize)}
	if p.cheap = isCheap(ast); !p.cheap {
		options = append(options, cel.CostLimit(MaxExpression), cel.InterruptCheckFrequency(100))
	}
	p.compiled, err = env.Program(ast, options...)
	return err
}
