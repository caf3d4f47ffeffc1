// Package paging finds the next page of a listing, and checks that the pages together are the whole list.
package paging

import (
	"context"
	"crypto/sha256"
	"net/url"
	"slices"
	"strconv"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory/expression"
	"github.com/vapmirror/vapmirror/internal/inventory/fetch"
	"github.com/vapmirror/vapmirror/internal/inventory/page"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

// Done stands in place of the next request when there are no more pages.
var Done fetch.Request

// Pager follows the pages of one poll. Call Check and then Next for each page, and CheckTotal after the last.
type Pager struct {
	source   *v1alpha1.Source
	first    *url.URL
	programs *expression.Programs
	route    *route

	// pages and records count what has been read, and firstRecords what the first page held.
	pages, records, firstRecords int
	// elements counts the elements of the lists that select.items took the records from. It differs
	// from records if that expression filters or flattens them.
	elements int
	// bodies holds a digest of each page, to notice a server that ignores the offset.
	bodies map[[sha256.Size]byte]bool

	// total and snapshot are what the inventory announced on earlier pages, or nil.
	total    *int64
	snapshot *[sha256.Size]byte
	// snapshotNumber is the snapshot's value if that is a number, or else zero.
	snapshotNumber float64
}

// New returns a Pager for a source whose parsed URL is first.
func New(source *v1alpha1.Source, first *url.URL, programs *expression.Programs) (*Pager, error) {
	items, err := programs.Items.Syntax()
	if err != nil {
		return nil, pollerr.Errorf(pollerr.InvalidSpec, "%s: %w", programs.Items.Field, err)
	}
	if decodesBase64(items) && !knowsItsEnd(source.Paging) {
		return nil, pollerr.Errorf(pollerr.InvalidSpec, "%s: text in base64 isn't searched for signs of a further page; %s", programs.Items.Field, pagingAdvice)
	}
	return &Pager{source: source, first: first, programs: programs, route: routeOf(items), bodies: map[[sha256.Size]byte]bool{}}, nil
}

// Check fails if a page shows that the inventory has changed since the page before it.
func (p *Pager) Check(ctx context.Context, parsed page.Page) error {
	if err := p.checkSameTotal(ctx, parsed); err != nil {
		return err
	}
	return p.checkSameSnapshot(ctx, parsed)
}

// Next counts a page that held so many records, and returns the request for the one after it, or Done.
func (p *Pager) Next(ctx context.Context, reply *fetch.Reply, parsed page.Page, records int) (fetch.Request, error) {
	p.pages++
	p.records += records
	if p.pages == 1 {
		p.firstRecords = records
	}
	next, err := p.nextPage(ctx, reply, parsed, records)
	if err != nil {
		return Done, err
	}
	return next, p.checkUnpaged(reply.Header, parsed, next == Done)
}

// CheckTotal fails unless the pages held as many records as the inventory announced.
func (p *Pager) CheckTotal() error {
	if p.total != nil && *p.total != int64(p.records) {
		return pollerr.Errorf(pollerr.Incomplete, "spec.source.paging.total: the inventory announced %d records and gave %d", *p.total, p.records)
	}
	return nil
}

// MayBeFull reports whether the last page may hold as many records as a page can. One more record would then
// add a page after it, and leave its own body and ETag as they are.
func (p *Pager) MayBeFull(reply *fetch.Reply, records int) bool {
	if p.pages > 1 && records >= p.firstRecords {
		return true
	}
	// A parameter such as per_page=100 reveals the size of a full page.
	for _, values := range reply.URL.Query() {
		if slices.Contains(values, strconv.Itoa(records)) {
			return true
		}
	}
	return false
}

func (p *Pager) checkSameTotal(ctx context.Context, parsed page.Page) error {
	program := p.programs.Total
	if program == nil {
		return nil
	}
	total, err := program.EvalInt(ctx, parsed.Variables())
	if err == nil && p.total != nil && *p.total != total {
		return pollerr.Errorf(pollerr.Incomplete, "%s: the inventory changed while it was listed, from %d records to %d", program.Field, *p.total, total)
	}
	p.total = &total
	return err
}

func (p *Pager) checkSameSnapshot(ctx context.Context, parsed page.Page) error {
	program := p.programs.Snapshot
	if program == nil {
		return nil
	}
	name, err := program.EvalID(ctx, parsed.Variables())
	snapshot := sha256.Sum256([]byte(name))
	if err == nil && p.snapshot != nil && *p.snapshot != snapshot {
		return pollerr.Errorf(pollerr.Incomplete, "%s: the inventory changed while it was listed", program.Field)
	}
	p.snapshot = &snapshot
	p.snapshotNumber, _ = strconv.ParseFloat(name, 64)
	return err
}
