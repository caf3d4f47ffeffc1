package mirror

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list"
)

// Summarize returns what a mirror's status records of a decision's checkpoint, or nil if there is none.
func Summarize(spec *v1alpha1.InventoryMirrorSpec, decision Decision) *v1alpha1.CheckpointSummary {
	checkpoint := decision.Checkpoint
	if checkpoint == nil {
		return nil
	}
	kept := keptKeys(spec, checkpoint)
	return &v1alpha1.CheckpointSummary{
		Revision: decision.revision, Source: checkpoint.Source, ConfirmedAt: checkpoint.ConfirmedAt, WithdrawnAt: checkpoint.WithdrawnAt,
		ValidUntil: checkpoint.ValidUntil, Narrowed: checkpoint.Narrowed, LostRevision: checkpoint.LostRevision,
		Match: checkpoint.Match, Unconfirmed: checkpoint.Unconfirmed, Peaks: checkpoint.Peaks, ReplyDate: checkpoint.ReplyDate,
		UsedApproval: checkpoint.UsedApproval, Kept: kept, KeptRevision: Revision(overlapping(checkpoint.Match, checkpoint.Entries, kept)),
	}
}

// Recover rebuilds a checkpoint that has been deleted, and returns nil if the mirror never had one.
// remembered is the last checkpoint that this process stored or read. It and published may be nil.
//
// The dates come from the mirror's status. Entries are taken only if they match a digest there, since
// the published list may have been edited by hand, and a leader that was paused remembers an old list.
// If the whole list can't be found, the mirror is frozen until its next confirmation.
func Recover(m *v1alpha1.InventoryMirror, remembered *v1alpha1.Checkpoint, published *list.Spec, now time.Time) *v1alpha1.Checkpoint {
	summary := summaryOf(m)
	if summary == nil {
		return remembered
	}
	checkpoint := &v1alpha1.Checkpoint{
		Source: summary.Source, ConfirmedAt: summary.ConfirmedAt, WithdrawnAt: summary.WithdrawnAt,
		ValidUntil: summary.ValidUntil, Narrowed: summary.Narrowed, LostRevision: summary.LostRevision,
		Match: summary.Match, Unconfirmed: summary.Unconfirmed, Peaks: summary.Peaks, ReplyDate: summary.ReplyDate,
		UsedApproval: summary.UsedApproval,
	}
	if m.Spec.List == v1alpha1.KindDenylist {
		checkpoint.List = v1alpha1.KindDenylist
	}
	var candidates []v1alpha1.Entries
	if remembered != nil {
		if latestPollTime(remembered).After(latestPollTime(checkpoint)) {
			return remembered // The status is written last, and hasn't caught up.
		}
		if remembered.Match == summary.Match {
			candidates = append(candidates, remembered.Entries)
		}
	}
	if published != nil && published.Match == summary.Match {
		candidates = append(candidates, published.Entries)
	}

	kept, whole := summary.Kept, false
	checkpoint.Entries, whole = withRevision(candidates, summary.Revision)
	if !whole {
		checkpoint.Entries, kept = salvage(checkpoint.List, summary, candidates)
		if checkpoint.List == v1alpha1.KindDenylist || !isExact(summary.Match) {
			// A part of such a list admits keys that the whole refused. Without a source, no override restores it.
			checkpoint.Source = ""
		}
		checkpoint.LostRevision = cmp.Or(summary.LostRevision, summary.Revision)
		if !ended(checkpoint, now) {
			checkpoint.ValidUntil = leaseEnd(now, 0)
		}
	}
	if ended(checkpoint, now) {
		checkpoint.Narrowed, checkpoint.Kept = true, kept
	}
	return checkpoint
}

// salvage returns what may be published, frozen, of a list that no candidate holds whole.
func salvage(kind v1alpha1.ListKind, summary *v1alpha1.CheckpointSummary, candidates []v1alpha1.Entries) (entries v1alpha1.Entries, kept []string) {
	all := v1alpha1.Entries{}
	for i, candidate := range candidates {
		all, candidates[i] = union(all, candidate), overlapping(summary.Match, candidate, summary.Kept)
	}
	entries, found := withRevision(candidates, summary.KeptRevision)
	switch {
	case kind != v1alpha1.KindDenylist:
		return entries, summary.Kept
	case found:
		return all, summary.Kept
	default:
		return all, nil // An entry that refused a kept key may be among those lost.
	}
}

// withRevision returns the candidate whose Revision is the given one. If there is none, it returns an empty list and
// false.
func withRevision(candidates []v1alpha1.Entries, revision string) (entries v1alpha1.Entries, found bool) {
	for _, candidate := range candidates {
		if candidate != nil && Revision(candidate) == revision {
			return candidate, true
		}
	}
	return v1alpha1.Entries{}, false
}

// summaryOf returns the summary in a mirror's status. Earlier releases wrote none, but their status
// gives the lease and the digest of the published entries.
func summaryOf(m *v1alpha1.InventoryMirror) *v1alpha1.CheckpointSummary {
	status := &m.Status
	if status.Checkpoint != nil || status.LastConfirmedAt == nil {
		return status.Checkpoint
	}
	return &v1alpha1.CheckpointSummary{
		Revision:    status.Revision,
		ConfirmedAt: metav1.NewMicroTime(status.LastConfirmedAt.Time),
		ValidUntil:  *cmp.Or(status.NarrowsAt, status.LastConfirmedAt),
		Narrowed:    status.NarrowsAt == nil || status.State == v1alpha1.StateOverridden,
		Kept:        slices.Sorted(slices.Values(m.Spec.OnUnconfirmed.Keep)),
	}
}
