package change

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/input/render"
	"github.com/vapmirror/vapmirror/internal/input/render/build"
)

// load reads the objects of each run, and pairs them with those of the base.
func (c *comparison) load(ctx context.Context) error {
	for _, path := range c.Own.Paths {
		if _, inside := c.Base.Name(path); !inside {
			return fmt.Errorf("--base takes files and folders of this repository, and %s lies outside it", path)
		}
		if _, err := os.Stat(path); err != nil && !c.Base.Has(path) {
			return err
		}
	}
	settings := cmp.Or(c.Earlier, c.Own)
	was, is, err := c.loadBoth(ctx, settings)
	if err != nil && c.Earlier != nil {
		return earlierError{err}
	} else if err != nil {
		return err
	}
	c.before = newRun(settings, was, nil)
	enforcing := replacedPolicies(was, is)
	if c.Earlier != nil || len(enforcing) > 0 {
		c.control = newRun(settings, is, c.before)
		c.control.options.Enforcing = enforcing
	}
	if c.Earlier != nil {
		if _, is, err = c.loadBoth(ctx, c.Own); err != nil {
			return err
		}
	}
	c.after = newRun(c.Own, is, c.before)
	return nil
}

// loadBoth returns the objects of the base and of the working tree, under the same settings.
func (c *comparison) loadBoth(ctx context.Context, s *Settings) (was, is *render.Output, err error) {
	inWorkingTree := func(path string) string { return path }
	if s.Render {
		change := render.Change{Top: c.Base.Top, Base: c.Base.Folder, Files: c.Base.Changed, ReachesAll: len(c.Basis) > 0, ReadsOthers: c.readsOthers}
		return render.LoadChange(ctx, s.Paths, change, c.rendering(s, c.Base.Path), c.rendering(s, inWorkingTree))
	}
	if is, err = loadPlain(s, inWorkingTree); err != nil {
		return nil, nil, err
	}
	if was, err = loadPlain(s, c.Base.Path); err != nil { // The change may be the one that mends it.
		was = &render.Output{}
		is.Notices = append(is.Notices, "every object counts as added, since the base can't be read: "+c.Base.Shown(err.Error()))
	}
	ignored := slices.ContainsFunc(is.Skipped, func(file manifest.Skipped) bool { return file.Reason == manifest.SkipIgnored })
	if was.IsEmpty() && is.IsEmpty() && !ignored {
		return nil, nil, errors.New("no manifests were found in the input; for charts and overlays, pass --render")
	}
	return was, is, nil
}

// rendering returns the options for one tree. locate gives that tree's version of a path.
func (c *comparison) rendering(s *Settings, locate func(string) string) render.Options {
	var files []build.Values
	for _, file := range s.ValueFiles {
		path, err := filepath.Abs(locate(file))
		if err == nil {
			path, err = filepath.EvalSymlinks(path)
		}
		if err == nil { // The change may add or delete the file.
			files = append(files, build.Values{File: path})
		}
	}
	options := s.Rendering
	options.Builder, options.Values = c.Builder, append(files, options.Values...)
	return options
}

// loadPlain reads one tree's manifests as they stand, and names their files as in the working tree.
func loadPlain(s *Settings, locate func(string) string) (*render.Output, error) {
	output := &render.Output{}
	for _, path := range s.Paths {
		located := locate(path)
		if _, err := os.Lstat(located); errors.Is(err, fs.ErrNotExist) { // The change adds or deletes it.
			continue
		}
		shown := func(file string) string {
			if rest, err := filepath.Rel(located, file); err == nil && located != path {
				return filepath.Join(path, rest)
			}
			return file
		}
		input, err := s.Rendering.Loader.LoadExcept(func(file string) bool { return s.Rendering.Ignore(shown(file)) }, located)
		if err != nil {
			return nil, err
		}
		for _, document := range input.Documents {
			document.File = shown(document.File)
			output.Documents = append(output.Documents, document)
		}
		for _, skipped := range input.Skipped {
			output.Skipped = append(output.Skipped, manifest.Skipped{File: shown(skipped.File), Reason: skipped.Reason})
		}
		for _, file := range input.Empty {
			output.Empty = append(output.Empty, shown(file))
		}
	}
	output.Gaps = render.LeftOut(&output.Input)
	return output, nil
}
