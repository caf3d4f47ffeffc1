package join

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// row is a record's attributes, taken apart into what must agree and what is joined.
type row struct {
	// frame is the JSON with every list emptied. A list inside a list is part of a member.
	frame   string
	members []member
}

// member is one element of a list, as JSON.
type member struct {
	// at is the place in the frame of the list's closing bracket.
	at   int
	text string
}

// splitter takes attributes apart. It keeps its buffers from one record to the next.
type splitter struct {
	input   bytes.Buffer
	decoder jsontext.Decoder
	frame   []byte
}

// split needs JSON as json.Marshal writes it, in which equal values are equal text.
func (s *splitter) split(attributes []byte) (row, error) {
	s.input = *bytes.NewBuffer(attributes) // The decoder reads a Buffer in place.
	s.decoder.Reset(&s.input, jsontext.AllowDuplicateNames(true))
	s.frame = s.frame[:0]
	var members []member
	var copied int64
	for s.decoder.InputOffset() < int64(len(attributes)) {
		token, err := s.decoder.ReadToken()
		if err != nil {
			return row{}, err
		}
		if token.Kind() != '[' {
			continue
		}
		s.frame = append(s.frame, attributes[copied:s.decoder.InputOffset()]...)
		for s.decoder.PeekKind() != ']' {
			value, err := s.decoder.ReadValue()
			if err != nil {
				return row{}, err
			}
			members = append(members, member{len(s.frame), string(value)})
		}
		copied = s.decoder.InputOffset()
	}
	s.frame = append(s.frame, attributes[copied:]...)
	return row{string(s.frame), members}, nil
}

// json puts the attributes together, with each list sorted and each member once. So they don't depend on the order of the records.
func (r row) json() []byte {
	slices.SortFunc(r.members, func(a, b member) int { return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.text, b.text)) })
	members := slices.Compact(r.members)
	text, copied := make([]byte, 0, row{r.frame, members}.size()), 0
	for _, m := range members {
		if m.at == copied {
			text = append(text, ',')
		}
		text = append(append(text, r.frame[copied:m.at]...), m.text...)
		copied = m.at
	}
	return append(text, r.frame[copied:]...)
}

// size is the length of the JSON, and one more for each list that has members.
func (r row) size() int {
	size := len(r.frame)
	for _, m := range r.members {
		size += m.size()
	}
	return size
}

func (m member) size() int { return len(m.text) + len(",") }
