package render

import (
	"context"
	"errors"
	"path/filepath"
	"slices"

	"github.com/vapmirror/vapmirror/internal/input/render/deploy"
)

// Change is what differs between a repository's working tree and an earlier commit.
type Change struct {
	// Top is the top of the working tree, and Base a folder that holds the commit's files. Both are real paths.
	Top, Base string
	// Files are those that were added, changed or deleted, relative to the top.
	Files []string
	// ReachesAll says that the change may affect every verdict, as a change of a rule does.
	ReachesAll bool
}

// LoadChange is Load for the commit and for the working tree. Both outputs name their files as in the working tree. A
// unit that the change can't reach is context in both, or is in neither. The paths must lie in the repository, and need
// not exist.
func LoadChange(ctx context.Context, paths []string, change Change, before, after Options) (was, is *Output, err error) {
	repositories, err := group(ctx, paths, after)
	if err != nil {
		return nil, nil, err
	}
	if len(repositories) != 1 || repositories[0].top != change.Top || repositories[0].stream != "" {
		return nil, nil, errors.New("--base takes files and folders of the one repository")
	}
	if was, err = load(ctx, []*repository{repositories[0].at(change.Base, before)}, before); err != nil {
		return nil, nil, err
	}
	for _, file := range change.Files {
		repositories[0].changed = append(repositories[0].changed, filepath.Join(change.Top, file))
	}
	is, err = load(ctx, repositories, after)
	return was, is, err
}

// noteTouched records the unit if a changed file is among its own inputs.
func (u *unit) noteTouched(output *Output) {
	isInput := func(file string) bool {
		inChart := func(dir string) bool { return deploy.Within(dir, file) && slices.Contains(u.consumed, dir) }
		return file == u.anchor.File || slices.Contains(u.read, file) || slices.Contains(u.consumed, file) || slices.ContainsFunc(u.charts, inChart) ||
			slices.ContainsFunc(u.settings, func(place deploy.Place) bool { return place.File == file })
	}
	if slices.ContainsFunc(u.changed, isInput) {
		output.Touched[u.name] = true
	}
}
