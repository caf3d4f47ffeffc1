package build

import (
	"cmp"
	"slices"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"
)

// Edits are the changes that Flux and Argo CD make to a kustomization before they build it.
type Edits struct {
	// Namespace, NamePrefix and NameSuffix replace the kustomization's own, unless they are empty.
	Namespace, NamePrefix, NameSuffix string
	// Patches come after the kustomization's own.
	Patches []Patch
	// Components are relative to the folder, or remote.
	Components []string
	// Images override the fields that they set in the kustomization's entries of the same name.
	Images []Image
	// Commands are run after the other edits.
	Commands Commands
}

// Patch is a strategic merge patch or a JSON patch. It, Selector and Image decode from the fields of
// Flux's and Argo CD's objects.
type Patch struct {
	Patch string `json:"patch,omitempty"`
	// Path is a file that holds the patch, relative to the folder.
	Path    string          `json:"path,omitempty"`
	Target  *Selector       `json:"target,omitempty"`
	Options map[string]bool `json:"options,omitempty"`
}

// Selector picks the objects that a patch applies to.
type Selector struct {
	Group              string `json:"group,omitempty"`
	Version            string `json:"version,omitempty"`
	Kind               string `json:"kind,omitempty"`
	Name               string `json:"name,omitempty"`
	Namespace          string `json:"namespace,omitempty"`
	LabelSelector      string `json:"labelSelector,omitempty"`
	AnnotationSelector string `json:"annotationSelector,omitempty"`
}

// Image rewrites the images of one name.
type Image struct {
	Name    string `json:"name"`
	NewName string `json:"newName,omitempty"`
	NewTag  string `json:"newTag,omitempty"`
	Digest  string `json:"digest,omitempty"`
}

// edit makes the edits to a kustomization, except for Commands, which can fail, and Components: which of those are
// added depends on which files exist.
func (e Edits) edit(k *types.Kustomization) {
	k.Namespace = cmp.Or(e.Namespace, k.Namespace)
	k.NamePrefix = cmp.Or(e.NamePrefix, k.NamePrefix)
	k.NameSuffix = cmp.Or(e.NameSuffix, k.NameSuffix)
	for _, patch := range e.Patches {
		k.Patches = append(k.Patches, types.Patch{Patch: patch.Patch, Path: patch.Path, Target: patch.Target.forKustomize(), Options: patch.options()})
	}
	for _, image := range e.Images {
		i := slices.IndexFunc(k.Images, func(other types.Image) bool { return other.Name == image.Name })
		if i < 0 {
			i = len(k.Images)
			k.Images = append(k.Images, types.Image{Name: image.Name})
		}
		k.Images[i].NewName = cmp.Or(image.NewName, k.Images[i].NewName)
		if image.NewTag != "" || image.Digest != "" {
			k.Images[i].NewTag, k.Images[i].Digest = image.NewTag, image.Digest
		}
	}
}

func (p Patch) options() *types.PatchArgs {
	if len(p.Options) == 0 {
		return nil
	}
	return &types.PatchArgs{AllowNameChange: p.Options["allowNameChange"], AllowKindChange: p.Options["allowKindChange"]}
}

func (s *Selector) forKustomize() *types.Selector {
	if s == nil {
		return nil
	}
	return &types.Selector{
		ResId:         resid.ResId{Gvk: resid.Gvk{Group: s.Group, Version: s.Version, Kind: s.Kind}, Name: s.Name, Namespace: s.Namespace},
		LabelSelector: s.LabelSelector, AnnotationSelector: s.AnnotationSelector,
	}
}
