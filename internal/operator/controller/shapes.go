package controller

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/inventory"
	"github.com/vapmirror/vapmirror/internal/list"
	"github.com/vapmirror/vapmirror/internal/list/packed"
	"github.com/vapmirror/vapmirror/internal/operator/mirror"
)

// unboundGrace is how long a shape outlives its last binding. An API server goes on using a deleted binding for a
// moment, and would refuse requests if its param were gone.
const unboundGrace = 15 * time.Second

var errMayNotPack = errors.New("spec.packed: the controller wasn't installed to write ConfigMaps in its own namespace; add that to --configmap-namespaces")

func (r *reconciler) mayPack() bool { return r.mayWriteIn(r.namespace) }

// packedObjects are a name's ConfigMaps in the operator's namespace. None may be modified.
type packedObjects struct {
	mayPack bool
	shards  map[packed.Ref]*corev1.ConfigMap
	parts   map[string]*corev1.ConfigMap
}

// mirrorOfPacked returns the mirror whose shard or part has that name, or "".
func mirrorOfPacked(name string) string {
	if shard, isShard := packed.ParseName(name); isShard {
		return shard.Mirror
	}
	if part := partName.FindStringSubmatch(name); part != nil {
		return part[1]
	}
	return ""
}

// readPacked always reads the cache, since the shards of a long list take many megabytes. That is safe: a write
// carries the resourceVersion that was read, and an object that the cache had wrong starts another reconcile.
func (r *reconciler) readPacked(ctx context.Context, name string) (packedObjects, error) {
	found := packedObjects{r.mayPack(), map[packed.Ref]*corev1.ConfigMap{}, map[string]*corev1.ConfigMap{}}
	if !found.mayPack {
		return found, nil
	}
	var all corev1.ConfigMapList
	err := r.client.List(ctx, &all, client.InNamespace(r.namespace), client.UnsafeDisableDeepCopy)
	for i := range all.Items {
		object := &all.Items[i]
		if !strings.HasPrefix(object.Name, name+".") || mirrorOfPacked(object.Name) != name {
			continue
		}
		if shard, isShard := packed.ParseName(object.Name); isShard {
			found.shards[shard] = object
		} else if object.Labels[v1alpha1.ManagedByLabel] == v1alpha1.ManagedByValue || len(object.BinaryData[partKey]) > 0 {
			found.parts[object.Name] = object
		}
	}
	return found, err
}

func isWrittenByController(object client.Object) bool {
	return object.GetAnnotations()[mirrorUIDAnnotation] != ""
}

// existingShapes returns the shapes, of the plan's kind, that the cluster holds.
func (p *plan) existingShapes() (shapes []packed.Shape) {
	if p.list != nil {
		shapes = append(shapes, packed.Shape{Kind: p.kind})
	}
	for ref, shard := range p.shards {
		if ref.Shape.Kind == p.kind && isWrittenByController(shard) && !slices.Contains(shapes, ref.Shape) {
			shapes = append(shapes, ref.Shape)
		}
	}
	return shapes
}

func (p *plan) isPacked() bool { return p.mirror != nil && p.mirror.Spec.Packed != nil }

// chooseShapes picks the shapes to publish: the spec's, and each earlier one for as long as a binding names it. So a rule
// can move from one to another while both are current.
func (p *plan) chooseShapes(isBound func(packed.Shape) bool) {
	own, since := packed.ShapeOf(p.kind, p.mirror.Spec.Packed), p.memo.unboundSince
	for _, shape := range p.existingShapes() {
		if _, known := since[shape]; !known {
			since[shape] = time.Time{}
		}
	}
	p.shapes, since[own] = []packed.Shape{own}, time.Time{}
	for _, shape := range slices.SortedFunc(maps.Keys(since), func(a, b packed.Shape) int { return strings.Compare(a.String(), b.String()) }) {
		switch {
		case shape == own:
			continue
		case isBound(shape):
			since[shape] = time.Time{}
		case since[shape].IsZero():
			since[shape] = p.now
		}
		if end := since[shape].Add(unboundGrace); shape.Kind == p.kind && (since[shape].IsZero() || p.now.Before(end)) {
			p.shapes = append(p.shapes, shape)
			p.wakeAt(end)
		} else if !slices.Contains(p.existingShapes(), shape) {
			delete(since, shape)
		}
	}
	maps.DeleteFunc(p.memo.encoded, func(shape packed.Shape, _ encodedList) bool { return !slices.Contains(p.shapes, shape) })
}

// plainList returns what the Allowlist or Denylist should hold of a list, or nil if there should be no such object.
// whole is false if the list is too long for that object.
func (p *plan) plainList(spec *list.Spec) (plain *list.Spec, whole bool) {
	wasLong := p.isPacked() || p.checkpoint != nil && len(p.checkpoint.Spec.Parts) > 0
	fits := func(spec *list.Spec) bool {
		return len(spec.Entries) <= inventory.MaxEntries && jsonSize(spec.Entries) <= inventory.MaxListBytes
	}
	switch {
	case spec == nil || !slices.Contains(p.shapes, packed.Shape{Kind: p.kind}):
		return nil, true
	case !wasLong:
		return spec, true
	case fits(spec):
		return mirror.Indexed(p.kind, spec), true
	}
	if held := mirror.HoldOver(p.kind, p.published(), spec, p.now); fits(held) {
		p.wakeAt(held.ValidUntil.Time)
		return held, false
	}
	return mirror.HoldOver(p.kind, nil, spec, p.now), false
}

// shardsOf returns those of a shape's shards that exist.
func (p *plan) shardsOf(shape packed.Shape) (shards []*corev1.ConfigMap) {
	for index := range shape.Shards {
		if shard := p.shards[packed.Ref{Mirror: p.name, Shape: shape, Index: index}]; shard != nil {
			shards = append(shards, shard)
		}
	}
	return shards
}

// publishedForRecovery returns the fullest list that the cluster holds, in any shape, or nil.
func (p *plan) publishedForRecovery() *list.Spec {
	fullest := p.published()
	for _, shape := range p.existingShapes() {
		// A damaged shard is left out. Recover uses the rest only if it matches a digest in the mirror's status.
		if list, _ := packed.Join(p.shardsOf(shape)); list != nil && (fullest == nil || len(list.Entries) > len(fullest.Entries)) {
			fullest = list
		}
	}
	return fullest
}

// orphanedList returns the list whose mirror is gone. If that lies in shards, its entries are taken from the checkpoint.
func (p *plan) orphanedList() (list *list.Spec) {
	checkpoint := p.ownCheckpoint()
	if p.list != nil || checkpoint == nil {
		return p.published()
	}
	for ref, shard := range p.shards {
		header, err := packed.Header(shard)
		if err == nil && ref.Shape.Kind == p.kind && isWrittenByController(shard) && (list == nil || header.ValidUntil.After(list.ValidUntil.Time)) {
			list, header.Entries = header, checkpoint.Entries
		}
	}
	return list
}
