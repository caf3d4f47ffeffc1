package controller

import (
	"cmp"
	"context"
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
	"github.com/vapmirror/vapmirror/internal/list/param"
	"github.com/vapmirror/vapmirror/internal/operator/mirror"
	"github.com/vapmirror/vapmirror/internal/util/panics"
)

// poller polls one generation of one mirror.
type poller struct {
	shared *pollers
	mirror *v1alpha1.InventoryMirror
	cancel context.CancelFunc
	// now asks for a poll at once, even if the inventory has asked for a pause. soon asks for one when that pause is over.
	now, soon signal

	// The rest is guarded by shared.mu. request and call are the latest poll annotation and status.lastCallAt.
	request string
	call    *metav1.MicroTime
	results pollResults
}

// signal merges all the requests that come before it is next received.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

func (s signal) clear() {
	select {
	case <-s:
	default:
	}
}

var errSuspended = errors.New("polling is suspended by spec.suspend; the lease runs on")

// noteRequests starts a poll if a person or the receiver has asked for one.
func (p *poller) noteRequests(m *v1alpha1.InventoryMirror) {
	if request := m.Annotations[v1alpha1.PollAnnotation]; request != p.request {
		p.request = request
		p.now.raise()
	}
	if call := m.Status.LastCallAt; !call.Equal(p.call) {
		p.call = call.DeepCopy()
		p.soon.raise()
	}
}

func (p *poller) run(ctx context.Context, waitsUntil time.Time) {
	err := p.try(func() error { return p.keepPolling(ctx, waitsUntil) })
	if err != nil { // Only an edit can help, and an edit starts a new poller.
		p.record(ctx, func(results *pollResults) {
			results.Record(mirror.Poll{}, err)
			results.generation, results.request = p.mirror.Generation, ""
		})
	}
}

// keepPolling polls until ctx ends, or returns why the mirror can't be polled at all.
func (p *poller) keepPolling(ctx context.Context, waitsUntil time.Time) error {
	spec := &p.mirror.Spec
	reader, err := inventory.NewReader(spec, p.shared.secrets)
	switch {
	case err != nil:
		return err
	case spec.Suspend:
		return errSuspended
	}
	reader.Share(p.shared.budget)
	defer reader.Close()
	fits, watcher := &fitCheck{spec: spec}, newWatcher(p, reader)

	p.sleep(ctx, waitsUntil.Sub(p.shared.clock.Now()), nil)
	for ctx.Err() == nil {
		began := time.Now()
		due := began.Add(spec.PollInterval())
		err := p.poll(ctx, reader, fits, due)
		stop := watcher.start(ctx, time.Since(began), err)
		if p.sleep(ctx, time.Until(reader.NotBefore()), nil) {
			p.sleep(ctx, time.Until(due), p.soon)
		}
		stop()
	}
	return nil
}

// try returns the error of work. A panic becomes an error too, so that the other mirrors go on.
func (p *poller) try(work func() error) error {
	err := panics.Try(work)
	caught, ok := errors.AsType[*panics.Error](err)
	if !ok {
		return err
	}
	log.Log.Error(err, "recovered from a panic", "mirror", p.mirror.Name, "stack", string(caught.Stack))
	return pollerr.New(pollerr.InternalError, err)
}

// sleep reports whether the whole pause passed. It ends early when ctx ends, or when p.now or orUntil is raised.
func (p *poller) sleep(ctx context.Context, pause time.Duration, orUntil signal) bool {
	select {
	case <-time.After(pause):
		return true
	case <-ctx.Done():
	case <-p.now:
	case <-orUntil:
	}
	return false
}

// poll asks the inventory once, and records the outcome. due is when the schedule has the next poll.
func (p *poller) poll(ctx context.Context, reader *inventory.Reader, fits *fitCheck, due time.Time) error {
	spec, began := &p.mirror.Spec, time.Now()
	p.shared.mu.Lock()
	p.now.clear() // This poll answers every request so far.
	p.soon.clear()
	request, layout := p.request, p.results.layout
	p.shared.mu.Unlock()

	poll := mirror.Poll{Start: p.shared.clock.Now(), Source: inventory.Fingerprint(spec), List: spec.List, Match: spec.Match}
	err := p.try(func() error {
		answer, err := reader.Read(ctx)
		poll.Entries, poll.Age, poll.MinAge = p.shared.interner.intern(p.mirror.Name, answer.Entries), answer.Age, answer.MinAge
		poll.End, poll.Date, poll.Stale, poll.Withdraws = p.shared.clock.Now(), answer.Date, answer.Stale, answer.Withdraws
		poll.DatedByRedirect = answer.DatedByRedirect
		if err != nil {
			return err
		}
		return fits.check(poll.Entries, layout)
	})
	p.record(ctx, func(results *pollResults) {
		results.Record(poll, err)
		results.division = fits.division
		results.generation, results.request, results.waitsUntil = p.mirror.Generation, request, time.Time{}
		if until := reader.NotBefore(); until.After(due) && time.Until(until) > 0 {
			results.waitsUntil = p.shared.clock.Now().Add(time.Until(until))
		}
		p.shared.metrics.observePoll(p.mirror.Name, results.Failure, time.Since(began))
	})
	return err
}

// record changes the results, and asks for a reconcile.
func (p *poller) record(ctx context.Context, change func(*pollResults)) {
	p.shared.mu.Lock()
	defer p.shared.mu.Unlock()
	if ctx.Err() != nil {
		return // A cancelled poll says nothing about the inventory.
	}
	change(&p.results)
	p.shared.queue.Add(reconcile.Request{NamespacedName: types.NamespacedName{Name: p.mirror.Name}})
}

// fitCheck fails a poll whose list couldn't be published whole. It remembers its last answer, which is slow to find.
type fitCheck struct {
	spec     *v1alpha1.InventoryMirrorSpec
	division *division
	err      error
}

func (c *fitCheck) check(entries v1alpha1.Entries, previous param.Layout) error {
	if c.division == nil || !mirror.Same(c.division.Entries, entries) {
		divided := newDivision(param.Content{Kind: c.spec.List, Match: c.spec.Match, Entries: entries}, previous)
		err := cmp.Or(divided.err, mirror.CheckConfigMap(c.spec.ConfigMap, entries))
		c.division, c.err = divided, err // This comes last, so that a check that panics isn't remembered as passed.
	}
	return c.err
}
