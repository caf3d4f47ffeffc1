package page

import (
	"bytes"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory/memory"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

// maxEmbeddedBytes is the size of the largest page. An expression can build a longer text than its page had.
const maxEmbeddedBytes = 32 << 20

// subject is how errors speak of what is being parsed.
type subject struct {
	name string
	// ifNotJSON is the advice for text that may have another format.
	ifNotJSON string
}

var (
	wholeReply   = subject{"the reply", "if it has another format, set spec.source.format"}
	embeddedText = subject{"the text", "if it is YAML, use yaml.decode"}
)

// ParseEmbedded reads JSON or YAML that a page holds as a string, under the limits of a page. It is called while an
// expression runs, so it adds to what the meter has counted for that expression.
func ParseEmbedded(format v1alpha1.Format, embedded string, meter *memory.Meter) (any, error) {
	const factor = 5 // The most that the text and the offsets into it take, as in Cost.
	if len(embedded) > maxEmbeddedBytes {
		return nil, pollerr.Errorf(pollerr.TooLarge, "the text is larger than %d MiB, the limit for a page", maxEmbeddedBytes>>20)
	}
	if !meter.Add(mapBytes + listBytes + factor*len(embedded)) {
		return nil, memory.ErrNoRoom
	}
	text := bytes.TrimPrefix([]byte(embedded), []byte("\ufeff"))
	switch {
	case len(bytes.TrimSpace(text)) == 0:
		return nil, pollerr.Errorf(pollerr.Malformed, "the text is empty")
	case format == v1alpha1.FormatYAML:
		return parseYAML(text, embeddedText, meter)
	default:
		return parseJSON(text, embeddedText, meter)
	}
}
