package controller

import (
	"slices"
	"time"

	"github.com/vapmirror/vapmirror/internal/list"
	"github.com/vapmirror/vapmirror/internal/list/packed"
)

// A backup is restored one object at a time, in any order, and perhaps under a running controller. This file keeps
// what has arrived from being deleted or emptied before the rest does.

// restoreGrace is how long a checkpoint and its parts are kept while they have neither a list nor a mirror. So the shrink
// guard also still applies if a mirror is made again after the action Delete has removed its list.
const restoreGrace = 24 * time.Hour

// planUnusedCheckpoint decides whether a checkpoint or parts for which the decision has no use are left in place. hadList says
// that the last reconcile left a list under this name.
func (p *plan) planUnusedCheckpoint(hadList bool) {
	listWasDeleted := p.mirror == nil && hadList && len(p.existingShapes()) == 0
	isAnotherMirrors := p.mirror != nil && p.checkpoint != nil && p.checkpoint.Spec.Entries != nil
	if p.decision.Checkpoint != nil || listWasDeleted || isAnotherMirrors {
		return
	}
	times := []time.Time{{}}
	if p.checkpoint != nil {
		times = append(times, p.checkpoint.CreationTimestamp.Time, p.checkpoint.Spec.ConfirmedAt.Time)
	}
	for _, part := range p.parts {
		times = append(times, part.CreationTimestamp.Time)
	}
	end := slices.MaxFunc(times, time.Time.Compare).Add(restoreGrace)
	p.keepsUnusedCheckpoint = p.now.Before(end)
	p.wakeAt(end)
}

// listToAdopt returns the published list from which a mirror with no checkpoint may start, or nil.
func (p *plan) listToAdopt() *list.Spec {
	if unusable := p.ownCheckpoint(); unusable != nil && unusable.Source != "" {
		return nil // The list is known to have come from another source.
	}
	if !p.isPacked() {
		return p.published()
	}
	shape := packed.ShapeOf(p.kind, p.mirror.Spec.Packed)
	shards := p.shardsOf(shape)
	list, err := packed.Join(shards)
	if list != nil && (err != nil || len(shards) < shape.Shards) {
		list.Keep = nil // An entry that refused a kept key may be among those that are missing.
	}
	return list
}
