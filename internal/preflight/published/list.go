package published

import (
	"context"
	"fmt"

	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/list"
	"github.com/vapmirror/vapmirror/internal/list/pattern"
)

// List is a mirror's list in one place.
type List struct {
	Place
	Labels map[string]string
	// Spec has no index if it was read from shards. Each shard has a lease of its own, and Spec has the one that ends first.
	Spec *list.Spec
}

// Objects returns the list as the controller publishes it, in the order of References.
func (l List) Objects() (objects []cache.Object, err error) {
	if l.IsPlain() {
		metadata := list.Metadata(l.Name)
		if l.Labels != nil {
			metadata.Labels = l.Labels
		}
		return []cache.Object{list.NewObject(l.Kind, metadata, l.Spec)}, nil
	}
	shards, err := l.ConfigMaps(l.Name, l.Namespace, l.Spec)
	if err != nil {
		return nil, fmt.Errorf("the list of %s can't be published: %w", l.Name, err)
	}
	for _, shard := range shards {
		objects = append(objects, shard)
	}
	return objects, nil
}

// Stored returns the list's objects in the form in which a cache holds them.
func (l List) Stored() ([]cache.Object, error) {
	objects, err := l.Objects()
	if err == nil && l.IsPlain() {
		objects[0], err = cache.Untyped(objects[0])
	}
	return objects, err
}

// InOtherPlaces returns the objects that hold the list in its mirror's other places, of those given that exist. The
// controller keeps an earlier shape current while a binding names it. Without these objects, a rule that still reads
// that shape would be judged against the state's old entries.
func (l List) InOtherPlaces(ctx context.Context, c *cache.Cache, places []Place) (all []cache.Object, err error) {
	for _, place := range places {
		if place == l.Place || place.Name != l.Name || place.Kind != l.Kind || !place.Exists(ctx, c) {
			continue
		}
		other := List{Place: place, Spec: new(*l.Spec)}
		if place.IsPlain() {
			pattern.Index(place.Kind, other.Spec)
		}
		objects, err := other.Stored()
		if err != nil {
			return nil, fmt.Errorf("a binding still names an earlier shape: %w", err)
		}
		all = append(all, objects...)
	}
	return all, nil
}
