package render

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/vapmirror/vapmirror/internal/input/render/build"
	"github.com/vapmirror/vapmirror/internal/input/render/deploy"
)

// This file tells, without building a unit, whether a change can affect it or anything that it leads to.

// mayPutOff reports whether a unit that has been planned can stay unbuilt.
func (c *reach) mayPutOff(u *unit) bool {
	return c != nil && !c.covers(u.root, u.destination) && !u.isReached() && !slices.ContainsFunc(u.plan.Steps, u.mayLeadOn)
}

// putOff accounts for the files that the unit would have used, so that they aren't taken for roots or plain manifests.
func (u *unit) putOff() {
	u.isPutOff, u.complete = true, false
	for _, step := range u.plan.Steps {
		for _, object := range step.Objects {
			u.consumed = append(u.consumed, object.File)
		}
		u.consumeInputs(step)
	}
}

// isReached reports whether a changed file may affect the unit, or one above it.
func (u *unit) isReached() bool {
	isChanged := u.reach.changed.Has
	return u.parent != nil && u.parent.isReached() || u.readsChangedFile() || isChanged(u.anchor.File) || slices.ContainsFunc(u.related, isChanged) ||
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

// mayLeadOn reports whether a step may read more than it names, or give a deployer that reads a changed file.
func (u *unit) mayLeadOn(step deploy.Step) bool {
	var found mention
	request, _ := json.Marshal([]any{step.Helm, step.Kustomize}) // They hold only plain data.
	if step.Helm != nil {
		found = mentionIn(request)
		found.deployer = found.deployer || step.Helm.Chart.Repository != "" && deployingChart.Match(request)
		for _, values := range valuesFiles(step.Helm) {
			found = found.or(u.mentionsIn(values.File))
		}
	}
	for _, object := range step.Objects {
		found = found.or(mentionIn(object.YAML))
	}
	if step.Kustomize != nil {
		found.more = slices.ContainsFunc(step.Kustomize.Edits.Patches, func(patch build.Patch) bool { return patch.Path != "" })
	}
	files, folders := u.inputsOf(step)
	for _, path := range slices.Concat(files, folders) {
		if o := u.overlayAt(path); o != nil && !slices.Contains(folders, path) {
			found.more = found.more || o.readsMore || o.isRemote && u.Builder.Fetches()
		} else if step.Helm != nil || step.Kustomize != nil {
			found = found.or(u.mentionsIn(path))
		}
	}
	isFetched := step.Kustomize != nil && step.Kustomize.Root != u.top
	return found.deployer || found.more || found.release && u.reach.reachesReleases || isFetched
}

// mention says what some files hold.
type mention struct {
	// deployer is any but a HelmRelease.
	deployer, release bool
	// more is something that brings in other files: a link, or a chart's local dependency.
	more bool
}

// deployingChart matches the name or the values of a remote chart that is there to make deployers.
var deployingChart = regexp.MustCompile(`(?i)argo|flux|repoURL|sourceRef`)

func mentionIn(text []byte) mention {
	has := func(word string) bool { return bytes.Contains(text, []byte(word)) }
	return mention{
		deployer: has("argoproj.io/v") || has("kustomize.toolkit.fluxcd.io/v") || has("fluxcd.controlplane.io/v"),
		release:  has("helm.toolkit.fluxcd.io/v"),
	}
}

func (m mention) or(other mention) mention {
	return mention{m.deployer || other.deployer, m.release || other.release, m.more || other.more}
}

// mentionsIn searches a file, or all the files below a folder.
func (r *repository) mentionsIn(path string) mention {
	found, _ := r.reach.mentions.Get(path, func() (found mention, _ error) {
		_ = filepath.WalkDir(path, func(file string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil: // The build would fail, and give no deployer.
			case entry.IsDir() && entry.Name() == ".git":
				return filepath.SkipDir
			case entry.IsDir():
			case !entry.Type().IsRegular() || filepath.Ext(file) == ".tgz":
				found.more = true
			default:
				text, _ := os.ReadFile(file)
				found = found.or(mentionIn(text))
				found.more = found.more || entry.Name() == chartFile && bytes.Contains(text, []byte("file://"))
			}
			return nil
		})
		return found, nil
	})
	return found
}
