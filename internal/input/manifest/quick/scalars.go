package quick

import (
	"bytes"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

// startsPlain reports whether a scalar without quotes starts here.
func (r *reader) startsPlain() bool {
	switch r.next() {
	case 0, ' ', '\n', '?', ':', ',', '[', ']', '{', '}', '#', '&', '*', '!', '|', '>', '\'', '"', '%', '@', '`':
		return false
	case '-':
		return strings.IndexByte(" \n,?[]{}", r.source[r.at+1]) < 0
	default:
		return true
	}
}

// plainLine reads as much of a scalar without quotes as is on this line.
func (r *reader) plainLine(inFlow bool) []byte {
	source, start := r.source, r.at
	end := start
	for at := start; ; at++ {
		stops := false
		switch source[at] {
		case ' ':
			continue
		case '\n':
			stops = true
		case ':':
			stops = isBlank(source[at+1])
		case '#':
			stops = at > start && source[at-1] == ' '
		case ',', '?', '[', ']', '{', '}':
			stops = inFlow
		}
		if stops {
			r.at = at
			return source[start:end:end]
		}
		end = at + 1
	}
}

// plain reads a scalar without quotes in block style. It goes on in each line that is indented more than its parent.
func (r *reader) plain(parent int) bool {
	value := r.plainLine(false)
	for folded := false; ; folded = true {
		breaks := r.skipBreaks()
		if breaks > 0 && r.column() > parent && r.next() != '#' {
			value = append(fold(value, breaks), r.plainLine(false)...)
			continue
		}
		if !r.skipEmptyLines() && breaks == 0 {
			return false // A colon follows.
		}
		if folded { // No number or other word of YAML has a blank in it.
			r.text(value)
			return true
		}
		return r.resolve(value)
	}
}

// skipBreaks moves from the end of a line past all blanks, and counts the line breaks.
func (r *reader) skipBreaks() (breaks int) {
	for ; r.next() == '\n'; breaks++ {
		r.skipLine()
		r.skipSpaces()
	}
	return breaks
}

// fold adds what line breaks within a scalar stand for: one is a space, and of several the first is dropped.
func fold(value []byte, breaks int) []byte {
	if breaks == 1 {
		return append(value, ' ')
	}
	return addBreaks(value, breaks-1)
}

func addBreaks(value []byte, count int) []byte {
	for range count {
		value = append(value, '\n')
	}
	return value
}

// wordOf returns the JSON of a word that YAML 1.1 reads as a boolean or as null, or else "".
func wordOf(value []byte) string {
	switch string(value) {
	case "y", "Y", "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON":
		return "true"
	case "n", "N", "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF":
		return "false"
	case "~", "null", "Null", "NULL":
		return "null"
	default:
		return ""
	}
}

// isString reports whether a scalar without quotes is sure to be a string.
func isString(value []byte) bool {
	if first := value[0]; first != '+' && first != '-' && first != '.' && (first < '0' || first > '9') {
		return wordOf(value) == ""
	}
	// These are the characters of numbers in any base, and of .inf and .nan.
	isOfNoNumber := func(char byte) bool { return strings.IndexByte("0123456789+-._abcdefABCDEFxXoOiInN", char) < 0 }
	return slices.ContainsFunc(value, isOfNoNumber) || bytes.Count(value, []byte(".")) > 1 || bytes.Count(value, []byte("-")) > 2 || string(value) == "."
}

// resolve writes a scalar without quotes. The library is asked about one that may be a number of a rarer form.
func (r *reader) resolve(value []byte) bool {
	switch {
	case isInteger(value):
		r.raw(value)
	case isString(value):
		r.text(value)
	case wordOf(value) != "":
		r.out = append(r.out, wordOf(value)...)
	default:
		list, err := yaml.YAMLToJSONStrict(slices.Concat([]byte("["), value, []byte("]")))
		if err != nil {
			return false
		}
		r.raw(list[1 : len(list)-1])
	}
	return true
}

// quoted reads a scalar in single or double quotes. It declines the rarer escapes.
func (r *reader) quoted() (value []byte, ok bool) {
	quote := r.next()
	r.at++
	for r.next() != 0 {
		start := r.at
		for char := r.next(); char != quote && char != '\n' && (char != '\\' || quote == '\''); char = r.next() {
			r.at++
		}
		part, stop := r.source[start:r.at:r.at], r.next()
		if stop == '\n' {
			value = fold(append(value, bytes.TrimRight(part, " ")...), r.skipBreaks())
			continue
		}
		if value == nil {
			value = part // Most scalars have one part, which then needn't be copied.
		} else {
			value = append(value, part...)
		}
		r.at++
		switch escape := strings.IndexByte(`"\ ntr`, r.next()); {
		case stop == '\'' && r.next() == '\'':
			value = append(value, '\'')
			r.at++
		case stop == quote:
			return value, true
		case r.next() == '\n':
			value = addBreaks(value, r.skipBreaks()-1)
		case escape >= 0:
			value = append(value, "\"\\ \n\t\r"[escape])
			r.at++
		default:
			return nil, false
		}
	}
	return nil, false
}

// blockScalar reads a scalar that starts with | or >. It declines one that names its indentation.
func (r *reader) blockScalar(parent int) bool {
	folds := r.next() == '>'
	r.at++
	chomping := r.next()
	if chomping == '+' || chomping == '-' {
		r.at++
	}
	if !r.lineEnds() {
		return false
	}
	r.skipLine()

	// The first line with content sets the indentation, unless an empty line before it has more spaces.
	indent, breaks := parent+1, 0
	for ; ; breaks++ {
		r.skipSpaces()
		indent = max(indent, r.at-r.lineStart)
		if r.next() != '\n' {
			break
		}
		r.skipLine()
	}
	var value []byte
	for joins := false; r.column() == indent; {
		isIndented := r.next() == ' '
		if joins && !isIndented {
			value = fold(value, breaks)
		} else {
			value = addBreaks(value, breaks)
		}
		value = append(value, r.skipLine()...)
		joins, breaks = folds && !isIndented, 1+r.skipIndentation(indent)
	}
	if chomping == '+' {
		value = addBreaks(value, breaks)
	} else if chomping != '-' && value != nil {
		value = addBreaks(value, 1)
	}
	r.text(value)
	r.skipEmptyLines()
	return true
}

// skipIndentation moves past empty lines and up to that many spaces of the next line. It counts the empty lines.
func (r *reader) skipIndentation(indent int) (empty int) {
	for ; ; empty++ {
		for r.next() == ' ' && r.column() < indent {
			r.at++
		}
		if r.next() != '\n' {
			return empty
		}
		r.skipLine()
	}
}
