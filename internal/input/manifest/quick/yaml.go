package quick

import (
	"bytes"
	"unicode/utf8"
)

// FromYAML returns what yaml.YAMLToJSONStrict gives for one document. It reads maps and lists in block and flow style,
// comments, and scalars of every style. It declines anchors, aliases, merges, tags, directives, tabs, keys that aren't
// strings, and a text that doesn't end with a line break.
func FromYAML(text []byte) (data []byte, ok bool) {
	text = bytes.TrimPrefix(text, []byte("---\n"))
	if !hasPlainLines(text) {
		return nil, false
	}
	return write(func(w *writer) bool {
		r := reader{writer: w, source: text}
		r.skipEmptyLines()
		return r.block(outermost) && r.column() == outermost
	})
}

// hasPlainLines reports whether a text has only printable characters, in lines that end with \n. No line may look like
// the start or the end of a document, which the library heeds even within a scalar.
func hasPlainLines(text []byte) bool {
	for line := range bytes.Lines(text) {
		if bytes.HasPrefix(line, []byte("---")) || bytes.HasPrefix(line, []byte("...")) || line[len(line)-1] != '\n' {
			return false
		}
		for at := 0; at < len(line)-1; at++ {
			if line[at]-' ' <= '~'-' ' {
				continue
			}
			// The library refuses some of these characters, and takes the others for a line break or a byte order mark.
			char, size := utf8.DecodeRune(line[at:])
			if char < 0xA0 || char == 0x2028 || char == 0x2029 || char == 0xFEFF || utf8.RuneError <= char && char <= 0xFFFF {
				return false
			}
			at += size - 1
		}
	}
	return true
}

// reader goes through a text whose last byte is a line break, so any other byte has one after it. A method that reads
// a node of block style stops at the next line that has content.
type reader struct {
	*writer
	source        []byte
	at, lineStart int
}

// outermost is the indentation of what encloses the document. It is also the column of the text's end.
const outermost = -1

func (r *reader) column() int {
	if r.at == len(r.source) {
		return outermost
	}
	return r.at - r.lineStart
}

// next returns the byte that is to be read, or 0 at the end.
func (r *reader) next() byte {
	if r.at == len(r.source) {
		return 0
	}
	return r.source[r.at]
}

func isBlank(char byte) bool { return char == ' ' || char == '\n' }

// isMark reports whether the next byte is that one, and is followed by a blank.
func (r *reader) isMark(mark byte) bool { return r.next() == mark && isBlank(r.source[r.at+1]) }

func (r *reader) skipSpaces() {
	for r.next() == ' ' {
		r.at++
	}
}

// skipLine moves to the start of the next line, and returns what was left of this one.
func (r *reader) skipLine() []byte {
	rest := r.source[r.at:]
	rest = rest[:bytes.IndexByte(rest, '\n')]
	r.at += len(rest) + 1
	r.lineStart = r.at
	return rest
}

// lineEnds moves past spaces, and reports whether no more than a comment is left of the line.
func (r *reader) lineEnds() bool {
	r.skipSpaces()
	return r.next() == '\n' || r.next() == '#' && (r.at == r.lineStart || r.source[r.at-1] == ' ')
}

// skipEmptyLines moves past blanks and comments, and reports whether it left the line.
func (r *reader) skipEmptyLines() (left bool) {
	for r.lineEnds() {
		r.skipLine()
		left = true
	}
	return left
}

// block reads a node that may be a map or a list of block style. parent is the indentation of what holds it.
func (r *reader) block(parent int) bool {
	indent := r.column()
	if indent <= parent {
		r.raw(null)
		return true
	}
	if r.isMark('-') {
		return r.blockList(indent)
	}
	start := *r
	_, isKey := r.readKey(false)
	*r = start
	if isKey {
		return r.blockMap(indent)
	}
	return (parent != outermost || r.next() == '{' || r.next() == '[') && r.inline(parent)
}

func (r *reader) blockList(indent int) bool {
	ok := r.open('[')
	for ok && r.column() == indent && r.isMark('-') {
		r.at++
		r.skipEmptyLines()
		r.item()
		ok = r.block(indent)
	}
	r.closeList()
	return ok && r.column() <= indent
}

func (r *reader) blockMap(indent int) bool {
	first := len(r.members)
	ok := r.open('{')
	for ok && r.column() == indent {
		key, isKey := r.readKey(false)
		if !isKey {
			return false
		}
		r.key(key)
		switch {
		case !r.skipEmptyLines():
			ok = r.inline(indent)
		case r.column() == indent && r.isMark('-'): // A list needn't be indented below its key.
			ok = r.blockList(indent)
		default:
			ok = r.block(indent)
		}
	}
	return ok && r.column() < indent && r.closeMap(first)
}

// maxKey is well below the 1,024 characters within which the library looks for a key's colon.
const maxKey = 512

// readKey reads a string on one line, and the colon after it.
func (r *reader) readKey(inFlow bool) (key []byte, ok bool) {
	start, line := r.at, r.lineStart
	isQuoted := r.next() == '"' || r.next() == '\''
	if isQuoted {
		key, ok = r.quoted()
	} else if r.startsPlain() {
		key = r.plainLine(inFlow)
		ok = isString(key)
	}
	hasColon := r.isMark(':') || inFlow && isQuoted && r.next() == ':'
	if !ok || !hasColon || r.lineStart != line || r.at-start > maxKey || string(key) == "<<" {
		return nil, false
	}
	r.at++
	return key, true
}

// inline reads a node that may follow a key on its line.
func (r *reader) inline(parent int) bool {
	switch r.next() {
	case '|', '>':
		return r.blockScalar(parent)
	case '{', '[', '"', '\'':
		return r.flow() && r.skipEmptyLines()
	default:
		return r.startsPlain() && r.plain(parent)
	}
}

// flow reads a node of flow style, in which the library disregards indentation.
func (r *reader) flow() bool {
	switch r.next() {
	case '{':
		first := len(r.members)
		return r.open('{') && r.eachInFlow('}', func() bool {
			key, isKey := r.readKey(true)
			r.key(key)
			r.skipEmptyLines()
			return isKey && r.flow()
		}) && r.closeMap(first)
	case '[':
		ok := r.open('[') && r.eachInFlow(']', func() bool {
			r.item()
			return r.flow()
		})
		r.closeList()
		return ok
	case '"', '\'':
		value, ok := r.quoted()
		r.text(value)
		return ok
	default:
		// If the scalar goes on in the next line, the caller finds no comma after it, and declines.
		return r.startsPlain() && r.resolve(r.plainLine(true))
	}
}

// eachInFlow calls read for each item of the list, or each member of the map, whose bracket is next.
func (r *reader) eachInFlow(closing byte, read func() bool) bool {
	r.at++
	for r.skipEmptyLines(); r.next() != closing; r.skipEmptyLines() {
		if !read() {
			return false
		}
		r.skipEmptyLines()
		if r.next() == ',' {
			r.at++
		} else if r.next() != closing {
			return false
		}
	}
	r.at++
	return true
}
