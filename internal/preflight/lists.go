package preflight

import (
	"cmp"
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

// Place is where a mirror's list is published in one shape. While rules move to another shape, a mirror has several.
type Place struct {
	packed.Shape
	// Name is the mirror's. Namespace is that of the shards, and is empty for a plain list.
	Name, Namespace string
}

// PlaceOf returns where an operator in that namespace, or else in the default one, publishes a mirror's list.
func PlaceOf(mirror string, shape packed.Shape, operatorNamespace string) Place {
	if shape.IsPlain() {
		return Place{Shape: shape, Name: mirror}
	}
	return Place{shape, mirror, cmp.Or(operatorNamespace, v1alpha1.DefaultNamespace)}
}

// References returns the objects that hold the list: an Allowlist, a Denylist, or the shards in their order.
func (p Place) References() (references []cache.Reference) {
	if p.IsPlain() {
		return []cache.Reference{{Resource: kinds.Lists(p.Kind), Name: p.Name}}
	}
	for i := range p.Shards {
		references = append(references, cache.Reference{Resource: kinds.ConfigMaps, Namespace: p.Namespace, Name: p.Shape.Name(p.Name, i)})
	}
	return references
}

// read returns those of the place's objects that exist, and the names of the others.
func (p Place) read(ctx context.Context, c *cache.Cache) (found []cache.Object, missing []string, err error) {
	for _, ref := range p.References() {
		switch object, err := c.Get(ctx, ref.Resource, ref.Namespace, ref.Name); {
		case err != nil:
			return nil, nil, err
		case object == nil:
			missing = append(missing, ref.Name)
		default:
			found = append(found, object)
		}
	}
	return found, missing, nil
}

func (p Place) isPublished(ctx context.Context, c *cache.Cache) bool {
	found, _, _ := p.read(ctx, c) // A request that needs what can't be read ends as undecided.
	return len(found) > 0
}

// List is a mirror's list in one place.
type List struct {
	Place
	Labels map[string]string
	// Spec has, for a packed list that was read, the lease that ends first, and no index.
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
		objects[0], err = Untyped(objects[0])
	}
	return objects, err
}

// ErrDamaged marks a shard whose content can't be read.
var ErrDamaged = errors.New("a shard is damaged")

// ReadLists returns, for the caller to keep, all plain lists and the packed ones that a binding names or that
// were given. Finding other packed lists would take the right to list ConfigMaps. unread says, by a mirror's
// name, why a packed list is not among them.
func (e *Evaluator) ReadLists(ctx context.Context) (lists []List, unread map[string]error, err error) {
	if lists, err = readPlainLists(ctx, e.Cache()); err != nil {
		return nil, nil, err
	}
	unread = map[string]error{}
	for _, place := range e.places {
		if place.IsPlain() {
			continue
		}
		if list, err := place.readPacked(ctx, e.Cache()); err != nil {
			unread[place.Name] = errors.Join(unread[place.Name], err)
		} else if list != nil {
			lists = append(lists, *list)
		}
	}
	return lists, unread, nil
}

// readPacked returns nil if no shard exists.
func (p Place) readPacked(ctx context.Context, c *cache.Cache) (*List, error) {
	shards, missing, err := p.read(ctx, c)
	if err != nil || len(shards) == 0 {
		return nil, err
	}
	spec, err := packed.Join(cache.As[*corev1.ConfigMap](shards))
	switch {
	case err != nil:
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	case len(missing) > 0:
		return nil, fmt.Errorf("the entries of %s aren't all known, since the shard %s/%s is missing", p.Name, p.Namespace, missing[0])
	}
	spec.Revision = mirror.Revision(spec.Entries)
	return &List{Place: p, Labels: shards[0].GetLabels(), Spec: spec}, nil
}

var listKinds = []v1alpha1.ListKind{v1alpha1.KindAllowlist, v1alpha1.KindDenylist}

func readPlainLists(ctx context.Context, c *cache.Cache) (lists []List, err error) {
	for _, kind := range listKinds {
		if _, served := c.Catalog.Find(kinds.Lists(kind).GVK()); !served {
			continue
		}
		objects, err := c.List(ctx, kinds.Lists(kind), "")
		// A role that was written before there were Denylists is enough where no policy takes one.
		if err != nil && (kind == v1alpha1.KindAllowlist || !apierrors.IsForbidden(err)) {
			return nil, err
		}
		for _, object := range objects {
			spec, err := list.Decode(object)
			if err != nil {
				return nil, err
			}
			lists = append(lists, List{Place: PlaceOf(object.GetName(), packed.Shape{Kind: kind}, ""), Labels: object.GetLabels(), Spec: spec})
		}
	}
	return lists, nil
}

// ReadList returns the list at a place, or nil if it isn't published.
func (e *Evaluator) ReadList(ctx context.Context, place Place) (*List, error) {
	if !place.IsPlain() {
		return place.readPacked(ctx, e.Cache())
	}
	found, _, err := place.read(ctx, e.Cache())
	if err != nil || len(found) == 0 {
		return nil, err
	}
	return place.readWhole(ctx, e.Cache(), found)
}
