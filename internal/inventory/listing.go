package inventory

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

// listing is the progress of one poll through its pages.
type listing struct {
	reader   *Reader
	programs *programs
	session  *session
	selector selector
	list     *collector

	cached, fresh pageCache
	// visited and bodies hold digests, of the requests and of the replies.
	visited, bodies map[[sha256.Size]byte]bool

	records, firstRecords, bytes int
	// elements counts what the lists hold from which the records were taken.
	elements int
	// What the inventory announced, or nil.
	total, sequence *int64
	snapshot        *[sha256.Size]byte
	// snapshotNumber is the snapshot's value if that is a number, or else zero.
	snapshotNumber float64
}

func newListing(r *Reader, session *session) *listing {
	list := newCollector(r.limits, r.budget.ceiling)
	return &listing{
		reader: r, programs: r.programs, session: session, list: list,
		selector: selector{programs: r.programs, match: r.match, add: list.add, recordIDs: recordIDs{ceiling: r.budget.ceiling}},
		cached:   r.cache.pages, fresh: pageCache{},
		visited: map[[sha256.Size]byte]bool{}, bodies: map[[sha256.Size]byte]bool{},
	}
}

// close gives back what the poll still holds of the budget.
func (l *listing) close() {
	l.cached.dropAll(l.reader.budget)
	l.fresh.dropAll(l.reader.budget)
}

func (l *listing) readAll(ctx context.Context) error {
	limits := l.reader.limits
	for page := l.firstPage(); page != noMorePages; {
		number, digest := len(l.visited)+1, sha256.Sum256([]byte(page.address+"\n"+page.body))
		switch {
		case l.visited[digest]:
			return pollerr.Errorf(pollerr.Incomplete, "the pages loop: page %d leads back to an earlier one", number-1)
		case number > limits.pages:
			return limits.exceeded("the listing has more than %d pages", limits.pages)
		}
		l.visited[digest] = true

		var err error
		if page, err = l.readPage(ctx, page); err != nil {
			if l.reader.source.Format == v1alpha1.FormatCSV && errors.Is(err, errNoSuchKey) {
				err = fmt.Errorf("%w; the header has no such column: %s", err, layoutHint)
			}
			if pollerr.ReasonOf(err) == pollerr.OutOfMemory {
				return err // The page at which memory runs out may differ on every poll.
			}
			return fmt.Errorf("page %d: %w", number, err)
		}
	}
	if l.total != nil && *l.total != int64(l.records) {
		return pollerr.Errorf(pollerr.Incomplete, "spec.source.paging.total: the inventory announced %d records and gave %d", *l.total, l.records)
	}
	return nil
}

// readPage fetches, checks and selects from one page, and returns the request for the next.
func (l *listing) readPage(ctx context.Context, asked pageRequest) (pageRequest, error) {
	reply, release, err := l.fetch(ctx, asked)
	if err != nil {
		return noMorePages, err
	}
	defer release()
	if l.bytes += len(reply.body); l.bytes > l.reader.limits.pollBytes {
		return noMorePages, l.reader.limits.exceeded("the pages take more than %d MiB in all", l.reader.limits.pollBytes>>20)
	}
	page, err := parse(&l.reader.source, reply, l.programs.meter)
	if err != nil {
		return noMorePages, err
	}
	for _, check := range []func(context.Context, variables) error{l.programs.checkConfirm, l.checkSequence, l.checkTotal, l.checkSnapshot} {
		if err := check(ctx, page); err != nil {
			return noMorePages, err
		}
	}
	records, err := l.selector.addPage(ctx, page)
	if err != nil {
		return noMorePages, err
	}
	if l.records += records; len(l.visited) == 1 {
		l.firstRecords = records
	}
	next, err := l.nextPage(ctx, reply, page, records)
	if next == noMorePages && l.mayBeFull(reply, records) {
		l.fresh.drop(asked, l.reader.budget)
	}
	if err == nil {
		err = l.checkUnpaged(reply.header, page, next == noMorePages)
	}
	// The link or cursor may be as long as the page, and sending it takes copies, which outlast the page's reservation.
	if err == nil {
		err = l.programs.meter.require(2 * int64(len(next.address)+len(next.body)))
	}
	return next, err
}

func (p *programs) checkConfirm(ctx context.Context, page variables) error {
	program := p.confirm
	if program == nil {
		return nil
	}
	confirmed, err := program.evalBool(ctx, variables{"body": page["body"], "headers": page["headers"], "now": time.Now()})
	if err == nil && !confirmed {
		return pollerr.Errorf(pollerr.Incomplete, "%s: is false, so the answer is partial or out of date", program.field)
	}
	return err
}

func (l *listing) checkSequence(ctx context.Context, page variables) error {
	program := l.programs.sequence
	if program == nil || l.sequence != nil {
		return nil
	}
	sequence, err := program.evalInt(ctx, page)
	if last := l.reader.sequence; err == nil && last != nil && sequence < *last {
		return pollerr.Errorf(pollerr.OutOfDate, "%s: the answer is older than the one last confirmed", program.field)
	}
	l.sequence = &sequence
	return err
}

func (l *listing) checkTotal(ctx context.Context, page variables) error {
	program := l.programs.total
	if program == nil {
		return nil
	}
	total, err := program.evalInt(ctx, page)
	if err == nil && l.total != nil && *l.total != total {
		return pollerr.Errorf(pollerr.Incomplete, "%s: the inventory changed while it was listed, from %d records to %d", program.field, *l.total, total)
	}
	l.total = &total
	return err
}

func (l *listing) checkSnapshot(ctx context.Context, page variables) error {
	program := l.programs.snapshot
	if program == nil {
		return nil
	}
	name, err := program.evalName(ctx, page)
	snapshot := sha256.Sum256([]byte(name))
	if err == nil && l.snapshot != nil && *l.snapshot != snapshot {
		return pollerr.Errorf(pollerr.Incomplete, "%s: the inventory changed while it was listed", program.field)
	}
	l.snapshot = &snapshot
	l.snapshotNumber, _ = strconv.ParseFloat(name, 64)
	return err
}
