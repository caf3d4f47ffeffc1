package manifest

import (
	"bufio"
	"fmt"
	"io"

	"github.com/vapmirror/vapmirror/internal/util/spool"
)

const readSize = 64 << 10

// spoolInMemory is how much a spool holds before it moves to a temporary file.
const spoolInMemory = 8 << 20

// newSpool returns a place for the text and the JSON of an input, so that memory doesn't grow with it.
func newSpool() *spool.Spool { return spool.New(spoolInMemory) }

// span is a part of a spool.
type span struct {
	spool        *spool.Spool
	offset, size int64
}

// appendBytes adds data to a spool.
func appendBytes(to *spool.Spool, data []byte) (span, error) {
	offset, err := to.Append(data)
	return span{to, offset, int64(len(data))}, err
}

func (s span) reader() *io.SectionReader { return io.NewSectionReader(s.spool, s.offset, s.size) }

func (s span) buffered() *bufio.Reader {
	return bufio.NewReaderSize(s.reader(), int(min(s.size, readSize)))
}

// read returns a copy that the caller may modify.
func (s span) read() ([]byte, error) {
	if s.size == 0 {
		return nil, nil
	}
	data := make([]byte, s.size)
	if _, err := s.spool.ReadAt(data, s.offset); err != nil {
		return nil, fmt.Errorf("reading the input back from TMPDIR: %w", err)
	}
	return data, nil
}

func (s span) slice(from, to int64) span { return span{s.spool, s.offset + from, to - from} }

// inMemory returns a span of data, which it takes over.
func inMemory(data []byte) span {
	return span{spool.Of(data), 0, int64(len(data))}
}
