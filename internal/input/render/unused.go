package render

import (
	"errors"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/vapmirror/vapmirror/internal/input/render/deploy"
)

// This file recognises the files that look like manifests, and that nobody means to send to a server.

const unusedPatch = "it seems to be a patch, and no kustomization uses it"

// testGroups are the API groups of the tools that keep manifests beside a test, to be applied or only compared.
var testGroups = []string{"chainsaw.kyverno.io", "cli.kyverno.io", "kuttl.dev", "test.gatekeeper.sh"}

var testFolder = regexp.MustCompile(`(?i)(^|[^a-z])(tests?|testing|testdata|e2e)([^a-z]|$)`)

// noteTest remembers the folder of a test. Its path must say so too, or else one file could hide a folder of manifests.
func (r *repository) noteTest(object *deploy.Object) {
	if dir := filepath.Dir(object.Origin); slices.Contains(testGroups, object.GroupVersionKind().Group) && testFolder.MatchString(r.name(dir)) {
		r.testDirs[dir] = true
	}
}

// isFixture reports whether a path lies in the folder of a test, and wasn't named by itself.
func (r *repository) isFixture(path string) bool {
	for dir := path; len(dir) > len(r.top) && !slices.Contains(r.scope, path); dir = filepath.Dir(dir) {
		if r.testDirs[dir] {
			return true
		}
	}
	return false
}

// mayBePatch reports whether an object that nothing deploys shows a sign of being a patch: the word in its path, a
// patch's directive, or the kind and the name of an object in a file that some kustomization lists.
func (r *repository) mayBePatch(object *deploy.Object) bool {
	if object.Err != nil || len(r.overlayDirs) == 0 {
		return false
	}
	return strings.Contains(strings.ToLower(r.name(object.Origin)), "patch") || r.mentions(object.Origin, "$patch") ||
		slices.ContainsFunc(r.byName[object.Name], func(other *deploy.Object) bool { return other.Kind == object.Kind && r.included()[other.Origin] })
}

// holdsOnlyPatches reports whether a file holds nothing but deployers that may be patches, and that lack what they
// would need to deploy anything.
func (r *repository) holdsOnlyPatches(file string) bool {
	return !slices.Contains(r.scope, file) && !slices.ContainsFunc(r.raw[file], func(object *deploy.Object) bool {
		return plannerOf(object) == nil || !r.mayBePatch(object) ||
			!slices.ContainsFunc(r.sketch(object).Steps, func(step deploy.Step) bool { return errors.Is(step.Err, deploy.ErrNoSource) })
	})
}
