package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"
)

// DefaultTimeout is the time after which an API server with default flags ends a request itself.
const DefaultTimeout = time.Minute

// ErrNoAnswer is the cause of every request's failure once the server has been given up on.
var ErrNoAnswer = errors.New("the API server stopped answering")

// SetTimeout limits each request made with the config, from connecting to the last byte of the answer.
// After the first that runs out of time all others fail at once, so that a dead server costs the limit
// once and not for each object. A limit of 0 means none.
//
// It replaces config.Timeout, which would also count the waits that a busy server asks for between retries.
func SetTimeout(config *rest.Config, limit time.Duration) {
	config.Timeout = 0
	if limit == 0 {
		return
	}
	shared := &watchdog{limit: limit}
	shared.alive, shared.cancel = context.WithCancelCause(context.Background())
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return timedTransport{shared, next} })
}

// watchdog decides when to give up on a server.
type watchdog struct {
	limit time.Duration
	// alive is cancelled, with the reason, when the server is given up on.
	alive  context.Context //nolint:containedctx // It stands for the server, and outlives each request.
	cancel context.CancelCauseFunc
	// failingSince is when requests began to fail without an answer. It is nil after an answer.
	failingSince atomic.Pointer[time.Time]
}

func (w *watchdog) giveUp(detail string) {
	w.cancel(fmt.Errorf("%w: %s (--request-timeout is %s)", ErrNoAnswer, detail, w.limit))
}

// failed takes note of a request that got no answer. Connecting and the TLS handshake have shorter limits of their own,
// and client-go retries a dropped connection for ten seconds. So requests can keep failing without any one of them
// reaching our limit, and every object would wait in turn. To prevent that, it gives up at the first such timeout, or
// once requests have failed for as long as the limit.
func (w *watchdog) failed(err error) {
	now := time.Now()
	w.failingSince.CompareAndSwap(nil, &now)
	if since := w.failingSince.Load(); utilnet.IsTimeout(err) || since != nil && now.Sub(*since) >= w.limit {
		w.giveUp(err.Error())
	}
}

// explain replaces the error of a request that the watchdog ended with the reason for that.
func (w *watchdog) explain(err error) error {
	if cause := context.Cause(w.alive); cause != nil {
		return cause
	}
	return err
}

type timedTransport struct {
	*watchdog
	next http.RoundTripper
}

func (t timedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if cause := context.Cause(t.alive); cause != nil {
		return nil, cause
	}
	ctx, cancel := context.WithCancel(request.Context())
	detach := context.AfterFunc(t.alive, cancel)
	timer := time.AfterFunc(t.limit, func() { t.giveUp("a request for " + request.URL.Path + " ran out of time") })
	finish := func() {
		timer.Stop()
		detach()
		cancel()
	}
	response, err := t.next.RoundTrip(request.WithContext(ctx))
	if err != nil {
		finish()
		if request.Context().Err() == nil {
			t.failed(err)
		}
		return nil, t.explain(err)
	}
	t.failingSince.Store(nil)
	response.Body = timedBody{response.Body, t.watchdog, finish}
	return response, nil
}

// timedBody keeps a request's timer running until its body is closed.
type timedBody struct {
	io.ReadCloser
	watchdog *watchdog
	finish   func()
}

func (b timedBody) Read(into []byte) (int, error) {
	n, err := b.ReadCloser.Read(into)
	if err != nil && !errors.Is(err, io.EOF) {
		err = b.watchdog.explain(err)
	}
	return n, err
}

func (b timedBody) Close() error {
	defer b.finish()
	return b.ReadCloser.Close()
}
