package controller

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list"
	"github.com/vapmirror/vapmirror/internal/operator/mirror"
)

// This file writes the plain list: the Allowlist or the Denylist, which people and hand-written policies read.

const reasonTooLong = "TooLong"

// planPlainList works out what the Allowlist or the Denylist is to hold. A list that is too long for it is published there
// in part, and only for a binding that reads it. An unread object that is there already, as from before the first poll,
// is kept up to date until planRemovals has waited out its grace.
func (p *plan) planPlainList() {
	wanted, isLong := p.decision.List, p.division != nil && p.division.isLong
	isRead := isLong && p.bindings.readsList(p.stored, p.name)
	if isRead {
		p.outgrown = yes(reasonTooLong, fmt.Sprintf("a binding reads the %s, which can't hold the whole list", p.kind))
	}
	switch {
	case p.isHandWritten():
		p.plain = p.published()
	case wanted == nil, p.list == nil && (p.mirror == nil || isLong && !isRead):
	case p.mirror == nil && len(p.storedParts()) > 0 && !isLong:
		p.plain = mirror.Restrict(p.kind, p.published(), wanted, p.now)
	case !isLong:
		p.plain = wanted
	case p.fits(wanted):
		p.plain = mirror.Indexed(p.kind, wanted)
	default:
		p.plain = mirror.HoldOver(p.kind, p.published(), wanted, p.now)
		if !p.fits(p.plain) {
			p.plain = mirror.HoldOver(p.kind, nil, wanted, p.now)
		}
		p.wakeAt(p.plain.ValidUntil.Time)
	}
}

func (p *plan) fits(spec *list.Spec) bool {
	return mirror.FitsOneObject(p.kind, spec.Match, spec.Entries)
}

func (p *plan) listUpToDate(wanted *list.Spec) bool {
	return mirror.SameList(p.published(), wanted) && (p.list == nil || p.mirror == nil || isManaged(p.list))
}

func (p *plan) writeList(ctx context.Context, w *writer, wanted *list.Spec) (err error) {
	switch {
	case p.listUpToDate(wanted):
	case wanted != nil:
		err = w.put(ctx, p.listObject(wanted))
	case len(p.list.GetFinalizers()) > 0:
		// A finalizer would keep the list in force. This write closes the list and removes the
		// finalizer, and the reconcile that it triggers deletes the list.
		err = w.put(ctx, p.listObject(mirror.RefuseAll(p.kind, p.published())))
	default:
		err = w.discard(ctx, p.list)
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
