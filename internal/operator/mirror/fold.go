package mirror

import (
	"slices"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list"
	"github.com/vapmirror/vapmirror/internal/list/pattern"
)

// An earlier release stored images with their registry under any of its names. Policies look only for the normal form,
// so such entries are folded when they are read. That can't wait for a poll, since the inventory may be down.

// foldCheckpoint returns the checkpoint itself, which may be nil, if it is in normal form.
func foldCheckpoint(stored *v1alpha1.Checkpoint) *v1alpha1.Checkpoint {
	if stored == nil || stored.Match != v1alpha1.MatchImage {
		return stored
	}
	folded := *stored
	folded.Entries, folded.Kept = pattern.FoldEntries(stored.Match, stored.Entries), nil
	for _, key := range stored.Kept {
		folded.Kept = append(folded.Kept, pattern.Fold(stored.Match, key))
	}
	if Same(folded.Entries, stored.Entries) && slices.Equal(folded.Kept, stored.Kept) {
		return stored
	}
	slices.Sort(folded.Kept)
	folded.Kept = slices.Compact(folded.Kept)
	return &folded
}

// FoldList returns a published list in normal form.
func FoldList(published *list.Spec) *list.Spec {
	if published.Match != v1alpha1.MatchImage {
		return published
	}
	folded := *published
	folded.Entries = pattern.FoldEntries(published.Match, published.Entries)
	if !Same(folded.Entries, published.Entries) {
		folded.Revision = Revision(folded.Entries)
	}
	folded.Keep = make(map[string]bool, len(published.Keep))
	for key, kept := range published.Keep {
		folded.Keep[pattern.Fold(published.Match, key)] = kept
	}
	folded.Exceptions = slices.Clone(published.Exceptions)
	for i, exception := range published.Exceptions {
		folded.Exceptions[i].Key = pattern.Fold(published.Match, exception.Key)
	}
	return &folded
}
