package rulerender

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

// Folder is where render -o writes. It may also hold the user's own files, which are never replaced or removed.
type Folder struct {
	path string
	// own are the names of the files that render wrote there before, and foreign those of all other entries.
	own, foreign []string
}

// header is the first line of each file. It has the file's name, so that a copy which the user keeps isn't taken for ours.
func header(name string) string {
	return "# Written by vapmirror render as " + name + ". Don't edit it: the next run replaces or removes it."
}

// isOwnFile reports whether a path is a regular file, not a link, that starts with its header.
func isOwnFile(path string) bool {
	isOwn, _ := hasHeader(path) // A file that can't be read isn't known to be ours.
	return isOwn
}

func hasHeader(path string) (bool, error) {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return false, err
	}
	file, err := os.Open(path)
	if err != nil {
		return false, err
	}
	defer file.Close()
	wanted := header(filepath.Base(path))
	start, err := io.ReadAll(io.LimitReader(file, int64(len(wanted))))
	return string(start) == wanted, err
}

// OpenFolder finds out what a folder holds. It needn't exist yet.
func OpenFolder(path string) (*Folder, error) {
	if path == "" {
		return nil, errors.New("the folder to write to has no name")
	}
	f := &Folder{path: filepath.Clean(path)}
	switch info, err := os.Lstat(f.path); {
	case errors.Is(err, fs.ErrNotExist):
		return f, nil
	case err != nil:
		return nil, err
	case !info.IsDir():
		return nil, fmt.Errorf("%s is a file or a link; name a folder to write to", path)
	}
	entries, err := os.ReadDir(f.path)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		isOwn := false
		if strings.HasSuffix(entry.Name(), ".yaml") {
			if isOwn, err = hasHeader(filepath.Join(f.path, entry.Name())); err != nil {
				return nil, err
			}
		}
		if isOwn {
			f.own = append(f.own, entry.Name())
		} else {
			f.foreign = append(f.foreign, entry.Name())
		}
	}
	return f, nil
}

// Outdated returns the paths that Write would change or remove. A kustomization or an annotation can change what a deployer
// applies, and leave every policy as it is. A folder without a kustomization or a file of ours has no such path.
func (f *Folder) Outdated(output *Output) (paths []string, err error) {
	for _, name := range f.foreign {
		if name == kustomization || slices.Contains(otherKustomizations, name) {
			return nil, fmt.Errorf("render didn't write %s, which may change what is applied; compare with what it builds", filepath.Join(f.path, name))
		}
	}
	if len(f.own) == 0 {
		return nil, nil
	}
	files, err := layOut(output)
	if err != nil {
		return nil, err
	}
	for _, name := range sets.List(sets.KeySet(files).Insert(f.own...)) {
		// Git may have checked the file out with Windows' line ends.
		present, err := os.ReadFile(filepath.Join(f.path, name))
		if err != nil || !bytes.Equal(bytes.ReplaceAll(present, []byte("\r\n"), []byte("\n")), files[name]) {
			paths = append(paths, filepath.Join(f.path, name))
		}
	}
	return paths, nil
}

// Write makes the folder hold the output, and returns the paths of the earlier files that it removed. No file is put in
// place until all are written, and the kustomization never names a file that isn't there.
func (f *Folder) Write(output *Output) (removed []string, err error) {
	files, err := layOut(output)
	if err != nil {
		return nil, err
	}
	for _, name := range f.foreign {
		// Some file systems ignore the case of a name.
		if _, isWanted := files[strings.ToLower(name)]; isWanted || slices.Contains(otherKustomizations, name) {
			return nil, fmt.Errorf("%s is in the way, and render didn't write it; move it, or write to another folder", filepath.Join(f.path, name))
		}
	}
	if err := os.MkdirAll(f.path, 0o755); err != nil { //nolint:gosec // The output is meant to be committed.
		return nil, err
	}
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(files)), func(name string) bool { return name == kustomization })
	if err := f.replace(append(names, kustomization), files); err != nil {
		return nil, err
	}
	for _, name := range f.own {
		path := filepath.Join(f.path, name)
		if _, isWanted := files[name]; isWanted || !isOwnFile(path) {
			continue
		}
		if err := os.Remove(path); err != nil {
			return removed, err
		}
		removed = append(removed, path)
	}
	return removed, nil
}

// replace writes each file that has changed under a temporary name, and then renames them in order.
func (f *Folder) replace(names []string, files map[string][]byte) error {
	staged := map[string]string{}
	defer func() {
		for _, temporary := range staged {
			_ = os.Remove(temporary) // There is already an error to report.
		}
	}()
	for _, name := range names {
		if present, err := os.ReadFile(filepath.Join(f.path, name)); err == nil && bytes.Equal(present, files[name]) {
			continue
		}
		file, err := os.CreateTemp(f.path, ".vapmirror-*.tmp")
		if err != nil {
			return err
		}
		staged[name] = file.Name()
		_, err = file.Write(files[name])
		if err := errors.Join(err, file.Chmod(0o644), file.Sync(), file.Close()); err != nil {
			return err
		}
	}
	for _, name := range names {
		if temporary, hasChanged := staged[name]; hasChanged {
			if err := os.Rename(temporary, filepath.Join(f.path, name)); err != nil {
				return err
			}
			delete(staged, name)
		}
	}
	return nil
}
