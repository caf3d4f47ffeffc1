package page

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"strings"

	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

// The parsers in this file build a whole page as Go maps and slices. The lazy ones must agree with them.

func eagerJSON(text []byte) (any, error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	value, err := eagerValue(decoder, 0)
	if err == nil {
		if _, err = decoder.Token(); errors.Is(err, io.EOF) {
			return value, nil
		}
		return nil, pollerr.Errorf(pollerr.Malformed, "the reply is not JSON: more text follows its first value")
	}
	if failure, ok := errors.AsType[*pollerr.Error](err); ok {
		return nil, failure
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, pollerr.Errorf(pollerr.Malformed, "the reply is not JSON: it ends too early")
	}
	line := 1 + bytes.Count(text[:decoder.InputOffset()], []byte("\n"))
	return nil, pollerr.Errorf(pollerr.Malformed, "the reply is not JSON: bad syntax on line %d; if it has another format, set spec.source.format", line)
}

func eagerValue(decoder *json.Decoder, depth int) (any, error) {
	if depth > maxDepth {
		return nil, tooDeep(wholeReply)
	}
	value, err := decoder.Token()
	switch value {
	case json.Delim('['):
		value, err = eagerArray(decoder, depth)
	case json.Delim('{'):
		value, err = eagerObject(decoder, depth)
	}
	return value, err
}

func eagerArray(decoder *json.Decoder, depth int) ([]any, error) {
	list := []any{}
	for decoder.More() {
		element, err := eagerValue(decoder, depth+1)
		if err != nil {
			return nil, err
		}
		list = append(list, element)
	}
	_, err := decoder.Token()
	return list, err
}

func eagerObject(decoder *json.Decoder, depth int) (map[string]any, error) {
	object := map[string]any{}
	for decoder.More() {
		token, err := decoder.Token()
		if err != nil {
			return nil, err
		}
		name, _ := token.(string) // The decoder allows nothing else here.
		value, err := eagerValue(decoder, depth+1)
		if err != nil {
			return nil, err
		}
		if !addMember(object, name, value) {
			return nil, pollerr.Errorf(pollerr.Malformed, "an object has two members of one name, with different values")
		}
	}
	_, err := decoder.Token()
	return object, err
}

var wholeComment = regexp.MustCompile(`(^|\s)#.*`)

func eagerLines(text string) []any {
	lines := []any{}
	for line := range strings.Lines(text) {
		if line = trim(wholeComment.ReplaceAllString(line, "")); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

// eagerCSV reads a table that parseCSV has accepted, and whose header is not repeated.
func eagerCSV(text string) ([]any, error) {
	reader := csv.NewReader(strings.NewReader(text))
	reader.FieldsPerRecord, reader.TrimLeadingSpace = -1, true
	lines, err := reader.ReadAll()
	if err != nil {
		return nil, err
	}
	rows := []any{}
	for _, cells := range lines[1:] {
		if trim(strings.Join(cells, "")) == "" {
			continue
		}
		record := map[string]any{}
		for i, name := range lines[0] {
			if name != "" {
				record[columnName(name)] = trim(cells[i])
			}
		}
		rows = append(rows, record)
	}
	return rows, nil
}
