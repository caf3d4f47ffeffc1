package inventory

import (
	"bytes"
	"context"
	"crypto/sha256"
	"io"
	"math"

	"golang.org/x/sync/semaphore"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

const raiseLimit = "raise the controller's memory limit"

// Budget is the memory that the polls of one process share. A page takes its part only after it has
// arrived and gives it back before the next is asked for, so no inventory can hold it by being slow.
type Budget struct {
	// Small pages have a queue of their own, so that they never wait behind large ones.
	small, large lane
	// Nothing waits for the cache. A page that it has no room for is asked for in full next time.
	cache   *semaphore.Weighted
	ceiling ceiling
}

type lane struct {
	*semaphore.Weighted
	size int64
}

func newLane(size int64) lane { return lane{semaphore.NewWeighted(size), size} }

// NewBudget divides a process's memory limit, in bytes. Zero means no limit.
func NewBudget(limit int64) *Budget {
	most := ceiling(limit / 8 * 7) // The rest is for the program's own file, and for what is taken between two checks.
	if limit == 0 {
		limit = math.MaxInt64
	}
	return &Budget{small: newLane(limit / 8), large: newLane(limit / 8 * 3), cache: semaphore.NewWeighted(limit / 16), ceiling: most}
}

// reserve waits its turn for the memory that one page is expected to need. A page that needs more than
// its lane takes all of it, and so is read while no other large page is.
func (b *Budget) reserve(ctx context.Context, cost int64) (release func(), err error) {
	lane := b.large
	if cost <= b.small.size/4 { // No one page may fill this lane.
		lane = b.small
	}
	cost = min(cost, lane.size)
	if !lane.TryAcquire(cost) && lane.Acquire(ctx, cost) != nil {
		return nil, pollerr.Errorf(pollerr.OutOfMemory, "spec.source.timeout passed while the reply waited for memory that other mirrors' pages held; ask for smaller pages, or %s", raiseLimit)
	}
	return func() { lane.Release(cost) }, nil
}

// pageCost estimates the memory that parsing a page takes: for its text and the offsets into it, and for
// the tree that only YAML needs.
func pageCost(format v1alpha1.Format, body *download) (text, tree int64, err error) {
	const separatorBytes, mostFactor = 16, 5
	size := int64(body.size)
	if format == v1alpha1.FormatYAML {
		nodes := yamlCost{}
		if size <= 2*MaxYAMLBytes { // Past that the parser will refuse it unread, even if it is UTF-16.
			_, err = io.Copy(&nodes, body.reader())
		}
		text, tree = 2*size, nodes.bytes+nodes.merged
	} else {
		var count separators
		_, err = io.Copy(&count, body.reader())
		text = min(2*size+separatorBytes*int64(count), mostFactor*size)
	}
	if err != nil {
		return 0, 0, fileFailure(err)
	}
	return text, tree, nil
}

// separators counts the characters that can part two elements, members, rows or lines.
type separators int

func (s *separators) Write(text []byte) (int, error) {
	*s += separators(bytes.Count(text, []byte(",")) + bytes.Count(text, []byte("\n")))
	return len(text), nil
}

// yamlCost estimates the tree that the YAML library builds, from the marks that can begin a node.
type yamlCost struct {
	bytes, merged int64
	previous      byte
}

func (c *yamlCost) Write(text []byte) (int, error) {
	const markBytes = 450 // A key and a value, as nodes and then converted.
	for _, char := range text {
		switch {
		case char == 0: // The other half of a character in UTF-16.
			continue
		case char == ',', char == '[', char == '{', char == '?',
			(c.previous == '-' || c.previous == ':') && (char <= ' ' || char > '~'):
			c.bytes += markBytes
		case char == '<' && c.previous == '<':
			c.merged = 6 * MaxAliasBytes // Each merge copies a map.
		}
		c.previous = char
	}
	return len(text), nil
}

// recordIDs is the set of IDs that one poll has seen. It is the one thing that grows from page to page
// with records that aren't selected.
type recordIDs struct {
	ceiling ceiling
	seen    map[[16]byte]struct{}
}

// add reports whether an ID is new. A poll's first IDs are free, so that a small mirror never fails for want of room.
func (r *recordIDs) add(id string) (bool, error) {
	const batch, batchBytes = 1 << 16, 2 << 20
	digest := sha256.Sum256([]byte(id))
	key := [16]byte(digest[:])
	if _, seen := r.seen[key]; seen {
		return false, nil
	}
	if r.seen == nil {
		r.seen = map[[16]byte]struct{}{}
	} else if len(r.seen)%batch == 0 {
		if r.ceiling.require(batchBytes) != nil {
			return false, pollerr.Errorf(pollerr.OutOfMemory, "spec.source.paging.recordID: there is no memory left to remember more records; ask for fewer, or %s", raiseLimit)
		}
	}
	r.seen[key] = struct{}{}
	return true, nil
}
