package typecheck

import (
	"slices"

	"github.com/google/cel-go/common/types"
)

// join returns the type of a value that may have any of those types.
func (s *schema) join(all ...*types.Type) *types.Type {
	joined := all[0]
	for _, next := range all[1:] {
		joined = s.joinTwo(joined, next)
	}
	return joined
}

func (s *schema) joinTwo(a, b *types.Type) *types.Type {
	switch {
	// A map that is joined with an object is the object's default, as in orValue({}), so the object's type is kept.
	case b.Kind() == types.NullTypeKind, s.isObject(a) && b.Kind() == types.MapKind:
		return a
	case a.Kind() == types.NullTypeKind, s.isObject(b) && a.Kind() == types.MapKind:
		return b
	case s.isObject(a) && s.isObject(b):
		return s.object(slices.Concat(s.objects[a.TypeName()], s.objects[b.TypeName()]))
	case a.TypeName() != b.TypeName(), a.Kind() == types.ErrorKind:
		return types.DynType
	default:
		return withParameters(a, func(i int) *types.Type { return s.joinTwo(a.Parameters()[i], b.Parameters()[i]) })
	}
}

// evaluated loosens a type to match what a value allows when the expression is evaluated. At that point an object is a
// map, anything can be compared with null, and any number with a number of another type.
func (s *schema) evaluated(t *types.Type) *types.Type {
	switch kind := t.Kind(); {
	case s.isObject(t):
		return types.NewMapType(types.StringType, types.DynType)
	case kind == types.NullTypeKind, kind == types.DoubleKind, kind == types.UintKind:
		return types.DynType
	default:
		return withParameters(t, func(i int) *types.Type { return s.evaluated(t.Parameters()[i]) })
	}
}

// withParameters returns a list, a map or an optional like t, of other types. It returns any other type as it is.
func withParameters(t *types.Type, parameter func(i int) *types.Type) *types.Type {
	switch _, isOptional := unwrap(t); {
	case t.Kind() == types.ListKind:
		return types.NewListType(parameter(0))
	case t.Kind() == types.MapKind:
		return types.NewMapType(parameter(0), parameter(1))
	case isOptional:
		return types.NewOptionalType(parameter(0))
	default:
		return t
	}
}

// unwrap returns what an optional holds, or any other type as it is.
func unwrap(t *types.Type) (value *types.Type, isOptional bool) {
	if t.TypeName() == types.OptionalType.TypeName() && len(t.Parameters()) == 1 {
		return t.Parameters()[0], true
	}
	return t, false
}
