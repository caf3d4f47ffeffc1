package ruletest

import (
	"path/filepath"
	"slices"

	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/rule"
)

// mirrorsAround returns the mirrors that were given with a test and that it doesn't name itself. render would take a lookup's
// list and match from them, so the test must too. One in the test's own folder hides others of its name.
func mirrorsAround(test *manifest.Document, named, given []*manifest.Document) (around []*manifest.Document) {
	isBeside := func(d *manifest.Document) bool { return filepath.Dir(d.File) == filepath.Dir(test.File) }
	for _, document := range given {
		isNamesake := func(d *manifest.Document) bool { return rule.IsMirror(d) && d.Name == document.Name }
		hidesIt := func(d *manifest.Document) bool { return isNamesake(d) && isBeside(d) && !isBeside(document) }
		if rule.IsMirror(document) && !slices.ContainsFunc(named, isNamesake) && !slices.ContainsFunc(given, hidesIt) {
			around = append(around, document)
		}
	}
	return around
}
