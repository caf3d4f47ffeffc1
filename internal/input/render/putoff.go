package render

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/vapmirror/vapmirror/internal/input/render/deploy"
)

// This file tells, without building a unit, whether a change can affect it or anything that it leads to.

// depth is how much of a unit is built.
type depth int

const (
	nothing depth = iota
	// withoutCRDs leaves out the files of CRDs, which take most of a build's time. They count for every cluster anyway.
	withoutCRDs
	everything
)

// depthOf returns how much must be built of a unit that has been planned.
func (c *reach) depthOf(u *unit) depth {
	isCovered := c.covers(u.root, u.destination)
	if c == nil || u.isReached || isCovered && c.edited == nil {
		return everything
	}
	var found mention
	for _, step := range u.plan.Steps {
		found = found.or(u.mentionsOf(step))
	}
	if found.deployer || found.more || found.release && (c.reachesReleases || isCovered) || found.ground && isCovered || u.mayProvide() {
		if isCovered && u.hasRivalCRDs() {
			return everything
		}
		return withoutCRDs
	}
	return nothing
}

// hasRivalCRDs reports whether the repository has different CRDs for an edited kind, so that it matters which a cluster has.
func (r *repository) hasRivalCRDs() bool {
	groups := sets.New[string]()
	for id := range r.reach.edited {
		groups.Insert(id.Kind.Group)
	}
	for name, objects := range r.byName {
		if _, group, _ := strings.Cut(name, "."); group != "" && groups.Has(group) && isDefinition(objects[0].Document) &&
			slices.ContainsFunc(objects[1:], func(other *deploy.Object) bool { return !other.Equal(objects[0].Document) }) {
			return true
		}
	}
	return false
}

// putOff accounts for the files that the unit would have used, so that they aren't taken for roots or plain manifests.
func (u *unit) putOff() {
	u.complete = false
	for _, step := range u.plan.Steps {
		for _, object := range step.Objects {
			u.consumed = append(u.consumed, object.File)
		}
		u.consumeInputs(step)
	}
}

// reaches reports whether a changed file may affect a unit, or one above it.
func (c *reach) reaches(u *unit) bool {
	if c == nil {
		return false
	}
	isChanged := c.changed.Has
	return u.parent != nil && u.parent.isReached || u.readsChangedFile() || isChanged(u.anchor.File) || slices.ContainsFunc(u.related, isChanged) ||
		slices.ContainsFunc(u.settings, func(place deploy.Place) bool { return isChanged(place.File) }) ||
		slices.ContainsFunc(slices.Collect(maps.Values(u.view.asked)), func(object *deploy.Object) bool {
			return object != nil && slices.ContainsFunc(object.Edits, func(place deploy.Place) bool { return isChanged(place.File) })
		})
}

func (u *unit) readsChangedFile() bool {
	return slices.ContainsFunc(u.read, u.reach.changed.Has) || slices.ContainsFunc(u.plan.Steps, func(step deploy.Step) bool {
		if step.Helm != nil && slices.ContainsFunc(valuesFiles(step.Helm), func(place deploy.Place) bool { return u.reach.changed.Has(place.File) }) {
			return true
		}
		files, folders := u.inputsOf(step)
		return slices.ContainsFunc(folders, u.reach.isBelow) || slices.ContainsFunc(files, u.reach.changed.Has)
	})
}

// inputsOf returns the files that a step names, and the folders of which it may use any file.
func (r *repository) inputsOf(step deploy.Step) (files, folders []string) {
	if step.Dir == "" {
		return nil, nil
	}
	dirs := append(componentsOf(step), step.Dir)
	if step.Kustomize == nil || r.overlayAt(step.Dir) == nil {
		folders = append(folders, step.Dir)
		dirs = append(dirs, slices.DeleteFunc(slices.Clone(r.overlayDirs), func(dir string) bool { return !deploy.Within(step.Dir, dir) })...)
	}
	for _, dir := range dirs {
		for path := range r.closure(dir) {
			files = append(files, path)
			for _, name := range kustomizationFiles { // One may have been added or deleted.
				if r.reach.changed.Has(filepath.Join(path, name)) {
					files = append(files, filepath.Join(path, name))
				}
			}
		}
	}
	return files, folders
}
