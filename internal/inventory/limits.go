package inventory

import (
	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

// The limits of one poll. Past any of them it fails.
const (
	maxPollBytes = 256 << 20
	maxPages     = 1000
	MaxEntries   = 50_000
	MaxListBytes = 1_400_000 // etcd stores objects of up to 1.5 MiB.
)

// A packed list has these limits in place of maxPollBytes, maxPages, MaxEntries and MaxListBytes.
const (
	maxPackedPollBytes = 1 << 30
	maxPackedPages     = 10_000
	maxPackedEntries   = 2_000_000
	// maxBytesPerShard counts attributes as JSON, which is longer than their packed form. It only stops a list
	// that is far too large: whether each shard fits in its 1 MiB is known once the list is packed.
	maxBytesPerShard = 4 << 20
)

// limits are those that depend on whether a list is packed.
type limits struct {
	pollBytes, pages, entries int
	listBytes                 int64
	packed                    bool
}

func limitsOf(spec *v1alpha1.InventoryMirrorSpec) limits {
	if spec.Packed == nil {
		return limits{pollBytes: maxPollBytes, pages: maxPages, entries: MaxEntries, listBytes: MaxListBytes}
	}
	shards := max(spec.Packed.Shards, 1)
	return limits{
		pollBytes: maxPackedPollBytes, pages: maxPackedPages, entries: maxPackedEntries,
		listBytes: int64(shards) * maxBytesPerShard, packed: true,
	}
}

// exceeded returns the error for a poll that is past one of the limits, with the remedy if there is one.
func (l limits) exceeded(format string, limit int) error {
	if !l.packed {
		format += "; set spec.packed for a longer list"
	}
	return pollerr.Errorf(pollerr.TooLarge, format, limit)
}

// checkList fails if a list has too many entries, or takes too many bytes.
func (l limits) checkList(entries int, bytes int64) error {
	switch {
	case entries > l.entries:
		return l.exceeded("the list has more than %d entries", l.entries)
	case bytes <= l.listBytes:
		return nil
	case l.packed:
		return pollerr.Errorf(pollerr.TooLarge, "keys and attributes take more than %d MiB; select fewer attributes, or raise spec.packed.shards", l.listBytes>>20)
	default:
		return pollerr.Errorf(pollerr.TooLarge, "keys and attributes take more than %d bytes; select fewer attributes, or set spec.packed", l.listBytes)
	}
}
