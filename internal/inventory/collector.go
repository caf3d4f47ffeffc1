package inventory

import (
	"bytes"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory/join"
	"github.com/vapmirror/vapmirror/internal/inventory/memory"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
	"github.com/vapmirror/vapmirror/internal/list/pattern"
)

var errNoRoomForList = pollerr.Errorf(pollerr.OutOfMemory, "the list doesn't fit in the controller's memory; select fewer entries, or %s", memory.RaiseLimit)

// collector holds the entries of one poll, and keeps them within the limits and the memory.
type collector struct {
	limits  limits
	match   v1alpha1.Match
	entries v1alpha1.Entries
	// size is how many bytes the keys and attributes take. Equal attributes count once, since a shard stores them together.
	size int64
	// shared has one copy of each value of the attributes, up to a limit. A long list tends to repeat them.
	shared map[string][]byte
	// meter counts for the whole poll. The Reader's starts anew with each evaluation.
	meter memory.Meter
	// joiner is nil unless records are joined. Until finish, entries has only the first record of each key.
	joiner *join.Joiner
}

func (r *Reader) newCollector() *collector {
	c := &collector{limits: r.limits, match: r.match, entries: v1alpha1.Entries{}, shared: map[string][]byte{}, meter: memory.Meter{Ceiling: r.budget.ceiling}}
	if r.repeats == v1alpha1.RepeatsJoin {
		c.joiner = join.New(maxAttributeBytes)
	}
	return c
}

func (c *collector) add(key string, attributes []byte) error {
	if c.joiner == nil {
		return c.put(key, attributes)
	}
	key = pattern.Fold(c.match, key) // Two spellings of one image are one key.
	if first, repeated := c.entries[key]; repeated {
		growth, err := c.joiner.Add(key, first.Raw, attributes)
		if err != nil {
			return err
		}
		c.size += int64(growth.Text)
		return c.checkRoom(growth.Memory)
	}
	sorted, err := c.joiner.Sorted(attributes)
	if err != nil {
		return err
	}
	return c.put(key, sorted)
}

func (c *collector) put(key string, attributes []byte) error {
	const slotBytes = 128 // A slot is what Go's map takes for an entry when it is half full.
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
		return pollerr.Errorf(pollerr.SelectionFailed, "the key %q appears twice, with different attributes; to join their lists, set spec.select.repeats to Join", key)
	}
	c.entries[strings.Clone(key)] = entry // The key may point into the page's text, and would keep all of it in memory.
	taken := slotBytes + len(key)
	if !isShared {
		taken += c.share(attributes)
	}
	return c.checkRoom(taken)
}

// share offers new attributes to later entries, and returns the memory that they take.
func (c *collector) share(attributes []byte) int {
	const mostShared = 1 << 16
	if len(c.shared) < mostShared {
		c.shared[string(attributes)] = attributes
	}
	return 2 * len(attributes)
}

// finish completes the entries, once every record has been added.
func (c *collector) finish() error {
	if c.joiner != nil {
		return c.storeJoined()
	}
	// Two keys may name the same thing in different ways, and have different attributes.
	if err := pattern.CheckFold(c.match, c.entries); err != nil {
		return pollerr.New(pollerr.SelectionFailed, err)
	}
	return nil
}

func (c *collector) storeJoined() error {
	for key, attributes := range c.joiner.Drain() {
		if shared, isShared := c.shared[string(attributes)]; isShared {
			attributes = shared
		} else if !c.meter.Add(c.share(attributes)) {
			return errNoRoomForList
		}
		c.entries[key] = runtime.RawExtension{Raw: attributes}
	}
	return nil
}

// checkRoom fails if the list is past a limit, or if the memory that it has just taken was too much.
func (c *collector) checkRoom(taken int) error {
	if err := c.limits.checkList(len(c.entries), c.size); err != nil {
		return err
	}
	if !c.meter.Add(taken) {
		return errNoRoomForList
	}
	return nil
}
