package mirror

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list"
	"github.com/vapmirror/vapmirror/internal/list/pattern"
)

// This file handles a list that is too long for the objects that are to hold it.

// The most that an Allowlist, a Denylist or a checkpoint holds.
const (
	maxObjectEntries = 50_000
	maxObjectBytes   = 1_400_000 // etcd stores objects of up to 1.5 MiB.
)

// FitsOneObject reports whether an Allowlist or a Denylist can hold these entries, with their index.
func FitsOneObject(kind v1alpha1.ListKind, match v1alpha1.Match, entries v1alpha1.Entries) bool {
	if len(entries) > maxObjectEntries {
		return false
	}
	size := 0
	for key, attributes := range entries {
		quoted, _ := json.Marshal(key) // Strings always marshal.
		size += len(quoted) + len(attributes.Raw) + len(":,")
	}
	if size <= maxObjectBytes && pattern.HasWideKeys(kind, match) {
		index, _ := json.Marshal(Indexed(kind, &list.Spec{Match: match, Entries: entries}).Within)
		size += len(index)
	}
	return size <= maxObjectBytes
}

// DecideUnfit replaces a decision whose entries no shards can hold, as when a Denylist has gained too many from answers
// that confirmed nothing. The stored list lacks some of what should be refused, so it is frozen, and keeps only the keys
// that the other entries don't concern. in.Stored must not be nil.
func DecideUnfit(in Input, unfit v1alpha1.Entries, cause error) Decision {
	stored := foldCheckpoint(in.Stored)
	frozen := *stored
	frozen.Narrowed = true
	frozen.Kept = slices.DeleteFunc(keptKeys(in.Spec, stored), func(key string) bool {
		return !Equal(overlapping(stored.Match, stored.Entries, []string{key}), overlapping(stored.Match, unfit, []string{key}))
	})
	if !ended(stored, in.Now) {
		frozen.ValidUntil = leaseEnd(in.Now, 0)
	}
	if !stored.Narrowed || !slices.Equal(frozen.Kept, stored.Kept) {
		in.Stored = &frozen
	}
	in.Observed = Observed{Since: in.Observed.Since, Finished: true, Failure: cmp.Or(in.Observed.Failure, cause)}
	return Decide(in)
}

// HoldOver returns what to publish in an Allowlist or a Denylist that can't hold the wanted list. It admits no key that
// the wanted list refuses, except that a Denylist, which is no use in part, stays as it is until its lease ends.
// published may be nil.
func HoldOver(kind v1alpha1.ListKind, published, wanted *list.Spec, now time.Time) *list.Spec {
	if published == nil || published.Match != wanted.Match {
		return RefuseAll(kind, &list.Spec{Entries: v1alpha1.Entries{}, Match: wanted.Match})
	}
	held := *wanted
	held.Revision = ""
	if kind != v1alpha1.KindDenylist {
		// A new entry stays if a wider one would otherwise take over its keys.
		isPublished := func(key string) bool { _, listed := published.Entries[key]; return listed }
		// A digest alone outranks the entry of any repository, though none covers it.
		hasRepositories := held.Match == v1alpha1.MatchImage && slices.ContainsFunc(slices.Collect(maps.Keys(published.Entries)), func(key string) bool {
			_, isVersion := pattern.Route(held.Match, 0, key)
			return !isVersion
		})
		held.Entries = v1alpha1.Entries{}
		for key, attributes := range wanted.Entries {
			if slices.ContainsFunc(pattern.Covering(held.Match, pattern.Example(held.Match, key)), isPublished) || isPublished(key) ||
				hasRepositories && (!strings.Contains(key, "/") || strings.Contains(key, "@")) {
				held.Entries[key] = attributes
			}
		}
		return Indexed(kind, withKeep(kind, &held, slices.Collect(maps.Keys(held.Keep))))
	}
	held.Entries = published.Entries
	if published.ValidUntil.Before(&held.ValidUntil) {
		held.ValidUntil, held.ConfirmedAt = published.ValidUntil, published.ConfirmedAt
	}
	held.Narrowed = held.Narrowed || published.Narrowed || !now.Before(held.ValidUntil.Time)
	// The entries that could refuse a kept key may be among those that don't fit.
	kept := slices.DeleteFunc(slices.Collect(maps.Keys(held.Keep)), func(key string) bool {
		return !isWithin(overlapping(held.Match, wanted.Entries, []string{key}), held.Entries, func(a, b runtime.RawExtension) bool { return !pattern.Outlasts(a, b) })
	})
	return Indexed(kind, withKeep(kind, &held, kept))
}
