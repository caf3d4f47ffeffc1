package controller

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	ctrlmanager "sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/history"
	"github.com/vapmirror/vapmirror/internal/input/cluster/serverclock"
)

// maxUnstored bounds the steps of a mirror that wait while its history can't be written. The oldest give way to a gap.
const maxUnstored = 64

// historian stores the mirrors' histories. It is a controller with its own queue and workers, so a write of its that
// fails or hangs holds up no list.
type historian struct {
	client    client.Client
	live      client.Reader
	clock     *serverclock.Clock
	namespace string

	mutex    sync.Mutex
	journals map[string]journal
	// wake asks for a reconcile. It is nil until the queue exists.
	wake func(name string)
}

// journal is what this process has for one mirror's history.
type journal struct {
	mirror   types.UID
	unstored []history.Step
	// last is the latest step, from which a history that is lost starts again.
	last history.Step
}

func addHistorian(manager ctrlmanager.Manager, clock *serverclock.Clock, namespace string) (*historian, error) {
	h := &historian{client: manager.GetClient(), live: manager.GetAPIReader(), clock: clock, namespace: namespace, journals: map[string]journal{}}
	options := controllerOptions()
	options.MaxConcurrentReconciles = 2
	options.RateLimiter = workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](minBackoff, 30*time.Second)
	return h, builder.ControllerManagedBy(manager).Named("history").
		For(&v1alpha1.InventoryMirror{}).
		Watches(&corev1.ConfigMap{}, handler.EnqueueRequestsFromMapFunc(h.mirrorOf)).
		WatchesRawSource(source.Func(h.start)).
		WithOptions(options).
		Complete(h)
}

func (h *historian) start(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	h.wake = func(name string) { queue.Add(reconcile.Request{NamespacedName: client.ObjectKey{Name: name}}) }
	for name := range h.journals {
		h.wake(name)
	}
	return nil
}

func (h *historian) mirrorOf(_ context.Context, object client.Object) []reconcile.Request {
	name := object.GetAnnotations()[v1alpha1.ListAnnotation]
	if object.GetNamespace() != h.namespace || object.GetName() != history.Name(name) {
		return nil
	}
	return []reconcile.Request{{NamespacedName: client.ObjectKey{Name: name}}}
}

// add queues a step, and waits for nothing.
func (h *historian) add(m *v1alpha1.InventoryMirror, step history.Step) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	var unstored []history.Step
	if j := h.journals[m.Name]; j.mirror == m.UID {
		unstored = j.unstored[max(0, len(j.unstored)+1-maxUnstored):]
	}
	h.journals[m.Name] = journal{mirror: m.UID, unstored: append(slices.Clone(unstored), step), last: step}
	if h.wake != nil {
		h.wake(m.Name)
	}
}

func (h *historian) journalOf(name string) journal {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	return h.journals[name]
}

// done forgets the steps of a journal that was read earlier or, if its mirror is gone, the whole journal.
func (h *historian) done(name string, read journal, isGone bool) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	j, found := h.journals[name]
	switch {
	case !found || j.mirror != read.mirror:
	case isGone:
		delete(h.journals, name)
	default:
		j.unstored = slices.DeleteFunc(slices.Clone(j.unstored), func(step history.Step) bool { return !step.Time.After(read.last.Time) })
		h.journals[name] = j
	}
}

// Reconcile stores a mirror's waiting steps, starts its history again if that is lost, and deletes it once the mirror is gone.
func (h *historian) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	j := h.journalOf(request.Name)
	m, found, err := h.read(ctx, h.client, request.Name)
	if err != nil || isAtRest(j, m, found) {
		return reconcile.Result{}, err
	}
	if m, found, err = h.read(ctx, h.live, request.Name); err != nil {
		return reconcile.Result{}, err
	}
	w := &writer{client: h.client, writeLog: &writeLog{unseen: map[objectKey]string{}}}
	isGone := m == nil || m.UID != j.mirror
	switch {
	case !isGone:
		err = h.store(ctx, w, m, found, j)
	case m == nil && found != nil && history.IsGuarded(found):
		err = w.discard(ctx, found)
	}
	switch {
	case isWriteConflict(err):
		return reconcile.Result{RequeueAfter: minBackoff}, nil
	case err != nil:
		return reconcile.Result{}, fmt.Errorf("writing the history, which no list depends on: %w", err)
	}
	h.done(request.Name, j, isGone)
	return reconcile.Result{}, nil
}

// read returns a mirror and the ConfigMap of its history. Either may be nil.
func (h *historian) read(ctx context.Context, reader client.Reader, name string) (*v1alpha1.InventoryMirror, *corev1.ConfigMap, error) {
	found, err := get[corev1.ConfigMap](ctx, reader, client.ObjectKey{Namespace: h.namespace, Name: history.Name(name)})
	if err != nil {
		return nil, nil, err
	}
	m, err := get[v1alpha1.InventoryMirror](ctx, reader, client.ObjectKey{Name: name})
	return m, found, err
}

func isAtRest(j journal, m *v1alpha1.InventoryMirror, found *corev1.ConfigMap) bool {
	switch {
	case m == nil:
		return j.mirror == "" && found == nil
	case j.mirror == "": // The mirror's first reconcile is yet to come.
		return true
	default:
		_, err := history.Read(found, m.UID)
		return err == nil && len(j.unstored) == 0
	}
}

func (h *historian) store(ctx context.Context, w *writer, m *v1alpha1.InventoryMirror, found *corev1.ConfigMap, j journal) error {
	stored, err := history.Read(found, m.UID)
	isChanged := err != nil
	switch {
	case err == nil:
	case len(j.unstored) > 0 && len(j.unstored[0].Records) > 0:
		stored = history.New(m.UID, j.unstored[0].From, j.unstored[0].Records[0].Time)
	case len(j.unstored) > 0:
		stored = history.New(m.UID, j.unstored[0].From, j.unstored[0].Time)
	default:
		// The next step may be from a reconcile that is under way, so Through must not pass the last one.
		stored = history.New(m.UID, j.last.To, h.clock.Now())
		stored.Through = j.last.Time
	}
	for _, step := range j.unstored {
		isChanged = stored.Append(step) || isChanged
	}
	if !isChanged {
		return nil
	}
	object, err := stored.Object(m.Name, h.namespace)
	if err != nil {
		return err
	}
	switch {
	case found == nil:
	case ptr.Deref(found.Immutable, false) || found.DeletionTimestamp != nil: // Someone else took the name, and an update won't do.
		if err := w.discard(ctx, found); err != nil {
			return err
		}
	default:
		object.ResourceVersion, object.UID = found.ResourceVersion, found.UID
	}
	return w.put(ctx, object)
}
