package controller

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/vapmirror/vapmirror/internal/list"
	"github.com/vapmirror/vapmirror/internal/list/param"
	"github.com/vapmirror/vapmirror/internal/operator/mirror"
)

// A backup is restored one object at a time, in any order, and perhaps under a running controller. This file keeps
// what has arrived from being deleted or emptied before the rest does, and finds a list's entries where no checkpoint has them.

// restoreGrace is how long the objects of a list wait for their mirror or a binding, if they may have been restored.
const restoreGrace = 24 * time.Hour

// awaitsRestore reports whether the objects of a list that has no mirror may be the first of a backup to arrive. They
// aren't if this process saw the mirror, or if the checkpoint was renewed after it was created.
func (p *plan) awaitsRestore() bool {
	if p.memo.sawMirror || p.checkpoint != nil && p.checkpoint.Spec.ConfirmedAt.After(p.checkpoint.CreationTimestamp.Add(skewReported)) {
		return false
	}
	var newest time.Time
	for _, object := range p.everything() {
		if created := object.GetCreationTimestamp().Time; created.After(newest) && !p.memo.made.Has(object.GetName()) {
			newest = created
		}
	}
	p.wakeAt(newest.Add(restoreGrace))
	return p.now.Before(newest.Add(restoreGrace))
}

// keepsUnusedCheckpoint reports whether a checkpoint for which the decision has no use is left in place. Its parts or its
// mirror may yet arrive. Only one that is whole, and that a mirror can't use, is known to be of no use.
func (p *plan) keepsUnusedCheckpoint() bool {
	isAnotherMirrors := p.mirror != nil && p.checkpoint != nil && p.checkpoint.Spec.Entries != nil
	return p.decision.Checkpoint == nil && !isAnotherMirrors
}

// mayAwaitCheckpoint reports whether a shard may be a part of a checkpoint that has yet to arrive.
func (p *plan) mayAwaitCheckpoint(shard *corev1.ConfigMap) bool {
	return p.keepsUnusedCheckpoint() && !p.isHandWritten() && !p.memo.made.Has(shard.Name) &&
		param.KindOf(shard) == p.kind && param.MatchOf(shard).OrDefault() == p.division.Match
}

// listToAdopt returns the published list from which a mirror with no checkpoint may start, or nil.
func (p *plan) listToAdopt() *list.Spec {
	if unusable := p.ownCheckpoint(); unusable != nil && unusable.Source != "" {
		return nil // The list is known to have come from another source.
	}
	return fullest(p.publishedLists())
}

// listToRecover returns the published list that a mirror's status describes, or else the fullest, or nil.
func (p *plan) listToRecover() *list.Spec {
	lists := p.publishedLists()
	for _, found := range lists {
		if summary := p.mirror.Status.Checkpoint; summary != nil && mirror.Revision(found.Entries) == summary.Revision {
			return found
		}
	}
	return fullest(lists)
}

// fullest returns the first of the lists that have the most entries, or nil.
func fullest(lists []*list.Spec) *list.Spec {
	if len(lists) == 0 {
		return nil
	}
	return slices.MaxFunc(lists, func(a, b *list.Spec) int { return len(a.Entries) - len(b.Entries) })
}

// publishedLists returns the list in each of the forms in which the cluster holds it.
func (p *plan) publishedLists() []*list.Spec {
	lists := append([]*list.Spec{p.published(), p.listInShards()}, p.oldLists()...)
	return slices.DeleteFunc(lists, func(found *list.Spec) bool { return found == nil })
}

// listInShards returns the list that the head and the settled shards hold, or nil if there is no such shard.
func (p *plan) listInShards() *list.Spec {
	sound := slices.DeleteFunc(p.settledShards(), func(shard *corev1.ConfigMap) bool { return param.Verify(shard) != nil })
	if len(sound) == 0 {
		return nil
	}
	shards, err := param.WholeSet(sound)
	if err != nil {
		shards = sound
	}
	match := param.MatchOf(shards[0])
	found := p.stateOfHead(p.kind)
	if found == nil || found.Match != match {
		found = &list.Spec{Match: match, ValidUntil: mirror.NeverConfirmed, Narrowed: true}
	}
	found.Entries, _ = param.ReadEntries(slices.DeleteFunc(shards, func(shard *corev1.ConfigMap) bool { return param.MatchOf(shard) != match })...) // They are verified.
	if err != nil {
		return partial(found)
	}
	return found
}

// partial freezes a list of which some entries are missing. It keeps nothing, since one of those may have refused a kept key.
func partial(found *list.Spec) *list.Spec {
	found.Narrowed, found.Keep = true, nil
	return found
}
