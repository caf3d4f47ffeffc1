package param

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
)

// CEL can't parse JSON, but Kubernetes' CEL can parse a URL's query. So attributes are written as a query, in which each
// value starts with a letter for its type:
//
//	s, i, d  A string, an integer or a double, and then its text.
//	t, f, n  True, false or null.
//	m        A map, and then a query of its fields.
//	l        A list, and then a query in which each item is named v.
//
// So {"team": "pay", "zones": ["a", "b"]} is "team=spay&zones=lv=sa%26v=sb".

// listItem is the name of each item in a list's query.
const listItem = "v"

// escapeQuery percent-encodes only what a query can't hold as it is, since a value is escaped again at every level.
func escapeQuery(text, also string) string {
	var escaped strings.Builder
	for i := range len(text) {
		if c := text[i]; c < ' ' || c == 0x7f || strings.IndexByte("%&+;#", c) >= 0 || strings.IndexByte(also, c) >= 0 {
			fmt.Fprintf(&escaped, "%%%02X", c)
		} else {
			escaped.WriteByte(c)
		}
	}
	return escaped.String()
}

// EncodeAttributes returns a JSON object as a query.
func EncodeAttributes(attributes runtime.RawExtension) (string, error) {
	fields, err := fieldsOf(attributes)
	return encodeFields(fields), err
}

func fieldsOf(attributes runtime.RawExtension) (fields map[string]any, err error) {
	decoder := json.NewDecoder(bytes.NewReader(attributes.Raw))
	decoder.UseNumber()
	if err := decoder.Decode(&fields); err != nil {
		return nil, fmt.Errorf("its attributes are not a JSON object: %w", err)
	}
	if widest(fields) > maxMembers {
		return nil, fmt.Errorf("a list or a map in its attributes has more than %d members", maxMembers)
	}
	return fields, nil
}

// maxMembers is the most that Go parses of a query. The API server would take a longer one for an empty one.
const maxMembers = 10_000

// widest returns the most members of any list or map in a value.
func widest(value any) (members int) {
	items, _ := value.([]any)
	if fields, isMap := value.(map[string]any); isMap {
		items = slices.Collect(maps.Values(fields))
	}
	for _, item := range items {
		members = max(members, widest(item))
	}
	return max(members, len(items))
}

// encodeRecord returns an entry's end, if any, then a tab, then its other attributes. The end stands apart because most
// policies need nothing else.
func encodeRecord(attributes runtime.RawExtension) (string, error) {
	fields, err := fieldsOf(attributes)
	if err != nil {
		return "", err
	}
	value, ends := fields[v1alpha1.ExpiresAttribute]
	end, _ := value.(string)
	if _, err := time.Parse(time.RFC3339, end); ends && err != nil {
		return "", fmt.Errorf("its %s is not a time", v1alpha1.ExpiresAttribute)
	}
	delete(fields, v1alpha1.ExpiresAttribute)
	return end + "\t" + encodeFields(fields), nil
}

func encodeFields(fields map[string]any) string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		pairs = append(pairs, escapeQuery(name, "=")+"="+escapeQuery(encodeValue(fields[name]), ""))
	}
	return strings.Join(pairs, "&")
}

func encodeValue(value any) string {
	switch value := value.(type) {
	case string:
		return "s" + value
	case json.Number:
		if _, err := value.Int64(); err == nil {
			return "i" + value.String()
		}
		return "d" + value.String()
	case bool:
		return fmt.Sprint(value)[:1]
	case []any:
		items := make([]string, len(value))
		for i, item := range value {
			items[i] = listItem + "=" + escapeQuery(encodeValue(item), "")
		}
		return "l" + strings.Join(items, "&")
	case map[string]any:
		return "m" + encodeFields(value)
	default:
		return "n"
	}
}

// decodeRecord gives back the very bytes that the inventory's reader wrote, so the list keeps its revision.
func decodeRecord(record string) (runtime.RawExtension, error) {
	end, query, _ := strings.Cut(record, "\t")
	fields, err := decodeFields(query)
	if err != nil {
		return runtime.RawExtension{}, err
	}
	if end != "" {
		fields[v1alpha1.ExpiresAttribute] = end
	}
	raw, err := json.Marshal(fields)
	return runtime.RawExtension{Raw: raw}, err
}

func decodeFields(query string) (map[string]any, error) {
	values, err := url.ParseQuery(query)
	if err != nil {
		return nil, err
	}
	fields := make(map[string]any, len(values))
	for name, texts := range values {
		if fields[name], err = decodeValue(texts[0]); err != nil {
			return nil, err
		}
	}
	return fields, nil
}

func decodeItems(query string) ([]any, error) {
	values, err := url.ParseQuery(query)
	items := make([]any, len(values[listItem]))
	for i := 0; i < len(items) && err == nil; i++ {
		items[i], err = decodeValue(values[listItem][i])
	}
	return items, err
}

func decodeValue(text string) (any, error) {
	switch letter, rest := text[:min(1, len(text))], text[min(1, len(text)):]; {
	case letter == "s":
		return rest, nil
	case letter == "i", letter == "d":
		return json.Number(rest), nil
	case text == "t", text == "f":
		return text == "t", nil
	case text == "n":
		return json.RawMessage("null"), nil
	case letter == "l":
		return decodeItems(rest)
	case letter == "m":
		return decodeFields(rest)
	default:
		return nil, fmt.Errorf("%.40q is not a value", text)
	}
}
