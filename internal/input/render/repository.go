package render

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/input/render/build"
	"github.com/vapmirror/vapmirror/internal/input/render/deploy"
	"github.com/vapmirror/vapmirror/internal/util/memo"
)

const chartFile = "Chart.yaml"

// repository is one tree of files. Its paths are absolute and hold no links.
type repository struct {
	Options
	ctx   context.Context //nolint:containedctx // It lasts for one Load.
	top   string
	inGit bool
	// worktree is the top of the working tree. It differs from top if that holds the files of another commit.
	worktree string
	// scope holds the paths that were asked for. The rest of a Git repository is read to learn how they are deployed.
	scope []string
	// stream is set if the only input is stdin or a pipe.
	stream string
	// workingDir is the folder that a report's paths are relative to. If it is empty, they are absolute.
	workingDir string

	remotes []string
	// parsed holds each file's documents as they are written, and raw holds them with stand-ins for the values that
	// SOPS encrypted.
	parsed map[string][]*manifest.Document
	raw    map[string][]*deploy.Object
	// byName holds the raw objects by their names.
	byName              map[string][]*deploy.Object
	overlayDirs, charts []string
	// links are the links and the special files in the scope that may stand for manifests. The walk follows none.
	links []string
	// apiVersions are what charts are told that the cluster serves, and shownAPIs those of them that the state shows.
	apiVersions []string
	shownAPIs   apiSet
	// usesVariables says that some Flux Kustomization substitutes variables.
	usesVariables bool
	// usesPatches says that one patches what it deploys.
	usesPatches bool

	// testDirs are the folders of tests, and otherTools the files of deployers that aren't rendered.
	testDirs   map[string]bool
	otherTools []string
	// included returns the files and folders that some kustomization names.
	included func() map[string]bool
	// followed are all the roots so far, also those that turned out to be deployed by another.
	followed []*root
	// reach is set if only what a change can affect is to be built.
	reach *reach

	substitutions *deploy.Substitutions
	realPaths     memo.Map[string, string]
	ignoreFiles   memo.Map[string, []string]
	overlays      memo.Map[string, *overlay]
	closures      memo.Map[string, map[string]bool]
	builds        memo.Map[string, *build.Result]
	texts         memo.Map[string, []string]
	// shared holds what the planners work out once for the whole repository.
	shared memo.Map[string, any]
}

// at returns the repository as it is in a folder with the files of another commit.
func (r *repository) at(tree string, options Options) *repository {
	other := &repository{Options: options, ctx: r.ctx, top: tree, worktree: r.worktree, inGit: true, workingDir: r.workingDir, substitutions: r.substitutions}
	for _, path := range r.scope {
		other.scope = append(other.scope, filepath.Join(tree, r.name(path)))
	}
	return other
}

func (r *repository) inScope(path string) bool {
	return slices.ContainsFunc(r.scope, func(asked string) bool { return deploy.Within(asked, path) })
}

// shown returns a path as a report gives it.
func (r *repository) shown(path string) string {
	if documents := r.parsed[path]; len(documents) > 0 {
		return documents[0].File
	}
	if rest, isOwn := strings.CutPrefix(path, r.top); isOwn && r.worktree != r.top {
		path = r.worktree + rest
	}
	if relative, err := filepath.Rel(r.workingDir, path); err == nil && r.workingDir != "" {
		return relative
	}
	return path
}

// name returns a path relative to the repository's top. Units are named by it, so that their names are the same
// wherever the repository is checked out.
func (r *repository) name(path string) string {
	relative, _ := filepath.Rel(r.top, path) // Both are absolute.
	return filepath.ToSlash(relative)
}
