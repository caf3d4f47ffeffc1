package page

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

// decode returns the text as UTF-8. It refuses invalid bytes, since replacing them would
// change a key, or a value that a filter compares.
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
	// These find HTML. http.DetectContentType knows only some tags, and misses a page that starts with <meta> or an XML declaration.
	markupStart = regexp.MustCompile(`^<[!?a-zA-Z]`)
	markupTag   = regexp.MustCompile(`(?im)^\s*<(!doctype html|/?html|/?body)[\s>]`)
)

// checkKind refuses a reply that is not the list at all, such as a login page, or that may have been cut short.
// JSON's syntax catches most of those by itself, but nearly any text passes for YAML, CSV or lines.
func checkKind(format v1alpha1.Format, raw Raw, text []byte) error {
	text = bytes.TrimSpace(text)
	isTable := format == v1alpha1.FormatCSV || format == v1alpha1.FormatLines
	isLenient := isTable || format == v1alpha1.FormatYAML
	switch {
	case len(text) == 0:
		return pollerr.Errorf(pollerr.Malformed, "the reply is empty")
	case markupStart.Match(text), isTable && bytes.IndexByte(text, '<') >= 0 && markupTag.Match(text):
		return pollerr.Errorf(pollerr.Malformed, "the reply is an HTML page, perhaps a login or an error page")
	case isLenient && strings.Contains(strings.ToLower(raw.Header.Get("Content-Type")), "html"):
		return pollerr.Errorf(pollerr.Malformed, "the reply's Content-Type is that of an HTML page, perhaps a login or an error page")
	case isTable && (text[0] == '{' || text[0] == '[') && json.Valid(text):
		return pollerr.Errorf(pollerr.Malformed, "the reply is JSON, perhaps an error, and spec.source.format is %s", format)
	case isLenient && raw.Unframed:
		return pollerr.Errorf(pollerr.Incomplete, "the reply has no Content-Length, chunks or gzip, so it can't be told from one that was cut")
	}
	return nil
}

// trim also drops the invisible marks that pasting and joining files leave behind.
func trim(text string) string {
	return strings.TrimSpace(strings.Trim(strings.TrimSpace(text), "\ufeff\u200b"))
}
