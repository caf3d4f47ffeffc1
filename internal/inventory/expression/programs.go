// Package expression compiles and evaluates the CEL of a mirror's spec, within limits on its time and memory.
package expression

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/types"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory/memory"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
	"github.com/vapmirror/vapmirror/internal/util/panics"
)

// maxCost is the CEL cost that one evaluation may reach, as in the API server.
const maxCost = 1_000_000

// Programs are a mirror's compiled expressions. One that the spec leaves out, and that has no default, is nil.
// They share a meter, so only one may run at a time.
type Programs struct {
	Items, Where, Key, Attributes, Expires     *Program
	NextURL, Cursor, Total, Snapshot, RecordID *Program
	Confirm, Sequence                          *Program
}

// Program is one compiled expression.
type Program struct {
	// Field is where the spec has the expression, such as spec.select.key. Errors start with it.
	Field string

	source   string
	compiled cel.Program
	// fields are the names of the members that the expression reads.
	fields []string
	// cheap is set if no input can make the expression slow. It then runs with no cost limit and no context,
	// which would take longer to set up for each record than the expression itself takes.
	cheap bool
	meter *memory.Meter
}

// Compile compiles all of a spec's expressions. Its error names each one that is invalid.
func Compile(spec *v1alpha1.InventoryMirrorSpec, meter *memory.Meter) (*Programs, error) {
	var faults []string
	compile := func(env func() (*cel.Env, error), field string, source v1alpha1.Expression, kinds ...types.Kind) *Program {
		if source == "" {
			return nil
		}
		p := &Program{Field: field, source: string(source), meter: meter}
		if err := panics.Try(func() error { return p.compile(env, kinds) }); err != nil {
			faults = append(faults, field+": "+err.Error())
		}
		return p
	}
	selection, paging := spec.Select, spec.Source.Paging
	if spec.Source.Kubernetes != nil && selection.Items == "" {
		selection.Items, selection.Key = "[body]", cmp.Or(selection.Key, "item.metadata.name")
	}
	all := &Programs{
		Items:      compile(pageEnv, "spec.select.items", cmp.Or(selection.Items, "body"), types.ListKind),
		Where:      compile(itemEnv, "spec.select.where", selection.Where, types.BoolKind),
		Key:        compile(itemIDEnv, "spec.select.key", cmp.Or(selection.Key, "item"), types.StringKind, types.IntKind, types.UintKind),
		Attributes: compile(itemEnv, "spec.select.attributes", selection.Attributes, types.MapKind),
		Expires:    compile(itemEnv, "spec.select.expires", selection.Expires),
		NextURL:    compile(pageEnv, "spec.source.paging.nextURL", paging.NextURL),
		Total:      compile(pageEnv, "spec.source.paging.total", paging.Total),
		Snapshot:   compile(pageIDEnv, "spec.source.paging.snapshot", paging.Snapshot),
		RecordID:   compile(itemIDEnv, "spec.source.paging.recordID", paging.RecordID),
		Confirm:    compile(confirmEnv, "spec.source.confirm", spec.Source.Confirm, types.BoolKind),
		Sequence:   compile(pageEnv, "spec.source.sequence", spec.Source.Sequence),
	}
	if paging.Cursor != nil {
		all.Cursor = compile(pageIDEnv, "spec.source.paging.cursor.next", paging.Cursor.Next)
	}
	if len(faults) > 0 {
		return nil, pollerr.Errorf(pollerr.InvalidSpec, "%s", strings.Join(faults, "; "))
	}
	return all, nil
}

func (p *Program) compile(newEnv func() (*cel.Env, error), kinds []types.Kind) error {
	env, err := newEnv()
	if err != nil {
		return err
	}
	checked, issues := parseAndCheck(env, p.source)
	if issues.Err() != nil {
		firstLine, _, _ := strings.Cut(issues.String(), "\n")
		return errors.New("does not compile: " + strings.TrimPrefix(firstLine, "ERROR: <input>:"))
	}
	if got := checked.OutputType(); len(kinds) > 0 && got.Kind() != types.DynKind && !slices.Contains(kinds, got.Kind()) {
		return errors.New("gives a value of the wrong type, " + got.String())
	}
	if env, err = boundStringFunctions(env, p.source, p.meter); err != nil {
		return err
	}
	if env, err = bindDecoders(env, p.source, p.meter); err != nil {
		return err
	}
	p.fields = fieldsOf(checked.NativeRep())
	options := []cel.ProgramOption{cel.EvalOptions(cel.OptOptimize)}
	p.cheap = isCheap(checked)
	if !p.cheap {
		options = append(options, cel.CostLimit(maxCost), decoderCosts(), cel.InterruptCheckFrequency(100))
	}
	p.compiled, err = env.Program(checked, options...)
	return err
}

// Syntax returns the expression as it was written, with its macros expanded.
func (p *Program) Syntax() (*ast.AST, error) {
	env, err := pageEnv()
	if err != nil {
		return nil, err
	}
	parsed, issues := env.Parse(p.source)
	if issues.Err() != nil {
		return nil, issues.Err()
	}
	return parsed.NativeRep(), nil
}
