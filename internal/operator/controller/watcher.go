package controller

import (
	"context"
	"fmt"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/vapmirror/vapmirror/internal/inventory"
	"github.com/vapmirror/vapmirror/internal/inventory/incluster"
)

// Changes start up to changeBurst polls at once, and from then on one each changePause.
const changeBurst, changePause = 20, 500 * time.Millisecond

// watcher brings the next poll of a source inside the cluster forward, when an object changes or something fails.
// It runs only between polls, since it shares the poller's Reader.
type watcher struct {
	poller  *poller
	reader  *inventory.Reader
	source  *incluster.Source
	limiter *rate.Limiter
	// backoff is the pause after the next failure. It starts at zero, since a server ends even a healthy watch after a while.
	backoff time.Duration
	// unwatched is the last recorded reason why the source can't be watched, or nil.
	unwatched error
}

// newWatcher also connects the reader to the cluster. It returns nil for a source with a URL.
func newWatcher(p *poller, reader *inventory.Reader) *watcher {
	spec := p.mirror.Spec.Source.Kubernetes
	if spec == nil {
		return nil
	}
	w := &watcher{poller: p, reader: reader, source: incluster.New(p.shared.cluster, spec), limiter: rate.NewLimiter(rate.Every(changePause), changeBurst)}
	reader.UseObjects(w.source)
	return w
}

// start watches from where a poll has left off, until stop is called.
func (w *watcher) start(ctx context.Context, pollTook time.Duration, pollErr error) (stop func()) {
	if w == nil {
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() {
		rested := time.After(pollTook) // So that a long list keeps the API server busy for at most half of the time.
		w.awaitNextPoll(ctx, pollErr != nil)
		select {
		case <-ctx.Done():
		case <-rested:
			if w.limiter.Wait(ctx) == nil {
				w.poller.soon.raise()
			}
		}
	})
	return func() {
		cancel()
		running.Wait()
	}
}

// awaitNextPoll returns when the next poll should start: an object has changed, or the back-off after a failure has passed.
func (w *watcher) awaitNextPoll(ctx context.Context, pollFailed bool) {
	retry, cancel := context.WithTimeout(ctx, w.backoff)
	defer cancel()
	if pollFailed {
		ctx = retry
	}
	broke := true
	err := w.poller.try(func() error {
		broke = !w.awaitChange(ctx, pollFailed)
		return nil
	})
	if err != nil {
		w.noteUnwatched(ctx, err)
	}
	if broke {
		<-retry.Done()
	}
	// A watch that lasts until the next poll is due has not failed.
	if pollFailed || broke && ctx.Err() == nil {
		w.backoff = min(max(2*w.backoff, time.Second), w.poller.mirror.Spec.PollInterval())
	} else {
		w.backoff = 0
	}
}

// awaitChange reports whether an object changed in a way that bears on the list. If not, the watch has ended.
func (w *watcher) awaitChange(ctx context.Context, pollFailed bool) bool {
	watch, err := w.source.Watch(ctx)
	if pollFailed {
		w.noteUnwatched(ctx, nil) // The condition Ready already reports the failure.
	} else {
		w.noteUnwatched(ctx, err)
	}
	if err != nil {
		return false
	}
	defer watch.Close()
	for {
		object, gone, err := watch.Next()
		if err != nil || w.reader.Affects(ctx, object, gone) {
			return err == nil
		}
	}
}

func (w *watcher) noteUnwatched(ctx context.Context, cause error) {
	if fmt.Sprint(cause) != fmt.Sprint(w.unwatched) {
		w.poller.record(ctx, func(results *pollResults) { w.unwatched, results.unwatched = cause, cause })
	}
}
