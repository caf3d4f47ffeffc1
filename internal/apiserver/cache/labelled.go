package cache

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
)

// ListLabelled returns some ConfigMaps, sorted by name. Unlike List, it reads no others from the state. A failure also
// reaches the View in ctx, if there is one. The result is shared.
func (c *Cache) ListLabelled(ctx context.Context, wanted cluster.Labelled) ([]*corev1.ConfigMap, error) {
	found, err := c.labelled.Get(wanted, func() ([]*corev1.ConfigMap, error) {
		all := objects{}
		if !slices.Contains(c.cleared, wanted) {
			stored, err := c.stateLabelled(ctx, wanted)
			if err != nil {
				return nil, err
			}
			maps.Copy(all, stored)
			maps.DeleteFunc(all, func(_ types.NamespacedName, object Object) bool { return c.isGone(kinds.ConfigMaps, object) })
		}
		maps.Copy(all, c.added[kinds.ConfigMaps.GroupKind()])
		maps.DeleteFunc(all, func(_ types.NamespacedName, object Object) bool { return !wanted.Has(object) })
		return As[*corev1.ConfigMap](slices.SortedFunc(maps.Values(all), func(a, b Object) int { return cmp.Compare(a.GetName(), b.GetName()) })), nil
	})
	return found, noteFailure(ctx, err)
}

func (c *Cache) stateLabelled(ctx context.Context, wanted cluster.Labelled) (objects, error) {
	return c.labelledInState.Get(wanted, func() (objects, error) {
		found := objects{}
		err := c.State.ListLabelled(ctx, wanted, func(page []runtime.Object) error { return c.collect(ctx, kinds.ConfigMaps, page, found) })
		if apierrors.IsForbidden(err) {
			err = fmt.Errorf("%w; bind the Role vapmirror-shard-reader there", err)
		}
		if err != nil {
			return nil, &ReadError{What: "listing the ConfigMaps in " + wanted.Namespace + " with the label " + wanted.Label, Err: err}
		}
		return found, nil
	})
}

// isGone reports whether the changes have removed an object of the state.
func (c *Cache) isGone(resource kinds.Resource, object Object) bool {
	return c.removed[key{resource.GVR(), object.GetNamespace(), object.GetName()}] ||
		resource.GroupKind() == kinds.ConfigMaps.GroupKind() && slices.ContainsFunc(c.cleared, func(l cluster.Labelled) bool { return l.Has(object) })
}
