package cli

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/preflight/load"
	"github.com/vapmirror/vapmirror/internal/rulerender"
	"github.com/vapmirror/vapmirror/internal/rulerender/rulediff"
)

type diffFlags struct {
	rendering *renderFlags
	kube      *kubeFlags
	format    *choice
	state     []string
	maxAge    time.Duration
	onlyGiven bool
}

func newDiff() *cobra.Command {
	var f diffFlags
	command := &cobra.Command{
		Use:   "diff RULES...",
		Short: "Compare rules with what is installed, or with committed output",
		Long: `Renders the rules as render -o does, and says which policies would be added, changed or left behind, which waivers
would be dropped, and which policies were edited or rendered by an older release. Give it the same paths and flags as render.
The server's defaults, and the labels and annotations of deployers, don't count.

Exit codes: 0 if they are the same, 1 if they differ, and 2 if that can't be told.`,
		Example: `  vapmirror diff rules/
  vapmirror diff rules/ --state rendered/`,
		Args: cobra.MinimumNArgs(1),
		RunE: f.run,
	}
	command.Flags().StringArrayVar(&f.state, "state", nil, "committed output or a snapshot to compare with, in place of the cluster")
	command.Flags().BoolVar(&f.onlyGiven, "only-given", false, "leave out the installed policies of other rules, which otherwise count as left behind")
	addMaxAge(command, &f.maxAge)
	f.rendering, f.kube, f.format = addRenderFlags(command), addKubeFlags(command), addTextOrJSON(command)
	return command
}

func (f *diffFlags) run(command *cobra.Command, paths []string) error {
	options, err := f.rendering.options(command)
	if err != nil {
		return err
	}
	loader := &manifest.Loader{Stdin: command.InOrStdin()}
	state, err := f.open(command, loader)
	if err != nil {
		return err
	}
	installed, err := rulediff.Read(command.Context(), state, f.maxAge)
	if err != nil {
		return err
	}
	options.WithPlain = true
	output, err := rulerender.Run(command.Context(), loader, paths, options)
	if err != nil {
		return err
	}
	result := rulediff.Compare(output, installed, rulediff.Options{Half: options.Half, OnlyGiven: f.onlyGiven})
	if result.Same+len(result.Differences) == 0 {
		return errors.New("the rules render to no policy, so nothing was compared")
	}
	if len(result.Differences) == 0 {
		if result.Files, err = f.outdatedFiles(output); err != nil {
			return err
		}
	}
	if err := writeTextOrJSON(command, f.format, result, result.WriteText); err != nil {
		return err
	}
	return exitWith(result.ExitCode())
}

// outdatedFiles compares the folders among the state with what render -o would write there.
func (f *diffFlags) outdatedFiles(output *rulerender.Output) (outdated []string, err error) {
	for _, path := range f.state {
		if info, err := os.Stat(path); err != nil || !info.IsDir() {
			continue // It has been read, so it is a file or stdin.
		}
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return nil, err
		}
		folder, err := rulerender.OpenFolder(path)
		if err != nil {
			return nil, err
		}
		paths, err := folder.Outdated(output)
		if err != nil {
			return nil, err
		}
		outdated = append(outdated, paths...)
	}
	return outdated, nil
}

func (f *diffFlags) open(command *cobra.Command, loader *manifest.Loader) (cluster.State, error) {
	if len(f.state) == 0 {
		return f.kube.connect(command.Context())
	}
	return (&load.Inputs{Loader: loader}).State(f.state)
}
