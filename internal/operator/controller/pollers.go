package controller

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/cluster/serverclock"
	"github.com/vapmirror/vapmirror/internal/inventory"
	"github.com/vapmirror/vapmirror/internal/inventory/auth"
	"github.com/vapmirror/vapmirror/internal/list/param"
	"github.com/vapmirror/vapmirror/internal/operator/mirror"
)

// pollers runs one goroutine per mirror, and asks for a reconcile after each poll.
type pollers struct {
	secrets  auth.Secrets
	cluster  rest.Interface
	clock    *serverclock.Clock
	metrics  *metrics
	interner *interner
	budget   *inventory.Budget

	mu sync.Mutex
	// lifetime and queue belong to the controller, which only the leader starts.
	lifetime context.Context //nolint:containedctx // Pollers outlive the reconcile that starts them.
	queue    workqueue.TypedInterface[reconcile.Request]
	byName   map[string]*poller
	// inherited is what this process saw before etcd was restored, by the mirror's UID. The restored checkpoint may
	// lack a withdrawal, and the inventory may not answer now.
	inherited map[types.UID]mirror.Observed
}

type pollResults struct {
	mirror.Observed
	// generation is the mirror's generation when the latest finished poll began.
	generation int64
	// request is the poll annotation's value when the latest finished poll began.
	request string
	// waitsUntil is when the next poll starts, if the inventory has put it off. Otherwise it is zero.
	waitsUntil time.Time
	// unwatched says why a source inside the cluster can't be watched, or is nil.
	unwatched error
	// checkpoint is the last one that this process stored or found up to date, in case it is deleted.
	checkpoint *v1alpha1.Checkpoint
	// layout is that of the checkpoint's shards, and division that of the latest answer. It saves a reconcile the same work.
	layout   param.Layout
	division *division
}

func (p *pollers) start(ctx context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.lifetime, p.queue, p.byName = ctx, queue, map[string]*poller{}
	return nil
}

// ensure has the mirror polled under its newest spec, and returns what has been seen so far.
func (p *pollers) ensure(m *v1alpha1.InventoryMirror) pollResults {
	p.mu.Lock()
	defer p.mu.Unlock()

	results := pollResults{Observed: mirror.Observed{Since: p.clock.Now()}, waitsUntil: inheritedWait(m)}
	if observed, found := p.inherited[m.UID]; found {
		results.Observed = observed
		delete(p.inherited, m.UID)
	}
	if running := p.byName[m.Name]; running != nil {
		if running.mirror.UID == m.UID {
			if running.mirror.Generation >= m.Generation {
				running.noteRequests(m)
				return running.results
			}
			results = running.results
			results.waitsUntil, results.unwatched = time.Time{}, nil // The edit may have mended either.
		}
		running.cancel()
	}
	ctx, cancel := context.WithCancel(p.lifetime)
	next := &poller{
		shared: p, mirror: m.DeepCopy(), cancel: cancel, now: newSignal(), soon: newSignal(),
		request: m.Annotations[v1alpha1.PollAnnotation], call: m.Status.LastCallAt.DeepCopy(), results: results,
	}
	p.byName[m.Name] = next
	go next.run(ctx, results.waitsUntil)
	return results
}

// observations returns what has been seen of each inventory, for the pollers that take over from these.
func (p *pollers) observations() map[types.UID]mirror.Observed {
	p.mu.Lock()
	defer p.mu.Unlock()
	all := map[types.UID]mirror.Observed{}
	maps.Copy(all, p.inherited)
	for _, running := range p.byName {
		observed := running.results.Observed
		observed.Finished = false // The restored mirror may have an earlier spec, which is yet to be polled.
		all[running.mirror.UID] = observed
	}
	return all
}

// remember keeps a mirror's stored checkpoint for as long as the mirror is polled.
func (p *pollers) remember(name string, checkpoint *v1alpha1.Checkpoint, layout param.Layout) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if running := p.byName[name]; running != nil {
		running.results.checkpoint, running.results.layout = checkpoint, layout
		if latest := running.results.Confirmed; checkpoint != nil && latest != nil && mirror.Same(latest.Entries, checkpoint.Entries) {
			running.results.Earlier = nil // It is only needed while a guard holds the latest poll back, and it may be large.
		}
	}
}

func (p *pollers) stop(name string) {
	p.interner.forget(name)
	p.mu.Lock()
	defer p.mu.Unlock()
	if running := p.byName[name]; running != nil {
		running.cancel()
		delete(p.byName, name)
		p.metrics.forget(name)
	}
}

// secretChanged polls at once every mirror that names the Secret. It returns no requests, since
// each poll triggers a reconcile when it ends.
func (p *pollers) secretChanged(_ context.Context, secret client.Object) []reconcile.Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	names := func(ref v1alpha1.SecretKeyRef) bool { return ref.Name == secret.GetName() }
	for _, running := range p.byName {
		if slices.ContainsFunc(running.mirror.Spec.Source.SecretRefs(), names) {
			running.now.raise()
		}
	}
	return nil
}
