package controller

import (
	"context"
	"errors"
	"reflect"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// freshness says how much of a plan comes from live reads. Every level is slower than the one before.
type freshness int

const (
	// allCached is enough to see that nothing needs doing.
	allCached freshness = iota
	// checkpointLive is enough for a write. It reads the checkpoint and the mirror live, and also whatever this process
	// has written that the cache doesn't show yet.
	checkpointLive
	// allLive is for a list whose entries must be found in what is published, where an object that the cache lacks would pass for lost.
	allLive
)

// errNotFresh says that a plan needs the next level of freshness.
var errNotFresh = errors.New("the cache may be behind")

// catchUp brings cached objects of one kind, by their names, up to date with this process's own writes.
func catchUp[T any, P objectOf[T]](ctx context.Context, r *reconciler, m *memo, cached map[string]P, from freshness) (map[string]P, error) {
	for key := range m.unseen {
		if key.kind != reflect.TypeFor[T]() {
			continue
		}
		object, err := caughtUp(ctx, r, m, client.ObjectKey{Namespace: r.namespace, Name: key.name}, cached[key.name], from)
		if err != nil {
			return nil, err
		}
		delete(cached, key.name)
		if object != nil {
			cached[key.name] = object
		}
	}
	return cached, nil
}

// caughtUp returns the cached object, or the live one if the cache doesn't show this process's last write. Either may be nil.
func caughtUp[T any, P objectOf[T]](ctx context.Context, r *reconciler, m *memo, key client.ObjectKey, cached P, from freshness) (P, error) {
	versionOf := func(object P) string {
		if object == nil {
			return goneVersion
		}
		return object.GetResourceVersion()
	}
	written, object := keyIn[T](key.Name), cached
	if version, isUnseen := m.unseen[written]; isUnseen && version != versionOf(cached) && from > allCached {
		var err error
		if object, err = get[T, P](ctx, r.live, key); err != nil {
			return nil, err
		}
		m.unseen[written] = versionOf(object)
	}
	if m.unseen[written] == versionOf(cached) {
		delete(m.unseen, written)
	}
	return object, nil
}

// get returns nil if there is no such object.
func get[T any, P objectOf[T]](ctx context.Context, reader client.Reader, key client.ObjectKey) (P, error) {
	object := P(new(T))
	if err := reader.Get(ctx, key, object, client.UnsafeDisableDeepCopy); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return object, nil
}

// readerFor returns the live reader if a plan is at least as fresh as the least that calls for it.
func (r *reconciler) readerFor(from, least freshness) client.Reader {
	if from >= least {
		return r.live
	}
	return r.client
}
