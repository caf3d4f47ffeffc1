package quick

import (
	"bytes"
	"encoding"
	"encoding/json"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	kjson "sigs.k8s.io/json"
)

// Decode fills the empty struct that into points to, as Kubernetes' JSON library would. It declines a text in which that
// library would find an error or an unknown field, and one whose keys aren't in order. The struct is then empty again.
func Decode(data []byte, into any) (ok bool) {
	pointer := reflect.ValueOf(into)
	if pointer.Kind() != reflect.Pointer || pointer.Elem().Kind() != reflect.Struct || !pointer.Elem().IsZero() {
		return false
	}
	s, value := &scanner{text: data}, pointer.Elem()
	if fillerOf(value.Type())(s, value, 0) && s.ends() {
		return true
	}
	value.SetZero()
	return false
}

// filler reads the next JSON value into a Go value that is still empty.
type filler func(s *scanner, into reflect.Value, depth int) bool

var fillers sync.Map

func fillerOf(t reflect.Type) filler {
	known, found := fillers.Load(t)
	if !found {
		known, _ = fillers.LoadOrStore(t, newFiller(t))
	}
	return known.(filler) //nolint:forcetypeassert // Nothing else is stored.
}

// lazyFillerOf puts off looking at a type until a value has it, since types may contain themselves.
func lazyFillerOf(t reflect.Type) func() filler {
	return sync.OnceValue(func() filler { return fillerOf(t) })
}

func decodesText(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}

func newFiller(t reflect.Type) filler {
	if reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()) {
		return fillByMethod
	}
	var fill filler
	switch kind := t.Kind(); {
	case decodesText(t) || t == reflect.TypeFor[json.Number]():
	case kind == reflect.String:
		fill = fillString
	case kind == reflect.Bool:
		fill = fillBool
	case kind == reflect.Int32 || kind == reflect.Int64:
		fill = fillInteger
	case kind == reflect.Pointer:
		fill = pointerFiller(t)
	case kind == reflect.Slice && t.Elem().Kind() != reflect.Uint8:
		fill = sliceFiller(t)
	case kind == reflect.Map && t.Key().Kind() == reflect.String && !decodesText(t.Key()):
		fill = mapFiller(t)
	case kind == reflect.Struct:
		fill = structFiller(t)
	}
	if fill == nil {
		return fillByLibrary
	}
	return func(s *scanner, into reflect.Value, depth int) bool {
		if s.peek() == 'n' { // null leaves a value empty.
			token, _ := s.scalar()
			return token != nil
		}
		return depth < maxDepth && fill(s, into, depth+1)
	}
}

func fillByMethod(s *scanner, into reflect.Value, depth int) bool {
	value := s.value(depth)
	own, _ := reflect.TypeAssert[json.Unmarshaler](into.Addr())
	return value != nil && own.UnmarshalJSON(value) == nil
}

func fillByLibrary(s *scanner, into reflect.Value, depth int) bool {
	faults, err := kjson.UnmarshalStrict(s.value(depth), into.Addr().Interface())
	return err == nil && len(faults) == 0
}

func fillString(s *scanner, into reflect.Value, _ int) bool {
	value, ok := s.unquoted()
	into.SetString(string(value))
	return ok
}

func fillBool(s *scanner, into reflect.Value, _ int) bool {
	token, _ := s.scalar()
	into.SetBool(string(token) == "true")
	return into.Bool() || string(token) == "false"
}

func fillInteger(s *scanner, into reflect.Value, _ int) bool {
	token, _ := s.scalar()
	number, err := strconv.ParseInt(string(token), 10, into.Type().Bits())
	into.SetInt(number)
	return err == nil
}

func pointerFiller(t reflect.Type) filler {
	element := lazyFillerOf(t.Elem())
	return func(s *scanner, into reflect.Value, depth int) bool {
		into.Set(reflect.New(t.Elem()))
		return element()(s, into.Elem(), depth)
	}
}

func sliceFiller(t reflect.Type) filler {
	element := lazyFillerOf(t.Elem())
	return func(s *scanner, into reflect.Value, depth int) bool {
		ok := s.peek() == '[' && s.each(']', func() bool {
			length := into.Len()
			into.Grow(1)
			into.SetLen(length + 1)
			return element()(s, into.Index(length), depth)
		})
		if into.IsNil() {
			into.Set(reflect.MakeSlice(t, 0, 0))
		}
		return ok
	}
}

// eachKey calls read after each key of a map. Keys must be in order, which shows that none is given twice.
func (s *scanner) eachKey(read func(key []byte) bool) bool {
	var last []byte
	return s.peek() == '{' && s.each('}', func() bool {
		key, ok := s.unquoted()
		ok = ok && (last == nil || bytes.Compare(last, key) < 0)
		last = key
		return ok && s.take(':') && read(key)
	})
}

func mapFiller(t reflect.Type) filler {
	element := lazyFillerOf(t.Elem())
	return func(s *scanner, into reflect.Value, depth int) bool {
		into.Set(reflect.MakeMap(t))
		name, value := reflect.New(t.Key()).Elem(), reflect.New(t.Elem()).Elem()
		return s.eachKey(func(key []byte) bool {
			name.SetString(string(key))
			value.SetZero()
			ok := element()(s, value, depth)
			into.SetMapIndex(name, value)
			return ok
		})
	}
}

type field struct {
	index  []int
	filler func() filler
}

// structFiller returns nil for a struct that the library's rarer rules apply to.
func structFiller(t reflect.Type) filler {
	fields := map[string]field{}
	if !addFields(fields, t, nil) {
		return nil
	}
	return func(s *scanner, into reflect.Value, depth int) bool {
		return s.eachKey(func(key []byte) bool {
			f, known := fields[string(key)]
			return known && f.filler()(s, into.FieldByIndex(f.index), depth)
		})
	}
}

// addFields returns false unless each field is an embedded struct, or has a name of its own in its tag.
func addFields(fields map[string]field, t reflect.Type, outer []int) bool {
	for f := range t.Fields() {
		name, options, _ := strings.Cut(f.Tag.Get("json"), ",")
		index := slices.Concat(outer, f.Index)
		_, taken := fields[name]
		switch {
		case f.Anonymous && name == "" && f.IsExported() && f.Type.Kind() == reflect.Struct:
			if !addFields(fields, f.Type, index) {
				return false
			}
		case !f.IsExported() || taken || !fieldName.MatchString(name) || strings.Contains(options, "string"):
			return false
		default:
			fields[name] = field{index, lazyFillerOf(f.Type)}
		}
	}
	return true
}

var fieldName = regexp.MustCompile(`^[\w$][\w-]*$`)
