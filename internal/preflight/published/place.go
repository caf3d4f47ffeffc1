// Package published finds the objects in which a mirror's list is published, and converts between them and the list.
// A list lies in a head and shards, which rendered rules read, and also in an Allowlist or a Denylist if one can hold it.
package published

import (
	"cmp"
	"context"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/apiserver/policy"
	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/list/packed"
	"github.com/vapmirror/vapmirror/internal/list/param"
	"github.com/vapmirror/vapmirror/internal/lookup"
	"github.com/vapmirror/vapmirror/internal/rule/lint"
)

// Form is the sort of objects that hold a list.
type Form int

// The values of Form.
const (
	// Plain is one Allowlist or Denylist.
	Plain Form = iota
	// Sharded is a head and shards.
	Sharded
	// Packed is the shards that earlier releases wrote. They can be read, but not written.
	Packed
)

// Place is where a mirror's list is published in one form.
type Place struct {
	Form Form
	// Kind is part of the address only in the other two forms. A head and shards are found whatever their kind.
	Kind v1alpha1.ListKind
	// Name is the mirror's. Namespace is the operator's, and is empty for a plain list.
	Name, Namespace string
	// Shape is set for a packed list.
	Shape packed.Shape
}

// PlainPlace returns the place of a mirror's Allowlist or Denylist.
func PlainPlace(mirror string, kind v1alpha1.ListKind) Place {
	return Place{Form: Plain, Kind: kind.OrDefault(), Name: mirror}
}

// ShardedPlace returns the place of a mirror's head and shards. An empty operatorNamespace stands for the default one.
func ShardedPlace(mirror string, kind v1alpha1.ListKind, operatorNamespace string) Place {
	return Place{Form: Sharded, Kind: kind.OrDefault(), Name: mirror, Namespace: cmp.Or(operatorNamespace, v1alpha1.DefaultNamespace)}
}

func packedPlace(mirror string, shape packed.Shape, namespace string) Place {
	return Place{Form: Packed, Kind: shape.Kind, Name: mirror, Namespace: cmp.Or(namespace, v1alpha1.DefaultNamespace), Shape: shape}
}

// Is reports whether two places have the same objects.
func (p Place) Is(other Place) bool {
	if p.Form == Sharded {
		other.Kind = p.Kind
	}
	return p == other
}

// PlaceOf returns the place to which an object belongs, if it holds a list or a part of one. It reads only the metadata.
func PlaceOf(object cache.Object) (Place, bool) {
	switch cache.IdentityOf(object).Kind {
	case kinds.Allowlists.GroupKind():
		return PlainPlace(object.GetName(), v1alpha1.KindAllowlist), true
	case kinds.Denylists.GroupKind():
		return PlainPlace(object.GetName(), v1alpha1.KindDenylist), true
	case kinds.ConfigMaps.GroupKind():
		if mirror, role, found := param.Of(object); found && role != param.RoleTimer {
			return ShardedPlace(mirror, "", object.GetNamespace()), true
		}
		shard, isShard := packed.ParseName(object.GetName())
		return packedPlace(shard.Mirror, shard.Shape, object.GetNamespace()), isShard
	default:
		return Place{}, false
	}
}

// PlaceRead returns the place of the list that a policy reads under a binding, if the binding names one.
func PlaceRead(d *admissionv1.ValidatingAdmissionPolicy, bound *admissionv1.ValidatingAdmissionPolicyBinding) (Place, bool) {
	name := lint.MirrorOf(d, bound)
	if name == "" {
		return Place{}, false
	}
	if kind, takesList := lint.TakesList(d); takesList {
		return PlainPlace(name, kind), true
	}
	if shape, isPacked := packed.ShapeOfPolicy(d); isPacked {
		return packedPlace(name, shape, bound.Spec.ParamRef.Namespace), true
	}
	_, _, selects := param.SelectedBy(bound)
	kind, _ := lookup.KindOf(d)
	return ShardedPlace(name, kind, bound.Spec.ParamRef.Namespace), selects
}

// Places returns, each once, the places that the policies' bindings name.
func Places(policies ...*policy.Policy) (places []Place) {
	for _, p := range policies {
		for _, bound := range p.Bindings {
			if place, reads := PlaceRead(p.Definition, bound); reads && !slices.ContainsFunc(places, place.Is) {
				places = append(places, place)
			}
		}
	}
	return places
}

// Find returns those of the place's objects that exist.
func (p Place) Find(ctx context.Context, c *cache.Cache) (found []cache.Object, err error) {
	removal := p.Removal()
	for _, labelled := range removal.Clear {
		configMaps, err := c.ListLabelled(ctx, labelled)
		if err != nil {
			return nil, err
		}
		for _, configMap := range configMaps {
			found = append(found, configMap)
		}
	}
	for _, ref := range removal.Remove {
		object, err := c.Get(ctx, ref.Resource, ref.Namespace, ref.Name)
		if err != nil {
			return nil, err
		}
		if object != nil {
			found = append(found, object)
		}
	}
	return found, nil
}

// Removal returns the changes that take all of the place's objects away.
func (p Place) Removal() (changes cache.Changes) {
	switch p.Form {
	case Plain:
		changes.Remove = []cache.Reference{{Resource: kinds.Lists(p.Kind), Name: p.Name}}
	case Sharded:
		changes.Clear = []cluster.Labelled{cluster.ParamsOf(p.Name, param.RoleHead, p.Namespace), cluster.ParamsOf(p.Name, param.RoleShard, p.Namespace)}
	case Packed:
		for i := range p.Shape.Shards {
			changes.Remove = append(changes.Remove, cache.Reference{Resource: kinds.ConfigMaps, Namespace: p.Namespace, Name: p.Shape.Name(p.Name, i)})
		}
	}
	return changes
}
