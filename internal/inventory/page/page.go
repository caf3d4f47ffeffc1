// Package page parses one reply of an inventory into the values that CEL expressions see.
//
// Go's maps and slices take twenty or more times the size of the text that they are decoded from. So JSON, CSV and
// lines are checked once and then kept as text, and a value is decoded only when an expression reads it.
// YAML's parser can't work that way, which is why YAML pages have a lower limit.
package page

import (
	"net/http"
	"strings"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory/memory"
)

// The limits of one page. Past any of them it is refused.
const (
	maxYAMLBytes  = 4 << 20 // The parser can take a hundred times the text's size in memory.
	maxAliasBytes = 4 << 20 // What the aliases of a YAML page may expand to.
	maxDepth      = 100
)

// Page is a parsed reply. Expressions read it through an Adapter.
type Page struct {
	Body any
	// Headers has the names in lower case.
	Headers map[string]string
}

// Variables returns a new map of what every expression sees.
func (p Page) Variables() map[string]any {
	return map[string]any{"body": p.Body, "headers": p.Headers}
}

// Raw is a reply as it arrived.
type Raw struct {
	Text   []byte
	Header http.Header
	// Unframed says that only the closing of the connection marked the end of the text.
	Unframed bool
}

// Parse reads a reply in the source's format. Its errors quote nothing of the body.
// keyColumns are the names by which a table's header is known: those that the mirror takes its keys from.
func Parse(source *v1alpha1.Source, keyColumns []string, raw Raw, meter *memory.Meter) (Page, error) {
	text, err := decode(raw.Text)
	if err != nil {
		return Page{}, err
	}
	if err := checkKind(source.Format, raw, text); err != nil {
		return Page{}, err
	}
	var body any
	switch source.Format {
	case v1alpha1.FormatYAML:
		meter.Start()
		body, err = parseYAML(text, wholeReply, meter)
		_ = meter.Stop() // parseYAML has returned the same error.
	case v1alpha1.FormatCSV:
		body, err = parseCSV(newlines.Replace(string(text)), source.CSV, keyColumns, meter)
	case v1alpha1.FormatLines:
		body = parseLines(newlines.Replace(string(text)), meter)
	default:
		body, err = ParseJSON(text, meter)
	}
	if err != nil {
		return Page{}, err
	}
	headers := make(map[string]string, len(raw.Header))
	for name, values := range raw.Header {
		headers[strings.ToLower(name)] = strings.Join(values, ", ")
	}
	return Page{Body: body, Headers: headers}, nil
}
