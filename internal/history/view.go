package history

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list/pattern"
)

// View is what a history shows of a mirror, or of one key.
type View struct {
	Mirror string            `json:"mirror"`
	List   v1alpha1.ListKind `json:"list"`
	Key    string            `json:"key,omitempty"`
	// Since and Through bound the time of which anything is known. Dropped counts the earlier records.
	Since   time.Time `json:"since"`
	Through time.Time `json:"through"`
	Dropped int       `json:"dropped"`
	// Behind says that the mirror has changed after Through, in a way that isn't recorded yet.
	Behind bool `json:"behind"`
	// Complete says that Records hold all that happened in that time, with every key.
	Complete bool    `json:"complete"`
	Records  []Shown `json:"records"`
}

// Shown is a record in a view. In the view of a key it names only the entries that could decide that key.
type Shown struct {
	Record
	// MaybeIn has the labels of the groups that were cut where such an entry would have been named.
	MaybeIn []string `json:"maybeIn,omitempty"`
}

// View returns all the records, or with a key those that bear on it. The mirror must have been read before the history.
func (h *History) View(m *v1alpha1.InventoryMirror, key string) *View {
	status := m.Status
	v := &View{Mirror: m.Name, List: m.Spec.List.OrDefault(), Key: key, Since: h.Since, Through: h.Through, Dropped: h.Dropped, Records: []Shown{}}
	v.Behind = status.ChangeCount > h.State.ChangeCount || status.ChangeCount == h.State.ChangeCount && status.Revision != h.State.Revision
	// A lower count is that of a status which was read a moment earlier, unless a controller that doesn't count has written it since.
	v.Behind = v.Behind || status.ChangeCount < h.State.ChangeCount && status.LastConfirmedAt != nil && status.LastConfirmedAt.After(h.Through)
	// Entries and leases end with no controller too. So nothing is known of the time after one last wrote the status.
	if !v.Behind && status.LastConfirmedAt != nil && status.LastConfirmedAt.After(v.Through) {
		v.Through = status.LastConfirmedAt.UTC()
	}
	if v.Through.Before(v.Since) { // It has only just been started again.
		v.Through = v.Since
	}
	v.Complete = !v.Behind && !h.State.Unpublished
	entries := h.entriesFor(key)
	for _, record := range h.Records {
		shown, bears := Shown{Record: record}, true
		if key != "" {
			shown, bears = about(record, entries)
		}
		if bears {
			v.Records = append(v.Records, shown)
			v.Complete = v.Complete && shown.isWhole()
		}
	}
	return v
}

func (s Shown) isWhole() bool {
	isCut := slices.ContainsFunc(s.Groups(), func(g Group) bool { return g.Count > len(g.Names) })
	return !isCut && len(s.MaybeIn) == 0 && !slices.Contains([]Type{Gap, Unpublished, Published}, s.Type)
}

// entriesFor returns the entries that could decide a key, or be meant by it, under any match that the list has had.
func (h *History) entriesFor(key string) []string {
	matches, entries := sets.New(h.State.Match.OrDefault()), sets.New(key)
	for _, record := range h.Records {
		if record.Type == MatchChanged {
			matches.Insert(record.OldMatch, record.Match)
		}
	}
	for match := range matches {
		entries.Insert(pattern.Covering(match, key)...)
		if normal, err := pattern.Normalize(match, key); err == nil {
			entries.Insert(normal)
		}
	}
	return sets.List(entries)
}

// about narrows a record to some entries, and reports whether it bears on them.
func about(record Record, entries []string) (shown Shown, bears bool) {
	shown.Record = record
	for _, group := range shown.Groups() {
		if slices.ContainsFunc(entries, group.mayHide) {
			shown.MaybeIn = append(shown.MaybeIn, group.Label)
		}
		*group.Keys = keysOf(slices.DeleteFunc(slices.Clone(group.Names), func(name string) bool { return !slices.Contains(entries, name) }))
		if group.Count == 0 {
			group.Names = nil
		}
	}
	switch record.Type {
	case Change, Hold:
		return shown, len(shown.Groups())+len(shown.MaybeIn) > 0
	case Exception, ExceptionEnded:
		return shown, record.Exception != nil && slices.Contains(entries, record.Exception.Key)
	case HoldApproved, HoldEnded: // If it led to a change, that has a record of its own.
		return shown, false
	default: // It is about every key.
		return shown, true
	}
}
