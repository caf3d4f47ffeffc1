package render

import (
	"bytes"
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/input/render/deploy"
	"github.com/vapmirror/vapmirror/internal/input/render/flux"
)

// scan finds the overlays and the charts, and reads the manifests.
func (r *repository) scan(output *Output) error {
	r.parsed = map[string][]*manifest.Document{}
	r.raw = map[string][]*deploy.Object{}
	r.byName = map[string][]*deploy.Object{}
	r.testDirs, r.included = map[string]bool{}, sync.OnceValue(r.namedByOverlays)
	starts := slices.Clone(r.scope)
	if r.inGit {
		r.remotes, starts = remotesOf(r.worktree), []string{r.top}
	}
	var named, found []string
	paths := map[string]string{} // It holds how each is shown.
	if r.stream != "" {
		named, starts = []string{r.stream}, nil
	}
	for _, start := range starts {
		err := filepath.WalkDir(start, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return r.enter(path, err)
			}
			if paths[path] == "" && r.classify(path, entry, output) {
				paths[path] = r.shown(path)
				if documents := r.reach.borrowDocuments(r, path); documents != nil {
					r.indexAll(path, documents)
				} else if slices.Contains(r.scope, path) {
					named = append(named, path)
				} else {
					found = append(found, path)
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	input, err := r.Loader.LoadFound(named, found)
	if err != nil {
		return err
	}
	for _, file := range input.Empty {
		output.Empty = append(output.Empty, cmp.Or(paths[file], file))
	}
	for _, skipped := range input.Skipped {
		if r.inScope(skipped.File) {
			output.Skipped = append(output.Skipped, manifest.Skipped{File: paths[skipped.File], Reason: skipped.Reason})
		}
	}
	for _, document := range input.Documents {
		path := r.scope[0]
		if r.stream == "" {
			path = document.File
			document.File = paths[path]
		}
		r.index(path, document)
	}
	for _, objects := range r.byName {
		slices.SortStableFunc(objects, func(a, b *deploy.Object) int { return cmp.Compare(a.Origin, b.Origin) })
	}
	r.findAPIs()
	return nil
}

// enter decides whether the walk goes into a folder. What can't be read matters only if it was asked for.
func (r *repository) enter(path string, err error) error {
	name := filepath.Base(path)
	holdsScope := slices.ContainsFunc(r.scope, func(asked string) bool { return deploy.Within(path, asked) })
	switch {
	case err != nil && (holdsScope || r.inScope(path)):
		return err
	case holdsScope:
	case err != nil, name == ".git", strings.HasPrefix(name, ".."), name == "node_modules" && !r.inScope(path):
		return filepath.SkipDir
	}
	if info, err := os.Stat(filepath.Join(path, chartFile)); err == nil && info.Mode().IsRegular() && !r.isChartPart(path) && !slices.Contains(r.charts, path) {
		r.charts = append(r.charts, path)
	}
	return r.ctx.Err()
}

// classify notes what a file is, and reports whether it is to be read for manifests.
func (r *repository) classify(path string, entry fs.DirEntry, output *Output) bool {
	name, asked, named := entry.Name(), r.inScope(path), slices.Contains(r.scope, path)
	extension := filepath.Ext(strings.TrimSuffix(strings.ToLower(name), ".gz"))
	isYAML := extension == ".yaml" || extension == ".yml"
	skip := func(reason manifest.SkipReason) bool {
		if asked {
			output.Skipped = append(output.Skipped, manifest.Skipped{File: r.shown(path), Reason: reason})
		}
		return false
	}
	if toolOf(path) != "" && !r.isChartPart(path) && !r.Ignore(r.shown(path)) {
		r.otherTools = append(r.otherTools, path)
	}
	switch {
	case name == ".git":
	case slices.Contains(kustomizationFiles, name):
		r.overlayDirs = append(r.overlayDirs, filepath.Dir(path))
	case r.isChartPart(path) && filepath.Base(filepath.Dir(path)) != "crds":
	case name == chartFile || named && extension == ".tgz":
		if chart := strings.TrimSuffix(path, string(filepath.Separator)+chartFile); named && !slices.Contains(r.charts, chart) {
			r.charts = append(r.charts, chart)
		}
	case r.Ignore(r.shown(path)):
		return skip(manifest.SkipIgnored)
	case !entry.Type().IsRegular():
		if info, err := os.Stat(path); asked && (isYAML || extension == ".json" || err == nil && info.IsDir()) {
			r.links = append(r.links, path)
		}
	case asked:
		return named || isYAML || extension == ".json" || skip(manifest.SkipExtension)
	case isYAML:
		file, err := os.Open(path)
		return err == nil && file.Close() == nil
	}
	return false
}

// isChartPart reports whether a path lies in the folders of a chart that only Helm can read.
func (r *repository) isChartPart(path string) bool {
	return slices.ContainsFunc(r.charts, func(chart string) bool {
		rest, below := strings.CutPrefix(path, chart+string(filepath.Separator))
		first, _, _ := strings.Cut(rest, string(filepath.Separator))
		return below && (first == "templates" || first == "charts" || first == "crds")
	})
}

func (r *repository) indexAll(path string, documents []*manifest.Document) {
	for _, document := range documents {
		r.index(path, document)
	}
}

func (r *repository) index(path string, document *manifest.Document) {
	object := &deploy.Object{Document: document, Origin: path}
	data, _ := document.JSON() // The check of the document reports it if that can't be read.
	if mayBeEncrypted(data) {
		r.rewrite(object, data, nil)
	}
	if document.GroupVersionKind().GroupKind() == flux.Kustomizations {
		r.usesVariables = r.usesVariables || bytes.Contains(data, []byte("postBuild"))
		r.usesPatches = r.usesPatches || bytes.Contains(data, []byte(`"patches"`))
	}
	r.noteTest(object)
	r.parsed[path] = append(r.parsed[path], document)
	r.raw[path] = append(r.raw[path], object)
	r.byName[document.Name] = append(r.byName[document.Name], object)
}
