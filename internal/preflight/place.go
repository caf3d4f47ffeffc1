package preflight

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/preflight/listcheck"
	"github.com/vapmirror/vapmirror/internal/preflight/published"
)

// This file puts each mirror's list where the policies read it, in whichever form it was given. It takes the first of:
// the inventory's answer, the candidates, the manifests beside a snapshot, and the state.

// placeLists fills the places that no policy has read so far. added names the policies that aren't installed, although
// they are no candidates.
func (b *builder) placeLists(ctx context.Context, added []string) error {
	onTop, err := b.listsOnTop(ctx)
	if err != nil {
		return err
	}
	for _, place := range published.Places(b.inForce...) {
		if slices.ContainsFunc(b.places, place.Is) {
			continue
		}
		b.places = append(slices.Clip(b.places), place)
		i := slices.IndexFunc(b.fetched, func(l published.List) bool { return l.Name == place.Name })
		switch given, laidOnTop := ofMirror(b.candidates, place.Name), b.outsideTenants(ofMirror(onTop, place.Name), place); {
		case i >= 0:
			err = b.putFetched(b.fetched[i], place)
		case len(given) > 0:
			err = b.putGiven(given, place)
		case len(laidOnTop) > 0:
			err = b.putGiven(laidOnTop, place)
		case place.Form == published.Sharded:
			err = b.derive(ctx, place, added)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// listsOnTop returns the objects that were given beside a snapshot, and that may hold a list.
func (b *builder) listsOnTop(ctx context.Context) (objects []cache.Object, err error) {
	c := b.Cache()
	for _, document := range c.OnTop {
		for _, resource := range []kinds.Resource{kinds.Allowlists, kinds.Denylists, kinds.ConfigMaps} {
			if document.GroupVersionKind() != resource.GVK() {
				continue
			}
			object, err := c.Stored(ctx, resource, document.Namespace, document.Name)
			if err != nil {
				return nil, err
			}
			objects = append(objects, object)
		}
	}
	return slices.DeleteFunc(objects, func(object cache.Object) bool { return object == nil }), nil
}

// ofMirror returns those of the objects that hold a mirror's list, in any place.
func ofMirror(objects []cache.Object, mirror string) []cache.Object {
	return slices.DeleteFunc(slices.Clone(objects), func(object cache.Object) bool {
		place, isList := published.PlaceOf(object)
		return !isList || place.Name != mirror
	})
}

// outsideTenants leaves out the ConfigMaps that lie neither where the place is nor in the operator's namespace. In any other,
// a tenant may give one the labels or the name of a list's own.
func (b *builder) outsideTenants(objects []cache.Object, place published.Place) []cache.Object {
	trusted := []string{"", place.Namespace, cmp.Or(b.Rendering.OperatorNamespace, v1alpha1.DefaultNamespace)}
	return slices.DeleteFunc(objects, func(object cache.Object) bool {
		own, _ := published.PlaceOf(object)
		return !slices.Contains(trusted, own.Namespace)
	})
}

func isAt(place published.Place, object cache.Object) bool {
	own, isList := published.PlaceOf(object)
	return isList && place.Is(own)
}

// putFetched leaves alone the list's own place, where addCandidates has put it unless it is too long.
func (b *builder) putFetched(fetched published.List, place published.Place) error {
	if place == fetched.Place && fetched.Plain() != nil {
		return nil
	}
	return b.put(fetched, place)
}

// putGiven fills a place from objects that all belong to its mirror.
func (b *builder) putGiven(objects []cache.Object, place published.Place) error {
	at := func(place published.Place) []cache.Object {
		return slices.DeleteFunc(slices.Clone(objects), func(object cache.Object) bool { return !isAt(place, object) })
	}
	if own := at(place); len(own) > 0 || place.Form == published.Packed {
		if place.Form == published.Sharded { // Their names are generated, so they haven't replaced the state's.
			b.Evaluator = b.With(cache.Changes{Clear: place.Removal().Clear, Add: own})
		}
		return nil
	}
	var others []published.Place
	for _, object := range objects {
		other, _ := published.PlaceOf(object)
		others = append(others, other)
	}
	from := bestSource(others, place)
	list, err := from.Decode(at(from))
	if err != nil || list == nil {
		return cmp.Or(err, fmt.Errorf("the shards of %s were given without their head", place.Name))
	}
	return b.putStored(*list, place)
}

// bestSource prefers a list of the kind that is read, and then the form that this release writes.
func bestSource(sources []published.Place, place published.Place) published.Place {
	rank := func(source published.Place) int {
		if source.Form != published.Sharded && source.Kind != place.Kind {
			return int(published.Packed) + 1
		}
		return int(source.Form)
	}
	return slices.MinFunc(sources, func(a, b published.Place) int { return rank(a) - rank(b) })
}

// putStored is put for a list that an earlier release, or a person, may have written.
func (b *builder) putStored(list published.List, place published.Place) error {
	list, gaps := listcheck.Fold(list)
	b.gaps = append(b.gaps, gaps...)
	return b.put(list, place)
}

// put skips a place that is for the other kind of list, where the controller wouldn't write either.
func (b *builder) put(list published.List, place published.Place) error {
	if place.Form != published.Sharded && place.Kind != list.Kind {
		return nil
	}
	changes, gaps, err := list.Into(place, b.Cache().Time)
	b.gaps = append(b.gaps, gaps...)
	b.Evaluator = b.With(changes)
	return err
}
