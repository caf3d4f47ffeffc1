package cache

import (
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/util/memo"
)

// Changes are what a run pretends is different from the state, such as policies that aren't installed yet, or the
// objects of its input.
type Changes struct {
	// Add are objects that count as stored, each in place of any other of its name. Adding a CRD makes its kind served.
	Add []Object
	// Guess are kinds that are known only from an object of them. Each is served, unless Kubernetes or a CRD describes
	// it.
	Guess  []kinds.Resource
	Remove []Reference
	// Clear removes ConfigMaps by their label, before any object is added. The state is then not asked for them.
	Clear []cluster.Labelled
	// Time, if set, is when requests are taken to be made.
	Time time.Time
}

// Reference names one object.
type Reference struct {
	Resource        kinds.Resource
	Namespace, Name string
}

// IsEmpty reports whether the changes change nothing.
func (c Changes) IsEmpty() bool {
	return len(c.Add)+len(c.Guess)+len(c.Remove)+len(c.Clear) == 0 && c.Time.IsZero()
}

// Include adds the objects that other changes add and remove.
func (c *Changes) Include(other Changes) {
	c.Add, c.Remove, c.Clear = append(c.Add, other.Add...), append(c.Remove, other.Remove...), append(c.Clear, other.Clear...)
}

// With returns a cache with the changes made. The two share what they read from the state.
func (c *Cache) With(changes Changes) *Cache {
	derived := *c
	if !changes.Time.IsZero() {
		derived.Time = changes.Time
	}
	derived.Catalog, derived.removed = kinds.NewCatalog(c.Catalog.All()), maps.Clone(c.removed)
	derived.added = make(map[schema.GroupKind]objects, len(c.added))
	for kind, added := range c.added {
		derived.added[kind] = maps.Clone(added)
	}
	derived.client = sync.OnceValue(derived.newClient)
	derived.cleared, derived.labelled = slices.Concat(c.cleared, changes.Clear), &memo.Map[cluster.Labelled, []*corev1.ConfigMap]{}
	for _, gone := range changes.Clear {
		maps.DeleteFunc(derived.added[kinds.ConfigMaps.GroupKind()], func(_ types.NamespacedName, object Object) bool { return gone.Has(object) })
	}
	for _, object := range changes.Add {
		kind := object.GetObjectKind().GroupVersionKind().GroupKind()
		if derived.added[kind] == nil {
			derived.added[kind] = objects{}
		}
		derived.added[kind][nameOf(object)] = object
		derived.define(object)
	}
	for _, guess := range changes.Guess {
		derived.guess(guess)
	}
	for _, gone := range changes.Remove {
		delete(derived.added[gone.Resource.GroupKind()], types.NamespacedName{Namespace: gone.Namespace, Name: gone.Name})
		derived.removed[key{gone.Resource.GVR(), gone.Namespace, gone.Name}] = true
	}
	return &derived
}

// WithoutAdded returns a cache in which the objects of some resources are the state's own, whatever changes have added.
func (c *Cache) WithoutAdded(resources ...kinds.Resource) *Cache {
	derived := c.With(Changes{})
	for _, resource := range resources {
		delete(derived.added, resource.GroupKind())
	}
	return derived
}
