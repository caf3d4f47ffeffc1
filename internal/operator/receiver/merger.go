package receiver

import (
	"context"
	"sync"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

const (
	// Calls start up to pollBurst polls of a mirror at once, and from then on one each pollPause. More could use
	// up the inventory's own rate limit, and so freeze the list.
	pollBurst, pollPause = 20, 5 * time.Second
	requestTimeout       = 30 * time.Second
)

// merger turns any number of calls into few requests for a poll. The last call is always followed by one.
type merger struct {
	requestPoll func(ctx context.Context, name string) error

	mu     sync.Mutex
	byName map[string]*calls
}

// calls is the state of one mirror's calls.
type calls struct {
	limiter *rate.Limiter
	// pending is true if a call has come since the last request began. running is true while a goroutine runs drain.
	pending, running bool
}

func newMerger(requestPoll func(context.Context, string) error) *merger {
	return &merger{requestPoll: requestPoll, byName: map[string]*calls{}}
}

func (m *merger) add(name string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	c := m.byName[name]
	if c == nil {
		c = &calls{limiter: rate.NewLimiter(rate.Every(pollPause), pollBurst)}
		m.byName[name] = c
	}
	c.pending = true
	if !c.running {
		c.running = true
		go m.drain(name, c)
	}
}

func (m *merger) drain(name string, c *calls) {
	for more := true; more; {
		time.Sleep(c.limiter.Reserve().Delay())
		m.mu.Lock()
		c.pending = false
		m.mu.Unlock()

		m.request(name)

		m.mu.Lock()
		more, c.running = c.pending, c.pending
		m.mu.Unlock()
	}
}

// request gives up after a while. The change then waits for the mirror's interval, as it would with no receiver.
func (m *merger) request(name string) {
	ctx, cancel := context.WithTimeout(context.Background(), requestTimeout)
	defer cancel()
	backoff := wait.Backoff{Duration: 100 * time.Millisecond, Factor: 3, Steps: 6}
	if err := retry.OnError(backoff, func(error) bool { return ctx.Err() == nil }, func() error { return m.requestPoll(ctx, name) }); err != nil {
		log.Log.Error(err, "a call of the receiver couldn't be passed to the leader", "mirror", name)
	}
}
