package manifest

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
)

// flowScanner finds the items of a List in YAML's flow style, which kubectl get -o kyaml prints. It knows only
// brackets, quotes and comments, so it can be misled. The parser confirms what it found, in flowItemToJSON.
type flowScanner struct {
	source *bufio.Reader
	// offset is that of the next byte, counted from the document's start, and line is that byte's line.
	offset int64
	line   int
	// last is the byte that was read last. lastMark is the latest one that was neither a blank nor in a comment.
	last, lastMark byte
	err            error
}

var itemsKey = regexp.MustCompile(`(^|[{,])items:$`)

// findFlowItems scans from the key "items" of a map in block style, or from the brace that opens a map in
// flow style. It returns nil if it finds no items in brackets.
func findFlowItems(document *chunk, offset int64, line int) (items *list, err error) {
	s := &flowScanner{source: document.slice(offset, document.size).buffered(), offset: offset, line: line, last: ' '}
	if s.findBracket() {
		items = s.readItems(document)
	}
	if errors.Is(s.err, io.EOF) {
		return items, nil
	}
	return items, s.err
}

// findBracket reads up to and including the bracket that opens the items.
func (s *flowScanner) findBracket() bool {
	var recent []byte
	for mark := s.next(); s.err == nil; mark = s.next() {
		switch {
		case mark == '[' && itemsKey.Match(recent):
			return true
		case mark == '[' || mark == '{' && len(recent) > 0:
			s.skipCollection()
		case mark == '"' || mark == '\'':
			if key, _ := s.source.Peek(len(`items"`)); string(key) == "items"+string(mark) {
				recent = append(recent, "items"...)
			}
			s.skipQuoted(mark)
			continue
		}
		recent = append(recent[max(0, len(recent)-len(",items:")):], mark)
	}
	return false
}

// readItems accepts only maps, with nothing but blanks and one comma between two of them, since no parser
// will see what lies between. For anything else it returns a list without items.
func (s *flowScanner) readItems(document *chunk) *list {
	found := &list{from: s.offset - 1}
	for mayOpen := true; s.err == nil; {
		switch char := s.read(); {
		case char == ']':
			found.to = s.offset
			return found
		case tooManyDocuments(len(found.items), s.offset):
			s.err = errTooManyDocuments
		case char == '{' && mayOpen:
			start, line := s.offset-1, s.line
			s.lastMark, mayOpen = char, false
			s.skipCollection()
			found.items = append(found.items, &chunk{span: document.slice(start, s.offset), line: line, contentLine: line, isFlowItem: true})
		case char == ',' && !mayOpen:
			mayOpen = true
		case char == '\r' && s.read() == '\n':
		case char != ' ' && char != '\n':
			return &list{}
		}
	}
	return &list{}
}

// skipCollection reads to the end of a map or a list whose opening bracket has been read.
func (s *flowScanner) skipCollection() {
	for depth := 1; depth > 0 && s.err == nil; {
		startsValue := strings.IndexByte("[{,:?", s.lastMark) >= 0 // Elsewhere a quote is part of a plain text, as in: it's.
		switch mark := s.next(); {
		case mark == '[' || mark == '{':
			depth++
		case mark == ']' || mark == '}':
			depth--
		case startsValue && (mark == '"' || mark == '\''):
			s.skipQuoted(mark)
		}
	}
}

// skipQuoted reads to the end of a text whose opening quote has been read.
func (s *flowScanner) skipQuoted(quote byte) {
	for s.err == nil {
		switch char := s.read(); {
		case char == '\\' && quote == '"':
			s.read()
		case char == quote:
			if next, _ := s.source.Peek(1); quote == '"' || string(next) != "'" {
				return
			}
			s.read() // Two single quotes stand for one.
		}
	}
}

// next returns the next byte that is neither a blank nor in a comment.
func (s *flowScanner) next() byte {
	for inComment := false; s.err == nil; {
		afterBlank := s.last <= ' '
		char := s.read()
		switch {
		case char == '\n':
			inComment = false
		case char == '#' && afterBlank:
			inComment = true
		}
		if !inComment && char > ' ' {
			s.lastMark = char
			break
		}
	}
	return s.lastMark
}

func (s *flowScanner) read() byte {
	s.last, s.err = s.source.ReadByte()
	if s.err == nil {
		s.offset++
	}
	if s.last == '\n' {
		s.line++
	}
	return s.last
}

// flowItemToJSON parses an item in brackets, as in its List, and with a random item after it. The parser
// ignores what follows a document's last bracket, so only that item proves that it read all of the text.
func flowItemToJSON(text []byte) (data []byte, repeated []string, err error) {
	end := `,"` + rand.Text() + `"]`
	if data, repeated, err = toJSON(slices.Concat([]byte("["), text, []byte(end), newline), false); err != nil {
		return nil, nil, err
	}
	data, whole := bytes.CutSuffix(data[1:], []byte(end))
	// Whether a line may start with a tab depends on what encloses the item.
	if !whole || !json.Valid(data) || bytes.Contains(text, []byte("\n\t")) {
		return nil, nil, errNotSeparable
	}
	return data, below(onlyItem, repeated), nil
}
