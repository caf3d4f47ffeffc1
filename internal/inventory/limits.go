package inventory

import "github.com/vapmirror/vapmirror/internal/inventory/pollerr"

// maxAttributeBytes is more than a shard has for one entry, even where JSON is the longer form.
const maxAttributeBytes = 1_400_000

// limits are those of one poll. Past any of them it fails.
type limits struct {
	pollBytes, pages, entries int
	// listBytes only stops a list that is far too large. Whether it fits its shards is known once it is divided.
	listBytes int64
}

var pollLimits = limits{pollBytes: 1 << 30, pages: 10_000, entries: 2_000_000, listBytes: 256 << 20}

// checkList fails if a list has too many entries, or takes too many bytes.
func (l limits) checkList(entries int, bytes int64) error {
	switch {
	case entries > l.entries:
		return pollerr.Errorf(pollerr.TooLarge, "the list has more than %d entries", l.entries)
	case bytes > l.listBytes:
		return pollerr.Errorf(pollerr.TooLarge, "keys and attributes take more than %d MiB; select fewer entries or attributes", l.listBytes>>20)
	default:
		return nil
	}
}
