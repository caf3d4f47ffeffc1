package page

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
)

// Adapter shows a parsed page to CEL.
type Adapter struct {
	// NumbersAsText shows a number as the text that the page has for it, wherever printing its value would give
	// other digits. It keeps a key such as 1.10 from becoming 1.1.
	NumbersAsText bool
}

// NativeToValue implements types.Adapter.
func (a Adapter) NativeToValue(value any) ref.Val {
	switch value := value.(type) {
	case map[string]any:
		return &orderedMap[any]{types.NewStringInterfaceMap(a, value), value}
	case map[string]string:
		return &orderedMap[string]{types.NewStringStringMap(a, value), value}
	case lazyMap:
		return &mapValue{value, a}
	case *lazyList:
		return newListValue(a, value)
	case []any:
		return &yamlList{types.NewDynamicList(a, value), value}
	case json.Number:
		return a.number(value)
	default:
		return types.DefaultTypeAdapter.NativeToValue(value)
	}
}

// number never rounds a whole number: one that needs more than 64 bits is text.
func (a Adapter) number(number json.Number) ref.Val {
	if strings.ContainsAny(string(number), ".eE") || number == "-0" {
		if fraction, err := number.Float64(); err == nil && !a.NumbersAsText {
			return types.Double(fraction)
		}
	} else if whole, err := number.Int64(); err == nil {
		return types.Int(whole)
	}
	return types.String(number)
}

// yamlList keeps a list's elements as they were parsed, for AsParsed.
type yamlList struct {
	traits.Lister
	native []any
}

// Add returns this list itself if the other is empty. CEL would return the embedded one, which AsParsed can't see into.
func (l *yamlList) Add(other ref.Val) ref.Val {
	if isEmptyList(other) {
		return l
	}
	return l.Lister.Add(other)
}

// IsZeroValue is what optional.ofNonZeroValue calls.
func (l *yamlList) IsZeroValue() bool { return len(l.native) == 0 }

// orderedMap makes expressions walk a map by sorted key. In Go's random order, the same answer would
// give other attributes, and so a write, or another error on each poll.
type orderedMap[V any] struct {
	traits.Mapper
	native map[string]V
}

func (m *orderedMap[V]) Iterator() traits.Iterator {
	return types.NewStringList(types.DefaultTypeAdapter, slices.Sorted(maps.Keys(m.native))).Iterator()
}

// IsZeroValue is what optional.ofNonZeroValue calls.
func (m *orderedMap[V]) IsZeroValue() bool { return len(m.native) == 0 }

// AsParsed undoes the Adapter's work for the item at an index of a list, where that is possible. Another
// Adapter can then show the item its own way: select.key sees 1.10 as text, while select.where sees a number.
func AsParsed(items traits.Lister, index int, item ref.Val) any {
	switch item := item.(type) {
	case *orderedMap[any]:
		return item.native
	case *mapValue:
		return item.native
	case types.Double:
		var parsed any
		switch items := items.(type) {
		case *listValue:
			parsed = items.elements.list.at(items.elements.list.offsets[index])
		case *yamlList:
			parsed = items.native[index]
		}
		if number, ok := parsed.(json.Number); ok {
			return number
		}
	}
	return item
}
