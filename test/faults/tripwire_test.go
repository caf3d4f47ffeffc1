package faults

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/vapmirror/vapmirror/internal/history"
	"github.com/vapmirror/vapmirror/test/harness"
)

// tripwire sees each of the controllers' requests before the API server does. With it a fault can kill the leader exactly
// between two writes of a list, which a watch would report too late.
type tripwire struct {
	mu    sync.Mutex
	traps []*trap
}

// trap lets some of a mirror's writes pass, from a shard's creation on, and holds the next.
type trap struct {
	mirror           string
	passes           int
	hasBegun         bool
	tripped, release chan struct{}
}

// holds reports whether a trap has caught the request, which must then never reach the API server.
func (w *tripwire) holds(r *http.Request) bool {
	if r.Method == http.MethodGet || !strings.Contains(r.URL.Path, "/namespaces/"+harness.OperatorNamespace+"/") || strings.Contains(r.URL.Path, "/events") {
		return false
	}
	// A new object's name is at the start of the body.
	body := bufio.NewReader(r.Body)
	start, _ := body.Peek(256) // A shorter body is all there.
	r.Body = io.NopCloser(body)
	write := r.URL.Path + string(start)
	if strings.Contains(write, history.Name("")) { // A history is written beside a list's writes, and isn't one of them.
		return false
	}
	caught := w.catch(write)
	if caught != nil {
		close(caught.tripped)
		<-caught.release
	}
	return caught != nil
}

func (w *tripwire) catch(write string) *trap {
	w.mu.Lock()
	defer w.mu.Unlock()
	for i, t := range w.traps {
		t.hasBegun = t.hasBegun || strings.Contains(write, t.mirror+"-shard-")
		if !t.hasBegun || !strings.Contains(write, t.mirror) {
			continue
		}
		if t.passes == 0 {
			w.traps = slices.Delete(w.traps, i, i+1)
			return t
		}
		t.passes--
	}
	return nil
}

// killMidWrite changes a list's length, and kills the leader when it has made some of the writes and not the rest. Odd
// variants kill both controllers, so that the list stays half written for as long as the fault lasts.
func (w *tripwire) killMidWrite(ctx context.Context, f fault, n *tenant, controllers *replicas) error {
	t := &trap{mirror: n.name, passes: 1 + f.variant, tripped: make(chan struct{}), release: make(chan struct{})}
	release := sync.OnceFunc(func() { close(t.release) })
	defer release()
	n.inventory.setBallast(ballasts[f.variant%len(ballasts)])
	w.mu.Lock()
	w.traps = append(w.traps, t)
	w.mu.Unlock()
	select {
	case <-t.tripped:
	case <-time.After(harness.Patience):
		return errors.New("no controller has written the list")
	}
	if f.variant%2 == 0 {
		return controllers.inject(ctx, fault{kind: killLeader})
	}
	controllers.hold(1)
	defer controllers.hold(-1)
	err := controllers.inject(ctx, fault{kind: killBoth})
	release()
	sleep(ctx, f.duration)
	return err
}
