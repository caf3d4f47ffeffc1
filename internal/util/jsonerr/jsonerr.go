// Package jsonerr puts a JSON decoder's complaints about a value in the words of someone who writes YAML.
package jsonerr

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"
)

// FieldError is a value that its field can't hold.
type FieldError struct {
	// Path is empty if the value is the whole text.
	Path, Problem string
}

func (e *FieldError) Error() string {
	if e.Path == "" {
		return "it " + e.Problem
	}
	return e.Path + ": " + e.Problem
}

// Explain returns a FieldError in place of an error from decoding the text that names a Go type or a Go layout.
// It returns any other error, and nil, as it is.
func Explain(text []byte, err error) error {
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return &FieldError{Path: pathOf(text, mistyped), Problem: "must be " + wanted(mistyped.Type) + ", not " + found(mistyped.Value)}
	}
	if badTime, ok := errors.AsType[*time.ParseError](err); ok {
		quoted := strconv.Quote(badTime.Value)
		fault := &FieldError{Problem: "must be a time such as 2027-03-01T12:00:00Z, not " + quoted}
		if at := bytes.Index(text, []byte(":"+quoted)); at >= 0 {
			fault.Path = pathAt(text, int64(at+len(quoted)))
		}
		return fault
	}
	return err
}

// Unmarshal is json.Unmarshal with its errors explained.
func Unmarshal(text []byte, into any) error { return Explain(text, json.Unmarshal(text, into)) }

func wanted(t reflect.Type) string {
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		return wanted(t.Elem())
	case kind == reflect.String, t == reflect.TypeFor[[]byte]():
		return "text"
	case kind == reflect.Bool:
		return "a boolean"
	case kind == reflect.Slice, kind == reflect.Array:
		return "a list"
	case kind == reflect.Float32, kind == reflect.Float64:
		return "a number"
	case reflect.Zero(t).CanInt(), reflect.Zero(t).CanUint():
		return fmt.Sprintf("a whole number of %d bits", t.Bits())
	default:
		return "a map"
	}
}

func found(value string) string {
	words := map[string]string{"string": "text", "bool": "a boolean", "number": "a number", "array": "a list", "object": "a map"}
	return cmp.Or(words[value], strings.TrimPrefix(value, "number "))
}

// pathOf prefers the path at the error's offset, which has indexes and keys. But a type that decodes itself, as
// a time does, counts the offset from its own start, and that leads to some other field.
func pathOf(text []byte, mistyped *json.UnmarshalTypeError) string {
	path := pathAt(text, mistyped.Offset)
	if name := mistyped.Field[strings.LastIndex(mistyped.Field, ".")+1:]; !strings.Contains(path, name) {
		return mistyped.Field
	}
	return path
}

// pathAt returns the path of the value at an offset.
func pathAt(text []byte, offset int64) string {
	decoder := json.NewDecoder(bytes.NewReader(text))
	var visit func(path []byte) string
	visit = func(path []byte) string { // It appends to path in place, so that going down a level copies nothing.
		token, err := decoder.Token()
		if err != nil || decoder.InputOffset() >= offset {
			return string(path)
		}
		if _, opens := token.(json.Delim); !opens {
			return ""
		}
		for i, parent := 0, len(path); decoder.More(); i++ {
			path = fmt.Appendf(path[:parent], "[%d]", i)
			if token == json.Delim('{') {
				key, _ := decoder.Token() // The text has been decoded once already.
				path = fmt.Append(path[:parent], ".", key)
			}
			if found := visit(path); found != "" {
				return found
			}
		}
		_, _ = decoder.Token()
		return ""
	}
	return strings.TrimPrefix(visit(nil), ".")
}
