package controller

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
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

// read returns what a mirror has, and what an earlier mirror of the other kind left under the same name.
//
// It gets the lists before the checkpoint. If another leader publishes at any point after that, the list's
// resourceVersion changes, and this reconcile's write fails instead of undoing it.
func read(ctx context.Context, reader client.Reader, name string) (found, otherKind stored, err error) {
	key := client.ObjectKey{Name: name}
	found, otherKind = stored{kind: v1alpha1.KindAllowlist, list: &v1alpha1.Allowlist{}}, stored{kind: v1alpha1.KindDenylist, list: &v1alpha1.Denylist{}}
	for _, s := range []*stored{&found, &otherKind} {
		if err := reader.Get(ctx, key, s.list, client.UnsafeDisableDeepCopy); apierrors.IsNotFound(err) {
			s.list = nil
		} else if err != nil {
			return found, otherKind, err
		}
	}
	checkpoint, err := get[v1alpha1.InventoryCheckpoint](ctx, reader, key)
	if err != nil {
		return found, otherKind, err
	}
	m, err := get[v1alpha1.InventoryMirror](ctx, reader, key)
	denies := found.list == nil
	if m != nil {
		denies = m.Spec.List == v1alpha1.KindDenylist
	} else if checkpoint != nil {
		denies = checkpoint.Spec.List == v1alpha1.KindDenylist
	}
	if denies {
		found, otherKind = otherKind, found
	}
	found.checkpoint, otherKind.checkpoint, found.mirror = checkpoint, checkpoint, m
	return found, otherKind, err
}

func get[T any, P interface {
	*T
	client.Object
}](ctx context.Context, reader client.Reader, key client.ObjectKey) (P, error) {
	object := P(new(T))
	if err := reader.Get(ctx, key, object, client.UnsafeDisableDeepCopy); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return object, nil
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
	return p.keepsUnusedCheckpoint || p.decision.Checkpoint == p.storedCheckpoint() && !p.checkpointIsInherited()
}

func (p *plan) listUpToDate(wanted *list.Spec) bool {
	return mirror.SameList(p.published(), wanted) && (p.list == nil || p.mirror == nil || isManaged(p.list))
}

// writeCheckpoint returns the names of the parts that the stored checkpoint now has.
func (r *reconciler) writeCheckpoint(ctx context.Context, p *plan) (parts []string, err error) {
	switch wanted := p.decision.Checkpoint; {
	case wanted == nil && (p.checkpoint == nil || p.keepsUnusedCheckpoint):
	case wanted == nil:
		err = r.remove(ctx, p.checkpoint)
	case p.checkpointUpToDate() && p.hasParts(wanted.Parts):
		parts = wanted.Parts
	default:
		if parts, err = r.writeParts(ctx, p, wanted.Entries); err == nil {
			err = r.put(ctx, p.checkpointObject(parts))
		}
		if err == nil {
			p.memo.parts, p.memo.partEntries = parts, wanted.Entries
		}
	}
	if err != nil {
		return nil, fmt.Errorf("writing the InventoryCheckpoint: %w", err)
	}
	return parts, nil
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

func (r *reconciler) writeList(ctx context.Context, p *plan, wanted *list.Spec) (err error) {
	switch {
	case p.listUpToDate(wanted):
	case wanted != nil:
		err = r.put(ctx, p.listObject(wanted))
	case len(p.list.GetFinalizers()) > 0:
		// A finalizer would keep the list in force. This write closes the list and removes the
		// finalizer, and the reconcile that it triggers deletes the list.
		err = r.put(ctx, p.listObject(mirror.RefuseAll(p.kind, p.published())))
	default:
		err = r.remove(ctx, p.list)
	}
	if err != nil {
		return fmt.Errorf("writing the %s: %w", p.kind, err)
	}
	return nil
}

// listObject returns the object to write, with the metadata of the one that it replaces.
func (s stored) listObject(spec *list.Spec) client.Object {
	var metadata metav1.ObjectMeta
	switch object := s.list.(type) {
	case *v1alpha1.Allowlist:
		object.ObjectMeta.DeepCopyInto(&metadata)
	case *v1alpha1.Denylist:
		object.ObjectMeta.DeepCopyInto(&metadata)
	}
	if s.mirror != nil {
		metadata.Name = s.mirror.Name
		metav1.SetMetaDataAnnotation(&metadata, mirrorUIDAnnotation, string(s.mirror.UID))
	}
	markManaged(&metadata)
	return list.NewObject(s.kind, metadata, spec.DeepCopy())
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
