// Package spool holds bytes that may be too many to keep in memory. Past a limit they move to a temporary file.
package spool

import (
	"fmt"
	"io"
	"os"
	"sync"
)

// Spool is a buffer that only grows. It is safe for concurrent use.
type Spool struct {
	memoryLimit int64

	mu   sync.RWMutex
	size int64
	// memory holds the content until it moves to file. If no file can be created, it stays in memory.
	memory    []byte
	file      *os.File
	triedFile bool
	// err fails every later write too, since the offsets are wrong after a partial write.
	err error
}

// New returns an empty spool that moves to a file once it holds more than memoryLimit bytes.
func New(memoryLimit int64) *Spool { return &Spool{memoryLimit: memoryLimit} }

// Of returns a spool for reading data, which the caller must not change afterwards.
func Of(data []byte) *Spool { return &Spool{memory: data, size: int64(len(data))} }

// Append adds data at the end, and returns the offset at which it starts.
func (s *Spool) Append(data []byte) (offset int64, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err != nil {
		return 0, s.err
	}
	offset = s.size
	s.size += int64(len(data))
	if s.size > s.memoryLimit && !s.triedFile {
		s.triedFile = true
		if file, err := namelessFile(); err == nil {
			data = append(s.memory, data...)
			s.file, s.memory = file, nil
		}
	}
	if s.file == nil {
		s.appendToMemory(data)
	} else if _, err := s.file.Write(data); err != nil {
		s.err = fmt.Errorf("a large input needs room in TMPDIR: %w", err)
	}
	return offset, s.err
}

func (s *Spool) appendToMemory(data []byte) {
	// Content that isn't small gets all its room at once. Growing step by step would copy it five times over.
	const small = 64 << 10
	if s.size > small && s.size < s.memoryLimit && int64(cap(s.memory)) < s.memoryLimit {
		s.memory = append(make([]byte, 0, s.memoryLimit), s.memory...)
	}
	s.memory = append(s.memory, data...)
}

// Write implements io.Writer.
func (s *Spool) Write(data []byte) (int, error) {
	if _, err := s.Append(data); err != nil {
		return 0, err
	}
	return len(data), nil
}

// Size returns how many bytes have been added.
func (s *Spool) Size() int64 {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.size
}

// ReadAt implements io.ReaderAt.
func (s *Spool) ReadAt(into []byte, offset int64) (int, error) {
	s.mu.RLock()
	file, memory := s.file, s.memory
	s.mu.RUnlock()
	if file != nil {
		return file.ReadAt(into, offset)
	}
	count := copy(into, memory[min(offset, int64(len(memory))):])
	if count < len(into) {
		return count, io.EOF
	}
	return count, nil
}

// Close frees the memory or the file at once, which otherwise waits for the garbage collector.
func (s *Spool) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file != nil {
		_ = s.file.Close() // Nothing in it is needed any more.
	}
	s.file, s.memory, s.err = nil, nil, os.ErrClosed
}

// CheckTempDir fails if no spool can move to a file. Spools then stay in memory, however large they grow.
func CheckTempDir() error {
	file, err := namelessFile()
	if err != nil {
		return err
	}
	return file.Close()
}

// namelessFile returns a file that nobody else can open, and that disappears when the process ends.
func namelessFile() (*os.File, error) {
	file, err := os.CreateTemp("", "vapmirror-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		_, _ = file.Close(), os.Remove(file.Name()) // Windows removes a file only once it is closed.
		return nil, err
	}
	return file, nil
}
