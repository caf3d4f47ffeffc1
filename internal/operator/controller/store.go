package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list"
	"github.com/vapmirror/vapmirror/internal/operator/mirror"
)

// mirrorUIDAnnotation tells a checkpoint of this mirror from one of an earlier mirror of the same name.
// On a list it shows that the controller wrote the list, and not a person.
const mirrorUIDAnnotation = "vapmirror.io/mirror-uid"

// stored is what the cluster holds under one name. Each object may be nil. None may be modified, since the cache shares them.
type stored struct {
	// kind says whether list is an Allowlist or a Denylist. It comes from the mirror or, once that is gone, from the checkpoint.
	kind       v1alpha1.ListKind
	list       client.Object
	checkpoint *v1alpha1.InventoryCheckpoint
	mirror     *v1alpha1.InventoryMirror
}

// read fills in what the cluster holds under the plan's name.
//
// It reads the checkpoint after all that is published. If another leader publishes at any point after that, a
// resourceVersion changes, and this reconcile's write fails instead of undoing it.
func (r *reconciler) read(ctx context.Context, p *plan, from freshness) (err error) {
	key, reader := client.ObjectKey{Name: p.name}, r.readerFor(from, checkpointLive)
	configMap := r.readConfigMap(ctx, reader, p.name)
	if p.objects, err = r.readObjects(ctx, p.name, p.memo, from); err != nil {
		return err
	}
	allowlist, allowlistErr := readList[v1alpha1.Allowlist](ctx, r, p, from)
	denylist, denylistErr := readList[v1alpha1.Denylist](ctx, r, p, from)
	checkpoint, checkpointErr := get[v1alpha1.InventoryCheckpoint](ctx, reader, key)
	m, mirrorErr := get[v1alpha1.InventoryMirror](ctx, reader, key)
	if err := cmp.Or(allowlistErr, denylistErr, checkpointErr, mirrorErr); err != nil {
		return err
	}
	kind, lists := v1alpha1.KindAllowlist, map[v1alpha1.ListKind]client.Object{v1alpha1.KindAllowlist: allowlist, v1alpha1.KindDenylist: denylist}
	switch {
	case m != nil:
		kind, p.configMap = m.Spec.List.OrDefault(), configMap.forMirror(m)
	case checkpoint != nil:
		kind = checkpoint.Spec.List.OrDefault()
	case allowlist == nil && (denylist != nil || p.denies()):
		kind = v1alpha1.KindDenylist
	}
	p.stored = stored{kind: kind, list: lists[kind], checkpoint: checkpoint, mirror: m}
	p.otherKind = &plan{stored: stored{kind: otherKindThan(kind), list: lists[otherKindThan(kind)], checkpoint: checkpoint}}
	if from > allCached {
		p.memo.keepOnly(p.shards)
	}
	if err := r.loadParts(ctx, p, from); err != nil {
		return err
	}
	if from == checkpointLive && p.ownCheckpoint() == nil {
		return errNotFresh
	}
	return nil
}

// readList returns the Allowlist or the Denylist, or nil. A live read of a long one would hold a withdrawal up.
func readList[T any, P objectOf[T]](ctx context.Context, r *reconciler, p *plan, from freshness) (object client.Object, err error) {
	key := client.ObjectKey{Name: p.name}
	found, err := get[T, P](ctx, r.readerFor(from, allLive), key)
	if err == nil && from < allLive {
		found, err = caughtUp(ctx, r, p.memo, key, found, from)
	}
	if found != nil {
		object = found
	}
	return object, err
}

func otherKindThan(kind v1alpha1.ListKind) v1alpha1.ListKind {
	if kind == v1alpha1.KindDenylist {
		return v1alpha1.KindAllowlist
	}
	return v1alpha1.KindDenylist
}

func isWrittenByController(object client.Object) bool {
	return object.GetAnnotations()[mirrorUIDAnnotation] != ""
}

func (s stored) published() *list.Spec {
	if s.list == nil {
		return nil
	}
	spec, _ := list.Decode(s.list) // A typed list always decodes.
	return spec
}

func (s stored) storedCheckpoint() *v1alpha1.Checkpoint {
	if s.checkpoint == nil {
		return nil
	}
	return &s.checkpoint.Spec
}

// ownCheckpoint returns the checkpoint, unless it is of the other kind or its entries are damaged.
func (s stored) ownCheckpoint() *v1alpha1.Checkpoint {
	if s.checkpoint == nil || s.checkpoint.Spec.List.OrDefault() != s.kind || s.checkpoint.Spec.Entries == nil {
		return nil
	}
	return s.storedCheckpoint()
}

// usableCheckpoint lets a mirror that was deleted and made again carry on without a freeze, as long as its source and
// selection are the same. A Denylist always carries on, as after an edit: starting afresh would get round its guard.
func (s stored) usableCheckpoint(source string) *v1alpha1.Checkpoint {
	if s.checkpointIsInherited() && s.checkpoint.Spec.Source != source && s.kind != v1alpha1.KindDenylist {
		return nil
	}
	return s.ownCheckpoint()
}

// orphanCheckpoint returns the checkpoint of a list whose mirror is gone. If that is missing too, it makes one up from the list.
func (s stored) orphanCheckpoint() *v1alpha1.Checkpoint {
	if s.ownCheckpoint() == nil && s.list != nil && isWrittenByController(s.list) {
		return mirror.RecoverOrphan(s.kind, s.published())
	}
	return s.ownCheckpoint()
}

// checkpointIsInherited reports whether the checkpoint was written for an earlier mirror of the same name.
func (s stored) checkpointIsInherited() bool {
	return s.checkpoint != nil && s.mirror != nil && s.checkpoint.Annotations[mirrorUIDAnnotation] != string(s.mirror.UID)
}

func (p *plan) checkpointUpToDate() bool {
	return p.keepsUnusedCheckpoint() ||
		p.decision.Checkpoint == p.storedCheckpoint() && !p.checkpointIsInherited() && slices.Equal(p.storedParts(), p.wantedParts())
}

// writeCheckpoint stores the decision's checkpoint. shardsErr says why some of the list's shards are missing.
func (r *reconciler) writeCheckpoint(ctx context.Context, p *plan, shardsErr error) (err error) {
	switch wanted := p.decision.Checkpoint; {
	case p.checkpointUpToDate():
	case wanted == nil:
		err = r.remove(ctx, p.checkpoint)
	case p.needsParts() && cmp.Or(p.division.err, shardsErr) != nil:
		err = errors.New("the shards that are to hold its entries can't be written")
	default:
		if err = r.put(ctx, p.checkpointObject(p.wantedParts())); err == nil && p.needsParts() {
			p.memo.parts, p.memo.partEntries = p.wantedParts(), wanted.Entries
		}
	}
	if err != nil {
		return fmt.Errorf("writing the InventoryCheckpoint: %w", err)
	}
	return nil
}

func (p *plan) checkpointObject(parts []string) *v1alpha1.InventoryCheckpoint {
	spec := *p.decision.Checkpoint
	spec.Parts = parts
	if len(parts) > 0 {
		spec.Entries = nil
	}
	object := &v1alpha1.InventoryCheckpoint{Spec: *spec.DeepCopy()}
	if p.checkpoint != nil {
		object.ObjectMeta = *p.checkpoint.ObjectMeta.DeepCopy()
	}
	object.Name = p.name
	if p.mirror != nil {
		metav1.SetMetaDataAnnotation(&object.ObjectMeta, mirrorUIDAnnotation, string(p.mirror.UID))
	}
	markManaged(&object.ObjectMeta)
	return object
}

// markManaged labels an object as the controller's, and removes its owners and finalizers. Deleting an owner
// would delete the param, and without its param a policy refuses even the Pods that replace lost ones.
func markManaged(object *metav1.ObjectMeta) {
	metav1.SetMetaDataLabel(object, v1alpha1.ManagedByLabel, v1alpha1.ManagedByValue)
	object.OwnerReferences, object.Finalizers = nil, nil
}

func isManaged(object metav1.Object) bool {
	return object.GetLabels()[v1alpha1.ManagedByLabel] == v1alpha1.ManagedByValue &&
		len(object.GetOwnerReferences())+len(object.GetFinalizers()) == 0
}

// put and remove both fail with a conflict if the object has changed since it was read.
func (r *reconciler) put(ctx context.Context, object client.Object) error {
	if object.GetResourceVersion() == "" {
		return r.client.Create(ctx, object)
	}
	return r.client.Update(ctx, object)
}

func (r *reconciler) remove(ctx context.Context, object client.Object) error {
	unchanged := client.Preconditions{ResourceVersion: new(object.GetResourceVersion())}
	return client.IgnoreNotFound(r.client.Delete(ctx, object, unchanged))
}
