// Package starter lists and copies the built-in rules that a user can start from.
package starter

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	embedded "github.com/vapmirror/vapmirror/config"
)

const startersFolder = "starters"

// Starter is a rule to start from, with its mirror and its tests.
type Starter struct{ Name, Description string }

// List returns the starters. The description of each is the comment on the first line of its rule.
func List() ([]Starter, error) {
	folders, err := embedded.Starters.ReadDir(startersFolder)
	if err != nil {
		return nil, err
	}
	var starters []Starter
	for _, folder := range folders {
		rule, err := embedded.Starters.ReadFile(path.Join(startersFolder, folder.Name(), "rule.yaml"))
		if err != nil {
			return nil, err
		}
		comment, _, _ := strings.Cut(string(rule), "\n")
		starters = append(starters, Starter{folder.Name(), strings.TrimPrefix(comment, "# ")})
	}
	return starters, nil
}

// Write copies a starter into a folder, with the schemas that its files name, and returns the names of its files. If one of them exists, it writes none.
func Write(name, folder string) ([]string, error) {
	files, err := fs.Sub(embedded.Starters, path.Join(startersFolder, name))
	if err != nil {
		return nil, err
	}
	names, err := fs.Glob(files, "*")
	if err != nil {
		return nil, err
	}
	// Stopping halfway would leave one rule's files mixed with another's.
	for _, file := range names {
		if _, err := os.Lstat(filepath.Join(folder, file)); err == nil {
			return nil, fmt.Errorf("%s exists, so nothing was written; name another folder", filepath.Join(folder, file))
		}
	}
	if _, err := WriteSchemas(filepath.Join(folder, SchemasFolder)); err != nil {
		return nil, err
	}
	for _, file := range names {
		data, err := fs.ReadFile(files, file)
		if err != nil {
			return nil, err
		}
		if err := os.WriteFile(filepath.Join(folder, file), withSchema(data), 0o666); err != nil { //nolint:gosec // The umask decides.
			return nil, err
		}
	}
	return names, nil
}
