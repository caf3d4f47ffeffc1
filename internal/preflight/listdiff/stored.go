package listdiff

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/list"
	"github.com/vapmirror/vapmirror/internal/operator/mirror"
	"github.com/vapmirror/vapmirror/internal/preflight/published"
)

// stored is what a state holds under a mirror's name.
type stored struct {
	// list is nil if there is none. One from shards has all its entries even in a freeze.
	list *list.Spec
	// mirror is empty if the state lacks it, or won't show it.
	mirror v1alpha1.InventoryMirror
}

func isHidden(err error) bool {
	return apierrors.IsForbidden(err) || errors.Is(err, cluster.ErrOmitted) || errors.Is(err, cluster.ErrListsOmitted)
}

// readStored prefers the head and the shards, since rules read those. It never takes a list that it can't see for an empty one.
func readStored(ctx context.Context, c *cache.Cache, m *v1alpha1.InventoryMirror, operatorNamespace string) (s stored, err error) {
	if err := s.readMirror(ctx, c, m.Name); err != nil {
		return s, err
	}
	kind := m.Spec.List.OrDefault()
	found, shardsErr := published.ShardedPlace(m.Name, kind, operatorNamespace).Read(ctx, c)
	if shardsErr != nil && !isHidden(shardsErr) {
		return s, shardsErr
	}
	if _, isServed := c.Catalog.Find(kinds.Lists(kind).GVK()); found == nil && isServed {
		if found, err = published.PlainPlace(m.Name, kind).Read(ctx, c); err != nil {
			return s, err
		}
	}
	hint := fmt.Sprintf("its head and shards weren't found in %s; check --operator-namespace", operatorNamespace)
	if shardsErr != nil {
		hint = fmt.Sprintf("its head and shards can't be read; bind the Role vapmirror-shard-reader in %s", operatorNamespace)
	}
	switch status := s.mirror.Status; {
	case found == nil && (shardsErr != nil || status.Entries > 0):
		return s, fmt.Errorf("there is no %s, and %s", kind, hint)
	case found == nil && !c.Complete():
		return s, errors.New("--state doesn't hold it")
	case found == nil:
		return s, nil
	case found.Kind != kind:
		return s, fmt.Errorf("it is published as the kind %s, and a mirror's kind of list can't be changed", found.Kind)
	case found.Form == published.Plain && cmp.Or(status.Revision, found.Spec.Revision) != found.Spec.Revision:
		return s, fmt.Errorf("the %s isn't the list that the mirror's status names, and %s", kind, hint)
	}
	s.list = mirror.FoldList(found.Spec)
	return s, nil
}

func (s *stored) readMirror(ctx context.Context, c *cache.Cache, name string) error {
	if _, isServed := c.Catalog.Find(kinds.Mirrors.GVK()); !isServed {
		return nil
	}
	object, err := c.Get(ctx, kinds.Mirrors, "", name)
	if isHidden(err) || err == nil && object == nil {
		return nil
	}
	if err != nil {
		return err
	}
	text, err := json.Marshal(object)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, &s.mirror)
}
