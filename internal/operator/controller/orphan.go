package controller

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list"
	"github.com/vapmirror/vapmirror/internal/list/packed"
	"github.com/vapmirror/vapmirror/internal/operator/mirror"
)

// This file handles a list that has no mirror, and removes what no binding needs.

// unboundGrace is how long an object outlives its last binding. An API server goes on using a deleted binding for a
// moment, and would refuse requests if its param were gone.
const unboundGrace = 15 * time.Second

func (p *plan) isHandWritten() bool {
	return p.mirror == nil && p.list != nil && !isWrittenByController(p.list) && p.ownCheckpoint() == nil
}

func (p *plan) madeFrom() string {
	if p.isHandWritten() {
		return string(p.kind)
	}
	return fromMirror
}

// isLeftoverCopy reports whether the head and the shards were made from a hand-written list that has been deleted.
func (p *plan) isLeftoverCopy() bool {
	return p.list == nil && p.checkpoint == nil && slices.ContainsFunc(slices.Concat(p.heads, p.shards), func(object *corev1.ConfigMap) bool {
		return object.Annotations[madeFromAnnotation] == string(v1alpha1.KindAllowlist) || object.Annotations[madeFromAnnotation] == string(v1alpha1.KindDenylist)
	})
}

// hasForeignParams reports whether the name has only a head and shards that someone else wrote.
func (p *plan) hasForeignParams() bool {
	return p.list == nil && p.checkpoint == nil && len(p.heads)+len(p.shards) > 0 &&
		!slices.ContainsFunc(slices.Concat(p.heads, p.shards), func(object *corev1.ConfigMap) bool { return object.Annotations[madeFromAnnotation] != "" })
}

func (p *plan) decideOrphan() {
	isSelected := p.bindings.selects(p.name)
	switch checkpoint := p.ownCheckpoint(); {
	case p.isHandWritten():
		p.decision = mirror.Decision{List: mirror.FoldList(p.published())}
	case checkpoint != nil:
		p.decision = mirror.DecideOrphan(checkpoint, p.orphanedList(checkpoint), p.now)
	case p.list != nil || isSelected && len(p.heads)+len(p.oldShards) > 0 && !p.hasForeignParams() && !p.isLeftoverCopy():
		found := p.published()
		if found == nil {
			found = fullest(p.publishedLists())
		}
		p.decision = mirror.DecideOrphan(mirror.RecoverOrphan(p.kind, found), found, p.now)
		p.decision.Checkpoint = nil // It was made up from the list. Stored, it would block the restore of the real one.
	}
	p.hasParams = p.decision.List != nil && (isSelected || len(p.heads) > 0 || len(p.storedParts()) > 0 && p.decision.Checkpoint != nil)
}

// orphanedList returns what is published of a checkpoint whose mirror is gone, or nil.
func (p *plan) orphanedList(checkpoint *v1alpha1.Checkpoint) *list.Spec {
	if p.list != nil && len(checkpoint.Parts) == 0 {
		return p.published()
	}
	state := p.stateOfHead(p.kind)
	if state == nil {
		state = p.stateOfOldShards()
	}
	if state == nil {
		return p.published()
	}
	state.Entries = checkpoint.Entries
	return state
}

// params returns the heads, the timers and the shards. Removed in that order, they never leave a key open.
func (p *plan) params() []client.Object {
	return slices.Concat(asObjects(p.heads...), asObjects(p.timers...), asObjects(p.shards...))
}

// everything returns all that the controller has written under the name. The checkpoint comes last, since the rest can be
// written again from it.
func (p *plan) everything() []client.Object {
	all := slices.Concat(p.params(), asObjects(p.strays...), asObjects(p.oldShards...))
	for _, object := range []client.Object{p.list, p.otherKind.list} {
		if object != nil && isWrittenByController(object) {
			all = append(all, object)
		}
	}
	all = append(all, asObjects(p.oldParts...)...)
	if p.checkpoint != nil {
		all = append(all, p.checkpoint)
	}
	return all
}

// planRemovals finds the objects that nothing needs any more.
func (p *plan) planRemovals() {
	b := p.bindings
	readsOld, readsParams := b.readsOldShards(p.name), b.readsParams(p.name, p.objects)
	since := p.memo.unboundSince
	p.memo.unboundSince, p.removals = map[string]time.Time{}, nil
	// removeUnless removes objects once they have been unbound for the grace.
	removeUnless := func(isBound bool, what string, objects []client.Object) {
		if isBound || b.err != nil || len(objects) == 0 {
			return
		}
		start, isKnown := since[what]
		if !isKnown {
			start = p.now
		}
		p.memo.unboundSince[what] = start
		p.wakeAt(start.Add(unboundGrace))
		if !p.now.Before(start.Add(unboundGrace)) {
			p.removals = append(p.removals, objects...)
		}
	}
	switch {
	case p.mirror != nil:
		if p.decision.Checkpoint != nil { // Until then the entries may have to be recovered from them.
			removeUnless(readsOld, "old shards", asObjects(p.oldShards...))
		}
		if p.list != nil && p.division.isLong {
			removeUnless(b.readsList(p.stored, p.name), "list", []client.Object{p.list})
		}
	case p.hasForeignParams():
	case p.isLeftoverCopy():
		p.removals = p.params()
	case p.isHandWritten():
		removeUnless(readsParams, "copy", p.params())
	default:
		isBound := readsOld || readsParams || b.readsList(p.stored, p.name) || b.readsList(p.otherKind.stored, p.name)
		removeUnless(isBound || p.awaitsRestore(), "everything", p.everything())
		if len(p.removals) == 0 && p.hasParams && p.decision.Checkpoint != nil {
			removeUnless(readsOld, "old shards", asObjects(p.oldShards...))
		}
	}
}

// removesParams reports whether the plan takes the list away, and so publishes nothing.
func (p *plan) removesParams() bool {
	return p.mirror == nil && slices.ContainsFunc(p.removals, func(object client.Object) bool {
		_, isOldShard := packed.ParseName(object.GetName())
		return !isOldShard
	})
}

// releaseIfUnbound lets a namespace that is being deleted go, unless a binding still reads the list. No successor can be made there.
func (r *reconciler) releaseIfUnbound(ctx context.Context, w *publisher) error {
	b := readBindings(ctx, r.live)
	if b.err != nil || b.readsParams(w.name, w.current) {
		return b.err
	}
	return w.discardAll(ctx, slices.Concat(asObjects(w.current.heads...), asObjects(w.current.shards...), asObjects(w.strays...)))
}
