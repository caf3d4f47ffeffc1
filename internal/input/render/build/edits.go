package build

import (
	"cmp"
	"maps"
	"slices"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"
)

// edit makes the edits to a kustomization, except for Components: which of those are added depends on which files
// exist.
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
	for _, replicas := range e.Replicas { // They are applied in order, so the last of a name wins.
		k.Replicas = append(k.Replicas, types.Replica(replicas))
	}
	if len(e.Labels) > 0 {
		k.Labels = append(k.Labels, types.Label{Pairs: e.Labels, IncludeTemplates: e.LabelTemplates, IncludeSelectors: e.LabelSelectors})
	}
	if k.CommonAnnotations == nil {
		k.CommonAnnotations = map[string]string{}
	}
	maps.Copy(k.CommonAnnotations, e.Annotations)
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
