package mirror

import (
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list"
	"github.com/vapmirror/vapmirror/internal/list/pattern"
)

// NeverConfirmed is the validUntil of a list whose inventory has not answered yet.
var NeverConfirmed = metav1.NewTime(time.Unix(0, 0).UTC())

func publish(in Input, checkpoint *v1alpha1.Checkpoint) *list.Spec {
	switch {
	case checkpoint == nil:
		return neverConfirmed(in)
	case !checkpoint.Narrowed:
		return wholeList(in, checkpoint)
	case in.Spec.OnUnconfirmed.Action == v1alpha1.ActionDelete:
		return nil
	default:
		return frozen(checkpoint.List, wholeList(in, checkpoint))
	}
}

// neverConfirmed returns a list that refuses every key.
func neverConfirmed(in Input) *list.Spec {
	spec := &list.Spec{Entries: v1alpha1.Entries{}, Match: storedMatch(in.Spec.Match)}
	if in.Spec.List != v1alpha1.KindDenylist {
		spec.ValidUntil = NeverConfirmed
		return withKeep(v1alpha1.KindAllowlist, spec, nil)
	}
	// The entries that an earlier mirror published stay, or a policy that ignores the lease would admit their keys.
	if in.Published != nil && len(in.Published.Entries) > 0 {
		spec.Entries, spec.Match = pattern.FoldEntries(in.Published.Match, in.Published.Entries), in.Published.Match
	}
	return RefuseAll(v1alpha1.KindDenylist, spec)
}

func wholeList(in Input, checkpoint *v1alpha1.Checkpoint) *list.Spec {
	list := newList(checkpoint.Entries, in.LastRevision.of(checkpoint.Entries), keptKeys(in.Spec, checkpoint), checkpoint.ValidUntil)
	list.ConfirmedAt, list.Match = new(metav1.NewTime(checkpoint.ConfirmedAt.Truncate(time.Second).UTC())), checkpoint.Match
	return list
}

func newList(entries v1alpha1.Entries, revision string, kept []string, validUntil metav1.Time) *list.Spec {
	keep := make(map[string]bool, len(kept))
	for _, key := range kept {
		keep[key] = true
	}
	return &list.Spec{Entries: entries, Keep: keep, ValidUntil: validUntil, Revision: revision}
}

// withKeep returns a copy of a list, without its index, whose keep is kept. An Allowlist drops the kept keys that no entry
// covers and, if it is narrowed, the entries that cover no kept key.
func withKeep(kind v1alpha1.ListKind, list *list.Spec, kept []string) *list.Spec {
	entries := list.Entries
	if kind != v1alpha1.KindDenylist {
		kept = slices.DeleteFunc(kept, func(key string) bool { return !overlapsListed(list.Match, entries, key) })
		if list.Narrowed {
			// A narrower entry stays beside a kept, wider one, which would otherwise take over its keys.
			entries = overlapping(list.Match, entries, kept)
		}
	}
	completed := newList(entries, list.Revision, kept, list.ValidUntil)
	if list.Revision == "" || !Same(entries, list.Entries) {
		completed.Revision = Revision(entries)
	}
	completed.ConfirmedAt, completed.Narrowed, completed.Exceptions, completed.Match = list.ConfirmedAt, list.Narrowed, list.Exceptions, list.Match
	return completed
}

// Indexed returns a list with the index that an Allowlist or a Denylist needs.
func Indexed(kind v1alpha1.ListKind, list *list.Spec) *list.Spec {
	indexed := *list
	pattern.Index(kind, &indexed)
	return &indexed
}

// Narrow returns what is left of a list once its lease has ended. A Denylist keeps all its entries.
func Narrow(kind v1alpha1.ListKind, list *list.Spec) *list.Spec {
	return Indexed(kind, frozen(kind, list))
}

func frozen(kind v1alpha1.ListKind, list *list.Spec) *list.Spec {
	narrowed := *list
	narrowed.Narrowed = true
	return withKeep(kind, &narrowed, slices.Collect(maps.Keys(list.Keep)))
}

// RefuseAll returns a list frozen, with nothing kept.
func RefuseAll(kind v1alpha1.ListKind, spec *list.Spec) *list.Spec {
	return Narrow(kind, &list.Spec{Entries: spec.Entries, Match: spec.Match, ValidUntil: NeverConfirmed})
}

// Restrict returns what a published list and a wanted one both allow. It is the most that may be
// published while the checkpoint behind the wanted list can't be stored.
func Restrict(kind v1alpha1.ListKind, published, wanted *list.Spec, now time.Time) *list.Spec {
	switch {
	case published == nil || wanted == nil:
		return nil
	case published.Match != wanted.Match:
		return RefuseAll(kind, wanted)
	}
	both, kept := *wanted, slices.Collect(maps.Keys(wanted.Keep))
	both.Entries, both.Revision = strictest(kind, wanted.Match, wanted.Entries, unexpired(published.Entries, now)), ""
	if published.ValidUntil.Before(&both.ValidUntil) {
		both.ValidUntil, both.ConfirmedAt, both.Narrowed = published.ValidUntil, published.ConfirmedAt, published.Narrowed || wanted.Narrowed
	}
	if both.Narrowed && published.Narrowed {
		kept = slices.DeleteFunc(kept, func(key string) bool { return !published.Keep[key] })
	}
	return Indexed(kind, withKeep(kind, &both, kept))
}

// RestrictLease is Restrict for a list's head, which has no entries. The result is frozen for as long as either list is,
// and has the wanted entries and exceptions. published may be nil.
func RestrictLease(published, wanted *list.Spec, now time.Time) *list.Spec {
	if published == nil || published.Match != wanted.Match {
		return &list.Spec{Entries: wanted.Entries, Match: wanted.Match, ValidUntil: NeverConfirmed, Narrowed: true}
	}
	both := *wanted
	if published.ValidUntil.Before(&both.ValidUntil) {
		both.ValidUntil, both.ConfirmedAt = published.ValidUntil, published.ConfirmedAt
	}
	both.Narrowed = wanted.Narrowed || published.Narrowed || !now.Before(both.ValidUntil.Time)
	if published.Narrowed || !now.Before(published.ValidUntil.Time) {
		both.Keep = maps.Clone(wanted.Keep)
		maps.DeleteFunc(both.Keep, func(key string, _ bool) bool { return !published.Keep[key] })
	}
	return &both
}
