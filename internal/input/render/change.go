package render

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/input/render/deploy"
)

// Change is what differs between a repository's working tree and an earlier commit.
type Change struct {
	// Top is the top of the working tree, and Base a folder that holds the commit's files. Both are real paths.
	Top, Base string
	// Files are those that were added, changed or deleted, relative to the top.
	Files []string
	// ReachesAll says that the change may affect every verdict, as a change of a rule does.
	ReachesAll bool
	// ReadsOthers says that the policies may read any object of the repository, as a param or as an entry of a list.
	ReadsOthers bool
}

// LoadChange is Load for the commit and for the working tree. Both outputs name their files as in the working tree. A
// unit that the change can't reach is context in both, or is in neither. The paths must lie in the repository, and need
// not exist.
func LoadChange(ctx context.Context, paths []string, change Change, before, after Options) (was, is *Output, err error) {
	repositories, err := group(ctx, paths, after)
	if err != nil {
		return nil, nil, err
	}
	if len(repositories) != 1 || repositories[0].top != change.Top || repositories[0].stream != "" {
		return nil, nil, errors.New("--base takes files and folders of the one repository")
	}
	now, then := repositories[0], repositories[0].at(change.Base, before)
	was, is = &Output{}, &Output{}
	now.reach = &reach{files: change.Files, isWhole: change.ReachesAll}
	then.reach = &reach{files: change.Files, isWhole: change.ReachesAll, newer: now}
	if err := now.scan(is); err != nil {
		return nil, nil, err
	}
	if err := then.scan(was); err != nil {
		return nil, nil, err
	}
	if !now.holdsAnything() && !slices.ContainsFunc(is.Skipped, isIgnored) && slices.ContainsFunc(now.scope, isFolder) {
		return nil, nil, errors.New("no manifests were found in the input")
	}
	sizeUp(then, now)
	newRoots := now.roots()
	oldRoots := then.roots()

	reached, isNew := reachedClusters(oldRoots, newRoots)
	edited, isLocal := localEdits(oldRoots, newRoots)
	changesPlain := then.notePlainChanges(oldRoots, reached) + now.notePlainChanges(newRoots, reached)
	now.noteUnread(oldRoots, newRoots, then)
	if then.reach.isWhole || now.reach.isWhole || change.ReadsOthers && changesPlain > 0 || len(now.reach.unread) > 0 || changesDefinitions(oldRoots, newRoots) {
		then.reach.isWhole, now.reach.isWhole = true, true
	}
	if isLocal && !isNew && changesPlain == 0 && !now.reach.isWhole && !change.ReadsOthers && !then.changesEncrypted() && !now.changesEncrypted() {
		now.finish(newRoots, reached, edited)
		then.finish(oldRoots, reached, edited)
	}
	if now.reach.edited == nil || slices.ContainsFunc(newRoots, func(t *root) bool { return now.reach.touches(t) && now.deploysParams(t) }) {
		now.finish(newRoots, reached, nil)
		then.finish(oldRoots, reached, nil)
	}
	if err := cmp.Or(then.collect(oldRoots, was), now.collect(newRoots, is)); err != nil {
		return nil, nil, err
	}
	was.noteUnfollowed(before)
	is.noteUnfollowed(after)
	is.Touched = touchedUnits(oldRoots, newRoots)
	now.noteTouchedTools(was, is)
	return was, is, ctx.Err()
}

func isIgnored(file manifest.Skipped) bool { return file.Reason == manifest.SkipIgnored }

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// holdsAnything reports whether the scope has a manifest, an overlay or a chart, or lies in a chart.
func (r *repository) holdsAnything() bool {
	return slices.ContainsFunc(slices.Concat(slices.Collect(maps.Keys(r.raw)), r.overlayDirs, r.charts, r.otherTools), r.inScope) ||
		slices.ContainsFunc(r.scope, func(path string) bool { return r.chartAround(path) != "" || r.included()[path] })
}

// touchedUnits names the units whose own inputs differ: their deployer, the objects that it looks up, or their files.
func touchedUnits(oldRoots, newRoots []*root) map[string]bool {
	earlier, touched := unitsByName(oldRoots), map[string]bool{}
	isSame := func(a, b *deploy.Object) bool {
		return a == nil && b == nil || a != nil && b != nil && a.Equal(b.Document)
	}
	for _, t := range newRoots {
		for _, u := range t.units {
			old := earlier[u.name]
			if old == nil || !isSame(old.deployer, u.deployer) || !maps.EqualFunc(old.view.asked, u.view.asked, isSame) ||
				u.readsChangedFile() || old.readsChangedFile() || u.mayMissChange() {
				touched[u.name] = true
			}
		}
	}
	return touched
}

// noteTouchedTools does the same for the deployers that aren't rendered, by the names that their gaps have.
func (r *repository) noteTouchedTools(was, is *Output) {
	for _, file := range r.otherTools {
		if r.reach.changed.Has(file) || len(r.reach.unread) > 0 || r.reach.isInChart || r.reach.isBelow(filepath.Dir(file)) && filepath.Dir(file) != r.top {
			is.Touched[r.shown(file)] = true
		}
	}
	earlier := slices.DeleteFunc(was.documents(), func(d *manifest.Document) bool { return !isOtherDeployer(d) })
	for _, document := range is.documents() {
		if isOtherDeployer(document) && !slices.ContainsFunc(earlier, document.Equal) {
			is.Touched[describe(document)] = true
		}
	}
}
