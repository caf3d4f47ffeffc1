// Package commit gives the files of a pull request's merge base, and tells which of them the working tree changes.
package commit

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Base is a merge base, with its files in a temporary folder.
type Base struct {
	// Ref is as the user gave it, and ID is that of the merge base.
	Ref, ID string
	// Top is the top of the working tree, and Folder holds the commit's files. Both are real paths.
	Top, Folder string
	// Changed are the files that the working tree adds, changes or deletes. They are sorted, and relative to the top.
	Changed []string

	working string
	// links gives the target of each of the commit's links that stays in the repository. Both are relative to the top.
	links map[string]string
}

// Open finds the merge base of a ref and HEAD, in the repository of the working folder. The caller must Close it.
func Open(ctx context.Context, ref string) (*Base, error) {
	working, err := os.Getwd()
	if err == nil {
		working, err = filepath.EvalSymlinks(working)
	}
	if err != nil {
		return nil, err
	}
	r, err := find(working)
	if err != nil {
		return nil, err
	}
	b := &Base{Ref: ref, Top: string(r), working: working, links: map[string]string{}}
	if b.ID, err = r.mergeBase(ctx, ref); err != nil {
		return nil, err
	}
	temporary, err := filepath.EvalSymlinks(os.TempDir())
	if err == nil {
		temporary, err = filepath.Abs(temporary)
	}
	if err == nil {
		b.Folder, err = os.MkdirTemp(temporary, "vapmirror-base-")
	}
	if err != nil {
		return nil, err
	}
	// An interrupted process ends soon, whether or not its work has come to an end.
	context.AfterFunc(ctx, func() { _ = b.Close() })
	if err := b.checkOut(ctx, r); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

// Close removes the commit's files.
func (b *Base) Close() error { return os.RemoveAll(b.Folder) }

// Name returns a path relative to the top, and whether it lies in the repository. Links inside the repository are not
// followed, since the commit's may lead elsewhere.
func (b *Base) Name(path string) (name string, inside bool) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(b.working, path)
	}
	if name, inside := below(b.Top, path); inside {
		return name, true
	}
	// The way to the repository may lead through a link, as /tmp does on macOS.
	for folder := path; folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		resolved, _ := filepath.EvalSymlinks(folder)
		if name, inside := below(b.Top, resolved); inside {
			rest, _ := below(folder, path)
			return filepath.Join(name, rest), true
		}
	}
	return "", false
}

func below(folder, path string) (relative string, inside bool) {
	relative, err := filepath.Rel(folder, path)
	return relative, err == nil && filepath.IsLocal(relative)
}

// Path returns where the commit's version of a path lies, if it has one. A path outside the repository stays as it is.
func (b *Base) Path(path string) string {
	if name, inside := b.Name(path); inside {
		return filepath.Join(b.Folder, name)
	}
	return path
}

// Has reports whether the commit has a version of a path, or the path lies outside the repository and exists.
func (b *Base) Has(path string) bool {
	_, err := os.Lstat(b.Path(path))
	return err == nil
}

// Touches reports whether the change concerns a file or a folder, or what a link in it leads to.
func (b *Base) Touches(path string) bool {
	name, inside := b.Name(path)
	return inside && b.touches(name, map[string]bool{})
}

func (b *Base) touches(name string, followed map[string]bool) bool {
	// A file above the name can only be a link on the way to it.
	overlaps := func(file string) bool { return holds(name, file) || holds(file, name) }
	if slices.ContainsFunc(b.Changed, overlaps) {
		return true
	}
	for link, target := range b.links {
		if overlaps(link) && !followed[link] {
			followed[link] = true
			if b.touches(target, followed) {
				return true
			}
		}
	}
	return false
}

func holds(folder, name string) bool {
	rest, found := strings.CutPrefix(name, folder)
	return folder == "." || found && (rest == "" || rest[0] == filepath.Separator)
}

// Shown returns a text in which the paths of the commit's files are spelled as those of the working tree.
func (b *Base) Shown(text string) string {
	const separator = string(filepath.Separator)
	top, _ := filepath.Rel(b.working, b.Top) // Both are absolute.
	return strings.NewReplacer(b.Path(b.working)+separator, "", b.Folder+separator, top+separator).Replace(text)
}
