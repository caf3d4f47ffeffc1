package argo

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"github.com/vapmirror/vapmirror/internal/input/manifest"
)

var (
	errTooLarge = fmt.Errorf("a template's output is larger than the limit of %d MiB", manifest.MaxDocumentBytes>>20)

	hasTag       = regexp.MustCompile(`\{\{.*\}\}`)
	knownOptions = []string{"missingkey=default", "missingkey=invalid", "missingkey=zero", "missingkey=error"}
)

// filler fills in texts, in one ApplicationSet's style of template.
type filler struct {
	goTemplate bool
	options    []string
	// parsed holds each template under its text, since every Application uses the same ones.
	parsed map[string]*template.Template
}

func newFiller(goTemplate bool, options []string) (*filler, error) {
	for _, option := range options {
		if goTemplate && !slices.Contains(knownOptions, option) {
			return nil, fmt.Errorf("goTemplateOptions: %q must be one of %s", option, strings.Join(knownOptions, ", "))
		}
	}
	return &filler{goTemplate: goTemplate, options: slices.Concat(knownOptions[:1], options), parsed: map[string]*template.Template{}}, nil
}

func (f *filler) fill(text string, values parameters) (string, error) {
	return f.fillWith(text, values, f.options)
}

// fillIfAble leaves a text as it is if it uses a parameter that is missing, which a later step may have.
func (f *filler) fillIfAble(text string, values parameters) (string, error) {
	filled, err := f.fillWith(text, values, []string{"missingkey=error"})
	if err != nil && (strings.Contains(err.Error(), "map has no entry for key") || strings.Contains(err.Error(), "can't evaluate field")) {
		return text, nil
	}
	return filled, err
}

func (f *filler) fillWith(text string, values parameters, options []string) (string, error) {
	if !strings.Contains(text, "{{") {
		return text, nil
	}
	if !f.goTemplate {
		return fillTags(text, values)
	}
	if f.parsed[text] == nil {
		parsed, err := template.New("template").Funcs(functions()).Parse(text)
		if err != nil {
			return "", err
		}
		f.parsed[text] = parsed
	}
	var filled limitedText
	err := f.parsed[text].Option(options...).Execute(&filled, values)
	return filled.String(), err
}

// fillTags fills in a template of the old style. A tag stays as it is unless it names a text.
func fillTags(text string, values parameters) (string, error) {
	if !hasTag.MatchString(text) {
		return text, nil
	}
	var filled strings.Builder
	for filled.Len() <= manifest.MaxDocumentBytes {
		before, rest, opens := strings.Cut(text, "{{")
		filled.WriteString(before)
		if !opens {
			return filled.String(), nil
		}
		tag, after, closes := strings.Cut(rest, "}}")
		if !closes {
			return "", errors.New("a template has a {{ that is never closed")
		}
		value, isText := values[strings.TrimSpace(tag)].(string)
		if !isText {
			value = "{{" + tag + "}}"
		}
		filled.WriteString(value)
		text = after
	}
	return "", errTooLarge
}

// fillAll fills in each key and each text of a document by itself, so that no value can change its structure. mayWait,
// if set, tells by their keys the texts that are filled in again later. Without parameters, Argo CD fills in nothing.
func (f *filler) fillAll(document fields, values parameters, mayWait func(path []string) bool) (fields, error) {
	if len(values) == 0 {
		return document, nil
	}
	var first error
	text := func(filled string, err error) string {
		if first == nil {
			first = err
		}
		return filled
	}
	var walk func(value any, path []string) any
	walk = func(value any, path []string) any {
		switch typed := value.(type) {
		case string:
			if mayWait != nil && mayWait(path) {
				return text(f.fillIfAble(typed, values))
			}
			return text(f.fill(typed, values))
		case []any:
			items := make([]any, len(typed))
			for i, item := range typed {
				items[i] = walk(item, path)
			}
			return items
		case fields:
			filled := fields{}
			for _, key := range slices.Sorted(maps.Keys(typed)) {
				if typed[key] != nil { // Argo CD drops a null, even among a chart's values.
					filled[text(f.fill(key, values))] = walk(typed[key], append(path, key))
				}
			}
			return filled
		default:
			return value
		}
	}
	filled, _ := walk(document, nil).(fields)
	return filled, first
}

type limitedText struct{ strings.Builder }

func (l *limitedText) Write(data []byte) (int, error) {
	if l.Len()+len(data) > manifest.MaxDocumentBytes {
		return 0, errTooLarge
	}
	return l.Builder.Write(data)
}
