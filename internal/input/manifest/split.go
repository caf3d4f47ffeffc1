package manifest

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"unicode"
)

// part is one document of a file, before it is parsed.
type part struct {
	*chunk
	// list is set if the document looks like a List.
	list *list
	// err is set if the text can't be a document.
	err error
}

// documents returns how many documents and items the part is known to hold.
func (p part) documents() int {
	if p.list == nil {
		return 1
	}
	return 1 + len(p.list.items)
}

// split cuts text where k8syaml.YAMLOrJSONDecoder does. That decoder keeps no line numbers, holds each
// List whole and stops at the first bad document, so it serves only as the reference in this package's tests.
func split(text span) ([]part, error) {
	first, _, err := skip(text, unicode.IsSpace)
	if err != nil {
		return nil, err
	}
	if first != '{' {
		return splitYAML(text, 1)
	}
	if parts, ok := splitQuickly(text, quickWindow); ok {
		return parts, nil
	}
	parts, err := splitJSON(text)
	if err != nil || len(parts) > 2 || parts[len(parts)-1].err == nil {
		return parts, err
	}
	// The first or second value isn't JSON. The text may be YAML in flow style, or JSON between --- lines.
	parts, line := parts[:len(parts)-1], 1
	if len(parts) == 1 {
		read := parts[0].offset + parts[0].size - text.offset
		lines := newLineCounter(text)
		line = lines.at(read)
		text = text.slice(read, text.size)
		if lines.err != nil {
			return nil, lines.err
		}
	}
	// Kubernetes' decoder drops blanks here, up to the end of the line, so we do too.
	first, blanks, err := skip(text, func(r rune) bool { return r != '\n' && unicode.IsSpace(r) })
	if first == '\n' {
		blanks, line = blanks+1, line+1
	}
	rest, restErr := splitYAML(text.slice(blanks, text.size), line)
	return append(parts, rest...), cmp.Or(err, restErr)
}

// skip returns the first rune that isn't to be skipped, or 0, and its offset.
func skip(text span, skipped func(rune) bool) (first rune, offset int64, err error) {
	for reader := bufio.NewReader(text.reader()); ; {
		r, size, err := reader.ReadRune()
		if errors.Is(err, io.EOF) {
			return 0, offset, nil
		}
		if err != nil || !skipped(r) {
			return r, offset, err
		}
		offset += int64(size)
	}
}

func splitYAML(text span, line int) (parts []part, err error) {
	lines := bufio.NewScanner(text.reader())
	lines.Buffer(make([]byte, min(text.size+1, readSize)), MaxWholeListBytes)
	lines.Split(scanWholeLines)

	var start, offset int64
	current, items, found := &chunk{line: line}, itemFinder{}, 0
	finish := func() {
		current.span, current.contentLine = text.slice(start, offset), cmp.Or(current.contentLine, current.line)
		list, readErr := items.finish(current)
		parts = append(parts, part{chunk: current, list: list})
		err = cmp.Or(err, readErr)
		found += parts[len(parts)-1].documents()
	}
	for ; lines.Scan(); offset, line = offset+int64(len(lines.Bytes())), line+1 {
		if tooManyDocuments(found+len(items.items), offset) {
			return nil, errTooManyDocuments
		}
		after, isSeparator := bytes.CutPrefix(lines.Bytes(), separator)
		after = bytes.TrimSpace(after)
		isInvalid := len(after) > 0 && after[0] != '#'
		// Kubernetes' decoder doesn't cut at a separator with nothing before it, but passes it on to the YAML parser.
		if !isSeparator || offset == start && !isInvalid {
			if current.contentLine == 0 && !isSeparator && !isBlank(after) {
				current.contentLine = line
			}
			items.see(lines.Bytes(), offset-start, line)
			continue
		}
		finish()
		if isInvalid {
			parts = append(parts, badPart(line, fmt.Errorf("invalid Yaml document separator: %.40s", after)))
		}
		start, current, items = offset+int64(len(lines.Bytes())), &chunk{line: line + 1}, itemFinder{}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return append(parts, badPart(line, fmt.Errorf("the line is longer than the limit of %d MiB", MaxWholeListBytes>>20))), err
	}
	finish()
	return parts, cmp.Or(err, lines.Err())
}

func badPart(line int, err error) part {
	return part{chunk: &chunk{line: line, contentLine: line}, err: err}
}

// scanWholeLines is bufio.ScanLines with the line ends left on, so that lengths add up to offsets.
func scanWholeLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	advance, line, err = bufio.ScanLines(data, atEOF)
	if line != nil {
		line = data[:advance]
	}
	return advance, line, err
}
