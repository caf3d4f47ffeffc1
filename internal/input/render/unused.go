package render

import (
	"errors"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/input/render/deploy"
)

// This file recognises the files that look like manifests, and that nobody means to send to a server.

const (
	fixture       = "it belongs to a test that a tool such as Chainsaw runs"
	unusedPatch   = "it seems to be a patch, and no kustomization uses it"
	patchesAdvice = "nothing was found to deploy it, and a Flux Kustomization's patches may complete it; if it is retired, leave it out"
)

// testGroups are the API groups of the tools that keep manifests beside a test, to be applied or only compared.
var testGroups = []string{"chainsaw.kyverno.io", "cli.kyverno.io", "kuttl.dev", "test.gatekeeper.sh"}

var (
	// toolFolder matches a path up to the first folder that is named after such a tool.
	toolFolder = regexp.MustCompile(`(?i)^(.*?/)??[^/]*(chainsaw|kuttl|kyverno-test)[^/]*/`)
	// testFolder matches a path through a folder for tests. "test" alone is often an environment's name.
	testFolder = regexp.MustCompile(`(?i)(^|/)(tests|testdata|[^/]*e2e[^/]*)/`)
	patchWord  = regexp.MustCompile(`(?i)(^|[^a-z])patch`)
)

// noteTest remembers the folder of a test. Its path must say so too, or else one file could hide a folder of manifests.
func (r *repository) noteTest(object *deploy.Object) {
	if !slices.Contains(testGroups, object.GroupVersionKind().Group) {
		return
	}
	if folder := toolFolder.FindString(r.name(object.Origin)); folder != "" {
		r.testDirs[filepath.Join(r.top, folder)] = true
	} else if testFolder.MatchString(r.name(object.Origin)) {
		r.testDirs[filepath.Dir(object.Origin)] = true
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

// partial says what becomes of an object that nothing deploys if it lacks fields, or returns nil if it is then refused.
func (r *repository) partial(object *deploy.Object) *manifest.Partial {
	switch {
	case r.mayBePatch(object) && !slices.Contains(r.scope, object.Origin):
		return &manifest.Partial{Reason: unusedPatch, IsLeftOut: true}
	case r.usesPatches && plannerOf(object) != nil:
		return &manifest.Partial{Reason: patchesAdvice}
	default:
		return nil
	}
}

// mayBePatch reports whether an object that nothing deploys shows a sign of being a patch: the word in its path, a
// patch's directive, or the kind and the name of an object in a file beside it, or in one that a kustomization lists.
func (r *repository) mayBePatch(object *deploy.Object) bool {
	if object.Err != nil || len(r.overlayDirs) == 0 {
		return false
	}
	return patchWord.MatchString(r.name(object.Origin)) || r.mentions(object.Origin, "$patch") ||
		slices.ContainsFunc(r.byName[object.Name], func(other *deploy.Object) bool {
			isBeside := other.Origin != object.Origin && filepath.Dir(other.Origin) == filepath.Dir(object.Origin)
			return other.Kind == object.Kind && (isBeside || r.included()[other.Origin])
		})
}

var templateFolder = regexp.MustCompile(`(?i)(^|/)(_?templates?|skeleton|scaffold(ing)?)(/|$)`)

// isTemplate reports whether an overlay that nothing deploys, and that doesn't build, lies where templates are kept.
func (u *unit) isTemplate(step deploy.Step) bool {
	return u.deployer == nil && step.Kustomize != nil && templateFolder.MatchString(u.repository.name(step.Dir))
}

// holdsOnlyPatches reports whether a file holds nothing but deployers that may be patches, and that lack what they
// would need to deploy anything.
func (r *repository) holdsOnlyPatches(file string) bool {
	return !slices.Contains(r.scope, file) && !slices.ContainsFunc(r.raw[file], func(object *deploy.Object) bool {
		return plannerOf(object) == nil || !r.mayBePatch(object) ||
			!slices.ContainsFunc(r.sketch(object).Steps, func(step deploy.Step) bool { return errors.Is(step.Err, deploy.ErrNoSource) })
	})
}
