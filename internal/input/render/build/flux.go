package build

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	fluxapi "github.com/fluxcd/pkg/apis/kustomize"
	fluxkustomize "github.com/fluxcd/pkg/kustomize"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"
)

// FluxKustomization is the part of a Flux Kustomization's spec that changes what is built.
type FluxKustomization struct {
	TargetNamespace         string          `json:"targetNamespace,omitempty"`
	NamePrefix              string          `json:"namePrefix,omitempty"`
	NameSuffix              string          `json:"nameSuffix,omitempty"`
	Patches                 []fluxapi.Patch `json:"patches,omitempty"`
	Images                  []fluxapi.Image `json:"images,omitempty"`
	Components              []string        `json:"components,omitempty"`
	IgnoreMissingComponents bool            `json:"ignoreMissingComponents,omitempty"`
	BuildMetadata           []string        `json:"buildMetadata,omitempty"`
	// Only the beta versions of the API have these two.
	PatchesStrategicMerge []json.RawMessage       `json:"patchesStrategicMerge,omitempty"`
	PatchesJSON6902       []fluxapi.JSON6902Patch `json:"patchesJson6902,omitempty"`

	// ReplacesImages is no field of the spec. It says that an entry of Images takes the place of the kustomization's
	// entry of that name, and isn't merged with it.
	ReplacesImages bool `json:"replacesImages,omitempty"`
}

// generate returns the kustomization that Flux writes into the top folder before it builds. file is the folder's own,
// or "".
func (o *overlay) generate(file string) ([]byte, error) {
	spec := *o.request.Flux
	if spec.IgnoreMissingComponents { // The generator would find those that the source leaves out.
		spec.IgnoreMissingComponents = false
		spec.Components = slices.DeleteFunc(slices.Clone(spec.Components), func(name string) bool {
			return fluxkustomize.IsLocalRelativePath(name) && !o.Exists(join(o.top, name))
		})
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&spec)
	if err != nil {
		return nil, err
	}
	// The generator can only read the disk, where the files that the source leaves out still are. So unless it has just
	// the kustomization to read, it is shown a path with no file below it, and the folder is listed here.
	shown := o.top
	if file != "" {
		_, err = o.readFile(file)
	} else {
		shown, err = os.Executable()
	}
	if err != nil {
		return nil, err
	}
	text, _, _, err := fluxkustomize.NewGenerator("", unstructured.Unstructured{Object: map[string]any{"spec": fields}}).GenerateManifest(shown)
	if err != nil {
		return nil, err
	}
	var k types.Kustomization
	if err := yaml.Unmarshal(text, &k); err != nil {
		return nil, err
	}
	if file == "" {
		k.Namespace = spec.TargetNamespace
		if k.Resources, err = o.listManifests(); err != nil {
			return nil, err
		}
	}
	for _, image := range spec.Images {
		if spec.ReplacesImages {
			i := slices.IndexFunc(k.Images, func(other types.Image) bool { return other.Name == image.Name })
			k.Images[i] = types.Image{Name: image.Name, NewName: image.NewName, NewTag: image.NewTag, Digest: image.Digest}
		}
	}
	return yaml.Marshal(k)
}

// listManifests lists every YAML file below the top folder, except that a folder with a kustomization of its own is
// listed in place of its files.
func (o *overlay) listManifests() (resources []string, err error) {
	err = filepath.WalkDir(o.top, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == o.top {
			return err
		}
		// The dot keeps a folder named like a host from being taken for a remote base.
		relative := "." + filepath.ToSlash(strings.TrimPrefix(path, o.top))
		switch extension := filepath.Ext(path); {
		case entry.IsDir() && entry.Name() == ".git":
			return filepath.SkipDir
		case entry.IsDir() && o.kustomizationIn(path) != "":
			resources = append(resources, relative)
			return filepath.SkipDir
		case entry.Type().IsRegular() && (extension == ".yaml" || extension == ".yml") && !o.isIgnored(path):
			resources = append(resources, relative)
		}
		return nil
	})
	return resources, err
}
