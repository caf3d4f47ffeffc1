package quick

import (
	"encoding/binary"
	"encoding/json"

	kjson "sigs.k8s.io/json"
)

// FromJSON returns what decoding a JSON text as kubectl does, and encoding it again, gives.
func FromJSON(text []byte) (data []byte, ok bool) {
	return write(func(w *writer) bool {
		s := scanner{text: text}
		return s.copyValue(w) && s.ends()
	})
}

// Length returns the length of the JSON value with which a text starts. It returns false if the value is wrong or cut
// short.
func Length(text []byte) (length int, ok bool) {
	s := scanner{text: text}
	ok = s.skipValue(0)
	return s.at, ok
}

// Members calls visit with each key of a JSON map and the text of its value, until that returns false. It returns false
// if what it read is no map.
func Members(text []byte, visit func(key, value []byte) bool) (isMap bool) {
	s, stopped := scanner{text: text}, false
	return s.peek() == '{' && s.each('}', func() bool {
		key, ok := s.unquoted()
		if !ok || !s.take(':') {
			return false
		}
		value := s.value(0)
		stopped = value != nil && !visit(key, value)
		return value != nil && !stopped
	}) || stopped
}

// String returns the value of a JSON string, and "" for any other text.
func String(text []byte) string {
	value, _ := (&scanner{text: text}).unquoted()
	return string(value)
}

// scanner goes through JSON, and accepts nothing that encoding/json would refuse.
type scanner struct {
	text []byte
	at   int
}

const eightSpaces = 0x2020202020202020

// peek moves past blanks and returns the next byte, or 0 at the end.
func (s *scanner) peek() byte {
	if s.at < len(s.text) && s.text[s.at] > ' ' {
		return s.text[s.at]
	}
	return s.peekAfterBlanks()
}

func (s *scanner) peekAfterBlanks() byte {
	text, at := s.text, s.at
	for ; at < len(text); at++ {
		if char := text[at]; char != ' ' && char != '\n' && char != '\t' && char != '\r' {
			s.at = at
			return char
		}
		// Most of what kubectl prints is indentation.
		for at+9 <= len(text) && binary.LittleEndian.Uint64(text[at+1:]) == eightSpaces {
			at += 8
		}
	}
	s.at = at
	return 0
}

func (s *scanner) ends() bool { return s.peek() == 0 && s.at == len(s.text) }

// take moves past the next byte if it is the one that is wanted.
func (s *scanner) take(wanted byte) bool {
	if s.peek() != wanted {
		return false
	}
	s.at++
	return true
}

// each calls read for each item of the list, or each member of the map, whose bracket is next.
func (s *scanner) each(closing byte, read func() bool) bool {
	s.at++
	if s.take(closing) {
		return true
	}
	for read() {
		if !s.take(',') {
			return s.take(closing)
		}
	}
	return false
}

// quoted returns the next string with its quotes, or nil. isVerbatim says that it needs no decoding or escaping.
func (s *scanner) quoted() (token []byte, isVerbatim bool) {
	if s.peek() != '"' {
		return nil, false
	}
	text, start := s.text, s.at
	at := start + 1
	for at < len(text) && verbatim[text[at]] {
		at++
	}
	isVerbatim = at < len(text) && text[at] == '"'
	for ; at < len(text) && text[at] != '"'; at++ {
		if text[at] == '\\' {
			at++
		}
	}
	if at >= len(text) {
		return nil, false
	}
	s.at = at + 1
	if !isVerbatim && !json.Valid(text[start:s.at]) {
		return nil, false
	}
	return text[start:s.at], isVerbatim
}

// unquoted returns the value of the next string.
func (s *scanner) unquoted() (value []byte, ok bool) {
	token, isVerbatim := s.quoted()
	if isVerbatim {
		return token[1 : len(token)-1], true
	}
	var decoded string
	err := kjson.UnmarshalCaseSensitivePreserveInts(token, &decoded)
	return []byte(decoded), err == nil
}

// scalar returns the next string, number or word, or nil. isVerbatim says that JSON would write it in the same way.
func (s *scanner) scalar() (token []byte, isVerbatim bool) {
	if s.peek() == '"' {
		return s.quoted()
	}
	start := s.at
	for s.at < len(s.text) && isOfWord(s.text[s.at]) {
		s.at++
	}
	token = s.text[start:s.at]
	switch {
	case string(token) == "true" || string(token) == "false" || string(token) == "null" || isInteger(token):
		return token, true
	case json.Valid(token):
		return token, false
	default:
		return nil, false
	}
}

func isOfWord(char byte) bool {
	return 'a' <= char && char <= 'z' || '0' <= char && char <= '9' || char == '-' || char == '+' || char == '.' || char == 'E'
}

// value returns the text of the next value, or nil. depth counts the lists and maps around it.
func (s *scanner) value(depth int) []byte {
	s.peek()
	start := s.at
	if !s.skipValue(depth) {
		return nil
	}
	return s.text[start:s.at]
}

// libraryDepth is how many lists and maps encoding/json lets enclose a value.
const libraryDepth = 10_000

func (s *scanner) skipValue(depth int) bool {
	switch s.peek() {
	case '{':
		return depth < libraryDepth && s.each('}', func() bool {
			key, _ := s.quoted()
			return key != nil && s.take(':') && s.skipValue(depth+1)
		})
	case '[':
		return depth < libraryDepth && s.each(']', func() bool { return s.skipValue(depth + 1) })
	default:
		token, _ := s.scalar()
		return token != nil
	}
}

func (s *scanner) copyValue(w *writer) bool {
	switch s.peek() {
	case '{':
		first := len(w.members)
		return w.open('{') && s.each('}', func() bool {
			key, ok := s.unquoted()
			w.key(key)
			return ok && s.take(':') && s.copyValue(w)
		}) && w.closeMap(first)
	case '[':
		ok := w.open('[') && s.each(']', func() bool {
			w.item()
			return s.copyValue(w)
		})
		w.closeList()
		return ok
	default:
		return s.copyScalar(w)
	}
}

func (s *scanner) copyScalar(w *writer) bool {
	token, isVerbatim := s.scalar()
	if isVerbatim {
		w.raw(token)
		return true
	}
	var value any
	if kjson.UnmarshalCaseSensitivePreserveInts(token, &value) != nil {
		return false
	}
	data, err := json.Marshal(value)
	w.raw(data)
	return err == nil
}
