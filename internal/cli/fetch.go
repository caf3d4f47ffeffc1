package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/list/packed"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/util/yamlout"
)

type fetchFlags struct {
	secrets           *localSecrets
	kube              *kubeFlags
	state             []string
	operatorNamespace string
}

func newFetch() *cobra.Command {
	command := &cobra.Command{
		Use:   "fetch MIRROR.yaml [PATH]...",
		Short: "Print the Allowlist, Denylist or shards that the controller would write for a mirror",
		Long: `Polls the inventory once, with the controller's own code. If the inventory can't be confirmed, or a
packed list doesn't fit its shards, it prints the cause and exits with 2.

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
	command.Flags().StringVar(&f.operatorNamespace, "operator-namespace", v1alpha1.DefaultNamespace, "where the controller runs, and so where a packed list's shards are")
	command.RunE = func(command *cobra.Command, paths []string) error {
		lists, err := f.fetchAll(command.Context(), &manifest.Loader{Stdin: command.InOrStdin()}, paths)
		if err != nil {
			return err
		}
		var objects []cache.Object
		for _, list := range lists {
			own, err := list.Objects()
			if err != nil {
				return err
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

// fetchAll polls every mirror in the files. One that isn't confirmed fails them all.
func (f *fetchFlags) fetchAll(ctx context.Context, loader *manifest.Loader, paths []string) (lists []preflight.List, err error) {
	mirrors, documents, err := loadMirrors(ctx, loader, paths)
	if err != nil {
		return nil, err
	}
	var state cluster.State
	if len(f.state) > 0 {
		state, _, err = loadState(loader, f.state)
	} else if slices.ContainsFunc(mirrors, isInCluster) {
		state, err = f.kube.connect(ctx)
	}
	if err != nil {
		return nil, err
	}
	for _, m := range mirrors {
		list := listOf(m, f.operatorNamespace)
		if isInCluster(m) {
			list.Spec, err = preflight.FetchInCluster(ctx, m, state, documents)
		} else {
			list.Spec, err = preflight.FetchURL(ctx, m, f.secrets)
		}
		if err != nil {
			return nil, err
		}
		lists = append(lists, list)
	}
	return lists, nil
}

func isInCluster(m *v1alpha1.InventoryMirror) bool { return m.Spec.Source.Kubernetes != nil }

// listOf returns a mirror's list, as yet without its content.
func listOf(m *v1alpha1.InventoryMirror, operatorNamespace string) preflight.List {
	return preflight.List{Place: preflight.PlaceOf(m.Name, packed.ShapeOf(m.Spec.List, m.Spec.Packed), operatorNamespace)}
}

// loadMirrors returns the mirrors in the files, and all of the files' documents.
func loadMirrors(ctx context.Context, loader *manifest.Loader, paths []string) (mirrors []*v1alpha1.InventoryMirror, documents []*manifest.Document, err error) {
	if documents, err = loader.LoadValid(paths...); err != nil {
		return nil, nil, err
	}
	first := map[string]*manifest.Document{}
	for _, document := range documents {
		if isCutShort(document, v1alpha1.GroupVersion.Group) {
			return nil, nil, document.Errorf("", "the %s has no name; is the file cut short?", document.Kind)
		}
		if document.Kind != "InventoryMirror" {
			continue
		}
		if earlier := first[document.Name]; earlier != nil && earlier.Equal(document) {
			continue
		} else if earlier != nil {
			return nil, nil, document.Errorf("", "InventoryMirror %s differs from the one at %s, and one would replace the other", document.Name, earlier.Place())
		}
		first[document.Name] = document
		m, err := preflight.ParseOwn[v1alpha1.InventoryMirror](ctx, document)
		if err != nil {
			return nil, nil, err
		}
		mirrors = append(mirrors, m)
	}
	if len(mirrors) == 0 {
		return nil, nil, fmt.Errorf("%s holds no InventoryMirror", paths[0])
	}
	return mirrors, documents, nil
}
