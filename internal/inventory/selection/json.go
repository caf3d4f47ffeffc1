package selection

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
)

var errTooLarge = errors.New("the attributes are too large")

// jsonWriter converts attributes for json.Marshal. An expression may select a whole page, so it stops as soon as they pass the limit.
type jsonWriter struct {
	limit int
	// written is a lower bound of the bytes of JSON so far.
	written int
}

// value converts one element or member. It marshals a list or a map at once, since text takes far less memory.
func (w *jsonWriter) value(value ref.Val) (any, error) {
	text, _ := value.(types.String)
	w.written += len(text) + len("0,")
	if w.written > w.limit {
		return nil, errTooLarge
	}
	converted, err := w.toJSON(value)
	switch converted.(type) {
	case []any, map[string]any:
		// What can't be marshalled is left for the caller's own Marshal to report.
		if text, failure := json.Marshal(converted); failure == nil {
			converted = json.RawMessage(text)
		}
	}
	return converted, err
}

// toJSON converts a value to what the API server would store for it. cel-go's own conversion goes
// through protobuf, which turns large whole numbers into strings.
func (w *jsonWriter) toJSON(value ref.Val) (any, error) {
	switch value := value.(type) {
	case types.Null:
		return nil, nil //nolint:nilnil // JSON's null.
	case types.Bool, types.Int, types.String:
		return value.Value(), nil
	case types.Double:
		return float64(value) + 0, nil // Adding zero turns -0 into 0, as storing it would.
	case types.Uint:
		if value > math.MaxInt64 {
			return float64(value), nil
		}
		return value.Value(), nil
	case types.Timestamp, types.Duration:
		return value.ConvertToType(types.StringType).Value(), nil
	case traits.Mapper:
		return w.mapToJSON(value)
	case traits.Lister:
		list := []any{}
		for each := value.Iterator(); each.HasNext() == types.True; {
			element, err := w.value(each.Next())
			if err != nil {
				return nil, err
			}
			list = append(list, element)
		}
		return list, nil
	default:
		return nil, fmt.Errorf("a value of type %s can't be stored as JSON", value.Type().TypeName())
	}
}

func (w *jsonWriter) mapToJSON(value traits.Mapper) (map[string]any, error) {
	object := map[string]any{}
	for each := value.Iterator(); each.HasNext() == types.True; {
		key := each.Next()
		name, ok := key.(types.String)
		if !ok {
			return nil, errors.New("a map's keys must be strings")
		}
		w.written += len(name) + len(`"":`)
		field, err := w.value(value.Get(key))
		if err != nil {
			return nil, err
		}
		object[string(name)] = field
	}
	return object, nil
}
