package build

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/pkg/util"
	"sigs.k8s.io/kustomize/api/types"
)

// Commands are the arguments of the `kustomize edit` commands that Argo CD runs before it builds a folder.
type Commands struct {
	// Images are written as [OLD=]NAME[:TAG][@DIGEST]. Each takes the place of the whole entry of its name, except for
	// the parts that it gives as "*".
	Images   []string
	Replicas map[string]int64
	// Labels go into selectors and templates too, unless WithoutSelector is set.
	Labels                            map[string]string
	WithoutSelector, IncludeTemplates bool
	Annotations                       map[string]string
	// ForceLabels and ForceAnnotations allow a key that the kustomization already has.
	ForceLabels, ForceAnnotations bool
}

func (c Commands) run(k *types.Kustomization) error {
	if err := c.setImages(k); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(c.Replicas)) {
		k.Replicas = slices.DeleteFunc(k.Replicas, func(own types.Replica) bool { return own.Name == name })
		k.Replicas = append(k.Replicas, types.Replica{Name: name, Count: c.Replicas[name]})
	}
	if err := c.addLabels(k); err != nil {
		return err
	}
	return addPairs(&k.CommonAnnotations, c.Annotations, c.ForceAnnotations, "annotation", "forceCommonAnnotations")
}

func (c Commands) setImages(k *types.Kustomization) error {
	if len(c.Images) == 0 {
		return nil
	}
	own := map[string]types.Image{}
	for _, image := range slices.Backward(k.Images) { // Of two entries with one name, only the first is kept.
		own[image.Name] = image
	}
	all := maps.Clone(own)
	for _, text := range c.Images {
		image, err := parseImage(text)
		if err != nil {
			return err
		}
		old := own[image.Name]
		image.NewName = unlessStar(image.NewName, old.NewName)
		image.NewTag = unlessStar(image.NewTag, old.NewTag)
		image.Digest = unlessStar(image.Digest, old.Digest)
		all[image.Name] = image
	}
	// The command sorts the entries, which matters where one renames an image to the name of another.
	k.Images = slices.SortedFunc(maps.Values(all), func(a, b types.Image) int { return strings.Compare(a.Name, b.Name) })
	return nil
}

func parseImage(text string) (types.Image, error) {
	old, reference, renames := strings.Cut(text, "=")
	if !renames {
		old, reference = "", text
	}
	name, tag, digest := util.SplitImageName(reference)
	switch {
	case name == text:
		return types.Image{}, fmt.Errorf("the image override %q needs a new name, a tag or a digest", text)
	case old == "":
		return types.Image{Name: name, NewTag: tag, Digest: digest}, nil
	default:
		return types.Image{Name: old, NewName: name, NewTag: tag, Digest: digest}, nil
	}
}

func unlessStar(given, old string) string {
	if given == "*" {
		return old
	}
	return given
}

func (c Commands) addLabels(k *types.Kustomization) error {
	if len(c.Labels) == 0 {
		return nil
	}
	pairs := &k.CommonLabels //nolint:staticcheck // The command writes to the old field.
	if c.WithoutSelector {
		i := slices.IndexFunc(k.Labels, func(own types.Label) bool { return !own.IncludeSelectors && own.IncludeTemplates == c.IncludeTemplates })
		if i < 0 {
			i = len(k.Labels)
			k.Labels = append(k.Labels, types.Label{IncludeTemplates: c.IncludeTemplates})
		}
		pairs = &k.Labels[i].Pairs
	} else if c.IncludeTemplates {
		return errors.New("labelIncludeTemplates needs labelWithoutSelector")
	}
	return addPairs(pairs, c.Labels, c.ForceLabels, "label", "forceCommonLabels")
}

func addPairs(to *map[string]string, pairs map[string]string, force bool, what, remedy string) error {
	if *to == nil {
		*to = map[string]string{}
	}
	for _, key := range slices.Sorted(maps.Keys(pairs)) {
		if _, exists := (*to)[key]; exists && !force {
			return fmt.Errorf("the kustomization already has the %s %s; set %s to override it", what, key, remedy)
		}
		value := pairs[key]
		if len(value) >= 2 && value[0] == '"' && value[len(value)-1] == '"' {
			value = value[1 : len(value)-1]
		}
		(*to)[key] = value
	}
	return nil
}
