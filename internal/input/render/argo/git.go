package argo

import (
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"github.com/gobwas/glob"
	"sigs.k8s.io/yaml"
)

type gitGenerator struct {
	RepoURL         string            `json:"repoURL"`
	Revision        string            `json:"revision"`
	Directories     []pathPattern     `json:"directories"`
	Files           []pathPattern     `json:"files"`
	PathParamPrefix string            `json:"pathParamPrefix"`
	Values          map[string]string `json:"values"`
}

type pathPattern struct {
	Path    string `json:"path"`
	Exclude bool   `json:"exclude"`
}

// git returns the parameters of each matching folder, or of each entry in each matching file.
func (p *setPlanner) git(g gitGenerator) (all []parameters, err error) {
	root, err := checkout(p.cluster, p.Plan, g.RepoURL, g.Revision)
	if err != nil {
		return nil, err
	}
	err = filepath.WalkDir(root, func(file string, entry fs.DirEntry, err error) error {
		relative, _ := filepath.Rel(root, file) // Both are absolute.
		relative = filepath.ToSlash(relative)
		var entries []parameters
		switch {
		case err != nil || file == root:
			return err
		case entry.IsDir() && (entry.Name() == ".git" || len(g.Directories) > 0 && strings.HasPrefix(entry.Name(), ".")):
			return filepath.SkipDir
		case entry.IsDir() && selects(g.Directories, relative, matchesFolder):
			entries = []parameters{p.pathParameters(g.PathParamPrefix, relative, "")}
		case !entry.IsDir() && len(g.Directories) == 0 && selects(g.Files, relative, matchesFile):
			if entries, err = readEntries(root, file); err != nil {
				return fmt.Errorf("%s: %w", relative, err)
			}
			p.Read = append(p.Read, file)
			for i := range entries {
				entries[i] = merged(p.inStyle(entries[i]), p.pathParameters(g.PathParamPrefix, path.Dir(relative), entry.Name()))
			}
		}
		for _, values := range entries {
			own := parameters{}
			for key, text := range g.Values {
				if own[key], err = p.fill(text, values); err != nil {
					return err
				}
			}
			all = append(all, merged(values, p.inStyle(parameters{"values": own})))
		}
		return nil
	})
	return all, err
}

// selects reports whether a pattern matches the name. An exclusion wins, wherever it is in the list.
func selects(patterns []pathPattern, name string, matches func(pattern, name string) bool) (selected bool) {
	for _, pattern := range patterns {
		if matches(pattern.Path, name) {
			if pattern.Exclude {
				return false
			}
			selected = true
		}
	}
	return selected
}

func matchesFolder(pattern, name string) bool {
	matches, _ := path.Match(pattern, name) // Argo CD, too, ignores a bad pattern.
	return matches
}

// matchesFile matches as `git ls-files` does, which is Argo CD's default: a * also matches a slash.
func matchesFile(pattern, name string) bool {
	compiled, err := glob.Compile(path.Clean(pattern))
	return err == nil && compiled.Match(name)
}

func readEntries(root, file string) ([]parameters, error) {
	content, err := readFile(root, file)
	if err != nil {
		return nil, err
	}
	entries := []parameters{nil}
	if yaml.Unmarshal(content, &entries[0]) == nil {
		return entries, nil
	}
	entries = nil
	err = yaml.Unmarshal(content, &entries)
	return entries, err
}

func (p *setPlanner) pathParameters(prefix, dir, filename string) parameters {
	fields := parameters{"basename": path.Base(dir), "basenameNormalized": normalize(path.Base(dir))}
	if filename != "" {
		fields["filename"], fields["filenameNormalized"] = filename, normalize(filename)
	}
	values, segments := parameters{"path": fields}, strings.Split(dir, "/")
	if p.GoTemplate {
		fields["path"], fields["segments"] = dir, segments
	} else {
		values = flatten(values)
		values["path"] = dir
		for i, segment := range segments {
			values[fmt.Sprintf("path[%d]", i)] = segment
		}
	}
	if prefix != "" {
		return p.inStyle(parameters{prefix: values})
	}
	return values
}
