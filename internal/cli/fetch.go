package cli

import (
	"encoding/json"
	"time"

	"github.com/spf13/cobra"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/preflight/load"
	"github.com/vapmirror/vapmirror/internal/preflight/published"
	"github.com/vapmirror/vapmirror/internal/util/yamlout"
)

type fetchFlags struct {
	secrets           *load.Secrets
	kube              *kubeFlags
	state             []string
	operatorNamespace string
	shards            bool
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

` + secretsHelp,
		Example: `  VAPMIRROR_SECRET_INVENTORY_TOKEN=... vapmirror fetch mirror.yaml
  vapmirror fetch teams-mirror.yaml new-team.yaml`,
		Args: cobra.MinimumNArgs(1),
	}
	format := addChoice(command, "output", "o", "yaml", []string{"yaml", "json"}, "the format")
	f := &fetchFlags{secrets: addSecretFlags(command), kube: addKubeFlags(command)}
	command.Flags().StringArrayVar(&f.state, "state", nil, "a file or folder that stands for the cluster, for a source inside it: a snapshot, or manifests; repeatable")
	command.Flags().StringVar(&f.operatorNamespace, "operator-namespace", v1alpha1.DefaultNamespace, "where the controller runs, and so where heads and shards are")
	command.Flags().BoolVar(&f.shards, "shards", false, "print the head and shards that rendered rules read, however short the list")
	command.RunE = func(command *cobra.Command, paths []string) error {
		lists, err := f.fetchAll(command, paths)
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

// fetchAll polls every mirror in the files, and connects to the cluster only if one of them needs it.
func (f *fetchFlags) fetchAll(command *cobra.Command, paths []string) ([]published.List, error) {
	ctx, inputs := command.Context(), &load.Inputs{Loader: &manifest.Loader{Stdin: command.InOrStdin()}}
	mirrors, err := load.ReadMirrors(ctx, inputs.Loader, paths)
	if err != nil {
		return nil, err
	}
	var state cluster.State
	if len(f.state) > 0 {
		state, err = inputs.State(f.state)
	} else if mirrors.NeedState() {
		state, err = f.kube.connect(ctx)
	}
	if err != nil {
		return nil, err
	}
	return mirrors.Fetch(ctx, state, f.secrets)
}
