package argo

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/input/render/build"
	"github.com/vapmirror/vapmirror/internal/input/render/deploy"
)

// checkout returns the top folder of a Git repository.
func checkout(cluster deploy.Cluster, plan *deploy.Plan, url, revision string) (string, error) {
	if cluster.IsOwn(url) {
		plan.NoteRevision(revision)
		return cluster.Root(), nil
	}
	if revision == "HEAD" {
		revision = ""
	}
	source := build.GitSource{URL: url, Ref: revision}
	if strings.ContainsAny(revision, "*^~<>= ") || strings.HasSuffix(revision, ".x") {
		source.SemVer = revision
	}
	return cluster.Checkout(source)
}

// readFile reads a regular file that lies in root.
func readFile(root, path string) ([]byte, error) {
	path, err := deploy.Resolve(root, path)
	if err != nil {
		return nil, err
	}
	if deploy.Within(filepath.Join(root, ".git"), path) {
		return nil, fmt.Errorf("%s is a file of Git's own", path)
	}
	if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || info.Size() > manifest.MaxWholeListBytes) {
		return nil, fmt.Errorf("%s must be a regular file of at most %d MiB", path, manifest.MaxWholeListBytes>>20)
	}
	return os.ReadFile(path)
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

func isPattern(name string) bool { return strings.ContainsAny(name, "*?[") }

// globTask runs in a worker, since braces and cycles of links can make one pattern take very long.
const globTask = "argo glob"

type globRequest struct {
	// Pattern is relative to Root.
	Root, Pattern string
}

// glob returns the matches of an absolute pattern, in Argo CD's order: a folder's files come before its subfolders'.
func (p *planner) glob(root, pattern string) (matches []string, err error) {
	relative, _ := filepath.Rel(root, pattern) // Both are absolute.
	if !deploy.Within(root, pattern) {
		return nil, fmt.Errorf("%s lies outside the repository", filepath.ToSlash(relative))
	}
	err = p.cluster.Run(globTask, globRequest{root, filepath.ToSlash(relative)}, &matches)
	return matches, err
}

func runGlob(request globRequest) ([]string, error) {
	root, err := os.OpenRoot(request.Root)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	matches, err := doublestar.Glob(root.FS(), request.Pattern)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", request.Pattern, err)
	}
	for i, match := range matches {
		matches[i] = filepath.Join(request.Root, match)
	}
	return matches, nil
}
