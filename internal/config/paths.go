package config

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/vapmirror/vapmirror/internal/util/outfile"
)

// locate finds the folders and, unless the command line named it, the file.
func (c *Config) locate(named bool) (err error) {
	c.working, err = os.Getwd()
	if err == nil {
		c.working, err = filepath.EvalSymlinks(c.working)
	}
	if err == nil && !named {
		err = c.search()
	}
	if err != nil || c.file == "" {
		return err
	}
	if c.folder, err = filepath.EvalSymlinks(c.absolute(filepath.Dir(c.file))); err != nil {
		return fmt.Errorf("--config %s: %w", c.file, err)
	}
	c.root = repositoryRoot(c.folder)
	if named {
		return nil
	}
	return c.confine(c.file, c.absolute(c.file))
}

// search looks for the file from the working folder up to the repository's root.
func (c *Config) search() error {
	root := repositoryRoot(c.working)
	for folder := c.working; ; folder = filepath.Dir(folder) {
		if path := filepath.Join(folder, fileName); exists(c.stored(path)) {
			c.file = c.relative(path)
			return nil
		}
		if path := filepath.Join(folder, ".vapmirror.yml"); exists(c.stored(path)) {
			return fmt.Errorf("%s would not be read; rename it to %s", c.relative(path), fileName)
		}
		if folder == root {
			return nil
		}
	}
}

// repositoryRoot returns the nearest folder that has a .git. Outside a repository it returns start, since the
// folders above that may be other people's.
func repositoryRoot(start string) string {
	for folder := start; ; folder = filepath.Dir(folder) {
		if exists(filepath.Join(folder, ".git")) {
			return folder
		}
		if folder == filepath.Dir(folder) {
			return start
		}
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func (c *Config) absolute(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(c.working, path)
}

// relative spells an absolute path as someone in the working folder would.
func (c *Config) relative(path string) string {
	relative, err := filepath.Rel(c.working, path)
	if err != nil || outfile.IsStdout(relative) { // A file named "-" must stay a file.
		return path
	}
	return relative
}

// Beside returns the path of a name in the file's folder or, if there is no file, in the working folder.
func (c *Config) Beside(name string) string {
	if c.file == "" {
		return name
	}
	return c.relative(filepath.Join(c.folder, name))
}

// resolve turns a path that is relative to the file into one that is relative to the working folder.
func (c *Config) resolve(written string) (string, error) {
	if filepath.IsAbs(written) || strings.HasPrefix(written, "/") {
		return "", fmt.Errorf("%s is absolute; write it relative to this file", written)
	}
	return c.Beside(written), c.confine(written, filepath.Join(c.folder, written))
}

// confine refuses a path that leads out of the repository, or into Git's own files, which hold credentials and hooks.
func (c *Config) confine(written, path string) error {
	// An output may not exist yet, so links are resolved in the longest part of the path that does.
	rest := ""
	for !exists(path) && path != filepath.Dir(path) {
		path, rest = filepath.Dir(path), filepath.Join(filepath.Base(path), rest)
	}
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return fmt.Errorf("%s is a link that leads nowhere", written)
	}
	parts, inside := partsBelow(c.root, filepath.Join(path, rest))
	if !inside || slices.ContainsFunc(parts, func(part string) bool { return strings.EqualFold(part, ".git") }) {
		return fmt.Errorf("%s lies outside the repository's files; only the command line may name it", written)
	}
	return nil
}

// partsBelow splits a path, relative to a folder, into its names.
func partsBelow(folder, path string) (parts []string, inside bool) {
	relative, err := filepath.Rel(folder, path)
	return strings.Split(filepath.ToSlash(relative), "/"), err == nil && filepath.IsLocal(relative)
}
