package manifest

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"unicode"
)

// jsonSplitter goes through a stream of JSON values, and holds no more than one item of a List at a time.
type jsonSplitter struct {
	text    span
	source  *bufio.Reader
	fed     int64
	decoder *json.Decoder
	lines   *lineCounter
	// value is reused for each value that is read only to find its end.
	value json.RawMessage
	// found counts the documents and the items so far.
	found int
}

// splitJSON stops at the first value that isn't JSON, and returns it as a last part with an error.
func splitJSON(text span) (parts []part, err error) {
	s := &jsonSplitter{text: text, source: text.buffered(), lines: newLineCounter(text)}
	s.decoder = json.NewDecoder(s)
	s.decoder.UseNumber()
	for {
		s.decoder.More() // Called only to move past blanks.
		start := s.decoder.InputOffset()
		line := s.lines.at(start)
		first, err := s.decoder.Token()
		if errors.Is(err, io.EOF) {
			return parts, s.lines.err
		}
		if err == nil {
			err = s.count()
		}
		var items *list
		if err == nil {
			items, err = s.finishValue(first, start)
		}
		if _, unreadable := errors.AsType[*fs.PathError](err); unreadable || errors.Is(err, errTooManyDocuments) {
			return nil, err
		}
		if errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		if err != nil {
			return append(parts, badPart(line, err)), s.lines.err
		}
		whole := &chunk{span: text.slice(start, s.decoder.InputOffset()), line: line, contentLine: line, isJSON: true}
		parts = append(parts, part{chunk: whole, list: items})
	}
}

func (s *jsonSplitter) count() error {
	s.found++
	if tooManyDocuments(s.found, s.decoder.InputOffset()) {
		return errTooManyDocuments
	}
	return nil
}

// Read feeds the decoder and enforces the size limit, since the decoder would buffer a value of any size.
func (s *jsonSplitter) Read(into []byte) (int, error) {
	if s.fed-s.decoder.InputOffset() > MaxWholeListBytes {
		return 0, tooLarge(MaxWholeListBytes)
	}
	n, err := s.source.Read(into)
	s.fed += int64(n)
	return n, err
}

// finishValue reads to the end of a value whose first token has been read, and returns its items if it has any.
func (s *jsonSplitter) finishValue(first json.Token, start int64) (items *list, err error) {
	if _, opens := first.(json.Delim); !opens {
		return nil, nil //nolint:nilnil // Most values have no items.
	}
	for s.decoder.More() && err == nil {
		var key json.Token
		if first == json.Delim('{') {
			key, err = s.decoder.Token()
		}
		switch {
		case err != nil:
		case key == "items" && s.nextIsArray():
			items, err = s.readItems(start)
		default:
			err = s.decoder.Decode(&s.value)
		}
	}
	if err == nil {
		_, err = s.decoder.Token()
	}
	return items, err
}

func (s *jsonSplitter) nextIsArray() bool {
	next, _, _ := skip(s.text.slice(s.decoder.InputOffset(), s.text.size), func(r rune) bool { return r == ':' || unicode.IsSpace(r) })
	return next == '['
}

func (s *jsonSplitter) readItems(start int64) (*list, error) {
	if _, err := s.decoder.Token(); err != nil {
		return nil, err
	}
	items := &list{from: s.decoder.InputOffset() - 1 - start}
	for s.decoder.More() {
		if err := cmp.Or(s.decoder.Decode(&s.value), s.count()); err != nil {
			return nil, err
		}
		end := s.decoder.InputOffset()
		begin := end - int64(len(s.value))
		line := s.lines.at(begin)
		items.items = append(items.items, &chunk{span: s.text.slice(begin, end), line: line, contentLine: line, isJSON: true})
	}
	_, err := s.decoder.Token()
	items.to = s.decoder.InputOffset() - start
	return items, err
}

// lineCounter turns offsets, asked for in order, into line numbers.
type lineCounter struct {
	reader *bufio.Reader
	offset int64
	line   int
	err    error
}

func newLineCounter(text span) *lineCounter {
	return &lineCounter{reader: text.buffered(), line: 1}
}

func (l *lineCounter) at(offset int64) int {
	for l.offset < offset && l.err == nil {
		var passed []byte
		passed, l.err = l.reader.Peek(int(min(offset-l.offset, int64(l.reader.Size()))))
		l.line, l.offset = l.line+bytes.Count(passed, newline), l.offset+int64(len(passed))
		_, _ = l.reader.Discard(len(passed)) // It is buffered.
	}
	return l.line
}
