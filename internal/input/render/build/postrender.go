package build

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/yaml"
)

func postRender(objects []Object, request HelmRequest) ([]Object, error) {
	var crds, edited, hooks []Object
	for _, object := range objects {
		switch {
		case object.CRD:
			crds = append(crds, object)
		case object.Hook && request.PostRenderNoHooks:
			hooks = append(hooks, object)
		default:
			edited = append(edited, object)
		}
	}
	for _, edits := range request.PostRenderers {
		var err error
		if edited, err = edits.applyTo(edited); err != nil {
			return nil, fmt.Errorf("in a post-renderer: %w", err)
		}
	}
	return slices.Concat(crds, edited, hooks), nil
}

// applyTo builds a kustomization of objects in memory. Each has a file named by its index, which tells afterwards
// where it came from.
func (e Edits) applyTo(objects []Object) ([]Object, error) {
	files := filesys.MakeFsInMemory()
	k := types.Kustomization{BuildMetadata: []string{types.OriginAnnotations}}
	for i, object := range objects {
		k.Resources = append(k.Resources, strconv.Itoa(i))
		if err := files.WriteFile(filepath.Join(filesys.Separator, k.Resources[i]), object.YAML); err != nil {
			return nil, err
		}
	}
	e.edit(&k)
	text, err := yaml.Marshal(k)
	if err != nil {
		return nil, err
	}
	if err := files.WriteFile(filepath.Join(filesys.Separator, konfig.DefaultKustomizationFileName()), text); err != nil {
		return nil, err
	}
	return runKustomize(files, filesys.Separator, types.LoadRestrictionsNone, func(built *resource.Resource) (Object, error) {
		origin, err := trackedOrigin(built, false)
		if i := slices.Index(k.Resources, origin); i >= 0 {
			return objects[i], err
		}
		return Object{}, err
	})
}
