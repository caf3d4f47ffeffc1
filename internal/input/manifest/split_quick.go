package manifest

import (
	"bufio"
	"bytes"

	"github.com/vapmirror/vapmirror/internal/input/manifest/quick"
)

// quickWindow is the longest value that a quickSplitter takes. The API server stores no object of that size.
const quickWindow = 4 << 20

// quickSplitter finds what a jsonSplitter does, several times as fast, in a text that holds only well-formed JSON maps.
// It gives up on any other, and leaves the words for what is wrong to the jsonSplitter.
type quickSplitter struct {
	text   span
	source *bufio.Reader
	// offset and line are those of the next byte.
	offset int64
	line   int
	// found counts the documents and the items so far.
	found int
}

func splitQuickly(text span, window int64) (parts []part, ok bool) {
	s := &quickSplitter{text: text, source: bufio.NewReaderSize(text.reader(), int(min(text.size, window))), line: 1}
	for s.peek(); s.offset < text.size; s.peek() {
		start, line := s.offset, s.line
		var items *list
		ok = s.count() && s.each('{', '}', func() bool {
			key := s.value()
			isItems := string(key) == `"items"`
			// With an escape, a key could spell "items" in another way.
			if !bytes.HasPrefix(key, []byte(`"`)) || bytes.Contains(key, []byte(`\`)) || !s.take(':') {
				return false
			}
			if isItems && s.peek() == '[' {
				items = s.items(start)
				return items != nil
			}
			return s.value() != nil
		})
		if !ok {
			return nil, false
		}
		parts = append(parts, part{chunk: s.chunkSince(start, line), list: items})
	}
	return parts, ok
}

func (s *quickSplitter) items(document int64) *list {
	found := &list{from: s.offset - document}
	ok := s.each('[', ']', func() bool {
		s.peek()
		start, line := s.offset, s.line
		ok := s.count() && s.value() != nil
		found.items = append(found.items, s.chunkSince(start, line))
		return ok
	})
	if !ok {
		return nil
	}
	found.to = s.offset - document
	return found
}

func (s *quickSplitter) chunkSince(start int64, line int) *chunk {
	return &chunk{span: s.text.slice(start, s.offset), line: line, contentLine: line, isJSON: true}
}

func (s *quickSplitter) count() bool {
	s.found++
	return !tooManyDocuments(s.found, s.offset)
}

// each calls read for each item of a list, or each member of a map.
func (s *quickSplitter) each(opening, closing byte, read func() bool) bool {
	if !s.take(opening) {
		return false
	}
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

// value moves past the next value and returns it, or nil. The bytes last until the next read.
func (s *quickSplitter) value() []byte {
	s.peek()
	for _, size := range []int{s.source.Buffered(), s.source.Size()} {
		// A value that can't be read looks as if it were cut short. So does a number that ends with the window.
		window, _ := s.source.Peek(size)
		if length, ok := quick.Length(window); ok && length < len(window) {
			s.pass(window[:length])
			return window[:length]
		}
	}
	return nil
}

// peek moves past blanks and returns the next byte, or 0 if none can be read.
func (s *quickSplitter) peek() byte {
	for {
		next, err := s.source.Peek(1)
		if err != nil {
			return 0
		}
		if char := next[0]; char != ' ' && char != '\n' && char != '\t' && char != '\r' {
			return char
		}
		s.pass(next)
	}
}

func (s *quickSplitter) take(wanted byte) bool {
	if s.peek() != wanted {
		return false
	}
	s.pass([]byte{wanted})
	return true
}

func (s *quickSplitter) pass(read []byte) {
	s.offset += int64(len(read))
	s.line += bytes.Count(read, newline)
	_, _ = s.source.Discard(len(read)) // It is buffered.
}
