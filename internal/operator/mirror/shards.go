package mirror

import (
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list"
	"github.com/vapmirror/vapmirror/internal/list/pattern"
)

// RenewShardAt returns until when a shard that already has the right content may keep its older lease, or zero if it may not.
// Without this, a change to one entry would rewrite every shard. Like the checkpoint, a shard keeps at least half of
// maxStaleness, so a controller that dies leaves a packed list as long a lease as it leaves a plain one.
func RenewShardAt(in Input, decision Decision, shard *list.Spec) time.Time {
	switch wanted := decision.List; {
	case decision.State != v1alpha1.StateConfirmed || decision.Overridden || shard.Narrowed || wanted.Narrowed:
		return time.Time{}
	case shard.ConfirmedAt == nil || shard.ValidUntil.After(wanted.ValidUntil.Time) || shard.ConfirmedAt.After(wanted.ConfirmedAt.Time):
		return time.Time{}
	case shard.ConfirmedAt.Time.Before(in.Observed.Since.Truncate(time.Second)):
		return time.Time{} // A new leader writes each shard once, so that a write which its predecessor still holds will conflict.
	default:
		return shard.ValidUntil.Add(-in.Spec.MaxStaleness.Duration / 2)
	}
}

// HoldOver returns what to publish in an object that can't hold the wanted list, as when a list has outgrown the shape
// that a rule still reads. It admits no key that the wanted list refuses, except that a Denylist, which is no use in
// part, stays as it is until its lease ends. published may be nil.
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
