package controller

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list"
	"github.com/vapmirror/vapmirror/internal/list/param"
	"github.com/vapmirror/vapmirror/internal/operator/mirror"
)

// pendingAnnotation is on a new shard until the checkpoint behind it is known to be stored. Its value is the time of the
// answer that the shard holds, or stopgap for a shard that only refuses.
const pendingAnnotation, stopgap = "vapmirror.io/pending", "stopgap"

func isPending(shard *corev1.ConfigMap) bool { return shard.Annotations[pendingAnnotation] != "" }
func isStopgap(shard *corev1.ConfigMap) bool { return shard.Annotations[pendingAnnotation] == stopgap }

// selected returns the shards that the API server finds.
func (p *plan) selected(shards []*corev1.ConfigMap) []*corev1.ConfigMap {
	return slices.DeleteFunc(slices.Clone(shards), func(shard *corev1.ConfigMap) bool { return !isSelected(shard, param.RoleShard, p.name) })
}

// settledShards returns the shards of the plan's kind that aren't pending.
func (p *plan) settledShards() []*corev1.ConfigMap {
	return slices.DeleteFunc(slices.Clone(p.shards), func(shard *corev1.ConfigMap) bool { return isPending(shard) || param.KindOf(shard) != p.kind })
}

// addShards makes the shards that are missing. It goes on after a failure, since a withdrawal in another shard can't wait.
func (w *publisher) addShards(ctx context.Context) (err error) {
	if len(w.current.heads) > 0 && len(w.selected(w.current.shards)) == 0 {
		// With no shard at all, the API server refuses. After the first of several, it would admit the keys of the others.
		empty := newDivision(param.Content{Kind: w.kind, Match: w.state.Match}, param.Layout{}).shards[0]
		if _, err := w.addShard(ctx, empty, mirror.RestrictLease(nil, w.state, w.now), stopgap); err != nil {
			return err
		}
	}
	for i, digest := range w.digests {
		var shardErr error
		shard := w.findShard(digest)
		if shard == nil {
			shard, shardErr = w.addShard(ctx, w.contents[i], w.state, w.decision.AnsweredAt.UTC().Format(time.RFC3339Nano))
		} else if w.needsParts() && !w.isPart(shard) && !w.memo.made.Has(shard.Name) {
			shard, shardErr = w.claim(ctx, shard)
		}
		if shard != nil {
			w.contents[i].Data = shard.Data // They are equal, and one copy is enough.
		}
		w.wanted[i], err = shard, firstFailure(err, shardErr)
	}
	return err
}

// claim writes a shard that the checkpoint is about to name, since another process may be about to release it.
func (w *publisher) claim(ctx context.Context, shard *corev1.ConfigMap) (*corev1.ConfigMap, error) {
	claimed := shard.DeepCopy()
	fence(claimed, versions([]*corev1.ConfigMap{shard}))
	claimed, err := w.rewrite(ctx, param.RoleShard, shard, claimed)
	if err == nil {
		w.memo.made.Insert(shard.Name)
	}
	return claimed, err
}

// findShard returns a shard with that content which can stay, or nil.
func (w *publisher) findShard(digest string) (found *corev1.ConfigMap) {
	for _, shard := range w.selected(w.current.shards) {
		canStay := shard.DeletionTimestamp == nil && ptr.Deref(shard.Immutable, false) && len(shard.BinaryData) == 0 && !isStopgap(shard)
		if canStay && w.digestOf(shard) == digest && (found == nil || isPending(found) && !isPending(shard)) {
			found = shard
		}
	}
	return found
}

func (w *publisher) addShard(ctx context.Context, content param.Shard, state *list.Spec, pending string) (*corev1.ConfigMap, error) {
	shard := w.publication(state).Shard(content).DeepCopy() // The client reads its answer into the object, whose data is shared.
	shard.Annotations[madeFromAnnotation], shard.Annotations[pendingAnnotation] = w.madeFrom(), pending
	if err := w.create(ctx, shard); err != nil {
		return nil, fmt.Errorf("making a shard: %w", err)
	}
	w.memo.made.Insert(shard.Name)
	w.current.shards = append(w.current.shards, shard)
	return shard, nil
}

// firstNewShard returns the name of a wanted shard that the plan didn't find, or "".
func (w *publisher) firstNewShard() string {
	for _, shard := range w.wanted {
		if shard != nil && !slices.ContainsFunc(w.shards, func(found *corev1.ConfigMap) bool { return found.Name == shard.Name }) {
			return shard.Name
		}
	}
	return ""
}

// settleShards gives every shard that stays the list's state, and then releases the others.
func (w *publisher) settleShards(ctx context.Context, state *list.Spec, isStored bool) (err error) {
	var spent []*corev1.ConfigMap
	if !slices.Contains(w.wanted, nil) {
		spent = slices.DeleteFunc(slices.Clone(w.current.shards), func(shard *corev1.ConfigMap) bool { return !w.isSpent(shard, isStored) })
	}
	for _, shard := range w.selected(w.current.shards) {
		if slices.Contains(spent, shard) || isStopgap(shard) {
			continue
		}
		settled := w.withState(shard, state, isStored)
		if slices.Contains(w.wanted, shard) {
			replaced := slices.DeleteFunc(slices.Clone(spent), func(old *corev1.ConfigMap) bool { return !mayShareKeys(old, shard) })
			fence(settled, append(versions(replaced), w.missingHead()...))
		}
		_, shardErr := w.rewrite(ctx, param.RoleShard, shard, settled)
		err = firstFailure(err, shardErr)
	}
	if err != nil {
		return err
	}
	for _, shard := range spent {
		err = firstFailure(err, w.release(ctx, param.RoleShard, &w.current.shards, shard))
	}
	return err
}

// missingHead returns a version of its own for each time that a list is found to lack its head. Another process may then be
// removing the shards, and must not go on once there is a head again.
func (w *publisher) missingHead() []string {
	if len(w.current.heads) > 0 || w.decision.List == nil {
		w.memo.missingHead = nil
	} else if w.memo.missingHead == nil {
		w.memo.missingHead = []string{rand.Text()}
	}
	return w.memo.missingHead
}

func mayShareKeys(a, b *corev1.ConfigMap) bool {
	layoutA, indexA, _ := param.PlaceOf(a)
	layoutB, indexB, _ := param.PlaceOf(b)
	return layoutA != layoutB || indexA == indexB
}

// withState returns a copy of a shard, with the annotations of a state.
func (w *publisher) withState(shard *corev1.ConfigMap, state *list.Spec, isStored bool) *corev1.ConfigMap {
	index, content := slices.Index(w.wanted, shard), param.Shard{}
	if index >= 0 {
		content = w.contents[index]
	}
	wanted := w.publication(state).Shard(content)
	wanted.Annotations[madeFromAnnotation] = w.madeFrom()
	if isPending(shard) && (index < 0 || !isStored) {
		wanted.Annotations[pendingAnnotation] = shard.Annotations[pendingAnnotation]
	}
	// When the entries of any other shard end isn't known here, so its own word stands for as long as it is true.
	notAfter, err := time.Parse(time.RFC3339, shard.Annotations[v1alpha1.NotAfterAnnotation])
	if end, hasTimer := param.TimerEnd(state); index < 0 && err == nil && hasTimer && !notAfter.Before(end) {
		wanted.Annotations[v1alpha1.NotAfterAnnotation] = shard.Annotations[v1alpha1.NotAfterAnnotation]
	}
	return mended(shard, wanted)
}

// isSpent reports whether a shard is to be released, now that all the wanted ones are there.
func (w *publisher) isSpent(shard *corev1.ConfigMap, isStored bool) bool {
	switch {
	case slices.Contains(w.wanted, shard):
		return false
	case !isStored:
		// The settled shards hold admission to what is stored. The rest would pile up, one set for each change.
		return isPending(shard) && !isStopgap(shard) && !w.isPart(shard) && !w.isAhead(shard)
	case shard.DeletionTimestamp != nil, isStopgap(shard), !isSelected(shard, param.RoleShard, w.name), slices.Contains(w.digests, w.digestOf(shard)):
		return true
	default:
		return !w.isAhead(shard) && !w.mayAwaitCheckpoint(shard)
	}
}

// isAhead reports whether a shard holds a later answer than the decision does, as when a leader died before it could
// store that. The shard stays until this process has an answer as new, or a key that it withdrew would be admitted again.
func (p *plan) isAhead(shard *corev1.ConfigMap) bool {
	answeredAt, err := time.Parse(time.RFC3339Nano, shard.Annotations[pendingAnnotation])
	return err == nil && answeredAt.After(p.decision.AnsweredAt) && answeredAt.Before(p.now.Add(skewReported))
}
