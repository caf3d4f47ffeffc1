// Package history is the record of what became of a mirror's list. It works out the records between two states of a
// list, keeps a bounded number of them in a ConfigMap's data, and says what they show and what they can't. It makes no
// request, and nothing that is published depends on it.
package history

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
)

// Type says what a record is of.
type Type string

// The values of Type.
const (
	// Change is a change of entries that neither begins nor ends a freeze.
	Change Type = "Change"
	// Freeze is the start of a freeze, or a change of what it keeps.
	Freeze         Type = "Freeze"
	FreezeEnded    Type = "FreezeEnded"
	MatchChanged   Type = "MatchChanged"
	Hold           Type = "Hold"
	HoldApproved   Type = "HoldApproved"
	HoldEnded      Type = "HoldEnded"
	Override       Type = "Override"
	OverrideEnded  Type = "OverrideEnded"
	Exception      Type = "Exception"
	ExceptionEnded Type = "ExceptionEnded"
	// Unpublished says that writes of the list began to fail. Until Published, only a part of a change may be in force.
	Unpublished Type = "Unpublished"
	Published   Type = "Published"
	// Gap says that records may be missing between this one and the one before.
	Gap Type = "Gap"
)

// Record is one thing that happened to a list.
type Record struct {
	Time time.Time `json:"time"`
	Type Type      `json:"type"`
	// From and To are the revisions of the published entries. A list that a freeze has deleted has none.
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`

	// Added keys are new, and Changed ones have other attributes.
	Added   Keys `json:"added,omitzero"`
	Changed Keys `json:"changed,omitzero"`
	// Withdrawn keys are no longer in the inventory, and Ended ones have reached the end that it gave them.
	Withdrawn Keys `json:"withdrawn,omitzero"`
	Ended     Keys `json:"ended,omitzero"`
	// Frozen keys were taken out by a freeze, and Restored ones are back after it. Kept ones pass during it.
	Frozen   Keys `json:"frozen,omitzero"`
	Restored Keys `json:"restored,omitzero"`
	Kept     Keys `json:"kept,omitzero"`
	// Held keys are those that a held answer would add to an Allowlist, or take out of a Denylist.
	Held Keys `json:"held,omitzero"`

	// Answer is the revision by which a held answer is approved.
	Answer    string              `json:"answer,omitempty"`
	Override  *v1alpha1.Override  `json:"override,omitempty"`
	Exception *v1alpha1.Exception `json:"exception,omitempty"`
	// OldMatch and Match are set for MatchChanged.
	OldMatch v1alpha1.Match `json:"oldMatch,omitempty"`
	Match    v1alpha1.Match `json:"match,omitempty"`
	// Cause says why a freeze began, or why a write failed.
	Cause string `json:"cause,omitempty"`
}

// Keys are the keys to which one thing happened. Names holds the first of them in byte order, and cuts none short.
type Keys struct {
	Count int      `json:"count"`
	Names []string `json:"keys,omitempty"`
}

func keysOf(names []string) Keys {
	slices.Sort(names)
	return Keys{Count: len(names), Names: names}
}

// mayHide reports whether a key could be among those that aren't named.
func (k Keys) mayHide(key string) bool {
	return k.Count > len(k.Names) && (len(k.Names) == 0 || key > k.Names[len(k.Names)-1])
}

// Group is one of a record's sets of keys, with its name in JSON.
type Group struct {
	Label string
	*Keys
}

// Groups returns the sets of keys that aren't empty.
func (r *Record) Groups() []Group {
	return slices.DeleteFunc([]Group{
		{"added", &r.Added}, {"changed", &r.Changed}, {"withdrawn", &r.Withdrawn}, {"ended", &r.Ended},
		{"frozen", &r.Frozen}, {"restored", &r.Restored}, {"kept", &r.Kept}, {"held", &r.Held},
	}, func(g Group) bool { return g.Count == 0 })
}

// MaxKeyBytes is the most that a record's keys take as JSON. It keeps a log line under the 16 KiB at which container
// runtimes split one.
const MaxKeyBytes = 12 << 10

// Cut returns the record with as many keys as fit. Each group has an equal claim, so that a thousand additions can't
// hide the one withdrawal beside them.
func (r Record) Cut() Record {
	groups, left := r.Groups(), MaxKeyBytes
	sizeOf := func(g Group) int {
		_, size := fitting(g.Names, MaxKeyBytes+1)
		return size
	}
	slices.SortStableFunc(groups, func(a, b Group) int { return sizeOf(a) - sizeOf(b) })
	for i, group := range groups {
		count, size := fitting(group.Names, left/(len(groups)-i))
		group.Names = append([]string(nil), group.Names[:count]...) // A copy lets go of the rest.
		left -= size
	}
	return r
}

// fitting returns how many of the first keys fit in that many bytes of JSON, and how many bytes they take.
func fitting(keys []string, room int) (count, size int) {
	for _, key := range keys {
		text, _ := json.Marshal(key) // A string always encodes.
		if size+len(text)+len(",") > room {
			break
		}
		count, size = count+1, size+len(text)+len(",")
	}
	return count, size
}
