package published

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/list"
	"github.com/vapmirror/vapmirror/internal/list/packed"
	"github.com/vapmirror/vapmirror/internal/list/param"
	"github.com/vapmirror/vapmirror/internal/operator/mirror"
)

// ErrDamaged marks a head or a shard whose content can't be read.
var ErrDamaged = errors.New("the list is damaged")

// Read returns the list at the place, or nil if it isn't published there. The caller may change the result.
func (p Place) Read(ctx context.Context, c *cache.Cache) (*List, error) {
	found, err := p.Find(ctx, c)
	if err != nil {
		return nil, err
	}
	return p.Decode(found)
}

// Decode returns the list that all of the place's objects hold, or nil if there are none, or only shards without a head.
func (p Place) Decode(objects []cache.Object) (*List, error) {
	switch {
	case len(objects) == 0:
		return nil, nil //nolint:nilnil // Absence is an answer.
	case p.Form == Sharded:
		return p.decodeSharded(SplitParams(objects))
	case p.Form == Packed:
		return p.decodePacked(cache.As[*corev1.ConfigMap](objects))
	}
	spec, err := list.Decode(objects[0])
	if err != nil {
		return nil, err
	}
	return &List{Place: p, Labels: objects[0].GetLabels(), Spec: spec}, nil
}

// SplitParams sorts the objects of a Sharded place.
func SplitParams(objects []cache.Object) (heads, shards []*corev1.ConfigMap) {
	for _, configMap := range cache.As[*corev1.ConfigMap](objects) {
		if _, role, _ := param.Of(configMap); role == param.RoleHead {
			heads = append(heads, configMap)
		} else {
			shards = append(shards, configMap)
		}
	}
	return heads, shards
}

// decodeSharded takes the lease from the strictest head, since each must admit a request. A list has two while a deleted
// one waits to be released.
func (p Place) decodeSharded(heads, shards []*corev1.ConfigMap) (*List, error) {
	var found *List
	for _, head := range heads {
		spec, err := param.ReadHead(head)
		if err != nil {
			return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
		}
		if found == nil || !found.Spec.Narrowed && (spec.Narrowed || spec.ValidUntil.Before(&found.Spec.ValidUntil)) {
			found = &List{Place: ShardedPlace(p.Name, param.KindOf(head), p.Namespace), Spec: spec}
		}
	}
	if found == nil {
		return nil, nil //nolint:nilnil // Absence is an answer.
	}
	whole, err := param.WholeSet(shards)
	if err != nil {
		return nil, fmt.Errorf("the entries of %s aren't all known: %w", p.Name, err)
	}
	if found.Spec.Entries, err = param.ReadEntries(whole...); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	found.Spec.Revision = mirror.Revision(found.Spec.Entries)
	return found, nil
}

// decodePacked takes the lease from the shard whose own ends first.
func (p Place) decodePacked(shards []*corev1.ConfigMap) (*List, error) {
	spec, err := packed.Join(shards)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	for _, ref := range p.Removal().Remove {
		if !slices.ContainsFunc(shards, func(shard *corev1.ConfigMap) bool { return shard.Name == ref.Name }) {
			return nil, fmt.Errorf("the entries of %s aren't all known, since the shard %s/%s is missing", p.Name, p.Namespace, ref.Name)
		}
	}
	spec.Revision = mirror.Revision(spec.Entries)
	return &List{Place: p, Spec: spec}, nil
}

// ReadAll returns every plain list, and then the lists at those of the places that have another form. unread says, by a
// mirror's name, why one of the latter couldn't be read.
func ReadAll(ctx context.Context, c *cache.Cache, places []Place) (lists []List, unread map[string]error, err error) {
	if lists, err = readPlainLists(ctx, c); err != nil {
		return nil, nil, err
	}
	unread = map[string]error{}
	for _, place := range places {
		if place.Form == Plain {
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
			found, err := PlainPlace(object.GetName(), kind).Decode([]cache.Object{object})
			if err != nil {
				return nil, err
			}
			lists = append(lists, *found)
		}
	}
	return lists, nil
}
