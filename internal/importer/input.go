package importer

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/vapmirror/vapmirror/internal/importer/enginetest"
	"github.com/vapmirror/vapmirror/internal/importer/gatekeeper"
	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/preflight/policydoc"
)

// FromFiles returns the documents in files and folders, and the files of the engines' tests among them.
func FromFiles(loader *manifest.Loader, paths []string) (documents []*manifest.Document, testFiles []string, err error) {
	testFiles, others, err := enginetest.Find(paths)
	if err != nil || len(others) == 0 {
		return nil, testFiles, err
	}
	documents, err = loader.LoadValid(others...)
	var exceptions []string
	for _, test := range testFiles {
		exceptions = append(exceptions, enginetest.Fixtures(test)...)
	}
	for _, named := range others {
		exceptions = slices.DeleteFunc(exceptions, func(file string) bool { return file == filepath.Clean(named) })
	}
	return slices.DeleteFunc(documents, func(d *manifest.Document) bool {
		return isFixture(d.File, others) || slices.Contains(exceptions, filepath.Clean(d.File))
	}), testFiles, err
}

// isFixture reports whether a file was only found in a folder of Kyverno's tests. Those hold stubs of the policy, and exceptions
// that would weaken it.
func isFixture(file string, roots []string) bool {
	isNamedWithin := func(root string) bool {
		below, err := filepath.Rel(root, file)
		return err == nil && filepath.IsLocal(below) && !isAmongTests(below)
	}
	return isAmongTests(file) && !slices.ContainsFunc(roots, isNamedWithin)
}

func isAmongTests(file string) bool {
	steps := strings.Split(filepath.ToSlash(file), "/")
	return slices.Contains(steps, ".kyverno-test") || slices.Contains(steps, ".chainsaw-test")
}

// bookkeeping are the kinds in Kyverno's groups that hold its work and its results, and no policy.
var bookkeeping = []string{"UpdateRequest", "AdmissionReport", "ClusterAdmissionReport", "BackgroundScanReport", "ClusterBackgroundScanReport"}

func isSource(resource kinds.Resource) bool {
	kind := &manifest.Document{APIVersion: resource.APIVersion(), Kind: resource.Kind}
	return policydoc.IsForeignPolicy(kind) && !slices.Contains(bookkeeping, resource.Kind) || resource.GroupKind() == gatekeeper.ConfigKind
}

// FromCluster returns the engines' policies that are installed, and the names of the custom kinds.
// A kind that can't be read is an error, since the summary would otherwise say that nothing needs the engine.
// The line of a fault is that in the object's YAML, without its status.
func FromCluster(ctx context.Context, state cluster.State) (documents []*manifest.Document, err error) {
	about := state.About()
	for _, version := range slices.SortedFunc(maps.Keys(about.Unavailable), func(a, b schema.GroupVersion) int { return strings.Compare(a.String(), b.String()) }) {
		if isSource(kinds.Resource{Group: version.Group, Version: version.Version}) {
			return nil, fmt.Errorf("%s is unavailable: %w", version, about.Unavailable[version])
		}
	}
	catalog := kinds.NewCatalog(about.Served)
	for _, resource := range catalog.All() {
		if !resource.Stored || kinds.IsBuiltinGroup(resource.Group) || resource != catalog.Versions(resource.Storage())[0] {
			continue
		}
		documents = append(documents, namesOf(resource))
		if !isSource(resource) {
			continue
		}
		err := state.List(ctx, resource, "", func(page []runtime.Object) error {
			for _, stored := range page {
				found, err := documentOf(resource, stored)
				if err != nil {
					return err
				}
				documents = append(documents, found...)
			}
			return nil
		})
		if err != nil {
			return nil, fmt.Errorf("listing %s: %w", resource, err)
		}
	}
	return documents, nil
}

// namesOf returns as much of a kind's CRD as a dialect reads. Discovery gives that, and needs no right to list CRDs.
func namesOf(resource kinds.Resource) *manifest.Document {
	data, _ := json.Marshal(map[string]any{ // It holds only strings.
		"apiVersion": kinds.CRDs.APIVersion(), "kind": kinds.CRDs.Kind, "metadata": map[string]string{"name": resource.String()},
		"spec": map[string]any{"group": resource.Group, "names": map[string]string{"kind": resource.Kind, "plural": resource.Plural}},
	})
	return manifest.FromJSON(resource.String(), data)
}

func documentOf(resource kinds.Resource, stored runtime.Object) ([]*manifest.Document, error) {
	object := &unstructured.Unstructured{}
	data, err := json.Marshal(stored)
	if err == nil {
		err = object.UnmarshalJSON(data)
	}
	if err != nil {
		return nil, err
	}
	object.SetManagedFields(nil)
	delete(object.Object, "status")
	text, err := yaml.Marshal(object.Object)
	if err != nil {
		return nil, err
	}
	documents := manifest.Parse(path.Join(resource.String(), object.GetNamespace(), object.GetName()), text)
	for _, document := range documents {
		if document.Err != nil {
			return nil, document.Err
		}
	}
	return documents, nil
}
