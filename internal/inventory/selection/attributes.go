package selection

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/traits"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory/expression"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

// reservedPrefix starts the names of the attributes that vapmirror itself sets.
const reservedPrefix = "vapmirror.io/"

var noAttributes = []byte("{}")

// attributes returns a record's attributes as JSON, with the time at which its entry expires.
func (s *Selector) attributes(ctx context.Context, vars map[string]any) ([]byte, error) {
	if s.Programs.Attributes == nil && s.Programs.Expires == nil {
		return noAttributes, nil
	}
	fields, err := s.selectAttributes(ctx, vars)
	if err != nil {
		return nil, err
	}
	end, err := selectExpiry(ctx, s.Programs.Expires, vars)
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
		return nil, pollerr.Errorf(pollerr.SelectionFailed, "%s: gave a number that JSON can't hold", s.Programs.Attributes.Field)
	}
	return text, nil
}

func (s *Selector) selectAttributes(ctx context.Context, vars map[string]any) (map[string]any, error) {
	program := s.Programs.Attributes
	if program == nil {
		return map[string]any{}, nil
	}
	value, err := program.Eval(ctx, vars)
	if err != nil {
		return nil, err
	}
	mapper, ok := value.(traits.Mapper)
	if !ok {
		return nil, program.WrongType(value, "a map")
	}
	writer := jsonWriter{limit: s.MaxAttributeBytes}
	fields, err := writer.mapToJSON(mapper)
	if errors.Is(err, errTooLarge) {
		return nil, pollerr.Errorf(pollerr.TooLarge, "one entry's attributes take more than %d bytes; select fewer attributes", writer.limit)
	}
	if err != nil {
		return nil, pollerr.Errorf(pollerr.SelectionFailed, "%s: %w", program.Field, err)
	}
	for name := range fields {
		if strings.HasPrefix(name, reservedPrefix) {
			return nil, pollerr.Errorf(pollerr.SelectionFailed, "%s: gave a name that starts with %s, which is reserved", program.Field, reservedPrefix)
		}
	}
	return fields, nil
}

// selectExpiry returns when a record's entry expires, in UTC and whole seconds, or "" for never.
func selectExpiry(ctx context.Context, program *expression.Program, vars map[string]any) (string, error) {
	if program == nil {
		return "", nil
	}
	value, err := program.Eval(ctx, vars)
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
		if end, err = parseEnd(string(value)); err != nil {
			return "", pollerr.Errorf(pollerr.SelectionFailed, "%s: %w", program.Field, err)
		}
	default:
		return "", program.WrongType(value, "a time or null")
	}
	end = end.UTC()
	if end.Year() <= 1 || end.Year() > 9999 { // Some programs write the year 1 for "never", and others mean it.
		return "", pollerr.Errorf(pollerr.SelectionFailed, "%s: gave a time outside the years 2 to 9999; give null for an entry that never ends", program.Field)
	}
	return end.Format(time.RFC3339), nil
}
