package yamledit

import (
	"bytes"
	"errors"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ErrOtherText says that a file doesn't hold the text that edits were made for.
var ErrOtherText = errors.New("it has changed since it was read")

// ApplyToFile makes the edits of a text in the bytes that it was decoded from. So a file keeps its byte order mark, its
// UTF-16, and any bytes that are not UTF-8.
func ApplyToFile(content, text []byte, edits []Edit) ([]byte, error) {
	decoder := unicode.BOMOverride(unicode.UTF8.NewDecoder())
	if decoded, _, err := transform.Bytes(decoder, content); err != nil || !bytes.Equal(decoded, text) {
		return nil, ErrOtherText
	}
	var encoder transform.Transformer = transform.Nop
	switch {
	case bytes.HasPrefix(content, []byte{0xff, 0xfe}):
		encoder = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder()
	case bytes.HasPrefix(content, []byte{0xfe, 0xff}):
		encoder = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewEncoder()
	}
	decoder.Reset()
	written, read, room := 0, 0, make([]byte, len(text))
	// The decoder stops where it has no more room, which tells how much of the file gives the text up to there.
	inFile := func(offset int) int {
		wrote, took, _ := decoder.Transform(room[:max(offset-written, 0)], content[read:], true)
		written, read = written+wrote, read+took
		return read
	}
	var encoded []Edit
	for _, edit := range sorted(edits) {
		own, _, err := transform.String(encoder, edit.Text)
		if err != nil {
			return nil, err
		}
		encoded = append(encoded, Edit{inFile(edit.Start), inFile(edit.End), own})
	}
	return Apply(content, encoded)
}
