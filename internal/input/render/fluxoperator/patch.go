package fluxoperator

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/kio"
	"sigs.k8s.io/yaml"

	"github.com/vapmirror/vapmirror/internal/input/render/build"
)

type patch struct {
	Patch  string          `json:"patch"`
	Target *build.Selector `json:"target,omitempty"`
}

type patchRequest struct {
	Namespace string
	Objects   []*unstructured.Unstructured
	Patches   []patch
}

type patched struct {
	Objects []*unstructured.Unstructured
	// Undecided says that an unknown value decides what a patch applies to, or whether it applies.
	Undecided bool
}

// applyPatches applies a FluxInstance's patches to its source and its Kustomization.
func applyPatches(request patchRequest) (patched, error) {
	var kinds []string
	for _, object := range request.Objects {
		kinds = append(kinds, object.GetKind())
	}
	var patches []patch
	for _, p := range request.Patches {
		patches = append(patches, p.partsFor(kinds)...)
	}
	if slices.ContainsFunc(patches, patch.hasUnknownAim) {
		return patched{Undecided: true}, nil
	}
	objects, err := kustomize(request.Namespace, request.Objects, patches)
	if err != nil && holdsStandIn(patches) {
		return patched{Undecided: true}, nil
	}
	// A patch that selects by name misses an object whose name is a stand-in.
	byName := slices.ContainsFunc(patches, func(p patch) bool { return p.Target != nil && p.Target.Name+p.Target.Namespace != "" })
	if byName && hasStandIn(request.Namespace+request.Objects[0].GetName()) {
		return patched{Undecided: true}, nil
	}
	return patched{Objects: objects}, err
}

// partsFor returns the parts of a patch that may apply to objects of the given kinds. The others are for Flux's
// controllers, and without a target Kustomize would fail for not finding those.
func (p patch) partsFor(kinds []string) (parts []patch) {
	if p.Target != nil {
		pattern, err := regexp.Compile("^(?:" + p.Target.Kind + ")$")
		if err != nil || p.Target.Kind == "" || hasStandIn(p.Target.Kind) || slices.ContainsFunc(kinds, pattern.MatchString) {
			return []patch{p}
		}
		return nil
	}
	documents, err := kio.FromBytes([]byte(p.Patch))
	if err != nil || len(documents) == 0 {
		return []patch{p} // Kustomize says what is wrong with it.
	}
	for _, document := range documents {
		if kind := document.GetKind(); kind == "" || hasStandIn(kind) || slices.Contains(kinds, kind) {
			parts = append(parts, patch{Patch: document.MustString()})
		}
	}
	return parts
}

// hasUnknownAim reports whether a stand-in says which objects or fields the patch changes.
func (p patch) hasUnknownAim() bool {
	var operations []struct{ Path, From string }
	_ = yaml.Unmarshal([]byte(p.Patch), &operations) // A strategic merge patch has none.
	return holdsStandIn(p.Target) || holdsStandIn(operations)
}

func kustomize(namespace string, objects []*unstructured.Unstructured, patches []patch) ([]*unstructured.Unstructured, error) {
	var documents []string
	for _, object := range objects {
		text, err := yaml.Marshal(object.Object)
		if err != nil {
			return nil, err
		}
		documents = append(documents, string(text))
	}
	kustomization, err := json.Marshal(struct {
		Namespace string   `json:"namespace"`
		Resources []string `json:"resources"`
		Patches   []patch  `json:"patches,omitempty"`
	}{namespace, []string{"sync.yaml"}, patches})
	if err != nil {
		return nil, err
	}
	files := filesys.MakeFsInMemory()
	if err := files.WriteFile("/sync.yaml", []byte(strings.Join(documents, "---\n"))); err != nil {
		return nil, err
	}
	if err := files.WriteFile("/kustomization.yaml", kustomization); err != nil {
		return nil, err
	}
	built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(files, "/")
	if err != nil {
		return nil, err
	}
	var results []*unstructured.Unstructured
	for _, resource := range built.Resources() {
		fields, err := resource.Map()
		if err != nil {
			return nil, err
		}
		results = append(results, &unstructured.Unstructured{Object: fields})
	}
	return results, nil
}
