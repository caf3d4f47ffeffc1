// Package published finds the objects in which a mirror's list is published, and converts between them and the list.
// A list lies in one Allowlist or Denylist, or is packed into shards, which are ConfigMaps.
package published

import (
	"cmp"
	"context"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/apiserver/policy"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/list/packed"
	"github.com/vapmirror/vapmirror/internal/rule/lint"
)

// Place is where a mirror's list is published in one shape. While rules move to another shape, a mirror has several.
type Place struct {
	packed.Shape
	// Name is the mirror's. Namespace is that of the shards, and is empty for a plain list.
	Name, Namespace string
}

// PlaceOf returns where a mirror's list is published in that shape. An empty operatorNamespace stands for the default one.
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

// Find returns those of the place's objects that exist, and the names of the others.
func (p Place) Find(ctx context.Context, c *cache.Cache) (found []cache.Object, missing []string, err error) {
	for _, ref := range p.References() {
		object, err := c.Get(ctx, ref.Resource, ref.Namespace, ref.Name)
		switch {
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

// Exists reports whether any of the place's objects exists.
func (p Place) Exists(ctx context.Context, c *cache.Cache) bool {
	found, _, _ := p.Find(ctx, c) // A request that needs what can't be read ends as undecided.
	return len(found) > 0
}

// PlaceRead returns the place of the list that a policy reads under a binding, if the binding names one.
func PlaceRead(d *admissionv1.ValidatingAdmissionPolicy, bound *admissionv1.ValidatingAdmissionPolicyBinding) (Place, bool) {
	shape, readsList := lint.ShapeRead(d)
	name := lint.MirrorOf(d, bound)
	if !readsList || name == "" {
		return Place{}, false
	}
	return PlaceOf(name, shape, bound.Spec.ParamRef.Namespace), true
}

// Places returns, each once, the places that the policies' bindings name, and those of the shards among the objects.
func Places(policies []*policy.Policy, objects []cache.Object) (places []Place) {
	add := func(place Place) {
		if !slices.Contains(places, place) {
			places = append(places, place)
		}
	}
	for _, p := range policies {
		for _, bound := range p.Bindings {
			if place, reads := PlaceRead(p.Definition, bound); reads {
				add(place)
			}
		}
	}
	for _, configMap := range cache.As[*corev1.ConfigMap](objects) {
		if shard, isShard := packed.ParseName(configMap.Name); isShard {
			add(PlaceOf(shard.Mirror, shard.Shape, configMap.Namespace))
		}
	}
	return places
}
