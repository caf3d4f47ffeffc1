package controller

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list/param"
)

// A long list doesn't fit in its checkpoint, which then names the list's shards as its parts, by their digests. New
// shards are written before the checkpoint that names them, and old ones are released after it. So the checkpoint still
// changes at one instant, and a renewal writes no entries.

// digestOf remembers the digest of a shard that can't change.
func (p *plan) digestOf(shard *corev1.ConfigMap) string {
	digest, isKnown := p.memo.digests[shard.UID]
	if !isKnown {
		digest = param.Digest(shard.Data)
	}
	if ptr.Deref(shard.Immutable, false) {
		p.memo.digests[shard.UID] = digest
	}
	return digest
}

func (s stored) storedParts() []string {
	if s.checkpoint == nil {
		return nil
	}
	return s.checkpoint.Spec.Parts
}

// isPart reports whether the stored checkpoint names a shard.
func (p *plan) isPart(shard *corev1.ConfigMap) bool {
	return len(p.storedParts()) > 0 && slices.Contains(p.storedParts(), p.digestOf(shard))
}

// needsParts reports whether the decision has a checkpoint that can't hold its entries.
func (p *plan) needsParts() bool {
	return p.decision.Checkpoint != nil && p.division != nil && p.division.isLong && (p.mirror != nil || len(p.decision.Checkpoint.Parts) > 0)
}

// wantedParts returns the parts that the decision's checkpoint is to name.
func (p *plan) wantedParts() []string {
	if !p.needsParts() {
		return nil
	}
	return p.division.digests
}

// loadParts gives the plan's checkpoint its entries. They stay nil if a part is lost, and the checkpoint is then
// recovered like one that was deleted.
func (r *reconciler) loadParts(ctx context.Context, p *plan, from freshness) error {
	parts := p.storedParts()
	if len(parts) == 0 {
		p.memo.parts, p.memo.partEntries = nil, nil
		return nil
	}
	if !slices.Equal(parts, p.memo.parts) {
		if from == allCached {
			return errNotFresh // The cache may only be behind, and loading takes seconds.
		}
		entries, err := r.readParts(ctx, p, parts)
		if entries == nil {
			return err
		}
		p.memo.parts, p.memo.partEntries = parts, r.interner.intern(p.name, entries)
	}
	whole := *p.checkpoint
	whole.Spec.Entries = p.memo.partEntries
	p.checkpoint = &whole
	return nil
}

// readParts returns nil if one of the parts is missing or damaged.
func (r *reconciler) readParts(ctx context.Context, p *plan, parts []string) (entries v1alpha1.Entries, err error) {
	var found []*corev1.ConfigMap
	candidates := slices.Concat(p.shards, p.strays) // The checkpoint's digest vouches for a part, whoever wrote it.
	for _, part := range parts {
		var object *corev1.ConfigMap
		if oldPartName.MatchString(part) {
			if object, err = get[corev1.ConfigMap](ctx, r.live, client.ObjectKey{Namespace: r.namespace, Name: part}); err != nil {
				return nil, fmt.Errorf("reading the checkpoint's parts: %w", err)
			}
		} else if i := slices.IndexFunc(candidates, func(shard *corev1.ConfigMap) bool { return p.digestOf(shard) == part }); i >= 0 {
			object = candidates[i]
		}
		if object == nil {
			return entries, nil
		}
		found = append(found, object)
	}
	if oldPartName.MatchString(parts[0]) {
		return joinOldParts(p.name, found), nil
	}
	entries, _ = param.ReadEntries(found...) // A damaged part counts as a lost one.
	return entries, nil
}
