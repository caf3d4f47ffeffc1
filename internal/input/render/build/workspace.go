package build

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/vapmirror/vapmirror/internal/input/render/build/fetch"
)

// maxFile limits one file that a build reads, and the files of one chart together. It is Helm's own limit for a chart.
const maxFile = 100 << 20

// maxMessage limits a tool's message, which repeats itself for each level of a recursion.
const maxMessage = 2000

var (
	errOutside    = errors.New("it is outside the repository")
	errNotFetched = errors.New("it wasn't fetched")
)

// workspace is all that one build can see: the repository, and what was fetched for it. It records what was used.
type workspace struct {
	trees   []tree
	fetched []fetched
	heads   heads
	// artifact is nil unless the repository is seen as Flux sees it.
	artifact *artifact

	read  Read
	seen  map[string]bool
	needs []remote
	notes Notes
}

// tree is a folder whose files may be read.
type tree struct {
	// given is its path as the request has it, and real is that with the symbolic links resolved.
	given, real string
	// name is empty, unless the tree was fetched.
	name string
}

func newWorkspace(all []fetched, known heads) *workspace {
	return &workspace{fetched: all, heads: known, seen: map[string]bool{}}
}

// allow lets the build read below a folder, and returns the folder's real path.
func (w *workspace) allow(dir, name string) (string, error) {
	if !filepath.IsAbs(dir) {
		return "", fmt.Errorf("the root %q isn't an absolute path", dir)
	}
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return "", err
	}
	// A later tree comes first, since the cache may lie inside the repository.
	w.trees = slices.Insert(w.trees, 0, tree{given: filepath.Clean(dir), real: resolved, name: name})
	return resolved, nil
}

// treeOf returns the tree that a path lies in, without following links, and the rest of the path.
func (w *workspace) treeOf(path string) (tree, string, bool) {
	for _, t := range w.trees {
		for _, top := range []string{t.real, t.given} {
			if rest, err := filepath.Rel(top, path); err == nil && filepath.IsLocal(rest) {
				return t, rest, true
			}
		}
	}
	return tree{}, "", false
}

// resolve follows a path's symbolic links. It refuses a path that leaves the trees, or leads into a .git folder,
// where CI systems keep their tokens.
func (w *workspace) resolve(path string) (string, error) {
	if _, _, ok := w.treeOf(path); !ok {
		return "", &fs.PathError{Op: "read", Path: path, Err: errOutside}
	}
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil {
		return "", err
	}
	_, rest, ok := w.treeOf(resolved)
	if !ok || slices.Contains(strings.Split(strings.ToLower(filepath.ToSlash(rest)), "/"), ".git") {
		return "", &fs.PathError{Op: "read", Path: path, Err: errOutside}
	}
	return resolved, nil
}

func (w *workspace) stat(path string) (fs.FileInfo, error) {
	_, info, err := w.find(path)
	return info, err
}

// find resolves a path and describes what is there, unless Flux would have left that out of the source.
func (w *workspace) find(path string) (resolved string, info fs.FileInfo, err error) {
	if resolved, err = w.resolve(path); err != nil {
		return "", nil, err
	}
	if info, err = os.Stat(resolved); err == nil && w.isHidden(path, resolved, info) {
		return "", nil, fmt.Errorf("%s is ignored or is a link, so Flux leaves it out of the source: %w", path, fs.ErrNotExist)
	}
	return resolved, info, err
}

func (w *workspace) readFile(path string) ([]byte, error) {
	resolved, info, err := w.find(path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s isn't a file", path)
	case info.Size() > maxFile:
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", path, maxFile>>20)
	}
	w.record(&w.read.Files, path)
	w.record(&w.read.Files, resolved)
	return os.ReadFile(resolved)
}

func (w *workspace) record(list *[]string, path string) {
	if local := w.local(path); local != "" && !w.seen[local] {
		w.seen[local] = true
		*list = append(*list, local)
	}
}

// local returns a path as the request would write it, or "" if it was fetched.
func (w *workspace) local(path string) string {
	t, rest, ok := w.treeOf(path)
	if !ok || t.name != "" {
		return ""
	}
	return filepath.Join(t.given, rest)
}

// describe names a file for a reader.
func (w *workspace) describe(path string) string {
	t, rest, _ := w.treeOf(path)
	if t.name == "" {
		return filepath.ToSlash(rest)
	}
	return t.name + "//" + filepath.ToSlash(rest)
}

// shorten rewrites the paths in a tool's message, so that it reads the same on every machine.
func (w *workspace) shorten(message string) string {
	for _, t := range w.trees {
		prefix := t.name
		if prefix != "" {
			prefix += "//"
		}
		for _, top := range []string{t.real, t.given} {
			if filepath.Dir(top) != top {
				message = strings.ReplaceAll(message, top+string(filepath.Separator), prefix)
			}
		}
	}
	if len(message) > maxMessage { // The cause is at the end, and the place at the start.
		message = strings.ToValidUTF8(message[:maxMessage/2]+" ... "+message[len(message)-maxMessage/2:], "")
	}
	return strings.TrimSpace(message)
}

// need returns something remote, or notes that the build must be run again with it.
func (w *workspace) need(r remote) (fetched, error) {
	for _, got := range w.fetched {
		if got.Remote == r {
			return got, nil
		}
	}
	if !slices.Contains(w.needs, r) {
		w.needs = append(w.needs, r)
	}
	return fetched{}, errNotFetched
}

// checkout returns the real path of a fetched Git repository, and lets the build read it.
func (w *workspace) checkout(r remote) (string, error) {
	got, err := w.need(r)
	if err != nil {
		return "", err
	}
	return w.allow(got.Path, fetch.Redacted(r.Git.URL))
}

// RoundTrip answers a request from what was fetched, in place of the network.
func (w *workspace) RoundTrip(request *http.Request) (*http.Response, error) {
	got, err := w.need(remote{URL: request.URL.String()})
	if err != nil {
		return nil, err
	}
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(bytes.NewReader(got.Data))}, nil
}
