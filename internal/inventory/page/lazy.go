package page

import (
	"reflect"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"github.com/vapmirror/vapmirror/internal/inventory/memory"
)

// These are roughly what a copy of one element takes, in addition to its text.
const scalarBytes, mapBytes, listBytes = 64, 128, 320

// offset is a place in a page's text. A list is kept as the offsets of its elements.
type offset uint32

func toOffset(n int) offset { return offset(n) } //nolint:gosec // A page is far smaller than 4 GiB.

// lazyList is a list whose elements are decoded when they are read.
type lazyList struct {
	offsets []offset
	at      func(offset) any
	meter   *memory.Meter
}

// lazyMap is a map whose values are decoded when they are read.
type lazyMap interface {
	size() int
	// name returns the names in sorted order, for the reason that orderedMap gives.
	name(i int) string
	find(name string) (any, bool)
	meter() *memory.Meter
}

// listValue shows a lazyList to CEL, as CEL's own list over the offsets.
type listValue struct {
	traits.Lister
	elements elementAdapter
}

func newListValue(a Adapter, list *lazyList) *listValue {
	elements := elementAdapter{a, list}
	return &listValue{types.NewDynamicList(elements, list.offsets), elements}
}

// Value hides the offsets, which CEL would take for the elements when it converts two joined lists.
func (l *listValue) Value() any { return l.elements.list }

// ConvertToType returns this list itself. CEL would return the embedded one, whose Value is the offsets.
func (l *listValue) ConvertToType(to ref.Type) ref.Val {
	if to == types.ListType {
		return l
	}
	return l.Lister.ConvertToType(to)
}

// Contains charges the meter nothing, since a search keeps nothing of what it reads.
func (l *listValue) Contains(wanted ref.Val) ref.Val {
	defer l.elements.list.meter.Pause()()
	return l.Lister.Contains(wanted)
}

// Equal charges the meter nothing, since a comparison keeps nothing of what it reads.
func (l *listValue) Equal(other ref.Val) ref.Val {
	defer l.elements.list.meter.Pause()()
	return l.Lister.Equal(other)
}

// Add returns this list itself if the other is empty. CEL would return the embedded one, and a loop over that sees the offsets.
func (l *listValue) Add(other ref.Val) ref.Val {
	if isEmptyList(other) {
		return l
	}
	return l.Lister.Add(other)
}

func isEmptyList(value ref.Val) bool {
	list, ok := value.(traits.Lister)
	return ok && list.Size() == types.IntZero
}

// IsZeroValue is what optional.ofNonZeroValue calls.
func (l *listValue) IsZeroValue() bool { return len(l.elements.list.offsets) == 0 }

// elementAdapter decodes the element at an offset, and charges the meter for it.
type elementAdapter struct {
	Adapter
	list *lazyList
}

func (a elementAdapter) NativeToValue(value any) ref.Val {
	if start, ok := value.(offset); ok {
		value = a.list.at(start)
		a.list.meter.ChargeElement(copyBytes(value))
	}
	return a.Adapter.NativeToValue(value)
}

// copyBytes estimates what a copy of an element takes.
func copyBytes(element any) int {
	switch element := element.(type) {
	case *lazyList:
		return listBytes
	case lazyMap:
		return mapBytes
	case string:
		return scalarBytes + len(element)
	default:
		return scalarBytes
	}
}

// mapValue shows a lazyMap to CEL.
type mapValue struct {
	native  lazyMap
	adapter Adapter
}

func (m *mapValue) Type() ref.Type    { return types.MapType }
func (m *mapValue) Value() any        { return m.native }
func (m *mapValue) Size() ref.Val     { return types.Int(m.native.size()) }
func (m *mapValue) IsZeroValue() bool { return m.native.size() == 0 }

func (m *mapValue) Find(key ref.Val) (ref.Val, bool) {
	if name, ok := key.(types.String); ok {
		if value, found := m.native.find(string(name)); found {
			return m.adapter.NativeToValue(value), true
		}
	}
	return nil, false
}

func (m *mapValue) Contains(key ref.Val) ref.Val {
	_, found := m.Find(key)
	return types.Bool(found)
}

func (m *mapValue) Get(key ref.Val) ref.Val {
	if value, found := m.Find(key); found {
		return value
	}
	return types.NewErr("no such key: %v", key)
}

func (m *mapValue) Iterator() traits.Iterator {
	return newIterator(m.native.size(), func(i int) ref.Val {
		m.native.meter().Charge(scalarBytes)
		return types.String(m.native.name(i))
	})
}

func (m *mapValue) Equal(other ref.Val) ref.Val {
	otherMap, ok := other.(traits.Mapper)
	if !ok || m.Size() != otherMap.Size() {
		return types.False
	}
	defer m.native.meter().Pause()()
	for i := range m.native.size() {
		key := types.String(m.native.name(i))
		if value, found := otherMap.Find(key); !found || types.Equal(m.Get(key), value) == types.False {
			return types.False
		}
	}
	return types.True
}

func (m *mapValue) ConvertToType(to ref.Type) ref.Val {
	switch to {
	case types.MapType:
		return m
	case types.TypeType:
		return types.MapType
	}
	return types.NewErr("type conversion error from '%s' to '%s'", types.MapType, to)
}

func (m *mapValue) ConvertToNative(to reflect.Type) (any, error) {
	m.native.meter().Charge(mapBytes + m.native.size()*mapBytes)
	members := map[ref.Val]ref.Val{}
	for i := range m.native.size() {
		key := types.String(m.native.name(i))
		members[key] = m.Get(key)
	}
	return types.NewRefValMap(m.adapter, members).ConvertToNative(to)
}

// iterator walks size values. The embedded one supplies the methods that CEL asks of any value.
type iterator struct {
	traits.Iterator
	next, size int
	get        func(i int) ref.Val
}

func newIterator(size int, get func(i int) ref.Val) *iterator {
	return &iterator{Iterator: types.NewStringList(types.DefaultTypeAdapter, nil).Iterator(), size: size, get: get}
}

func (i *iterator) HasNext() ref.Val { return types.Bool(i.next < i.size) }

func (i *iterator) Next() ref.Val {
	i.next++
	return i.get(i.next - 1)
}
