package controller

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list"
	"github.com/vapmirror/vapmirror/internal/list/packed"
	"github.com/vapmirror/vapmirror/internal/operator/mirror"
)

// encodedList is a list with the data of each of its shards. err says why one of them can't be written.
type encodedList struct {
	list *list.Spec
	data []map[string]string
	err  error
}

// sameContent reports whether two lists give shards the same data. Their leases may differ.
func sameContent(a, b *list.Spec) bool {
	return a.Match == b.Match && maps.Equal(a.Keep, b.Keep) && equality.Semantic.DeepEqual(a.Exceptions, b.Exceptions) && mirror.Equal(a.Entries, b.Entries)
}

func (m *memo) encode(shape packed.Shape, list *list.Spec) encodedList {
	encoded := m.encoded[shape]
	if encoded.list == nil || !sameContent(encoded.list, list) {
		delete(m.encoded, shape)
		encoded = encodedList{}
		for _, part := range shape.Split(list) {
			data, err := shape.Encode(part)
			encoded.data, encoded.err = append(encoded.data, data), cmp.Or(encoded.err, err)
		}
	}
	encoded.list = list
	m.encoded[shape] = encoded
	return encoded
}

// publication holds the writes that publish a list in all its shapes.
type publication struct {
	// plain is the Allowlist or Denylist, or nil for none.
	plain *list.Spec
	// changes are the shards whose data is to change, and renewals those that need only other metadata.
	changes, renewals, removals []*corev1.ConfigMap
	// outgrown holds the shapes that can't hold the list.
	outgrown []packed.Shape
}

func (p *publication) shardsUpToDate() bool {
	return len(p.changes)+len(p.renewals)+len(p.removals) == 0
}

// publish works out the writes for the decision's list. isStored says whether the checkpoint behind that list is stored.
// If it isn't, no write may admit a key that its object doesn't admit already.
func (p *plan) publish(isStored bool) *publication {
	list, result := p.decision.List, &publication{}
	plain, whole := p.plainList(list)
	result.plain = plain
	if !whole {
		result.outgrown = append(result.outgrown, packed.Shape{Kind: p.kind})
	}
	if !isStored {
		result.plain = mirror.Restrict(p.kind, p.published(), plain, p.now)
	}
	for _, shape := range p.shapes {
		if shape.IsPlain() || list == nil || !p.mayPack {
			continue
		}
		encoded := p.memo.encode(shape, list)
		if encoded.err != nil {
			result.outgrown = append(result.outgrown, shape)
		}
		if encoded.err == nil && isStored {
			for index, data := range encoded.data {
				p.planShard(result, packed.Ref{Mirror: p.name, Shape: shape, Index: index}, data, list)
			}
			continue
		}
		for index, part := range shape.Split(list) {
			p.planLimitedShard(result, packed.Ref{Mirror: p.name, Shape: shape, Index: index}, part, isStored)
		}
	}
	for ref, shard := range p.shards {
		switch published := slices.Contains(p.shapes, ref.Shape); {
		case published && list != nil, !published && !isWrittenByController(shard):
		case p.mirror != nil && ref.Shape.Kind == p.kind:
			result.removals = append(result.removals, shard)
		default:
			p.planAbandonedShard(result, shard)
		}
	}
	return result
}

// planLimitedShard plans a shard that may get less than its part of the list: either that part doesn't fit, or the
// checkpoint isn't stored and so the shard must not admit anything new.
func (p *plan) planLimitedShard(result *publication, ref packed.Ref, part *list.Spec, isStored bool) {
	var published *list.Spec
	if found := p.shards[ref]; found != nil {
		published, _ = packed.Decode(found) // A damaged shard counts as admitting nothing.
	} else if !isStored {
		return
	}
	keep := part.Keep
	if !isStored {
		part = cmp.Or(mirror.Restrict(p.kind, published, part, p.now), mirror.RefuseAll(p.kind, part))
		p.restoreKeep(part, published, keep)
	}
	// If the part doesn't fit, fall back on the entries that the shard has, and failing that on none.
	data, err := ref.Shape.Encode(part)
	for _, held := range []*list.Spec{published, nil} {
		if err != nil {
			part = mirror.HoldOver(p.kind, held, part, p.now)
			p.restoreKeep(part, held, keep)
			data, err = ref.Shape.Encode(part)
		}
	}
	p.wakeAt(part.ValidUntil.Time)
	p.planShard(result, ref, data, part)
}

// restoreKeep puts back the kept keys that were dropped from an Allowlist's part only because their entries lie in other
// shards. Each shard must name them all, since keep is read back from any one shard once the mirror is gone. Only keys
// that the shard names already are put back. published may be nil.
func (p *plan) restoreKeep(part, published *list.Spec, keep map[string]bool) {
	if published == nil || p.kind == v1alpha1.KindDenylist {
		return
	}
	for key := range keep {
		if published.Keep[key] {
			part.Keep[key] = true
		}
	}
}

func (p *plan) planShard(result *publication, ref packed.Ref, data map[string]string, lease *list.Spec) {
	found := p.shards[ref]
	if found == nil && p.mirror == nil {
		return // The mirror is gone, and someone is deleting its shards.
	}
	shard := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: p.namespace, Name: ref.Shape.Name(ref.Mirror, ref.Index)}, Data: data}
	sameData := found != nil && maps.Equal(found.Data, data) && len(found.BinaryData) == 0
	if found != nil {
		shard.ObjectMeta = *found.ObjectMeta.DeepCopy()
	}
	if p.mirror != nil {
		metav1.SetMetaDataAnnotation(&shard.ObjectMeta, mirrorUIDAnnotation, string(p.mirror.UID))
	}
	markManaged(&shard.ObjectMeta)
	if !sameData || lease != p.decision.List || !p.keepsLease(found) {
		packed.SetLease(&shard.ObjectMeta, lease)
	}
	switch {
	case found != nil && ptr.Deref(found.Immutable, false):
		result.removals = append(result.removals, found) // The reconcile that this triggers makes it anew.
	case !sameData:
		result.changes = append(result.changes, shard)
	case !maps.Equal(found.Annotations, shard.Annotations) || !isManaged(found):
		result.renewals = append(result.renewals, shard)
	}
}

// keepsLease reports whether a shard whose data is unchanged may keep its older lease for now, which saves a write.
func (p *plan) keepsLease(shard *corev1.ConfigMap) bool {
	header, err := packed.Header(shard)
	if err != nil || p.mirror == nil {
		return false
	}
	renewAt := mirror.RenewShardAt(p.input, p.decision, header)
	p.wakeAt(renewAt)
	return p.now.Before(renewAt)
}

// planAbandonedShard marks the end of the lease on a shard that no checkpoint stands behind. It is never deleted,
// since without its param a policy refuses even the Pods that replace lost ones.
func (p *plan) planAbandonedShard(result *publication, shard *corev1.ConfigMap) {
	header, err := packed.Header(shard)
	switch {
	case err != nil || header.Narrowed:
	case p.now.Before(header.ValidUntil.Time):
		p.wakeAt(header.ValidUntil.Time)
	default:
		narrowed := shard.DeepCopy()
		header.Narrowed = true
		packed.SetLease(&narrowed.ObjectMeta, header)
		result.renewals = append(result.renewals, narrowed)
	}
}

// writeShards goes on after a failure, since each shard stands alone and a withdrawal in another can't wait.
func (r *reconciler) writeShards(ctx context.Context, wanted *publication) error {
	var failure, conflict error
	note := func(shard *corev1.ConfigMap, err error) {
		if apierrors.IsNotFound(err) && shard.ResourceVersion != "" {
			err = apierrors.NewConflict(corev1.Resource("configmaps"), shard.Name, err)
		}
		if isWriteConflict(err) {
			conflict = err
		} else if err != nil && failure == nil {
			failure = fmt.Errorf("writing the shard %s: %w", shard.Name, err)
		}
	}
	for _, shard := range slices.Concat(wanted.changes, wanted.renewals) {
		// The client reads the answer into the object, and its data is shared with the memo.
		object := shard.DeepCopy()
		if object.ResourceVersion != "" {
			object.ManagedFields = []metav1.ManagedFieldsEntry{{}} // This clears them. They name every key of data, and admission copies them for each request.
		}
		note(shard, r.put(ctx, object))
	}
	for _, shard := range wanted.removals {
		note(shard, r.discard(ctx, shard))
	}
	return cmp.Or(failure, conflict)
}

// discard deletes a ConfigMap that finalizers would otherwise keep in force.
func (r *reconciler) discard(ctx context.Context, object *corev1.ConfigMap) error {
	if len(object.Finalizers) > 0 {
		object = object.DeepCopy()
		object.Finalizers = nil
		if err := r.client.Update(ctx, object); err != nil {
			return client.IgnoreNotFound(err)
		}
	}
	return r.remove(ctx, object)
}
