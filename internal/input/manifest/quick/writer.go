// Package quick turns everyday YAML and JSON into the JSON that kubectl would send, in one pass and without building a
// tree. Its result is the libraries', byte for byte. It reports no errors: a text that is wrong, has a key twice or uses
// a rare part of YAML is declined, and the caller gives it to the libraries.
package quick

import (
	"bytes"
	"encoding/json"
	"slices"
	"sync"
)

// maxDepth is far below the libraries' limit. It also bounds how often a value is moved when keys are sorted.
const maxDepth = 64

// writer writes JSON as encoding/json does: without blanks, and with the keys of each map in order.
type writer struct {
	out []byte
	// members are those of the maps that are still open, the innermost last.
	members []member
	// unsorted holds a map's members while they are written again in order.
	unsorted []byte
	depth    int
}

// member is a key, and the part of the output that holds the key with its value.
type member struct {
	key      []byte
	from, to int
}

var writers = sync.Pool{New: func() any { return &writer{} }}

// write returns what read writes, unless that declines.
func write(read func(*writer) bool) ([]byte, bool) {
	w := writers.Get().(*writer) //nolint:forcetypeassert // The pool holds nothing else.
	defer writers.Put(w)
	w.out, w.members, w.depth = w.out[:0], w.members[:0], 0
	if !read(w) {
		return nil, false
	}
	return bytes.Clone(w.out), true
}

// open starts a list or a map. It returns false if that is nested too deeply.
func (w *writer) open(bracket byte) bool {
	w.out = append(w.out, bracket)
	w.depth++
	return w.depth <= maxDepth
}

// item comes before each value of a list.
func (w *writer) item() {
	if last := w.out[len(w.out)-1]; last != '[' && last != '{' {
		w.out = append(w.out, ',')
	}
}

func (w *writer) closeList() {
	w.out = append(w.out, ']')
	w.depth--
}

// key comes before each value of a map. The name must stay as it is until the map is closed.
func (w *writer) key(name []byte) {
	w.item()
	w.members = append(w.members, member{key: name, from: len(w.out)})
	w.text(name)
	w.out = append(w.out, ':')
}

// closeMap ends the map whose members start at first. It returns false if the map has a key twice.
func (w *writer) closeMap(first int) bool {
	members := w.members[first:]
	if !ascend(members) {
		w.sort(members)
		if !ascend(members) {
			return false
		}
	}
	w.members = w.members[:first]
	w.out = append(w.out, '}')
	w.depth--
	return true
}

func ascend(members []member) bool {
	for i := 1; i < len(members); i++ {
		if bytes.Compare(members[i-1].key, members[i].key) >= 0 {
			return false
		}
	}
	return true
}

// sort puts the members that end the output in the order of their keys.
func (w *writer) sort(members []member) {
	start, end := members[0].from, len(w.out)
	for i := len(members) - 1; i >= 0; i-- {
		members[i].to, end = end, members[i].from-len(",")
	}
	slices.SortFunc(members, func(a, b member) int { return bytes.Compare(a.key, b.key) })
	w.unsorted = append(w.unsorted[:0], w.out[start:]...)
	w.out = w.out[:start]
	for _, m := range members {
		w.item()
		w.out = append(w.out, w.unsorted[m.from-start:m.to-start]...)
	}
}

// verbatim marks the bytes that stand for themselves in a JSON string, both when it is read and when it is written.
var verbatim = func() (table [256]bool) {
	for char := ' '; char <= '~'; char++ {
		table[char] = !bytes.ContainsRune([]byte(`"\<>&`), char)
	}
	return table
}()

// text writes a string.
func (w *writer) text(value []byte) {
	for _, char := range value {
		if !verbatim[char] {
			quoted, _ := json.Marshal(string(value)) // A string always marshals.
			w.out = append(w.out, quoted...)
			return
		}
	}
	w.out = append(append(append(w.out, '"'), value...), '"')
}

// raw writes a value that is JSON already.
func (w *writer) raw(value []byte) { w.out = append(w.out, value...) }

var null = []byte("null")

// isInteger reports whether a word is a whole number that fits in 64 bits, and that JSON would write in the same way.
func isInteger(word []byte) bool {
	digits := bytes.TrimPrefix(word, []byte("-"))
	if len(digits) == 0 || len(digits) > 18 || digits[0] == '0' && len(word) > 1 {
		return false
	}
	return !slices.ContainsFunc(digits, func(char byte) bool { return char < '0' || char > '9' })
}
