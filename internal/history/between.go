package history

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/operator/mirror"
)

// Between returns the records that lead from one snapshot to the next, with all their keys. leaseEnd is the end of the
// lease that was published before, if that has passed, and otherwise zero.
func Between(before, after Snapshot, leaseEnd, now time.Time) (records []Record) {
	add := func(r Record) {
		if r.Time.IsZero() {
			r.Time = now
		}
		r.Time = r.Time.UTC().Truncate(time.Millisecond)
		records = append(records, r)
	}
	if after.Unpublished {
		if !before.Unpublished {
			add(Record{Type: Unpublished, Cause: after.Cause})
		}
		return records
	}
	if before.Unpublished {
		add(Record{Type: Published})
	}
	if before.Freeze == "" && after.Freeze == "" && !leaseEnd.IsZero() {
		// Kubernetes froze the list while no controller ran, and no entry was taken out.
		add(Record{Type: Freeze, Time: leaseEnd, From: before.Revision, To: before.Revision, Cause: "the lease ended before a controller renewed it"})
		before.Freeze, before.ConfirmedEntries = "lapsed", before.Entries
	}
	for _, r := range decisions(before, after, now) {
		add(r)
	}
	change := changeOfEntries(before, after, now)
	switch {
	case after.Freeze != "" && after.Freeze != before.Freeze:
		change.Type, change.Kept, change.Cause = Freeze, keysOf(slices.Clone(after.kept)), after.Cause
		if before.Freeze == "" {
			change.Time = leaseEnd
		}
	case after.Freeze == "" && before.Freeze != "":
		change.Type = FreezeEnded
	}
	if change.Type != Change || change.From != change.To || len(change.Groups()) > 0 {
		add(change)
	}
	return records
}

// decisions returns the records of what a guard or a person decided.
func decisions(before, after Snapshot, now time.Time) (records []Record) {
	switch before.Held {
	case "", after.Held:
	case after.usedApproval:
		records = append(records, Record{Type: HoldApproved, Answer: before.Held})
	default:
		records = append(records, Record{Type: HoldEnded, Answer: before.Held})
	}
	if after.Held != "" && after.Held != before.Held {
		records = append(records, Record{Type: Hold, Answer: after.Held, Held: after.heldKeys(now)})
	}
	switch {
	case equality.Semantic.DeepEqual(before.Override, after.Override):
	case after.Override != nil:
		records = append(records, Record{Type: Override, Override: after.Override})
	default:
		records = append(records, Record{Type: OverrideEnded, Override: before.Override})
	}
	for _, e := range onlyIn(before.Exceptions, after.Exceptions) {
		records = append(records, Record{Type: ExceptionEnded, Exception: &e})
	}
	for _, e := range onlyIn(after.Exceptions, before.Exceptions) {
		records = append(records, Record{Type: Exception, Exception: &e})
	}
	if before.Match != after.Match && before.Confirmed != "" {
		records = append(records, Record{Type: MatchChanged, OldMatch: before.Match.OrDefault(), Match: after.Match.OrDefault()})
	}
	return records
}

func onlyIn(these, others []v1alpha1.Exception) []v1alpha1.Exception {
	return slices.DeleteFunc(slices.Clone(these), func(e v1alpha1.Exception) bool {
		return slices.ContainsFunc(others, func(other v1alpha1.Exception) bool { return equality.Semantic.DeepEqual(e, other) })
	})
}

// changeOfEntries sorts the keys that came and went by their causes.
func changeOfEntries(before, after Snapshot, now time.Time) Record {
	var published mirror.Change
	if before.Revision != after.Revision {
		published = mirror.Diff(before.Entries, after.Entries)
	}
	var added, restored, withdrawn, ended, frozen []string
	for _, key := range published.Added {
		if before.Freeze != "" && lists(before.ConfirmedEntries, key) {
			restored = append(restored, key)
		} else {
			added = append(added, key)
		}
	}
	for _, key := range published.Withdrawn {
		switch {
		case hasEnded(before.Entries, key, now):
			ended = append(ended, key)
		case after.Freeze != "" && (after.isPartial || after.Confirmed == "" || lists(after.ConfirmedEntries, key)):
			frozen = append(frozen, key)
		default:
			withdrawn = append(withdrawn, key)
		}
	}
	if before.Freeze != "" && before.Confirmed != after.Confirmed && after.Confirmed != "" && !after.isPartial {
		// A key that a freeze has taken out can still be withdrawn, and then won't come back.
		for _, key := range mirror.Diff(before.ConfirmedEntries, after.ConfirmedEntries).Withdrawn {
			switch {
			case lists(before.Entries, key):
			case hasEnded(before.ConfirmedEntries, key, now):
				ended = append(ended, key)
			default:
				withdrawn = append(withdrawn, key)
			}
		}
	}
	changed := published.Changed
	for _, key := range restored {
		if string(before.ConfirmedEntries[key].Raw) != string(after.Entries[key].Raw) {
			changed = append(changed, key)
		}
	}
	return Record{
		Type: Change, From: before.Revision, To: after.Revision, Added: keysOf(added), Changed: keysOf(changed),
		Withdrawn: keysOf(withdrawn), Ended: keysOf(ended), Frozen: keysOf(frozen), Restored: keysOf(restored),
	}
}
