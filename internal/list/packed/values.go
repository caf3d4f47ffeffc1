package packed

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
)

// CEL can't parse JSON, but it can split a string. So a value is written as a letter for its type and then its text:
// s for a string, i for an integer, d for a double, and t, f or n alone for true, false and null. A list is l and
// its items, and a map is m and its keys and values in turn, parted by the separator of its level.

// Separators has one character for each level of lists and maps that attributes may have.
const Separators = "|;^~"

// MaxFields is the most fields of one map. Before Kubernetes 1.33, CEL can build a map only from a literal.
const MaxFields = 32

// Escaped holds the characters that are percent-encoded in a string. The percent sign is last, as it must be decoded last.
const Escaped = "\n\t" + Separators + "%"

// ErrUnpackable marks an entry that a packed list has no way to hold.
var ErrUnpackable = errors.New("a packed list can't hold the entry")

// Escape returns the percent-encoding of one of the characters in Escaped.
func Escape(character rune) string { return fmt.Sprintf("%%%02X", character) }

func encodeText(text string) string {
	for i := len(Escaped) - 1; i >= 0; i-- {
		if strings.IndexByte(text, Escaped[i]) >= 0 {
			text = strings.ReplaceAll(text, Escaped[i:i+1], Escape(rune(Escaped[i])))
		}
	}
	return "s" + text
}

func decodeText(text string) (string, error) {
	text, isText := strings.CutPrefix(text, "s")
	if !isText {
		return "", fmt.Errorf("%.40q is not a string", text)
	}
	return url.PathUnescape(text)
}

// encodeTexts writes a list of strings, without the letter of a list.
func encodeTexts(texts []string) string {
	encoded := make([]string, len(texts))
	for i, text := range texts {
		encoded[i] = encodeText(text)
	}
	return strings.Join(encoded, Separators[:1])
}

func decodeTexts(encoded string) (texts []string, err error) {
	texts = items(encoded, Separators[:1])
	for i := 0; i < len(texts) && err == nil; i++ {
		texts[i], err = decodeText(texts[i])
	}
	return texts, err
}

func items(text, separator string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(text, separator)
}

// encodeAttributes returns an entry's expiry time, if any, then a tab, then its other attributes. The time stands apart
// because most policies need nothing else.
func encodeAttributes(attributes runtime.RawExtension) (string, error) {
	var fields map[string]any
	decoder := json.NewDecoder(bytes.NewReader(attributes.Raw))
	decoder.UseNumber()
	if err := decoder.Decode(&fields); err != nil {
		return "", fmt.Errorf("its attributes are not a JSON object: %w", err)
	}
	if len(fields) > MaxFields {
		return "", errTooManyFields
	}
	value, ends := fields[v1alpha1.ExpiresAttribute]
	end, _ := value.(string)
	if ends && (end == "" || strings.ContainsAny(end, Escaped)) {
		return "", fmt.Errorf("its %s is not a time", v1alpha1.ExpiresAttribute)
	}
	delete(fields, v1alpha1.ExpiresAttribute)
	encoded, err := encodeValue(fields, 0)
	return end + "\t" + strings.TrimPrefix(encoded, "m"), err
}

var errTooManyFields = fmt.Errorf("a map in its attributes has more than %d fields; select fewer", MaxFields)

func encodeValue(value any, level int) (string, error) {
	switch value := value.(type) {
	case string:
		return encodeText(value), nil
	case json.Number:
		if _, err := value.Int64(); err == nil {
			return "i" + value.String(), nil
		}
		return "d" + value.String(), nil
	case bool:
		return fmt.Sprint(value)[:1], nil
	case []any:
		return encodeItems("l", value, level)
	case map[string]any:
		if len(value) > MaxFields {
			return "", errTooManyFields
		}
		var inTurn []any
		for _, key := range slices.Sorted(maps.Keys(value)) {
			inTurn = append(inTurn, key, value[key])
		}
		return encodeItems("m", inTurn, level)
	default:
		return "n", nil
	}
}

func encodeItems(letter string, values []any, level int) (text string, err error) {
	if level == len(Separators) {
		return "", fmt.Errorf("its attributes have more than %d levels of maps and lists; select flatter ones", len(Separators))
	}
	encoded := make([]string, len(values))
	for i := 0; i < len(values) && err == nil; i++ {
		encoded[i], err = encodeValue(values[i], level+1)
	}
	return letter + strings.Join(encoded, Separators[level:level+1]), err
}

// decodeAttributes gives back the very bytes that the inventory's reader wrote, so the list keeps its revision.
func decodeAttributes(record string) (runtime.RawExtension, error) {
	end, encoded, _ := strings.Cut(record, "\t")
	value, err := decodeValue("m"+encoded, 0)
	if err != nil {
		return runtime.RawExtension{}, err
	}
	if end != "" {
		fields, _ := value.(map[string]any)
		fields[v1alpha1.ExpiresAttribute] = end
	}
	raw, err := json.Marshal(value)
	return runtime.RawExtension{Raw: raw}, err
}

func decodeValue(text string, level int) (any, error) {
	switch letter, rest := text[:min(1, len(text))], text[min(1, len(text)):]; {
	case letter == "s":
		return decodeText(text)
	case letter == "i", letter == "d":
		return json.Number(rest), nil
	case text == "t", text == "f":
		return text == "t", nil
	case text == "n":
		return json.RawMessage("null"), nil
	case (letter == "l" || letter == "m") && level < len(Separators):
		values := []any{}
		for _, item := range items(rest, Separators[level:level+1]) {
			value, err := decodeValue(item, level+1)
			if err != nil {
				return nil, err
			}
			values = append(values, value)
		}
		if letter == "l" {
			return values, nil
		}
		return fieldsOf(values)
	default:
		return nil, fmt.Errorf("%.40q is not a value", text)
	}
}

func fieldsOf(inTurn []any) (map[string]any, error) {
	fields := map[string]any{}
	for pair := range slices.Chunk(inTurn, 2) {
		key, isText := pair[0].(string)
		if !isText || len(pair) < 2 {
			return nil, errors.New("a map's keys and values don't come in turn")
		}
		fields[key] = pair[1]
	}
	return fields, nil
}
