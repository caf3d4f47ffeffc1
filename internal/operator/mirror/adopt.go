package mirror

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list"
)

// This file handles a list that has no checkpoint and no status behind it, as when a backup is restored piece by piece.

// RecoverOrphan makes up a checkpoint from a published list, or returns nil if the list was never confirmed. It names no
// source, so no override restores it. It is not to be stored, since the list's own checkpoint may yet be restored.
func RecoverOrphan(kind v1alpha1.ListKind, published *list.Spec) *v1alpha1.Checkpoint {
	if published == nil || published.ConfirmedAt == nil {
		return nil
	}
	checkpoint := &v1alpha1.Checkpoint{Entries: published.Entries, Match: published.Match, ConfirmedAt: metav1.NewMicroTime(published.ConfirmedAt.Time), ValidUntil: published.ValidUntil}
	if kind == v1alpha1.KindDenylist {
		checkpoint.List = kind
	}
	return checkpoint
}

// adopt returns the checkpoint from which a new mirror starts if it finds a list with none, or nil. It is frozen, and keeps
// only what the list keeps already. A Denylist's first answer is measured against it, as a later one would be.
func adopt(in Input) *v1alpha1.Checkpoint {
	checkpoint := RecoverOrphan(in.Spec.List, in.Published)
	if checkpoint == nil {
		return nil
	}
	if poll := in.Observed.Confirmed; poll != nil && poll.confirmedAt().Unix() == checkpoint.ConfirmedAt.Unix() {
		return nil // The list came from this very poll, while the checkpoint couldn't be written.
	}
	// An Allowlist's first answer would seem to be growth, since the frozen list has only its kept entries.
	if in.Spec.List != v1alpha1.KindDenylist && (in.Observed.Confirmed != nil || checkpoint.Match != storedMatch(in.Spec.Match)) {
		return nil
	}
	if !ended(checkpoint, in.Now) {
		checkpoint.ValidUntil = leaseEnd(in.Now, 0)
	}
	checkpoint.Narrowed = true
	// Shards have no revision. A list whose revision doesn't fit its entries was edited by hand.
	if revision := in.Published.Revision; revision == "" || revision == in.LastRevision.of(checkpoint.Entries) {
		checkpoint.Kept = slices.Sorted(maps.Keys(in.Published.Keep))
	}
	return checkpoint
}
