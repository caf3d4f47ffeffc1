package controller

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/cluster/serverclock"
	"github.com/vapmirror/vapmirror/internal/inventory"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

// panickingObjects lists one object, except the first time.
type panickingObjects struct{ listed bool }

func (o *panickingObjects) List(_ context.Context, visit func(inventory.Object) error) error {
	if !o.listed {
		o.listed = true
		panic("in a test")
	}
	return visit(inventory.Object{Name: "a", JSON: []byte(`{"metadata": {"name": "a"}}`)})
}

func (*panickingObjects) HasNamespace(context.Context) (bool, error) { return true, nil }

func TestAPanicFailsOnePoll(t *testing.T) {
	m := &v1alpha1.InventoryMirror{}
	m.Spec.MaxStaleness.Duration = time.Hour
	m.Spec.Source.Kubernetes = &v1alpha1.KubernetesSource{APIVersion: "v1", Kind: "Node"}
	reader, err := inventory.NewReader(&m.Spec, nil)
	require.NoError(t, err)
	reader.UseObjects(&panickingObjects{})
	queue, clock := workqueue.NewTyped[reconcile.Request](), &serverclock.Clock{}
	defer queue.ShutDown()
	p := &poller{mirror: m, shared: &pollers{clock: clock, metrics: newMetrics(nil, nil, clock), interner: &interner{}, queue: queue}}
	fits := &fitCheck{spec: &m.Spec}

	require.ErrorContains(t, p.poll(t.Context(), reader, fits, time.Now()), "internal error in controller.(*panickingObjects).List")
	require.Equal(t, string(pollerr.InternalError), failureReason(p.results.Failure))
	require.Nil(t, p.results.Confirmed)

	require.NoError(t, p.poll(t.Context(), reader, fits, time.Now()))
	require.Contains(t, p.results.Confirmed.Entries, "a")
}

func TestAPanicOfTheWatchStartsAPoll(t *testing.T) {
	m := &v1alpha1.InventoryMirror{}
	m.Spec.MaxStaleness.Duration = time.Hour
	queue := workqueue.NewTyped[reconcile.Request]()
	defer queue.ShutDown()
	w := &watcher{poller: &poller{mirror: m, shared: &pollers{queue: queue}}} // It has no source, so watching panics.

	w.awaitNextPoll(t.Context(), false)
	require.ErrorContains(t, w.poller.results.unwatched, "nil pointer dereference")
	require.Positive(t, w.backoff)
}
