package commit

import (
	"os"
	"path/filepath"
)

// writer fills the base's folder, and stops at its first error. It only ever makes what isn't there, so it can't be
// led through a link.
type writer struct {
	*Base
	made map[string]bool
	err  error
}

// place makes the folders above a name, and returns its path.
func (w *writer) place(name string) string {
	if folder := filepath.Dir(name); !w.made[folder] {
		w.made[folder] = true
		path := w.place(folder)
		if w.err == nil {
			w.err = os.Mkdir(path, 0o700)
		}
	}
	return filepath.Join(w.Folder, name)
}

func (w *writer) file(name string, content []byte) {
	path := w.place(name)
	if w.err == nil {
		w.err = os.WriteFile(path, content, 0o600)
	}
}

// link makes a link lead to the commit's own version of a target in the repository, and to any other target as it
// would from the working tree.
func (w *writer) link(name, target string) {
	target = filepath.FromSlash(target)
	absolute := target
	if !filepath.IsAbs(target) {
		absolute = filepath.Join(w.Top, filepath.Dir(name), target)
	}
	if own, inside := below(w.Top, absolute); inside {
		w.links[name] = own
	}
	if filepath.IsAbs(target) || !filepath.IsLocal(filepath.Join(filepath.Dir(name), target)) {
		target = w.Path(absolute)
	}
	path := w.place(name)
	if w.err == nil {
		w.err = os.Symlink(target, path)
	}
}
