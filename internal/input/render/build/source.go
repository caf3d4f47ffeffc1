package build

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/sourceignore"
	"github.com/fluxcd/pkg/sourceignore/gitignore"
)

// FluxSource says which files of a repository are missing from the archive that source-controller makes of it: the
// symbolic links, and those that its .sourceignore files or Ignore name. With no such pattern, Flux has a list of its own.
type FluxSource struct {
	// Ignore is the source's spec.ignore.
	Ignore string
	// IgnoreFiles are all the .sourceignore files of the repository, each folder's before those below it.
	IgnoreFiles []string
}

// artifact is what a build sees of a FluxSource.
type artifact struct {
	top     string
	ignored gitignore.Matcher
}

// open lets the build read a repository: all of it or, given a source, what that holds.
func (w *workspace) open(root string, source *FluxSource) error {
	top, err := w.allow(root, "")
	if err != nil || source == nil {
		return err
	}
	var patterns []gitignore.Pattern
	for _, file := range source.IgnoreFiles {
		text, err := w.readFile(file)
		if err != nil {
			return err
		}
		_, rest, _ := w.treeOf(file)
		names := strings.Split(filepath.ToSlash(rest), "/")
		patterns = append(patterns, sourceignore.ReadPatterns(bytes.NewReader(text), slices.Clip(names[:len(names)-1]))...)
	}
	patterns = append(patterns, sourceignore.ReadPatterns(strings.NewReader(source.Ignore), nil)...)
	if len(patterns) == 0 {
		patterns = sourceignore.DefaultPatterns(nil)
	}
	w.artifact = &artifact{top, sourceignore.NewMatcher(append(sourceignore.VCSPatterns(nil), patterns...))}
	return nil
}

// isIgnored reports whether a source's patterns name a file.
func (w *workspace) isIgnored(path string) bool {
	t, rest, _ := w.treeOf(path)
	return w.artifact != nil && t.real == w.artifact.top && w.artifact.ignored.Match(strings.Split(filepath.ToSlash(rest), "/"), false)
}

// isHidden reports whether the source's archive lacks a file or a folder, given its path with and without links.
func (w *workspace) isHidden(path, resolved string, info os.FileInfo) bool {
	t, rest, _ := w.treeOf(path)
	if w.artifact == nil || t.real != w.artifact.top {
		return false
	}
	return filepath.Join(t.real, rest) != resolved || !info.IsDir() && w.isIgnored(path)
}
