// Package attributes writes the CEL that turns an entry's attributes, as a shard holds them, into the value that a rule
// reads as `entry`. CEL has no recursion, and before Kubernetes 1.33 it builds a map only from a literal. So a decoder
// is written for each rule, and decodes only what that rule's expressions can tell apart.
package attributes

import (
	"embed"
	"maps"
	"slices"
	"strings"
	"text/template"

	"github.com/vapmirror/vapmirror/internal/celfile"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
)

//go:embed decoder.cel
var files embed.FS

var cel = celfile.New(files, template.FuncMap{"startsLine": func(slot int) bool { return slot%3 == 0 }}, "decoder.cel")

const entryName = "entry"

// The limits of a value whose parts the rule doesn't name. Past them the expression fails, and says why.
const (
	// maxIndexedFields is for a map that is indexed by a value of the request.
	maxIndexedFields = 96
	// maxWholeFields and maxWholeLevels are for a value that is used whole, as when it is compared with another.
	maxWholeFields, maxWholeLevels = 33, 4
)

// Decoder returns CEL that gives `entry`, for an expression that reads it, from the map `query` and the key `k`. scope
// holds the variables that the expression can read.
func Decoder(scope *expr.Scope, source string) string {
	t, entry := tracer{scope: scope, locals: map[string]*demand{}}.with(entryName)
	if tree, err := expr.Parse(source); err == nil { // A rule whose expression doesn't parse is refused when it is read.
		t.trace(tree.Root(), scalar())
	}
	return cel.Fill("map", plan(entry, maxWholeLevels))
}

// node fills the slots of decoder.cel for one value.
type node struct {
	// Items decodes a list's items, if they count.
	Items *node
	// A map is decoded in the first of these ways that is set: each value by Items, into one of Slots; some Fields; or
	// only its names.
	Slots     int
	Fields    []field
	OnlyNames bool
	// TooDeep says that a list or a map here can't be decoded.
	TooDeep bool
}

type field struct {
	// Name is CEL.
	Name  string
	Value *node
}

// plan returns how to decode a value. levels is how many more levels a demand for the whole may go down.
func plan(d *demand, levels int) *node {
	switch {
	case d == nil:
		return nil
	case d.whole && levels < 0:
		return &node{TooDeep: true}
	case d.whole:
		return &node{Items: plan(whole(), levels-1), Slots: maxWholeFields}
	}
	names, anyField := slices.Sorted(maps.Keys(d.fields)), scalar()
	for _, name := range names {
		anyField.add(d.fields[name])
	}
	if d.values != nil || d.names && len(names) > 0 {
		return &node{Items: plan(anyField.add(d.values).add(d.items), levels), Slots: maxIndexedFields}
	}
	n := &node{Items: plan(d.items, levels), OnlyNames: d.names}
	// A name that isn't constant may turn out to be one of the others.
	mayCoincide := slices.ContainsFunc(names, func(name string) bool { return !strings.HasPrefix(name, "'") })
	for _, name := range names {
		wanted := d.fields[name]
		if mayCoincide {
			wanted = anyField
		}
		n.Fields = append(n.Fields, field{name, plan(wanted, levels)})
	}
	return n
}
