package published

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/list"
	"github.com/vapmirror/vapmirror/internal/list/packed"
	"github.com/vapmirror/vapmirror/internal/operator/mirror"
)

// ErrDamaged marks a shard whose content can't be read.
var ErrDamaged = errors.New("a shard is damaged")

// Read returns the list at the place, or nil if none of its objects exists. The caller may change the result.
func (p Place) Read(ctx context.Context, c *cache.Cache) (*List, error) {
	found, missing, err := p.Find(ctx, c)
	if err != nil || len(found) == 0 {
		return nil, err
	}
	if p.IsPlain() {
		return p.decodePlain(found[0])
	}
	spec, err := packed.Join(cache.As[*corev1.ConfigMap](found))
	switch {
	case err != nil:
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	case len(missing) > 0:
		return nil, fmt.Errorf("the entries of %s aren't all known, since the shard %s/%s is missing", p.Name, p.Namespace, missing[0])
	}
	spec.Revision = mirror.Revision(spec.Entries)
	return &List{Place: p, Labels: found[0].GetLabels(), Spec: spec}, nil
}

func (p Place) decodePlain(object cache.Object) (*List, error) {
	spec, err := list.Decode(object)
	if err != nil {
		return nil, err
	}
	return &List{Place: p, Labels: object.GetLabels(), Spec: spec}, nil
}

// ReadAll returns every plain list, and the packed lists at the given places. It doesn't search for other packed
// lists, since that would take the right to list ConfigMaps. unread says, by a mirror's name, why a packed list
// couldn't be read.
func ReadAll(ctx context.Context, c *cache.Cache, places []Place) (lists []List, unread map[string]error, err error) {
	if lists, err = readPlainLists(ctx, c); err != nil {
		return nil, nil, err
	}
	unread = map[string]error{}
	for _, place := range places {
		if place.IsPlain() {
			continue
		}
		if found, err := place.Read(ctx, c); err != nil {
			unread[place.Name] = errors.Join(unread[place.Name], err)
		} else if found != nil {
			lists = append(lists, *found)
		}
	}
	return lists, unread, nil
}

func readPlainLists(ctx context.Context, c *cache.Cache) (lists []List, err error) {
	for _, kind := range []v1alpha1.ListKind{v1alpha1.KindAllowlist, v1alpha1.KindDenylist} {
		if _, served := c.Catalog.Find(kinds.Lists(kind).GVK()); !served {
			continue
		}
		objects, err := c.List(ctx, kinds.Lists(kind), "")
		// A user's role may grant Allowlists only, which is enough as long as no policy takes a Denylist.
		if err != nil && (kind == v1alpha1.KindAllowlist || !apierrors.IsForbidden(err)) {
			return nil, err
		}
		for _, object := range objects {
			found, err := PlaceOf(object.GetName(), packed.Shape{Kind: kind}, "").decodePlain(object)
			if err != nil {
				return nil, err
			}
			lists = append(lists, *found)
		}
	}
	return lists, nil
}
