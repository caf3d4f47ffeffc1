package pattern

import (
	"maps"
	"slices"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
)

// Folding is the last step to the normal form: it gives an image's registry one name. It stands apart because it can
// make two entries one, and because lists that were stored without it are still read.

// Fold returns the normal form of an entry that Parse gave, or that was stored.
func Fold(match v1alpha1.Match, entry string) string {
	if match != v1alpha1.MatchImage {
		return entry
	}
	return foldImage(entry)
}

// FoldEntries returns entries under their normal forms. It copies them only if one changes.
//
// Entries that become one name the same images, so whichever counts allows no image that wasn't allowed. That is a
// withheld one, or else the one that ends last, the one already in normal form, or the first in the alphabet.
func FoldEntries(match v1alpha1.Match, entries v1alpha1.Entries) v1alpha1.Entries {
	if match != v1alpha1.MatchImage {
		return entries
	}
	var others []string
	for entry := range entries {
		if foldImage(entry) != entry {
			others = append(others, entry)
		}
	}
	if len(others) == 0 {
		return entries
	}
	slices.Sort(others)
	folded := maps.Clone(entries)
	for _, entry := range others {
		normal, attributes := foldImage(entry), entries[entry]
		delete(folded, entry)
		if first, repeated := folded[normal]; !repeated || IsWithheld(attributes) || Outlasts(attributes, first) {
			folded[normal] = attributes
		}
	}
	return folded
}
