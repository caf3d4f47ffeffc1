package cli

import (
	"encoding/json"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/preflight/load"
	"github.com/vapmirror/vapmirror/internal/util/yamlout"
)

type fetchFlags struct {
	secrets           *load.Secrets
	kube              *kubeFlags
	state             []string
	operatorNamespace string
	shards, diff      bool
}

func newFetch() *cobra.Command {
	command := &cobra.Command{
		Use:   "fetch MIRROR.yaml [PATH]...",
		Short: "Print the list that the controller would publish for a mirror",
		Long: `Polls the inventory once, with the controller's own code. It prints an Allowlist or a Denylist, or a
head and shards if the list is too long for one. check, scan and test take either. If the inventory
can't be confirmed, or the list can't be published, it prints the cause and exits with 2.

A source with a URL needs no cluster. One inside the cluster is read from there or from --state, and
objects of its kind in the same files count as stored.

With --diff it prints what the poll would change in the list of the cluster or of --state, and what a guard
would hold, as text or with -o json. It then exits with 0 if nothing would change, and with 1 if something would.

` + secretsHelp,
		Example: `  VAPMIRROR_SECRET_INVENTORY_TOKEN=... vapmirror fetch mirror.yaml
  vapmirror fetch teams-mirror.yaml new-team.yaml
  vapmirror fetch mirror.yaml --diff`,
		Args: cobra.MinimumNArgs(1),
	}
	format := addChoice(command, "output", "o", "yaml", []string{"yaml", "json"}, "the format")
	f := &fetchFlags{secrets: addSecretFlags(command), kube: addKubeFlags(command)}
	command.Flags().StringArrayVar(&f.state, "state", nil, "a file or folder that stands for the cluster, for --diff or a source inside it: a snapshot, or manifests; repeatable")
	command.Flags().StringVar(&f.operatorNamespace, "operator-namespace", v1alpha1.DefaultNamespace, "where the controller runs, and so where heads and shards are")
	command.Flags().BoolVar(&f.shards, "shards", false, "print the head and shards that rendered rules read, however short the list")
	command.Flags().BoolVar(&f.diff, "diff", false, "print what the poll would change in the cluster's list, in place of the list")
	command.RunE = func(command *cobra.Command, paths []string) error {
		if f.diff && (f.shards || format.value == "yaml" && command.Flags().Changed("output")) {
			return errors.New("--diff prints no objects, so it takes neither --shards nor -o yaml")
		}
		mirrors, state, err := f.open(command, paths)
		if err != nil {
			return err
		}
		if f.diff {
			return f.writeDiff(command, format, mirrors, state)
		}
		lists, err := mirrors.Fetch(command.Context(), state, f.secrets)
		if err != nil {
			return err
		}
		var objects []cache.Object
		for _, list := range lists {
			own, err := list.Params(f.operatorNamespace, time.Time{})
			if err != nil {
				return err
			}
			if plain := list.Plain(); plain != nil && !f.shards {
				own = []cache.Object{plain}
			}
			objects = append(objects, own...)
		}
		if format.value == "yaml" {
			return yamlout.Write(command.OutOrStdout(), objects)
		}
		encoder := json.NewEncoder(command.OutOrStdout())
		encoder.SetIndent("", "  ")
		for _, object := range objects {
			if err := encoder.Encode(object); err != nil {
				return err
			}
		}
		return nil
	}
	return command
}

func (f *fetchFlags) writeDiff(command *cobra.Command, format *choice, mirrors *load.Mirrors, state cluster.State) error {
	diffs, err := mirrors.Diff(command.Context(), state, f.secrets, f.operatorNamespace)
	if err != nil {
		return err
	}
	if format.value == "yaml" {
		format = &choice{value: "text"}
	}
	if err := writeTextOrJSON(command, format, diffs, diffs.WriteText); err != nil {
		return err
	}
	return exitWith(diffs.ExitCode())
}

// open reads the mirrors in the files, and connects to the cluster only if it is needed.
func (f *fetchFlags) open(command *cobra.Command, paths []string) (*load.Mirrors, cluster.State, error) {
	ctx, inputs := command.Context(), &load.Inputs{Loader: &manifest.Loader{Stdin: command.InOrStdin()}}
	mirrors, err := load.ReadMirrors(ctx, inputs.Loader, paths)
	if err != nil {
		return nil, nil, err
	}
	var state cluster.State
	if len(f.state) > 0 {
		state, err = inputs.State(f.state)
	} else if f.diff || mirrors.NeedState() {
		state, err = f.kube.connect(ctx)
	}
	return mirrors, state, err
}
