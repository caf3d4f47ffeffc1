package controller

import (
	"context"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/cluster/serverclock"
	"github.com/vapmirror/vapmirror/internal/list/param"
)

var (
	mirrorRequest    = reconcile.Request{NamespacedName: client.ObjectKey{Name: testName}}
	configMapRequest = reconcile.Request{NamespacedName: keyOf(&testConfigMap)}
	// historyRequest is in the historian's queue. Its namespace only tells it from mirrorRequest.
	historyRequest = reconcile.Request{NamespacedName: client.ObjectKey{Namespace: "history", Name: testName}}
)

// process is one run of the controller: the real reconciler, with a work queue that the test drives. It reconciles only
// when the real one would, so a deadline or a retry that it doesn't ask for never comes.
type process struct {
	*reconciler
	pollers *pollers
	// due says when each request is next reconciled.
	due map[reconcile.Request]time.Time
	// staleCache is nil while the process's cache is current.
	staleCache snapshot
	crashed    bool
}

func (w *world) newProcess() *process {
	p := &process{due: map[reconcile.Request]time.Time{mirrorRequest: time.Now(), configMapRequest: time.Now(), historyRequest: time.Now()}}
	gate := func(write write, send func() error) error { return w.attempt(p, write, send) }
	cache := func() snapshot {
		if p.staleCache != nil {
			return p.staleCache
		}
		return w.objects
	}
	// Pollers whose lifetime has ended never poll, which leaves that to world.poll.
	ended, end := context.WithCancel(w.ctx())
	end()
	clock := &serverclock.Clock{}
	p.pollers = &pollers{clock: clock, metrics: newMetrics(nil, nil, clock), interner: &interner{}, lifetime: ended, byName: map[string]*poller{}}
	p.reconciler = &reconciler{
		client: w.clientThrough(gate, cache), live: w.admin, events: w, clock: clock, observer: p.pollers, interner: p.pollers.interner,
		divider:   func(content param.Content, previous param.Layout) *division { return w.divider(content, previous) },
		namespace: v1alpha1.DefaultNamespace, configMapNamespaces: []string{allNamespaces},
	}
	p.historian = &historian{
		client: p.client, live: w.admin, clock: clock, namespace: p.namespace, journals: map[string]journal{},
		wake: func(string) { p.due[historyRequest] = time.Now() },
	}
	return p
}

// notice stands in for the controller's watches.
func (p *process) notice(object client.Object) {
	if id := idOf(object); id == historyID || id == mirrorID {
		p.due[historyRequest] = time.Now()
	}
	if idOf(object) != historyID {
		p.due[mirrorRequest] = time.Now()
	}
	if idOf(object) == configMapID {
		p.due[configMapRequest] = time.Now()
	}
}

// next returns the request that is due first, if one is due by then.
func (p *process) next(by time.Time) (first reconcile.Request, found bool) {
	for _, request := range []reconcile.Request{historyRequest, configMapRequest, mirrorRequest} {
		if at, queued := p.due[request]; queued && !at.After(by) {
			first, found, by = request, true, at
		}
	}
	return first, found
}

// reconcile runs one reconcile, and queues the next if it asks for one.
func (w *world) reconcile(p *process, request reconcile.Request) {
	delete(p.due, request)
	run := p.Reconcile
	switch request {
	case configMapRequest:
		run = p.narrowAbandoned
	case historyRequest:
		run = p.historian.Reconcile
	}
	result, err := run(log.IntoContext(w.ctx(), logr.New(recordSink{w: w})), request)
	if err != nil {
		require.NotNil(w.t, w.fault, "a reconcile failed with no fault: %v", err)
		result.RequeueAfter = w.fault.backoff()
	}
	if _, queued := p.due[request]; !queued && result.RequeueAfter > 0 {
		p.due[request] = time.Now().Add(result.RequeueAfter)
	}
}

// maxReconciles is far more than any one step of a story takes.
const maxReconciles = 100

// wait lets time pass, with the controller running.
func (w *world) wait(d time.Duration) {
	end := time.Now().Add(d)
	for range maxReconciles {
		w.runKubernetes()
		p, by := w.leader, later(end, time.Now()) // A change of leader takes time of its own.
		request, found := p.next(by)
		if fires, has := w.nextTimerEnd(); has && !fires.After(by) && (!found || fires.Before(p.due[request])) {
			time.Sleep(time.Until(fires))
			continue
		}
		if !found {
			time.Sleep(time.Until(end))
			w.requireNothingOverdue()
			return
		}
		time.Sleep(time.Until(p.due[request]))
		if w.timersWin {
			w.runKubernetes()
		}
		w.reconcile(p, request)
		w.recoverFromFault(p)
	}
	require.Fail(w.t, "the controller never comes to rest", "its last writes: %v", w.writes[max(0, len(w.writes)-10):])
}
