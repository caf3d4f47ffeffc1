package history

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list"
	"github.com/vapmirror/vapmirror/internal/list/pattern"
	"github.com/vapmirror/vapmirror/internal/operator/mirror"
)

// State is where the records have led. It is stored with them, so that the next leader goes on from there. It holds
// nothing that a renewal of the lease changes.
type State struct {
	// ChangeCount is that of the mirror's status. A higher one there reveals changes that were never recorded, even if
	// the list has since come back to the same revision.
	ChangeCount int64 `json:"changeCount"`
	// Revision is that of the published entries, and Confirmed that of the checkpoint's. They differ in a freeze.
	Revision  string         `json:"revision,omitempty"`
	Confirmed string         `json:"confirmed,omitempty"`
	Match     v1alpha1.Match `json:"match,omitempty"`
	// Freeze is a digest of the kept keys during a freeze, and is otherwise empty.
	Freeze      string               `json:"freeze,omitempty"`
	Held        string               `json:"held,omitempty"`
	Override    *v1alpha1.Override   `json:"override,omitempty"`
	Exceptions  []v1alpha1.Exception `json:"exceptions,omitempty"`
	Unpublished bool                 `json:"unpublished,omitempty"`
}

// Equal reports whether two states are the same.
func (s State) Equal(other State) bool { return equality.Semantic.DeepEqual(s, other) }

// Snapshot is a State with all that it takes to say how a list got there.
type Snapshot struct {
	State
	// Entries are those of State.Revision, and ConfirmedEntries those of State.Confirmed.
	Entries, ConfirmedEntries v1alpha1.Entries
	// Cause says why the list is frozen or unpublished.
	Cause string

	kept []string
	// isPartial says that the checkpoint was lost, so a key that ConfirmedEntries lacks may not have been withdrawn.
	isPartial bool
	// held counts the keys of a held answer, and names some. answer has its entries, if this process saw it.
	held         Keys
	answer       v1alpha1.Entries
	denies       bool
	usedApproval string
}

// Take returns the snapshot of a decision once it is published. held is the answer that waits for approval, or nil.
func Take(in mirror.Input, decision mirror.Decision, held *v1alpha1.Held) Snapshot {
	s := Snapshot{denies: in.Spec.List == v1alpha1.KindDenylist}
	s.SetList(decision.List)
	if checkpoint := decision.Checkpoint; checkpoint != nil {
		s.Confirmed, s.ConfirmedEntries, s.Match = decision.ConfirmedRevision(), checkpoint.Entries, checkpoint.Match
		s.isPartial, s.usedApproval = checkpoint.LostRevision != "", checkpoint.UsedApproval
	}
	if decision.Overridden {
		s.Override = in.Spec.Override.DeepCopy()
		s.Override.Until.Time = s.Override.Until.Truncate(time.Second) // As it is stored.
	}
	if held != nil {
		s.Held, s.held = held.Revision, Keys{Count: int(held.Additions + held.Removals), Names: held.Sample}
	}
	if decision.Held != nil {
		s.answer = in.Observed.Confirmed.Entries
	}
	return s
}

// SetList fills in what is published. It is nil for a list that a freeze has deleted.
func (s *Snapshot) SetList(published *list.Spec) {
	if published == nil {
		s.freeze()
		return
	}
	s.Revision, s.Entries, s.Match, s.Exceptions = published.Revision, published.Entries, published.Match, published.Exceptions
	s.kept = slices.Sorted(maps.Keys(published.Keep))
	if published.Narrowed && published.ConfirmedAt != nil { // A list that waits for its first answer has had no lease to end.
		s.freeze()
	}
}

func (s *Snapshot) freeze() {
	s.Freeze = fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%q", s.kept)))
}

// heldKeys names all the keys of a held answer if it can, and otherwise those that the status does.
func (s Snapshot) heldKeys(now time.Time) Keys {
	if s.answer == nil {
		return s.held
	}
	change := mirror.Diff(s.ConfirmedEntries, s.answer)
	if s.denies {
		return keysOf(change.Withdrawn)
	}
	return keysOf(slices.DeleteFunc(change.Added, func(key string) bool { return hasEnded(s.answer, key, now) }))
}

func hasEnded(entries v1alpha1.Entries, key string, now time.Time) bool {
	end, ends := pattern.Expiry(entries[key])
	return ends && !now.Before(end)
}

func lists(entries v1alpha1.Entries, key string) bool {
	attributes, found := entries[key]
	return found && !pattern.IsWithheld(attributes)
}
