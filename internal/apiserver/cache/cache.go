// Package cache is what an API server would have in its caches when a request arrives: the objects of
// a cluster.State, read when first needed and brought into their stored form.
package cache

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/vapmirror/vapmirror/internal/apiserver/codec"
	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/util/memo"
)

// Object is any Kubernetes object.
type Object interface {
	runtime.Object
	metav1.Object
}

// Cache has three layers. From the top they are the Changes of a run, the state, and the objects that every cluster
// starts with. It never changes once it is built, and is safe for concurrent use. The objects that it returns are
// shared.
type Cache struct {
	cluster.About
	State   cluster.State
	Catalog *kinds.Catalog
	// Emulated is the Kubernetes version that the server is taken to run.
	Emulated kinds.Minor

	added   map[schema.GroupKind]objects
	removed map[key]bool
	cleared []cluster.Labelled
	// labelled remembers this cache's own answers, since each request asks for its lookups' params.
	labelled *memo.Map[cluster.Labelled, []*corev1.ConfigMap]
	// The next three remember what was read from the state, for this cache and those derived from it.
	labelledInState *memo.Map[cluster.Labelled, objects]
	lists           *memo.Map[key, objects]
	gets            *memo.Map[key, Object]
	codecs          *memo.Map[schema.GroupKind, codec.Codec]
	client          func() kubernetes.Interface
}

// ReadError is a failure to read from the state.
type ReadError struct {
	// What is the read that failed, such as "listing limitranges".
	What string
	Err  error
}

func (e *ReadError) Error() string { return e.What + ": " + e.Err.Error() }

func (e *ReadError) Unwrap() error { return e.Err }

type objects map[types.NamespacedName]Object

type key struct {
	resource        schema.GroupVersionResource
	namespace, name string
}

func nameOf(object Object) types.NamespacedName {
	return types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetName()}
}

// New returns the cache of a state, on a server of the given version.
func New(ctx context.Context, state cluster.State, version kinds.Minor) (*Cache, error) {
	c := &Cache{
		About: state.About(), State: state, Emulated: version, added: map[schema.GroupKind]objects{}, removed: map[key]bool{},
		lists: &memo.Map[key, objects]{}, gets: &memo.Map[key, Object]{}, codecs: &memo.Map[schema.GroupKind, codec.Codec]{},
		labelled: &memo.Map[cluster.Labelled, []*corev1.ConfigMap]{}, labelledInState: &memo.Map[cluster.Labelled, objects]{},
	}
	c.client = sync.OnceValue(c.newClient)
	return c, c.buildCatalog(ctx)
}

// Get returns an object, or nil if there is none. A failure also reaches the View in ctx, if there is one.
func (c *Cache) Get(ctx context.Context, resource kinds.Resource, namespace, name string) (Object, error) {
	object, err := c.given(ctx, resource, namespace, name)
	if object != nil || err != nil || c.removed[key{resource.GVR(), namespace, name}] {
		return object, noteFailure(ctx, err)
	}
	return c.implied(resource, types.NamespacedName{Namespace: namespace, Name: name}), nil
}

// LacksNamespace reports whether an incomplete state lacks a namespace. It is then assumed to exist, but its labels are
// unknown.
func (c *Cache) LacksNamespace(ctx context.Context, name string) bool {
	if name == "" || c.Complete() {
		return false
	}
	object, err := c.given(ctx, kinds.Namespaces, "", name)
	return object == nil && noteFailure(ctx, err) == nil
}

// given returns an object from the changes or the state, or nil. Unlike Get, it assumes none to exist.
func (c *Cache) given(ctx context.Context, resource kinds.Resource, namespace, name string) (Object, error) {
	wanted := types.NamespacedName{Namespace: namespace, Name: name}
	if object := c.added[resource.GroupKind()][wanted]; object != nil {
		return c.inVersion(ctx, resource, object)
	}
	if c.removed[key{resource.GVR(), namespace, name}] {
		return nil, nil //nolint:nilnil // Absence is an answer.
	}
	stored, err := c.gets.Get(key{resource.GVR(), namespace, name}, func() (Object, error) {
		if c.lists.Has(key{resource: resource.GVR()}) {
			if all, err := c.stateList(ctx, resource, ""); err == nil {
				return all[wanted], nil
			}
		}
		return c.Stored(ctx, resource, namespace, name)
	})
	if stored == nil || c.isGone(resource, stored) {
		return nil, err
	}
	return stored, nil
}

// Stored returns the caller's own copy of what the state itself holds, or nil.
func (c *Cache) Stored(ctx context.Context, resource kinds.Resource, namespace, name string) (Object, error) {
	object, err := c.State.Get(ctx, resource, namespace, name)
	if apierrors.IsNotFound(err) {
		return nil, nil //nolint:nilnil // Absence is an answer.
	}
	if err != nil {
		return nil, &ReadError{What: "reading " + resource.String(), Err: err}
	}
	return c.Normalize(ctx, resource, object)
}

// List returns a resource's objects, sorted by name, in one namespace or, for "", in all.
// A failure also reaches the View in ctx, if there is one.
func (c *Cache) List(ctx context.Context, resource kinds.Resource, namespace string) ([]Object, error) {
	stored, err := c.stateList(ctx, resource, namespace)
	if err != nil {
		return nil, noteFailure(ctx, err)
	}
	all := objects{}
	added := c.added[resource.GroupKind()]
	for _, layer := range []objects{c.bootstrap(resource), stored, added} {
		for name, object := range layer {
			if (namespace == "" || name.Namespace == namespace) && (added[name] != nil || !c.isGone(resource, object)) {
				if all[name], err = c.inVersion(ctx, resource, object); err != nil {
					return nil, noteFailure(ctx, err)
				}
			}
		}
	}
	return slices.SortedFunc(maps.Values(all), func(a, b Object) int {
		return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
	}), nil
}

func (c *Cache) stateList(ctx context.Context, resource kinds.Resource, namespace string) (objects, error) {
	return c.lists.Get(key{resource: resource.GVR(), namespace: namespace}, func() (objects, error) {
		found := objects{}
		err := c.State.List(ctx, resource, namespace, func(page []runtime.Object) error { return c.collect(ctx, resource, page, found) })
		// A kind that only an added CRD defines has no objects in the cluster yet.
		if err != nil && !apierrors.IsNotFound(err) {
			return nil, &ReadError{What: "listing " + resource.String(), Err: err}
		}
		return found, nil
	})
}

// collect adds a page of the state's objects to those that were found.
func (c *Cache) collect(ctx context.Context, resource kinds.Resource, page []runtime.Object, found objects) error {
	for _, raw := range page {
		object, err := c.Normalize(ctx, resource, raw)
		if err != nil {
			return err
		}
		found[nameOf(object)] = object
	}
	return nil
}

// Normalize returns an object of the state as the server would serve it, in the resource's version.
func (c *Cache) Normalize(ctx context.Context, resource kinds.Resource, object runtime.Object) (Object, error) {
	if c.Origin == cluster.OriginCluster && !codec.IsBuiltin(resource.GVK()) {
		return AsObject(object, nil) // The server has already normalized it, so no right to read the CRD is needed.
	}
	kindCodec, err := c.Codec(ctx, resource)
	if err != nil {
		return nil, err
	}
	if object, err = kindCodec.Adopt(object); err != nil {
		return nil, err
	}
	if c.Origin != cluster.OriginCluster {
		// Conversion also normalizes: it is what moves a Secret's stringData into its data.
		if object, err = kindCodec.ToHub(object); err != nil {
			return nil, err
		}
	}
	return AsObject(codec.To(kindCodec, object, resource.GVK()))
}

func (c *Cache) inVersion(ctx context.Context, resource kinds.Resource, object Object) (Object, error) {
	if object.GetObjectKind().GroupVersionKind() == resource.GVK() {
		return object, nil
	}
	kindCodec, err := c.Codec(ctx, resource)
	if err != nil {
		return nil, err
	}
	return AsObject(codec.To(kindCodec, object.DeepCopyObject(), resource.GVK()))
}

// AsObject takes the two results of a conversion, and returns the object as an Object.
func AsObject(object runtime.Object, err error) (Object, error) {
	if err != nil {
		return nil, err
	}
	withMetadata, ok := object.(Object)
	if !ok {
		return nil, fmt.Errorf("a %T has no metadata", object)
	}
	return withMetadata, nil
}
