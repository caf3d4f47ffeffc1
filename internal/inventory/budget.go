package inventory

import (
	"context"
	"io"
	"math"

	"golang.org/x/sync/semaphore"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory/fetch"
	"github.com/vapmirror/vapmirror/internal/inventory/memory"
	"github.com/vapmirror/vapmirror/internal/inventory/page"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

// Budget is the memory that the polls of one process share. A page takes its part only after it has
// arrived and gives it back before the next is asked for, so no inventory can hold it by being slow.
type Budget struct {
	// Small pages have a queue of their own, so that they never wait behind large ones.
	small, large lane
	// cache is the room for pages that are stored for their ETags. Nothing waits for it: a page that doesn't fit is
	// asked for in full next time.
	cache   *semaphore.Weighted
	ceiling memory.Ceiling
}

// lane is a queue of pages that together may reserve size bytes.
type lane struct {
	*semaphore.Weighted
	size int64
}

func newLane(size int64) lane { return lane{semaphore.NewWeighted(size), size} }

// NewBudget divides a process's memory limit, in bytes. Zero means no limit.
func NewBudget(limit int64) *Budget {
	ceiling := memory.Ceiling(limit / 8 * 7) // The rest is for the program's own file, and for what is taken between two checks.
	if limit == 0 {
		limit = math.MaxInt64
	}
	return &Budget{small: newLane(limit / 8), large: newLane(limit / 8 * 3), cache: semaphore.NewWeighted(limit / 16), ceiling: ceiling}
}

// load waits until there is room to parse a reply, and brings its body into memory. The caller calls release
// when it has done with the page.
func (b *Budget) load(ctx context.Context, format v1alpha1.Format, reply *fetch.Reply) (release func(), err error) {
	var text, tree int64
	err = reply.Peek(func(body *io.SectionReader) (err error) {
		text, tree, err = page.Cost(format, body)
		return err
	})
	if err != nil {
		return nil, err
	}
	if release, err = b.reserve(ctx, text+tree); err != nil {
		return nil, err
	}
	// Only the text must fit now. The estimate of a YAML tree is rough, so the tree is measured as it grows.
	meter := memory.Meter{Ceiling: b.ceiling}
	if err = meter.Require(text); err == nil {
		err = reply.Load()
	}
	if err != nil {
		release()
		return nil, err
	}
	return release, nil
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
		return nil, pollerr.Errorf(pollerr.OutOfMemory, "spec.source.timeout passed while the reply waited for memory that other mirrors' pages held; ask for smaller pages, or %s", memory.RaiseLimit)
	}
	return func() { lane.Release(cost) }, nil
}
