package argo

import (
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// listing holds the paths that a git generator chooses from, relative to root.
type listing struct {
	root string
	// folders lacks the hidden ones, and all below them.
	folders, files []string
}

func (e *expander) listing(root string) (*listing, error) {
	if content := e.listings[root]; content != nil {
		return content, nil
	}
	content := &listing{root: root}
	err := filepath.WalkDir(root, func(file string, entry fs.DirEntry, err error) error {
		relative, _ := filepath.Rel(root, file) // Both are absolute.
		relative = filepath.ToSlash(relative)
		switch {
		case err != nil || file == root:
			return err
		case entry.Name() == ".git" && entry.IsDir():
			return filepath.SkipDir
		case entry.Name() == ".git":
		case !entry.IsDir():
			content.files = append(content.files, relative)
		case !strings.Contains("/"+relative, "/."):
			content.folders = append(content.folders, relative)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	slices.Sort(content.files)
	e.listings[root] = content
	return content, nil
}

// firstFileIn returns the absolute path of a file below a folder.
func (l *listing) firstFileIn(dir string) (file string, found bool) {
	i, _ := slices.BinarySearch(l.files, dir+"/")
	if i == len(l.files) || !strings.HasPrefix(l.files[i], dir+"/") {
		return "", false
	}
	return filepath.Join(l.root, l.files[i]), true
}

// matching returns the names that a pattern matches. An exclusion wins, wherever it is in the list.
func matching(names []string, patterns []pathPattern, matcher func(pattern string) func(string) bool) []string {
	var includes, excludes []func(string) bool
	for _, pattern := range patterns {
		if pattern.Exclude {
			excludes = append(excludes, matcher(pattern.Path))
		} else {
			includes = append(includes, matcher(pattern.Path))
		}
	}
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		matches := func(test func(string) bool) bool { return test(name) }
		return !slices.ContainsFunc(includes, matches) || slices.ContainsFunc(excludes, matches)
	})
}

func folderMatcher(pattern string) func(string) bool {
	return func(name string) bool {
		matches, _ := path.Match(pattern, name) // Argo CD, too, ignores a bad pattern.
		return matches
	}
}

func doublestarMatcher(pattern string) func(string) bool {
	pattern = strings.TrimPrefix(path.Clean(pattern), "/")
	return func(name string) bool { return doublestar.MatchUnvalidated(pattern, name) }
}

// wildcard matches one element of a pathspec: a class, an escaped character or any other.
var wildcard = regexp.MustCompile(`(?s)\[[!^]?\]?(?:\[:\w+:\]|[^\]])*\]|\\.|.`)

// pathspecMatcher matches as `git ls-files` does, which is Argo CD's default: a * also matches a slash, braces mean
// nothing, and a folder stands for all that is below it.
func pathspecMatcher(pattern string) func(string) bool {
	pattern = path.Clean(pattern)
	compiled, err := regexp.Compile("(?s)^" + wildcard.ReplaceAllStringFunc(pattern, func(element string) string {
		switch {
		case element == "*":
			return ".*"
		case element == "?":
			return "."
		case strings.HasPrefix(element, "[!"):
			return "[^" + element[2:]
		case len(element) > 1 && element[0] == '[':
			return element
		default:
			return regexp.QuoteMeta(strings.TrimPrefix(element, `\`))
		}
	}) + "$")
	return func(name string) bool {
		return pattern == "." || strings.HasPrefix(name+"/", pattern+"/") || err == nil && compiled.MatchString(name)
	}
}
