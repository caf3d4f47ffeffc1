// Package listdiff says what an inventory's answer would change in the list that a cluster or a state holds. The
// controller's own decision is made for it, so the guards count.
package listdiff

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/history"
	"github.com/vapmirror/vapmirror/internal/operator/mirror"
)

// Diff is what a poll would do to one list.
type Diff struct {
	Mirror string            `json:"mirror"`
	List   v1alpha1.ListKind `json:"list"`
	// IsNew says that the cluster has no such list yet.
	IsNew bool `json:"new,omitempty"`
	// Records are those that the poll would add to the mirror's history, with every key.
	Records []history.Record `json:"records"`

	before, after v1alpha1.Entries
}

// Of compares an answer's entries with the mirror's list in a cache.
func Of(ctx context.Context, c *cache.Cache, m *v1alpha1.InventoryMirror, answer v1alpha1.Entries, operatorNamespace string, now time.Time) (Diff, error) {
	s, err := readStored(ctx, c, m, operatorNamespace)
	if err != nil {
		return Diff{}, fmt.Errorf("the list of %s can't be compared: %w", m.Name, err)
	}
	// These are no part of a poll.
	spec := m.Spec.DeepCopy()
	spec.Override, spec.Exceptions = nil, nil
	in := mirror.Input{Spec: spec, Source: "this poll", Stored: s.checkpoint(spec, now), Approved: s.mirror.Annotations[v1alpha1.ApproveAnnotation], Now: now}
	in.Observed.Record(mirror.Poll{Start: now, End: now, Source: in.Source, List: spec.List, Match: spec.Match, Entries: answer}, nil)
	decision := mirror.Decide(in)
	before, after := s.snapshot(spec.List), history.Take(in, decision, decision.Held)
	return Diff{
		Mirror: m.Name, List: spec.List.OrDefault(), IsNew: s.list == nil, before: before.ConfirmedEntries, after: after.Entries,
		Records: append([]history.Record{}, history.Between(before, after, time.Time{}, now)...),
	}, nil
}

// checkpoint makes one up from the list, since the roles that read lists can't all read checkpoints. It is dated just
// before the poll, so that neither a snapshot's age nor this machine's clock decides anything.
func (s stored) checkpoint(spec *v1alpha1.InventoryMirrorSpec, now time.Time) *v1alpha1.Checkpoint {
	checkpoint := mirror.RecoverOrphan(spec.List, s.list)
	if checkpoint == nil {
		return nil
	}
	checkpoint.ConfirmedAt, checkpoint.ValidUntil = metav1.NewMicroTime(now.Add(-time.Millisecond)), metav1.NewTime(now.Add(spec.MaxStaleness.Duration))
	if s.list.Narrowed {
		checkpoint.Narrowed, checkpoint.Kept = true, slices.Sorted(maps.Keys(s.list.Keep))
	}
	if summary := s.mirror.Status.Checkpoint; summary != nil {
		checkpoint.Peaks, checkpoint.Unconfirmed, checkpoint.UsedApproval = summary.Peaks, summary.Unconfirmed, summary.UsedApproval
		checkpoint.LostRevision = summary.LostRevision
		if spec.List != v1alpha1.KindDenylist && s.list.Narrowed && summary.Revision != mirror.Revision(s.list.Entries) {
			checkpoint.LostRevision = summary.Revision // A frozen Allowlist shows only its kept entries, and the return of the rest is no growth.
		}
	}
	return checkpoint
}

func (s stored) snapshot(kind v1alpha1.ListKind) (before history.Snapshot) {
	if s.list == nil {
		before.Revision = mirror.Revision(nil)
		return before
	}
	inForce := *s.list
	inForce.Revision, inForce.Exceptions = mirror.Revision(inForce.Entries), nil
	before.Confirmed, before.ConfirmedEntries = inForce.Revision, inForce.Entries
	if inForce.Narrowed {
		inForce = *mirror.Narrow(kind, &inForce)
	}
	before.SetList(&inForce)
	return before
}
