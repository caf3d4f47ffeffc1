package render

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/input/render/build"
	"github.com/vapmirror/vapmirror/internal/input/render/deploy"
	"github.com/vapmirror/vapmirror/internal/report"
)

// fail records a step that gave no objects: as a gap if it only couldn't be built here, and as a document with an error
// if it is at fault.
func (u *unit) fail(step deploy.Step, err error) {
	u.complete = false
	u.consumeInputs(step)
	place, unchecked := u.anchor, false
	if failure, ok := errors.AsType[*build.Error](err); ok {
		u.use(failure.Read)
		if failure.File != "" && (deploy.Within(u.top, failure.File) || u.deployer == nil) {
			place = deploy.Place{File: failure.File, Line: failure.Line}
		}
		switch {
		case failure.OfValues && step.Helm != nil && u.lacksValues(u.root) && (u.deployer == nil || u.root.values == ""):
			unchecked, u.needsValues = true, true
			err = fmt.Errorf("the chart %s may need values that weren't given; name it with --values or --set (%w)", u.repository.name(u.root.dir), err)
			if u.deployer != nil && step.Dir != u.root.dir { // The chart that it deploys can still be checked by itself.
				u.consumed = slices.DeleteFunc(u.consumed, func(path string) bool { return deploy.Within(step.Dir, path) })
			}
		case u.isTemplate(step):
			unchecked = true
			err = fmt.Errorf("it seems to be a template that another tool fills in; if so, leave it out (%w)", err)
		case strings.Contains(failure.Message, "external plugins disabled") || strings.Contains(failure.Message, "--enable-helm"):
			unchecked = true
			err = fmt.Errorf("it needs a Kustomize plugin, and none is run; pipe the output of kustomize build to vapmirror check (%w)", err)
		}
	} else if failure, ok := errors.AsType[*build.NotFetchedError](err); ok {
		u.use(failure.Read)
		unchecked = true
	} else if failure, ok := errors.AsType[*build.FetchError](err); ok {
		u.use(failure.Read)
		unchecked = true
	} else if errors.Is(err, deploy.ErrNoSource) && u.usesPatches && (u.parent == nil || u.parent.lacksParent) {
		unchecked, err = true, fmt.Errorf("%w; %s", err, patchesAdvice)
	} else {
		_, unchecked = errors.AsType[deploy.NotChecked](err)
	}
	message := strings.ReplaceAll(err.Error(), strings.TrimSuffix(u.top, string(filepath.Separator))+string(filepath.Separator), "")
	if unchecked {
		u.gaps = append(u.gaps, report.Gap{Grade: report.NotChecked, About: report.AboutUnit, What: u.name, Reason: message})
		u.releaseNamedBases(step)
		return
	}
	u.addError(place, "it doesn't build: "+message)
}

func (u *unit) addError(place deploy.Place, message string) {
	file := u.shown(place.File)
	rendered := &manifest.Rendered{Unit: u.name, Locate: func(string) (string, int) { return file, place.Line }}
	u.objects = append(u.objects, &deploy.Object{Document: &manifest.Document{File: file, Err: errors.New(message), Rendered: rendered}})
}

// consumeInputs marks as consumed the files that a step which wasn't built would have read. Checked by themselves, its
// patches and bases would raise false alarms.
func (u *unit) consumeInputs(step deploy.Step) {
	if step.Helm != nil {
		u.useValues(step.Helm)
	}
	if step.Dir == "" {
		return
	}
	dirs := []string{step.Dir}
	if u.overlayAt(step.Dir) == nil && step.Helm == nil && len(step.Objects) == 0 {
		dirs = append(dirs, u.overlayDirs...)
		dirs = slices.AppendSeq(dirs, maps.Keys(u.raw))
	}
	dirs = slices.DeleteFunc(dirs, func(path string) bool { return !deploy.Within(step.Dir, path) })
	for _, path := range append(dirs, componentsOf(step)...) {
		u.consumed = slices.AppendSeq(u.consumed, maps.Keys(u.closure(path)))
	}
}

// componentsOf returns the folders of the components that a deployer adds to a kustomization.
func componentsOf(step deploy.Step) (dirs []string) {
	if step.Kustomize == nil {
		return nil
	}
	names := step.Kustomize.Edits.Components
	if step.Kustomize.Flux != nil {
		names = step.Kustomize.Flux.Components
	}
	for _, name := range names {
		dirs = append(dirs, filepath.Join(step.Dir, name))
	}
	return dirs
}

// releaseNamedBases lets the bases that the user asked for be built by themselves, although a kustomization that can't be
// built here includes them.
func (u *unit) releaseNamedBases(step deploy.Step) {
	own := u.overlayAt(step.Dir)
	if own == nil || u.inScope(own.file) {
		return
	}
	u.consumed = slices.DeleteFunc(u.consumed, func(path string) bool {
		base := u.overlayAt(path)
		return path != step.Dir && base != nil && (u.inScope(path) || slices.ContainsFunc(u.scope, func(asked string) bool {
			return deploy.Within(path, asked) && u.closure(path)[asked]
		}))
	})
}
