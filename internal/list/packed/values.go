package packed

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
)

// A value is written as a letter for its type and then its text:
// s for a string, i for an integer, d for a double, and t, f or n alone for true, false and null. A list is l and
// its items, and a map is m and its keys and values in turn, parted by the separator of its level.

// separators has one character for each level of lists and maps that attributes may have.
const separators = "|;^~"

func decodeText(text string) (string, error) {
	text, isText := strings.CutPrefix(text, "s")
	if !isText {
		return "", fmt.Errorf("%.40q is not a string", text)
	}
	return url.PathUnescape(text)
}

func decodeTexts(encoded string) (texts []string, err error) {
	texts = items(encoded, separators[:1])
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
	case (letter == "l" || letter == "m") && level < len(separators):
		values := []any{}
		for _, item := range items(rest, separators[level:level+1]) {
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
