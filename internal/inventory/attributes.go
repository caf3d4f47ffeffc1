package inventory

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

// reservedPrefix starts the names of the attributes that vapmirror itself sets.
const reservedPrefix = "vapmirror.io/"

var (
	noAttributes     = []byte("{}")
	errEntryTooLarge = pollerr.Errorf(pollerr.TooLarge, "one entry's attributes take more than %d bytes; select fewer attributes", MaxListBytes)
)

// attributes returns a record's attributes and its end, as JSON.
func (s *selector) attributes(ctx context.Context, vars variables) ([]byte, error) {
	if s.programs.attributes == nil && s.programs.expires == nil {
		return noAttributes, nil
	}
	fields, err := selectAttributes(ctx, s.programs.attributes, vars)
	if err != nil {
		return nil, err
	}
	end, err := selectEnd(ctx, s.programs.expires, vars)
	if err != nil {
		return nil, err
	}
	if end != "" {
		fields[v1alpha1.ExpiresAttribute] = end
	}
	if len(fields) == 0 {
		return noAttributes, nil
	}
	text, err := json.Marshal(fields)
	if err != nil {
		return nil, pollerr.Errorf(pollerr.SelectionFailed, "%s: gave a number that JSON can't hold", s.programs.attributes.field)
	}
	return text, nil
}

func selectAttributes(ctx context.Context, program *program, vars variables) (map[string]any, error) {
	if program == nil {
		return map[string]any{}, nil
	}
	value, err := program.eval(ctx, vars)
	if err != nil {
		return nil, err
	}
	mapper, ok := value.(traits.Mapper)
	if !ok {
		return nil, program.wrongType(value, "a map")
	}
	fields, err := new(jsonWriter).mapToJSON(mapper)
	if errors.Is(err, errEntryTooLarge) {
		return nil, err
	}
	if err != nil {
		return nil, pollerr.Errorf(pollerr.SelectionFailed, "%s: %w", program.field, err)
	}
	for name := range fields {
		if strings.HasPrefix(name, reservedPrefix) {
			return nil, pollerr.Errorf(pollerr.SelectionFailed, "%s: gave a name that starts with %s, which is reserved", program.field, reservedPrefix)
		}
	}
	return fields, nil
}

// selectEnd returns when a record's entry ends, in UTC and whole seconds, or "" for never.
func selectEnd(ctx context.Context, program *program, vars variables) (string, error) {
	if program == nil {
		return "", nil
	}
	value, err := program.eval(ctx, vars)
	if err != nil {
		return "", err
	}
	var end time.Time
	switch value := value.(type) {
	case types.Null:
		return "", nil
	case types.Timestamp:
		end = value.Time
	case types.String:
		if value == "" {
			return "", nil
		}
		if end, err = time.Parse(time.RFC3339, string(value)); err != nil {
			end, err = time.Parse(time.DateOnly, string(value))
		}
	default:
		return "", program.wrongType(value, "a time or null")
	}
	switch end = end.UTC(); {
	case err != nil:
		return "", pollerr.Errorf(pollerr.SelectionFailed, "%s: gave text that is neither a time such as 2027-03-01T12:00:00Z nor a date such as 2027-03-01", program.field)
	case end.Year() <= 1 || end.Year() > 9999: // Some programs write the year 1 for "never", and others mean it.
		return "", pollerr.Errorf(pollerr.SelectionFailed, "%s: gave a time outside the years 2 to 9999; give null for an entry that never ends", program.field)
	}
	return end.Format(time.RFC3339), nil
}

// jsonWriter stops as soon as the attributes are too large for a list, since they may be a whole page.
type jsonWriter struct {
	// written is a lower bound of the bytes of JSON so far.
	written int
}

// value returns lists and maps as text, which takes far less memory.
func (w *jsonWriter) value(value ref.Val) (any, error) {
	text, _ := value.(types.String)
	if w.written += len(text) + len("0,"); w.written > MaxListBytes {
		return nil, errEntryTooLarge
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
