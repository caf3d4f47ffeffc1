package pattern

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
)

// Folding is the last step to the normal form: it replaces each alias of an image's registry, such as index.docker.io,
// with one name. It is a separate step because it can merge two entries, and because lists that were stored without it
// are still read.

// Fold returns the normal form of an entry that Parse gave, or that was stored.
func Fold(match v1alpha1.Match, entry string) string {
	if match != v1alpha1.MatchImage {
		return entry
	}
	return foldImage(entry)
}

// FoldEntries returns entries under their normal forms. It copies them only if one changes.
//
// Entries that fold to the same form cover the same images, so keeping any one of them allows no new image. The one
// that is kept is, in order of preference: a withheld one, the one that ends last, the one already in normal form, and
// the first in the alphabet.
func FoldEntries(match v1alpha1.Match, entries v1alpha1.Entries) v1alpha1.Entries {
	others := unfolded(match, entries)
	if len(others) == 0 {
		return entries
	}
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

// CheckFold fails if two entries fold to the same form, end at the same time and have different attributes. The choice
// that FoldEntries makes between them would be arbitrary.
func CheckFold(match v1alpha1.Match, entries v1alpha1.Entries) error {
	kept := map[string]string{} // For each normal form, the spelling that would be kept so far.
	for _, entry := range unfolded(match, entries) {
		normal := foldImage(entry)
		other := cmp.Or(kept[normal], normal)
		switch first, repeated := entries[other]; {
		case !repeated || Outlasts(entries[entry], first):
			kept[normal] = entry
		case !bytes.Equal(first.Raw, entries[entry].Raw) && !Outlasts(first, entries[entry]):
			return fmt.Errorf("the keys %q and %q name the same images, with different attributes", other, entry)
		}
	}
	return nil
}

// unfolded returns, sorted, the entries that aren't in normal form.
func unfolded(match v1alpha1.Match, entries v1alpha1.Entries) (others []string) {
	if match != v1alpha1.MatchImage {
		return nil
	}
	for entry := range entries {
		if foldImage(entry) != entry {
			others = append(others, entry)
		}
	}
	slices.Sort(others)
	return others
}
