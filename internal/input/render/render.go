// Package render finds what a repository would deploy, and builds it. Below it, flux and argo say what those tools'
// objects deploy, and build runs Helm and Kustomize.
//
// The scope is the paths that the user asked for. A deployer is an object that makes a controller deploy others, such
// as a HelmRelease or an Application. An entry is an overlay, a chart or a file of deployers that a person would deploy
// by hand. A root is an entry with all that it leads to, and a unit is one thing in it that is built on its own: the
// overlay or chart itself, or what one deployer deploys.
package render

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/input/render/build"
	"github.com/vapmirror/vapmirror/internal/input/render/deploy"
	"github.com/vapmirror/vapmirror/internal/report"
)

// Options say how to render.
type Options struct {
	Builder *build.Builder
	Loader  *manifest.Loader
	// Ignore says which files to skip. It gets their paths as a report shows them.
	Ignore func(path string) bool
	// Values and Namespace are for the charts that nothing deploys.
	Values    []build.Values
	Namespace string
	// OwnerLabel is the label that names a deployer's owner.
	OwnerLabel string
	// Version and State describe the target cluster.
	Version kinds.Minor
	State   cluster.State
}

// Output is what would be deployed.
type Output struct {
	// Input holds the plain manifests that nothing deploys, and the files that were skipped.
	manifest.Input
	Clusters []Cluster
	// Definitions are the CRDs of the whole repository, whether they are deployed or not.
	Definitions []*manifest.Document
	Gaps        []report.Gap
	Notices     []string
	// Read are the files that building read.
	Read []string
	// Touched is set by LoadChange, in the working tree's output. It names the units whose own inputs the change alters.
	Touched map[string]bool
}

// Cluster holds what one root deploys to one destination. Each document names its unit.
type Cluster struct {
	// Name is that of the root and the destination. It is the same in every commit.
	Name      string
	Documents []*manifest.Document
	// Created are the Namespaces that a deployer creates if they are missing.
	Created []*manifest.Document
	// Incomplete says that one of its units wasn't rendered, which the report says too.
	Incomplete bool
	// HasOldLinks says that it lacks objects which its documents may refer to, since a change alters no reference.
	HasOldLinks bool
}

// IsEmpty reports whether there is nothing to check, and nothing that couldn't be checked.
func (o *Output) IsEmpty() bool {
	return len(o.Documents)+len(o.Clusters) == 0 && !slices.ContainsFunc(o.Gaps, func(gap report.Gap) bool { return gap.Grade == report.NotChecked })
}

// Load renders every overlay, chart and deployer that uses a file of the paths. What can't be rendered becomes a gap or
// a document with an error; only a path that can't be read is an error of Load.
func Load(ctx context.Context, paths []string, options Options) (*Output, error) {
	repositories, err := group(ctx, paths, options)
	if err != nil {
		return nil, err
	}
	output, usedValues := &Output{}, false
	for _, r := range repositories {
		if err := r.scan(output); err != nil {
			return nil, err
		}
		roots := r.roots()
		if err := r.collect(roots, output); err != nil {
			return nil, err
		}
		usedValues = usedValues || slices.ContainsFunc(roots, func(root *root) bool { return root.entries[0].kind == chartEntry })
	}
	output.noteUnfollowed(options)
	if len(options.Values) > 0 && !usedValues {
		output.Gaps = append(output.Gaps, report.Gap{
			Grade: report.NotChecked, About: report.AboutStep, What: "--values and --set",
			Reason: "they are for a chart that nothing deploys, and there is none; name the chart's folder to render it with them",
		})
	}
	return output, ctx.Err()
}

// group sorts the paths by their repositories. Stdin, and each pipe, counts as a repository of its own.
func group(ctx context.Context, paths []string, options Options) (repositories []*repository, err error) {
	workingDir, err := realPath(".")
	if err != nil {
		return nil, err
	}
	for _, given := range paths {
		var info fs.FileInfo
		if given != manifest.Stdin {
			// A file that a change deletes may be named, since what still uses it is broken.
			if info, err = os.Stat(given); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return nil, err
			}
		}
		r := &repository{ctx: ctx, Options: options, substitutions: &deploy.Substitutions{}}
		if !filepath.IsAbs(given) {
			r.workingDir = workingDir
		}
		if given == manifest.Stdin || info != nil && !info.IsDir() && !info.Mode().IsRegular() {
			r.top, r.inGit = topOf(workingDir, workingDir)
			r.worktree, r.stream, r.scope = r.top, given, []string{filepath.Join(r.top, manifest.Stdin)}
			repositories = append(repositories, r)
			continue
		}
		path, err := realPath(given)
		if err != nil {
			return nil, err
		}
		if info != nil && info.IsDir() {
			r.top, r.inGit = topOf(path, workingDir)
		} else {
			r.top, r.inGit = topOf(filepath.Dir(path), workingDir)
		}
		if i := slices.IndexFunc(repositories, func(other *repository) bool { return other.top == r.top && other.stream == "" }); i >= 0 {
			r = repositories[i]
		} else {
			repositories = append(repositories, r)
		}
		r.worktree, r.scope = r.top, append(r.scope, path)
	}
	return repositories, nil
}

// realPath resolves the links in as much of a path as exists.
func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	resolved, err := filepath.EvalSymlinks(path)
	if errors.Is(err, fs.ErrNotExist) && filepath.Dir(path) != path {
		resolved, err = realPath(filepath.Dir(path))
		resolved = filepath.Join(resolved, filepath.Base(path))
	}
	return resolved, err
}

// topOf returns the top of a folder's Git repository. Outside Git it is the working folder, if that holds the folder.
func topOf(folder, workingDir string) (top string, inGit bool) {
	for dir := folder; ; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir, true
		}
		if dir == filepath.Dir(dir) {
			break
		}
	}
	if deploy.Within(workingDir, folder) {
		return workingDir, false
	}
	return folder, false
}
