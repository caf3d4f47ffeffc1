package cache

import (
	"context"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
)

// View is one request's access to the cache. Kubernetes' code takes an object that it can't read for one that isn't
// there, or passes it to a failure policy. A View remembers each such read, so that the request ends as undecided
// instead of with a verdict based on a guess.
type View struct {
	Cache *Cache

	ctx    context.Context //nolint:containedctx // Listers take no context, and a View lasts one request.
	mu     sync.Mutex
	faults []error
}

type viewKey struct{}

// NewView starts a request. The returned context carries the view through Kubernetes' code.
func (c *Cache) NewView(ctx context.Context) (context.Context, *View) {
	view := &View{Cache: c}
	view.ctx = context.WithValue(ctx, viewKey{}, view)
	return view.ctx, view
}

// noteFailure tells the request that ctx belongs to of a failed read, and returns the error.
func noteFailure(ctx context.Context, err error) error {
	if err != nil {
		if view, ok := ctx.Value(viewKey{}).(*View); ok {
			view.Undecided(err)
		}
	}
	return err
}

// Get returns an object, or nil.
func (v *View) Get(resource kinds.Resource, namespace, name string) Object {
	object, _ := v.Cache.Get(v.ctx, resource, namespace, name) // The context brings a failure back to this view.
	return object
}

// List returns a resource's objects in one namespace or, for "", in all.
func (v *View) List(resource kinds.Resource, namespace string) []Object {
	list, _ := v.Cache.List(v.ctx, resource, namespace) // As in Get.
	return list
}

// ListLabelled returns some ConfigMaps.
func (v *View) ListLabelled(wanted cluster.Labelled) []*corev1.ConfigMap {
	list, _ := v.Cache.ListLabelled(v.ctx, wanted) // As in Get.
	return list
}

// Undecided records a reason why the request can have no verdict. It does nothing if err is nil.
func (v *View) Undecided(err error) {
	if err == nil {
		return
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if !slices.ContainsFunc(v.faults, func(earlier error) bool { return earlier.Error() == err.Error() }) {
		v.faults = append(v.faults, err)
	}
}

// Faults returns what Undecided noted.
func (v *View) Faults() []error {
	v.mu.Lock()
	defer v.mu.Unlock()
	return slices.Clone(v.faults)
}

// As returns the objects that have the type T.
func As[T Object](list []Object) []T {
	typed := make([]T, 0, len(list))
	for _, object := range list {
		if t, ok := object.(T); ok {
			typed = append(typed, t)
		}
	}
	return typed
}
