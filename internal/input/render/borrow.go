package render

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/input/render/build"
	"github.com/vapmirror/vapmirror/internal/input/render/deploy"
)

// This file lets the earlier commit take from the working tree what the change leaves alone.

// moved returns the path that a file of one commit has in another.
func moved(path string, from, to *repository) string {
	if path == "" || !deploy.Within(from.top, path) {
		return path
	}
	return to.top + strings.TrimPrefix(path, from.top)
}

// borrowDocuments returns copies of the documents of a file that is the same in the working tree, or nil.
func (c *reach) borrowDocuments(r *repository, file string) (documents []*manifest.Document) {
	if c == nil || c.newer == nil || slices.Contains(c.files, r.name(file)) {
		return nil
	}
	for _, document := range c.newer.parsed[moved(file, r, c.newer)] {
		documents = append(documents, new(*document))
	}
	return documents
}

// copyIfUntouched spares the first step for a root that the change doesn't reach in the working tree. All that matters
// of it then is which files it uses.
func (c *reach) copyIfUntouched(r *repository, t *root) bool {
	if c == nil || c.newer == nil || c.isWhole || c.clusters != nil {
		return false
	}
	i := slices.IndexFunc(c.newer.followed, func(other *root) bool { return other.id == t.id })
	if i < 0 || slices.ContainsFunc(c.newer.followed[i].units, func(u *unit) bool { return u.isReached }) || c.mayHaveLostInput(r, c.newer.followed[i]) {
		return false
	}
	t.consumed = map[string]bool{}
	for path := range c.newer.followed[i].consumed {
		t.consumed[moved(path, c.newer, r)] = true
	}
	return true
}

// mayHaveLostInput reports whether a root of the working tree may have read a file that is gone, or that no longer
// holds what it did. Nothing there tells what its deployers once found by a pattern or by a name.
func (c *reach) mayHaveLostInput(r *repository, newer *root) bool {
	if !slices.ContainsFunc(newer.units, func(u *unit) bool { return u.deployer != nil }) {
		return false
	}
	for file := range c.changed {
		if exists(file) && (!exists(moved(file, r, c.newer)) || r.mayConfigureRelease(file)) {
			return true
		}
	}
	return false
}

// borrow returns the working tree's result of a build, if that used no changed file, or else nil. key is the request as JSON.
func (c *reach) borrow(r *repository, key string) *build.Result {
	if c == nil || c.newer == nil || c.isWhole {
		return nil
	}
	quoted := func(top string) string {
		text, _ := json.Marshal(top) // A text always marshals.
		return strings.TrimSuffix(string(text), `"`)
	}
	key = strings.ReplaceAll(key, quoted(r.top), quoted(c.newer.top))
	if !c.newer.builds.Has(key) {
		return nil
	}
	theirs, err := c.newer.builds.Get(key, nil)
	if err != nil || slices.ContainsFunc(theirs.Files, c.newer.reach.changed.Has) {
		return nil
	}
	for file := range c.changed { // A build doesn't record the files that it looked for in vain.
		if exists(file) && !exists(moved(file, r, c.newer)) {
			return nil
		}
	}
	result := &build.Result{Objects: slices.Clone(theirs.Objects), Notes: theirs.Notes}
	for i, object := range result.Objects {
		result.Objects[i].File = moved(object.File, c.newer, r)
	}
	for _, file := range theirs.Files {
		result.Files = append(result.Files, moved(file, c.newer, r))
	}
	for _, dir := range theirs.Dirs {
		result.Dirs = append(result.Dirs, moved(dir, c.newer, r))
	}
	return result
}
