// Package slice divides a scan by namespace. It goes by a hash, so that machines agree on who scans what without
// coordinating. Flags, messages and stored reports call a slice a shard. In the code, that word means a part of a list.
package slice

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// MaxCount is the most slices that a cluster is split into.
const MaxCount = 1000

// Slice is one of Count parts of a scan, numbered from 0. The zero value is the whole.
type Slice struct {
	Index, Count int
}

// IsWhole reports whether nothing is left to other slices.
func (s Slice) IsWhole() bool { return s.Count <= 1 }

// Has reports whether a namespace is this slice's. Cluster-wide objects, for "", are the first slice's.
// Slices of different releases may run side by side, so the hash must never change.
func (s Slice) Has(namespace string) bool {
	if s.IsWhole() || namespace == "" {
		return s.Index == 0
	}
	digest := sha256.Sum256([]byte(namespace))
	return int(binary.BigEndian.Uint32(digest[:])>>1)%s.Count == s.Index
}

// String returns "I/N", or "" for the zero value.
func (s Slice) String() string {
	if s.Count == 0 {
		return ""
	}
	return fmt.Sprintf("%d/%d", s.Index, s.Count)
}

// MarshalText implements encoding.TextMarshaler.
func (s Slice) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads "I/N". N/N is 0/N, since an Indexed Job counts from 0 and most CI systems from 1.
func (s *Slice) UnmarshalText(text []byte) error {
	first, second, _ := strings.Cut(string(text), "/")
	index, indexErr := strconv.Atoi(first)
	count, countErr := strconv.Atoi(second)
	switch {
	case indexErr != nil || countErr != nil:
		return errors.New("must be I/N, such as 0/4")
	case count < 1 || count > MaxCount:
		return fmt.Errorf("the number of shards must be from 1 to %d", MaxCount)
	case index < 0 || index > count:
		return fmt.Errorf("the index must be from 0 to %d, or from 1 to %d", count-1, count)
	}
	*s = Slice{index % count, count}
	return nil
}
