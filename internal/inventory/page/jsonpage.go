package page

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/vapmirror/vapmirror/internal/inventory/memory"
)

const (
	jsonSpace = " \t\r\n"
	// rememberFrom is the length from which a value is decoded only once, however often it is read.
	rememberFrom = 1024
)

// lenientJSON turns off two of the decoder's checks. jsonChecker accepts a repeated name if the values agree,
// and half a surrogate pair is an error only if it ends up in a key.
var lenientJSON = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

// jsonPage decodes the values in a text. They have passed jsonChecker, so decoding them can't fail.
type jsonPage struct {
	text  []byte
	meter *memory.Meter
	// lengths has the number of elements or members of each long array and object.
	lengths map[offset]int
	// remembered holds the large values that have been read.
	remembered map[offset]any

	input   bytes.Buffer
	decoder jsontext.Decoder
}

func newJSONPage(text []byte, meter *memory.Meter) *jsonPage {
	return &jsonPage{text: text, meter: meter, lengths: map[offset]int{}, remembered: map[offset]any{}}
}

func (p *jsonPage) seek(start offset) {
	p.input = *bytes.NewBuffer(p.text[start:]) // The decoder reads a Buffer in place.
	p.decoder.Reset(&p.input, lenientJSON...)
}

// next passes over one value, and returns where it starts and ends. base is where the decoder began.
func (p *jsonPage) next(base offset) (start, end offset) {
	value, _ := p.decoder.ReadValue()
	end = base + toOffset(int(p.decoder.InputOffset()))
	return end - toOffset(len(value)), end
}

// remember keeps the value that the decoder has just passed, if it is large.
func (p *jsonPage) remember(start offset, value any) {
	if p.decoder.InputOffset() >= rememberFrom {
		p.remembered[start] = value
	}
}

func (p *jsonPage) at(start offset) any {
	value, found := p.remembered[start]
	if found {
		return value
	}
	switch p.text[start] {
	case 'n':
		return nil
	case 't', 'f':
		return p.text[start] == 't'
	case '{':
		return &jsonObject{page: p, start: start}
	case '[':
		value = p.list(start)
	case '"':
		p.seek(start)
		_, end := p.next(start)
		value = string(unquote(p.text[start:end]))
	default:
		p.seek(start)
		_, end := p.next(start)
		value = json.Number(p.text[start:end])
	}
	p.remember(start, value)
	return value
}

func (p *jsonPage) list(start offset) *lazyList {
	offsets := make([]offset, 0, p.lengths[start])
	p.seek(start)
	_, _ = p.decoder.ReadToken() // The opening bracket.
	for p.decoder.PeekKind() != ']' {
		element, _ := p.next(start)
		offsets = append(offsets, element)
	}
	return &lazyList{offsets: offsets, at: p.at, meter: p.meter}
}

func unquote(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	text, _ := jsontext.AppendUnquote(nil, quoted) // Half a surrogate pair becomes U+FFFD.
	return text
}

// member says where a member's quoted name and its value are in the text.
type member struct{ nameStart, nameEnd, value offset }

func (p *jsonPage) nameOf(m member) []byte { return unquote(p.text[m.nameStart:m.nameEnd]) }

// namePrefix returns enough of a name to compare it with one of at most length bytes. Decoding all of a
// long name for each comparison would take time that grows with the square of the page's size.
func (p *jsonPage) namePrefix(m member, length offset) []byte {
	const longestEscape, spare = 6, 4 // The spare ones cover the quote and a character that the cut breaks.
	m.nameEnd = min(m.nameEnd, m.nameStart+longestEscape*(length+spare))
	return p.nameOf(m)
}

func (p *jsonPage) compareNames(a, b member) int {
	return bytes.Compare(p.namePrefix(a, b.nameEnd-b.nameStart), p.namePrefix(b, a.nameEnd-a.nameStart))
}

func (p *jsonPage) sortByName(members []member) { slices.SortFunc(members, p.compareNames) }

// jsonObject is a lazyMap. It finds its members when one is first asked for.
type jsonObject struct {
	page    *jsonPage
	start   offset
	members []member
}

// index returns the members sorted by name, with each name once.
func (o *jsonObject) index() []member {
	if o.members != nil {
		return o.members
	}
	p := o.page
	members := make([]member, 0, p.lengths[o.start])
	p.seek(o.start)
	_, _ = p.decoder.ReadToken() // The opening brace.
	for p.decoder.PeekKind() != '}' {
		var m member
		m.nameStart, m.nameEnd = p.next(o.start)
		m.value, _ = p.next(o.start)
		members = append(members, m)
	}
	p.remember(o.start, o)
	p.sortByName(members)
	o.members = slices.CompactFunc(members, func(a, b member) bool { return p.compareNames(a, b) == 0 })
	return o.members
}

func (o *jsonObject) meter() *memory.Meter { return o.page.meter }

func (o *jsonObject) size() int { return len(o.index()) }

func (o *jsonObject) name(i int) string {
	return string(o.page.nameOf(o.index()[i]))
}

func (o *jsonObject) find(name string) (any, bool) {
	wanted := []byte(name)
	i, found := slices.BinarySearchFunc(o.index(), 0, func(m member, _ int) int {
		return bytes.Compare(o.page.namePrefix(m, toOffset(len(wanted))), wanted)
	})
	if !found {
		return nil, false
	}
	return o.page.at(o.members[i].value), true
}
