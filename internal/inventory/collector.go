package inventory

import (
	"bytes"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory/memory"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
	"github.com/vapmirror/vapmirror/internal/list/pattern"
)

var errNoRoomForList = pollerr.Errorf(pollerr.OutOfMemory, "the list doesn't fit in the controller's memory; select fewer entries, or %s", memory.RaiseLimit)

// collector holds the entries of one poll, and keeps them within the limits and the memory.
type collector struct {
	limits  limits
	entries v1alpha1.Entries
	// size is how many bytes the keys and attributes take. Equal attributes count once, since a shard stores them together.
	size int64
	// shared has one copy of each value of the attributes, up to a limit. A long list tends to repeat them.
	shared map[string][]byte
	// meter counts for the whole poll. The Reader's starts anew with each evaluation.
	meter memory.Meter
}

func newCollector(limits limits, ceiling memory.Ceiling) *collector {
	return &collector{limits: limits, entries: v1alpha1.Entries{}, shared: map[string][]byte{}, meter: memory.Meter{Ceiling: ceiling}}
}

func (c *collector) add(key string, attributes []byte) error {
	const mostShared, slotBytes = 1 << 16, 128 // A slot is what Go's map takes for an entry when it is half full.
	shared, isShared := c.shared[string(attributes)]
	if isShared {
		attributes = shared
	}
	entry := runtime.RawExtension{Raw: attributes}
	earlier, repeated := c.entries[key]
	switch {
	case !repeated:
		c.size += int64(len(key) + len("\n"))
		if !isShared {
			c.size += int64(len(attributes))
		}
	case bytes.Equal(earlier.Raw, attributes), pattern.Outlasts(earlier, entry):
		return nil
	case pattern.Outlasts(entry, earlier):
		c.size += int64(len(attributes) - len(earlier.Raw))
	default:
		return pollerr.Errorf(pollerr.SelectionFailed, "the key %q appears twice, with different attributes", key)
	}
	c.entries[strings.Clone(key)] = entry // The key may point into the page's text, and would keep all of it in memory.
	taken := slotBytes + len(key)
	if !isShared {
		taken += 2 * len(attributes)
		if len(c.shared) < mostShared {
			c.shared[string(attributes)] = attributes
		}
	}
	if err := c.limits.checkList(len(c.entries), c.size); err != nil {
		return err
	}
	if !c.meter.Add(taken) {
		return errNoRoomForList
	}
	return nil
}
