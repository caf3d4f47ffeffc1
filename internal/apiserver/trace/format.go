package trace

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
)

// maxBytes is the most that a step shows of an expression or of a value.
const maxBytes = 200

func cut(text string) string {
	if len(text) <= maxBytes {
		return text
	}
	return strings.ToValidUTF8(text[:maxBytes], "") + "..."
}

// format writes a value as in CEL. It reads no more of a long one than it shows.
func format(value ref.Val) string {
	var text strings.Builder
	write(&text, value)
	return cut(text.String())
}

func write(text *strings.Builder, value ref.Val) {
	switch value := value.(type) {
	case types.String:
		text.WriteString(strconv.Quote(cut(string(value))))
	case types.Bytes:
		text.WriteString("b" + strconv.Quote(string(value[:min(len(value), maxBytes)])))
	case types.Null:
		text.WriteString("null")
	case types.Timestamp:
		fmt.Fprintf(text, "timestamp(%q)", value.UTC().Format(time.RFC3339Nano))
	case types.Bool, types.Int, types.Uint, types.Double, types.Duration:
		text.WriteString(types.Format(value))
	case *types.Optional:
		if !value.HasValue() {
			text.WriteString("optional.none()")
			return
		}
		text.WriteString("optional.of(")
		write(text, value.GetValue())
		text.WriteString(")")
	case traits.Mapper:
		writeMap(text, value)
	case traits.Lister:
		writeList(text, value)
	case *types.Type:
		text.WriteString(value.TypeName())
	case *types.Err:
		text.WriteString("<error>")
	default:
		// A quantity, an address or a URL has a text. The authorizer's values have an error in its place.
		_, isOpaque := value.Value().(error)
		if printable, ok := value.Value().(fmt.Stringer); ok && !isOpaque {
			fmt.Fprintf(text, "%s(%q)", value.Type().TypeName(), cut(printable.String()))
			return
		}
		text.WriteString("<" + value.Type().TypeName() + ">")
	}
}

func writeList(text *strings.Builder, list traits.Lister) {
	text.WriteString("[")
	separator := ""
	for items := list.Iterator(); items.HasNext() == types.True && text.Len() <= maxBytes; separator = ", " {
		text.WriteString(separator)
		write(text, items.Next())
	}
	text.WriteString("]")
}

func writeMap(text *strings.Builder, fields traits.Mapper) {
	text.WriteString("{")
	for i, key := range sortedKeys(fields) {
		if text.Len() > maxBytes {
			break
		}
		if i > 0 {
			text.WriteString(", ")
		}
		write(text, key)
		text.WriteString(": ")
		write(text, fields.Get(key))
	}
	text.WriteString("}")
}

// sortedKeys gives a map an order, so that two runs write the same trace.
func sortedKeys(fields traits.Mapper) (keys []ref.Val) {
	for each := fields.Iterator(); each.HasNext() == types.True; {
		keys = append(keys, each.Next())
	}
	slices.SortFunc(keys, func(a, b ref.Val) int { return cmp.Compare(fmt.Sprint(a.Value()), fmt.Sprint(b.Value())) })
	return keys
}
