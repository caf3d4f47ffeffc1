package manifest

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	kjson "sigs.k8s.io/json"

	"github.com/vapmirror/vapmirror/internal/util/jsonerr"
)

// DecodeStrict reads one of vapmirror's own files. An unknown or repeated field is an error with its position.
func (d *Document) DecodeStrict(apiVersion string, into any) error {
	if d.APIVersion != apiVersion {
		return d.FieldErrorf("apiVersion", "must be %s", apiVersion)
	}
	data, err := d.JSON()
	if err != nil {
		return err
	}
	unknown, err := kjson.UnmarshalStrict(data, into, kjson.DisallowUnknownFields)
	if mistyped, ok := errors.AsType[*jsonerr.FieldError](jsonerr.Explain(data, err)); ok {
		return d.FieldErrorf(mistyped.Path, "%s", mistyped.Problem)
	} else if err != nil {
		return d.Errorf("", "%w", err)
	}
	var faults []error
	for _, fault := range unknown {
		if field, ok := errors.AsType[kjson.FieldError](fault); ok {
			faults = append(faults, d.FieldErrorf(field.FieldPath(), "unknown field"))
		}
	}
	for _, path := range d.RepeatedKeys {
		faults = append(faults, d.FieldErrorf(path, "is given twice"))
	}
	return errors.Join(faults...)
}

// FieldErrorf returns an error that starts with a field's file, line, column and path.
func (d *Document) FieldErrorf(path, format string, args ...any) error {
	return d.errorAt(d.Locate(path), path, fmt.Errorf(format, args...))
}

// TextErrorf is FieldErrorf for a place within a field's text, counted in runes.
func (d *Document) TextErrorf(path string, offset int, format string, args ...any) error {
	return d.errorAt(d.locateInText(path, offset), path, fmt.Errorf(format, args...))
}

func (d *Document) errorAt(at Position, path string, err error) error {
	return fmt.Errorf("%s:%d:%d: %s: %w", d.File, at.Line, at.Column, path, err)
}

var (
	anchorsAndTags = regexp.MustCompile(`^([&!]\S*\s*)*`)
	escape         = regexp.MustCompile(`^\\(x..|u....|U........|.)`)
)

// locateInText returns the position in the file of one rune of a string field. It walks the file's text and the parsed
// value side by side. Quoting and folding only add characters or change white space, so each rune of the value that
// isn't white space comes from the next equal rune in the file, or from the next escape that means it.
func (d *Document) locateInText(path string, offset int) Position {
	_, value := d.find(path)
	at := d.Locate(path)
	if value == nil || value.Kind != yaml.ScalarNode {
		return at
	}
	source, err := d.chunk.text()
	lines := strings.Split(string(source), "\n")
	if err != nil || value.Line > len(lines) { // YAML knows more line breaks than \n.
		return at
	}
	line, runes := value.Line-1, []rune(lines[value.Line-1])
	column := min(value.Column-1, len(runes))
	column += len([]rune(anchorsAndTags.FindString(string(runes[column:]))))
	switch value.Style &^ yaml.TaggedStyle {
	case yaml.LiteralStyle, yaml.FoldedStyle:
		column = len(runes)
	case yaml.SingleQuotedStyle, yaml.DoubleQuotedStyle:
		column++
	default:
	}
	text := []rune(value.Value)
	for _, wanted := range text[:min(max(offset, 0)+1, len(text))] {
		for found := unicode.IsSpace(wanted); !found; {
			if column >= len(runes) {
				line++
				if line >= len(lines) {
					return at
				}
				column, runes = 0, []rune(lines[line])
				continue
			}
			written, width := runes[column], 1
			if written == '\\' && value.Style&yaml.DoubleQuotedStyle != 0 {
				sequence, meant := escape.FindString(string(runes[column:min(column+10, len(runes))])), ""
				// This fails for an escaped line break, which adds nothing to the value.
				_ = yaml.Unmarshal([]byte(`"`+sequence+`"`), &meant)
				written, _ = utf8.DecodeRuneInString(meant)
				width = max(len(sequence), 1)
			}
			found = written == wanted
			if found {
				at = Position{Line: d.chunk.line + line, Column: column + 1}
			}
			column += width
		}
	}
	return at
}
