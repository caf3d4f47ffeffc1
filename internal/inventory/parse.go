package inventory

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

// parse turns a reply into what expressions see. Its errors quote nothing of the body.
func parse(source *v1alpha1.Source, reply *reply, meter *meter) (variables, error) {
	text, err := decode(reply.body)
	if err != nil {
		return nil, err
	}
	if err := checkKind(source.Format, reply, text); err != nil {
		return nil, err
	}
	var body any
	switch source.Format {
	case v1alpha1.FormatYAML:
		body, err = parseYAML(text, meter)
	case v1alpha1.FormatCSV:
		body, err = parseCSV(newlines.Replace(string(text)), source.CSV, meter)
	case v1alpha1.FormatLines:
		body = parseLines(newlines.Replace(string(text)), meter)
	default:
		body, err = parseJSON(text, meter)
	}
	if err != nil {
		return nil, err
	}
	headers := make(map[string]string, len(reply.header))
	for name, values := range reply.header {
		headers[strings.ToLower(name)] = strings.Join(values, ", ")
	}
	return variables{"body": body, "headers": headers}, nil
}

// decode refuses invalid UTF-8 anywhere. Replacing it would change a key, or a value that a filter compares.
func decode(text []byte) (_ []byte, err error) {
	// Every byte order mark starts with such a byte. Text without one needs no copy.
	if len(text) > 0 && text[0] >= 0xef {
		text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	}
	if err != nil || !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0 {
		return nil, pollerr.Errorf(pollerr.Malformed, "the reply is not UTF-8 text, or holds a NUL; save or serve it as UTF-8")
	}
	return text, nil
}

var (
	newlines = strings.NewReplacer("\r\n", "\n", "\r", "\n")
	// Go's sniffer knows only some tags, and no page that starts with <meta> or an XML declaration.
	markupStart = regexp.MustCompile(`^<[!?a-zA-Z]`)
	markupTag   = regexp.MustCompile(`(?im)^\s*<(!doctype html|/?html|/?body)[\s>]`)
	lineComment = regexp.MustCompile(`(^|\s)#`)
)

// checkKind refuses what is not the inventory at all. JSON's syntax does most of that by itself, but
// nearly any text passes for YAML, CSV or lines.
func checkKind(format v1alpha1.Format, reply *reply, text []byte) error {
	text = bytes.TrimSpace(text)
	isTable := format == v1alpha1.FormatCSV || format == v1alpha1.FormatLines
	isLenient := isTable || format == v1alpha1.FormatYAML
	switch {
	case len(text) == 0:
		return pollerr.Errorf(pollerr.Malformed, "the reply is empty")
	case markupStart.Match(text), isTable && bytes.IndexByte(text, '<') >= 0 && markupTag.Match(text):
		return pollerr.Errorf(pollerr.Malformed, "the reply is an HTML page, perhaps a login or an error page")
	case isLenient && strings.Contains(strings.ToLower(reply.header.Get("Content-Type")), "html"):
		return pollerr.Errorf(pollerr.Malformed, "the reply's Content-Type is that of an HTML page, perhaps a login or an error page")
	case isTable && (text[0] == '{' || text[0] == '[') && json.Valid(text):
		return pollerr.Errorf(pollerr.Malformed, "the reply is JSON, perhaps an error, and spec.source.format is %s", format)
	case isLenient && reply.unframed:
		return pollerr.Errorf(pollerr.Incomplete, "the reply has no Content-Length, chunks or gzip, so it can't be told from one that was cut")
	}
	return nil
}

func parseLines(text string, meter *meter) *lazyList {
	offsets, start := make([]offset, 0, mostLines(text)), 0
	for line := range strings.Lines(text) {
		if lineValue(line) != "" {
			offsets = append(offsets, toOffset(start))
		}
		start += len(line)
	}
	return &lazyList{offsets: offsets, meter: meter, at: func(start offset) any { return lineValue(text[start:]) }}
}

// mostLines returns how many lines that aren't empty a text may have, so that their offsets are allocated once.
func mostLines(text string) int { return min(strings.Count(text, "\n"), len(text)/2) + 1 }

// lineValue returns the text's first line, without its comment.
func lineValue(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	if strings.Contains(line, "#") {
		if comment := lineComment.FindStringIndex(line); comment != nil {
			line = line[:comment[0]]
		}
	}
	return trim(line)
}

// trim also drops the invisible marks that pasting and joining files leave behind.
func trim(text string) string {
	return strings.TrimSpace(strings.Trim(strings.TrimSpace(text), "\ufeff\u200b"))
}
