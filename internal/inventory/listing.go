package inventory

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory/expression"
	"github.com/vapmirror/vapmirror/internal/inventory/fetch"
	"github.com/vapmirror/vapmirror/internal/inventory/page"
	"github.com/vapmirror/vapmirror/internal/inventory/paging"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
	"github.com/vapmirror/vapmirror/internal/inventory/selection"
)

// listing is the progress of one poll through the pages of a source that has a URL.
type listing struct {
	*Reader
	session  *fetch.Session
	pager    *paging.Pager
	selector *selection.Selector

	// bytes is the size of the pages so far.
	bytes int
	// newSequence is the first page's value of spec.source.sequence, or nil.
	newSequence *int64
}

func (r *Reader) readPages(ctx context.Context) (Answer, error) {
	pager, err := paging.New(r.source, r.client.URL(), r.programs)
	if err != nil {
		return Answer{}, err
	}
	session, err := r.client.Open(ctx, r.budget.cache)
	if err != nil {
		return Answer{}, err
	}
	defer session.Close()

	list := r.newCollector()
	l := &listing{Reader: r, session: session, pager: pager, selector: r.newSelector(list.add)}
	if err := l.readAll(ctx); err != nil {
		return Answer{}, session.Redact(err)
	}
	if err := list.finish(); err != nil {
		return Answer{}, session.Redact(err)
	}
	ages := session.Ages()
	answer := Answer{
		Entries: list.entries, Age: ages.Greatest, MinAge: ages.Least,
		Date: ages.Date, DatedByRedirect: ages.DatedByRedirect, Stale: ages.StaleMark != "",
	}
	if err := r.checkMinEntries(answer.Entries); err != nil {
		return answer, err
	}
	if answer.Stale {
		answer.Withdraws = true
		return answer, pollerr.Errorf(pollerr.OutOfDate, "a cache marked its copy as stale, in the header %.64s; "+
			"the inventory behind it may be down, or the cache answers before it revalidates", ages.StaleMark)
	}
	session.Confirm()
	r.sequence = l.newSequence
	return answer, nil
}

func (l *listing) readAll(ctx context.Context) error {
	visited := map[[sha256.Size]byte]bool{}
	for request := l.pager.First(); request != paging.Done; {
		number := len(visited) + 1
		digest := sha256.Sum256([]byte(request.URL + "\n" + request.Body))
		switch {
		case visited[digest]:
			return pollerr.Errorf(pollerr.Incomplete, "the pages loop: page %d leads back to an earlier one", number-1)
		case number > l.limits.pages:
			return pollerr.Errorf(pollerr.TooLarge, "the listing has more than %d pages", l.limits.pages)
		}
		visited[digest] = true

		var err error
		if request, err = l.readPage(ctx, request); err != nil {
			if l.source.Format == v1alpha1.FormatCSV && errors.Is(err, expression.ErrNoSuchKey) {
				err = fmt.Errorf("%w; the header has no such column: %s", err, page.CSVLayoutHint)
			}
			return pollerr.At(fmt.Sprintf("page %d", number), err)
		}
	}
	return l.pager.CheckTotal()
}

// readPage fetches one page, selects from it, and returns the request for the next.
func (l *listing) readPage(ctx context.Context, request fetch.Request) (fetch.Request, error) {
	reply, err := l.session.Get(ctx, request)
	if err != nil {
		return paging.Done, err
	}
	defer reply.Close()
	release, err := l.budget.load(ctx, l.source.Format, reply)
	if err != nil {
		return paging.Done, err
	}
	defer release()

	parsed, err := l.parseAndCheck(ctx, reply)
	if err != nil {
		return paging.Done, err
	}
	records, err := l.selector.AddPage(ctx, parsed)
	if err != nil {
		return paging.Done, err
	}
	next, err := l.pager.Next(ctx, reply, parsed, records)
	if err != nil {
		return paging.Done, err
	}
	// A full last page isn't stored. If a page is added after it, its 304 need not carry the new Link header.
	if next != paging.Done || !l.pager.MayBeFull(reply, records) {
		l.session.Store(reply)
	}
	// The link or cursor may be as long as the page. Sending it makes copies, after the page's reservation has ended.
	return next, l.meter.Require(2 * int64(len(next.URL)+len(next.Body)))
}

func (l *listing) parseAndCheck(ctx context.Context, reply *fetch.Reply) (page.Page, error) {
	l.bytes += len(reply.Text)
	if l.bytes > l.limits.pollBytes {
		return page.Page{}, pollerr.Errorf(pollerr.TooLarge, "the pages take more than %d MiB in all", l.limits.pollBytes>>20)
	}
	parsed, err := page.Parse(l.source, l.programs.KeyFields(), page.Raw{Text: reply.Text, Header: reply.Header, Unframed: reply.Unframed}, l.meter)
	if err != nil {
		return page.Page{}, err
	}
	for _, check := range []func(context.Context, page.Page) error{l.checkConfirm, l.checkSequence, l.pager.Check} {
		if err := check(ctx, parsed); err != nil {
			return page.Page{}, err
		}
	}
	return parsed, nil
}

// checkSequence fails if the first page is older than that of the last confirmed answer.
func (l *listing) checkSequence(ctx context.Context, parsed page.Page) error {
	program := l.programs.Sequence
	if program == nil || l.newSequence != nil {
		return nil
	}
	sequence, err := program.EvalInt(ctx, parsed.Variables())
	if err != nil {
		return err
	}
	if l.sequence != nil && sequence < *l.sequence {
		return pollerr.Errorf(pollerr.OutOfDate, "%s: the answer is older than the one last confirmed", program.Field)
	}
	l.newSequence = &sequence
	return nil
}
