package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/vapmirror/vapmirror/internal/input/render"
	"github.com/vapmirror/vapmirror/internal/input/render/build"
)

// repositoryFlags say how check renders charts, overlays, and what Flux and Argo CD deploy.
type repositoryFlags struct {
	render, fetch bool
	values, set   []string
}

func (f *repositoryFlags) add(command *cobra.Command) {
	flags := command.Flags()
	flags.BoolVar(&f.render, "render", false, "build charts and overlays, follow Flux and Argo CD, and check what they would deploy")
	flags.BoolVar(&f.fetch, "fetch", false, "with --render, download remote charts, bases and repositories")
	flags.StringArrayVar(&f.values, "values", nil, "with --render, a values file for the charts that nothing deploys; repeatable")
	flags.StringArrayVar(&f.set, "set", nil, "with --render, KEY=VALUE for those charts, as in Helm; repeatable")
}

func (f *repositoryFlags) validate() error {
	if !f.render && (f.fetch || len(f.values)+len(f.set) > 0) {
		return errors.New("--fetch, --values and --set need --render")
	}
	return nil
}

func (f *repositoryFlags) load(ctx context.Context, paths []string, options render.Options) (*render.Output, error) {
	if !f.render {
		input, err := options.Loader.LoadExcept(options.Ignore, paths...)
		if err != nil {
			return nil, err
		}
		return &render.Output{Input: *input, Gaps: render.LeftOut(input)}, nil
	}
	files, err := f.valueFiles()
	if err != nil {
		return nil, err
	}
	options.Values = append(files, options.Values...)
	options.Builder = build.New(build.Options{Fetch: f.fetch})
	output, err := render.Load(ctx, paths, options)
	return output, errors.Join(err, options.Builder.Close())
}

func (f *repositoryFlags) valueFiles() (files []build.Values, err error) {
	for _, file := range f.values {
		path, err := filepath.Abs(file)
		if err == nil {
			path, err = filepath.EvalSymlinks(path)
		}
		if err != nil {
			return nil, fmt.Errorf("--values %s: %w", file, err)
		}
		files = append(files, build.Values{File: path})
	}
	return files, nil
}
