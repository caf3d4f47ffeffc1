package argo

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/input/render/deploy"
)

type gitGenerator struct {
	revision
	Directories     []pathPattern     `json:"directories"`
	Files           []pathPattern     `json:"files"`
	PathParamPrefix string            `json:"pathParamPrefix"`
	Values          map[string]string `json:"values"`
}

type revision struct {
	RepoURL  string `json:"repoURL"`
	Revision string `json:"revision"`
}

type pathPattern struct {
	Path    string `json:"path"`
	Exclude bool   `json:"exclude"`
}

// repository says where the files of a revision are, or why they can't be had.
type repository struct {
	At      revision
	Root    string
	Failure *failure
}

// git returns the parameters of each matching folder, or of each entry in each matching file.
func (e *expander) git(g gitGenerator) (all []parameters, err error) {
	if len(g.Directories)+len(g.Files) == 0 {
		return nil, errors.New("a git generator needs directories or files")
	}
	if strings.Contains(fmt.Sprint(g.Directories, g.Files), manifest.StandIn) {
		return nil, deploy.NotChecked("the paths of its git generator depend on a value that isn't known; write them out")
	}
	i := slices.IndexFunc(e.Repositories, func(r repository) bool { return r.At == g.revision })
	if i < 0 {
		if !slices.Contains(e.result.NeedsRepositories, g.revision) {
			e.result.NeedsRepositories = append(e.result.NeedsRepositories, g.revision)
		}
		return nil, nil
	}
	if err := e.Repositories[i].Failure.err(); err != nil {
		return nil, err
	}
	content, err := e.listing(e.Repositories[i].Root)
	if err != nil {
		return nil, err
	}
	if len(g.Directories) > 0 {
		for _, dir := range matching(content.folders, g.Directories, folderMatcher) {
			all = append(all, e.withPath(nil, g.PathParamPrefix, dir, ""))
			if file, found := content.firstFileIn(dir); found {
				e.folders[dir] = file
			}
		}
	} else if all, err = e.gitFiles(g, content); err != nil {
		return nil, err
	}
	for _, values := range all {
		if err := e.addValues(values, g.Values); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func (e *expander) gitFiles(g gitGenerator, content *listing) (all []parameters, err error) {
	matcher := pathspecMatcher
	if e.NewGlobbing {
		matcher = doublestarMatcher
	}
	for _, name := range matching(content.files, g.Files, matcher) {
		file := filepath.Join(content.root, name)
		e.result.Read = append(e.result.Read, file)
		entries, err := readEntries(content.root, file)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		for _, entry := range entries {
			all = append(all, e.withPath(entry, g.PathParamPrefix, path.Dir(name), path.Base(name)))
		}
	}
	return all, nil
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

// withPath returns a file's entry, or nothing for a folder, with the parameters that say where it is.
func (e *expander) withPath(entry parameters, prefix, dir, filename string) parameters {
	parts := parameters{"basename": path.Base(dir), "basenameNormalized": normalize(path.Base(dir))}
	if filename != "" {
		parts["filename"], parts["filenameNormalized"] = filename, normalize(filename)
	}
	values, segments := parameters{}, strings.Split(dir, "/")
	if e.goTemplate {
		maps.Copy(values, entry)
		parts["path"], parts["segments"] = dir, segments
		if prefix == "" {
			values["path"] = parts
		} else {
			values[prefix] = parameters{"path": parts}
		}
		return values
	}
	for key, text := range flatten(entry) {
		values[key] = text
	}
	name := "path"
	if prefix != "" {
		name = prefix + ".path"
	}
	values[name] = dir
	for key, text := range parts {
		values[name+"."+key] = text
	}
	for i, segment := range segments {
		values[fmt.Sprintf("%s[%d]", name, i)] = segment
	}
	return values
}
