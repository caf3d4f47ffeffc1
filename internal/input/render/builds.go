package render

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/fluxcd/pkg/sourceignore"

	"github.com/vapmirror/vapmirror/internal/input/render/build"
)

func (r *repository) helm(request build.HelmRequest) (*build.Result, error) {
	key, _ := json.Marshal(request) // It holds only plain data.
	request.Capabilities, request.Source = r.capabilities(request.Capabilities), r.withIgnoreFiles(request.Source, request.Chart.Root)
	return once(r, string(key), request, r.Builder.Helm)
}

func (r *repository) kustomize(request build.KustomizeRequest) (*build.Result, error) {
	key, _ := json.Marshal(request) // It holds only plain data.
	request.Capabilities, request.Source = r.capabilities(request.Capabilities), r.withIgnoreFiles(request.Source, request.Root)
	return once(r, string(key), request, r.Builder.Kustomize)
}

// kustomizeTo builds a folder to a depth. One that needs its CRDs, as when it patches them, is built in full.
func (r *repository) kustomizeTo(depth depth, request build.KustomizeRequest) (*build.Result, error) {
	if depth == withoutCRDs {
		partial := request
		partial.SkipCRDs = true
		result, err := r.kustomize(partial)
		_, failed := errors.AsType[*build.Error](err)
		if !failed && (err != nil || !slices.ContainsFunc(result.Files, r.reach.changed.Has)) {
			return result, err
		}
	}
	return r.kustomize(request)
}

// once builds each request once, since clusters share them and a root may be followed several times.
func once[Request any](r *repository, key string, request Request, run func(context.Context, Request) (*build.Result, error)) (*build.Result, error) {
	return r.builds.Get(key, func() (*build.Result, error) {
		if result := r.reach.borrow(r, key); result != nil {
			return result, nil
		}
		return run(r.ctx, request)
	})
}

// withIgnoreFiles completes a source, which may be nil. One .sourceignore anywhere turns off Flux's own list of patterns.
func (r *repository) withIgnoreFiles(source *build.FluxSource, root string) *build.FluxSource {
	if source == nil {
		return nil
	}
	files, _ := r.ignoreFiles.Get(root, func() (files []string, err error) {
		err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, _ error) error {
			switch {
			case entry == nil: // A build that needs that folder reports it.
			case entry.IsDir() && entry.Name() == ".git":
				return filepath.SkipDir
			case entry.Name() == sourceignore.IgnoreFile && !entry.IsDir():
				files = append(files, path)
			}
			return nil
		})
		slices.SortStableFunc(files, func(a, b string) int { return len(a) - len(b) })
		return files, err
	})
	return &build.FluxSource{Ignore: source.Ignore, IgnoreFiles: files}
}
