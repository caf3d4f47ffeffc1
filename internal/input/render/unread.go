package render

import (
	"bytes"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/input/render/deploy"
)

// This file errs towards doing more where it can't be told what a changed file affects.

// inputName matches the name of a file that a deployer might read.
var inputName = regexp.MustCompile(`(?i)\.(ya?ml|json|jsonnet|libsonnet|gotmpl|tpl|env|properties|cue)$`)

// noteUnread finds the changed files that look like inputs, and that nothing was seen to use in either commit. Whatever
// uses one was missed, so it makes the change reach everything.
func (r *repository) noteUnread(oldRoots, newRoots []*root, then *repository) {
	for _, name := range r.reach.files {
		isUsed := func(r *repository, roots []*root) bool {
			file := filepath.Join(r.top, name)
			return len(r.raw[file]) > 0 && !r.included()[file] && !r.mayBeValues(file) || slices.ContainsFunc(roots, func(t *root) bool {
				return slices.ContainsFunc(t.units, func(u *unit) bool {
					return u.isReached && (slices.Contains(u.read, file) || slices.Contains(u.consumed, file))
				})
			})
		}
		isHidden := strings.HasPrefix(name, ".") // Those of CI systems and editors are.
		if inputName.MatchString(name) && !isHidden && !isUsed(r, newRoots) && !isUsed(then, oldRoots) && !r.Ignore(r.shown(filepath.Join(r.top, name))) {
			r.reach.unread = append(r.reach.unread, name)
		}
	}
}

// mayBeValues reports whether a file's documents have no name, although they have a kind, as values may.
func (r *repository) mayBeValues(file string) bool {
	return slices.ContainsFunc(r.raw[file], func(object *deploy.Object) bool { return object.Err != nil || object.Name == "" })
}

// mayMissChange reports whether a changed file may be an input of the unit, although the unit doesn't show it: one whose
// values are encrypted, or one that it would have read if it could be built here.
func (u *unit) mayMissChange() bool {
	for _, object := range u.view.asked {
		if object != nil && len(object.Causes()) > 0 && slices.ContainsFunc(append([]deploy.Place{{File: object.Origin}}, object.Edits...), func(place deploy.Place) bool {
			return u.reach.changed.Has(place.File) && u.mentions(place.File, sopsMark)
		}) {
			return true
		}
	}
	if u.complete || u.depth == nothing {
		return false
	}
	var spec []byte
	if u.deployer != nil {
		spec, _ = u.deployer.JSON()
	}
	return slices.ContainsFunc(u.reach.files, func(name string) bool { return bytes.Contains(spec, []byte(filepath.ToSlash(name)+`"`)) }) ||
		len(u.reach.unread) > 0 && slices.ContainsFunc(u.plan.Steps, func(step deploy.Step) bool {
			files, _ := u.inputsOf(step)
			isOpaque := step.Err != nil && (step.Dir != "" && step.Helm == nil && u.chartAround(step.Dir) == "" || bytes.Contains(spec, []byte(`"$`)) && bytes.Contains(spec, []byte("*")))
			return isOpaque || slices.ContainsFunc(files, func(path string) bool {
				return u.overlayAt(path) != nil && u.overlayAt(path).readsMore && u.pluginsMayMatter(u.overlayAt(path))
			})
		})
}

// changesDefinitions reports whether the CRDs that the reached units give differ, since every cluster may borrow them.
func changesDefinitions(oldRoots, newRoots []*root) bool {
	definitions := func(roots []*root) (all []*manifest.Document) {
		units := unitsByName(roots)
		for _, name := range slices.Sorted(maps.Keys(units)) {
			for _, object := range units[name].objects {
				if units[name].isReached && isDefinition(object.Document) {
					all = append(all, object.Document)
				}
			}
		}
		return all
	}
	return !slices.EqualFunc(definitions(oldRoots), definitions(newRoots), (*manifest.Document).Equal)
}
