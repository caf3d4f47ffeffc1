package manifest

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/vapmirror/vapmirror/internal/util/parallel"
)

// list holds the positions of a List's items, as found without parsing. An export of a cluster is one
// List, which is too large to parse whole.
type list struct {
	// from and to enclose all the items, counted from the document's start.
	from, to int64
	items    []*chunk
	// inFlowMap is set if the whole document is in YAML's flow style. If it has to be parsed whole, its limit is
	// MaxDocumentBytes and not MaxWholeListBytes.
	inFlowMap bool
}

// itemFinder finds, line by line, the items of a List in YAML's block style, or where to look for those in flow style.
type itemFinder struct {
	list
	// flowOffset and flowLine are where a flowScanner is to start.
	flowOffset int64
	flowLine   int
	// hasContent is set by the first line that isn't blank. mentionsItems is set if the document is in flow style and
	// has the word "items" anywhere.
	hasContent, mentionsItems bool
	// indent is the number of blanks before each item's dash.
	indent int
	// hasKey is set by a line that starts with "items:". started is set if that is all of the line, so that items in
	// block style may follow. ended is set by the first line after them.
	hasKey, started, ended bool
	// mixed is set by a line that is indented too little to belong to an item, yet doesn't end the list.
	mixed bool
}

// see takes the document's next line.
func (f *itemFinder) see(text []byte, offset int64, line int) {
	if !f.hasContent && !isBlank(text) && !bytes.HasPrefix(text, separator) {
		f.hasContent, f.inFlowMap = true, bytes.HasPrefix(bytes.TrimLeft(text, " "), []byte("{"))
		f.flowOffset, f.flowLine = offset, line
	}
	f.mentionsItems = f.mentionsItems || f.inFlowMap && bytes.Contains(text, []byte("items"))
	if f.ended {
		return
	}
	if !f.started {
		rest, found := bytes.CutPrefix(text, []byte("items:"))
		f.hasKey = f.hasKey || found
		if found && !f.inFlowMap {
			f.flowOffset, f.flowLine = offset, line
		}
		f.started, f.from = found && len(bytes.Trim(rest, " \r\n")) == 0, offset+int64(len("items:"))
		return
	}
	content := bytes.TrimLeft(text, " ")
	indent := len(text) - len(content)
	hasDash := len(content) > 1 && content[0] == '-' && slices.Contains([]byte(" \r\n"), content[1])
	switch first := len(f.items) == 0; {
	case hasDash && (first || indent == f.indent):
		// The offset counts from the document's start. finish turns it into a span of the spool.
		f.indent = indent
		f.items = append(f.items, &chunk{span: span{offset: offset}, line: line, contentLine: line})
	case first && len(bytes.Trim(content, "\r\n")) == 0:
	case !first && (indent > 0 || isBlank(text)):
		f.mixed = f.mixed || indent <= f.indent && !isBlank(text)
	default:
		f.ended, f.to = true, offset
	}
}

// finish returns nil if the document isn't a List, and a list without items if they can't be told apart.
func (f *itemFinder) finish(document *chunk) (*list, error) {
	switch {
	case !f.hasKey && !f.mentionsItems:
		return nil, nil //nolint:nilnil // Most documents are no List.
	case len(f.items) == 0:
		found, err := findFlowItems(document, f.flowOffset, f.flowLine)
		if f.hasKey {
			found = cmp.Or(found, &list{})
		} else if found != nil {
			found.inFlowMap = true
		}
		return found, err
	case f.mixed:
		return &list{}, nil
	case !f.ended:
		f.to = document.size
	}
	end := f.to
	for _, item := range slices.Backward(f.items) {
		item.span, end = document.slice(item.offset, end), item.offset
	}
	return &list{from: f.from, to: f.to, items: f.items}, nil
}

// onlyItem is the path of an item that is parsed by itself. It keeps its dash, so it is the first of a list of one.
const onlyItem = "[0]."

var errNotSeparable = errors.New("its items can't be told apart")

// itemByItem parses a List one item at a time. If each item and the rest of the document parse by
// themselves, no quote, bracket or alias spans two of them, so the result equals that of parsing it whole.
func (p *parser) itemByItem(whole *chunk, l *list) ([]*Document, error) {
	envelope, err := p.envelope(whole, l)
	if err != nil {
		return nil, err
	}
	documents, err := parallel.Try(l.items, func(item *chunk) ([]*Document, error) { return p.item(envelope, item) })
	return slices.Concat(documents...), err
}

// envelope parses a List with a placeholder in place of its items. Finding the placeholder under "items" proves that
// the text that was cut out was the whole of the items.
func (p *parser) envelope(whole *chunk, l *list) (*Document, error) {
	if len(l.items) == 0 || l.from+whole.size-l.to > MaxDocumentBytes {
		return nil, errNotSeparable
	}
	head, headErr := whole.slice(0, l.from).read()
	tail, tailErr := whole.slice(l.to, whole.size).read()
	if err := errors.Join(headErr, tailErr); err != nil {
		return nil, err
	}
	placeholder := `["` + rand.Text() + `"]` // It is random so that no other text in the document can equal it.
	inBrackets := whole.isJSON || l.items[0].isFlowItem
	if inBrackets {
		head = append(head, placeholder...)
	} else {
		head = append(head, " "+placeholder+"\n"...)
	}
	text := slices.Concat(head, tail)
	// An alias, a merge or a tag could bring in other items, and a directive would apply to them.
	if !whole.isJSON && (bytes.ContainsAny(text, "*<!%") || hasOddLineBreak(text)) {
		return nil, errNotSeparable
	}
	if !inBrackets && !hasItems(head, false, placeholder) || !hasItems(text, whole.isJSON, placeholder) {
		return nil, errNotSeparable
	}
	data, _, _ := toJSON(text, whole.isJSON)
	envelope := &Document{File: p.file}
	if envelope.identify(data) == nil {
		return nil, errNotSeparable
	}
	return envelope, nil
}

// hasItems reports whether text is a map in which "items" has exactly the given JSON, and no key is given twice.
func hasItems(text []byte, isJSON bool, items string) bool {
	var fields map[string]json.RawMessage
	data, repeated, err := toJSON(text, isJSON)
	return err == nil && repeated == nil && json.Unmarshal(data, &fields) == nil && string(fields["items"]) == items
}

// hasOddLineBreak looks for characters that the YAML parser takes as a line break and itemFinder doesn't.
func hasOddLineBreak(text []byte) bool {
	return bytes.Count(text, []byte("\r")) > bytes.Count(text, crlf) ||
		bytes.Contains(text, []byte("\u0085")) || bytes.Contains(text, []byte("\u2028")) || bytes.Contains(text, []byte("\u2029"))
}

func (p *parser) item(envelope *Document, c *chunk) ([]*Document, error) {
	document := &Document{File: p.file, chunk: c}
	text, data, err := p.parse(document, MaxDocumentBytes)
	switch {
	case err != nil:
		return nil, err
	case document.Err != nil:
		return nil, fmt.Errorf("line %d: %w", document.Line(), document.Err)
	case !c.isJSON && hasOddLineBreak(text):
		return nil, errNotSeparable
	}
	if !c.isJSON && !c.isFlowItem { // The item was parsed with its dash, as a list of one.
		data = data[1 : len(data)-1]
		document.pathInChunk = onlyItem
		document.RepeatedKeys = below(onlyItem, document.RepeatedKeys)
	}
	return p.flatten(document, envelope.withItemType(data), 1)
}
