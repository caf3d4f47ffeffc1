package argo

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"sigs.k8s.io/yaml"
)

// patch applies the templatePatch, which can change all but the project.
func (e *expander) patch(object *unstructured.Unstructured, values parameters) error {
	filled, err := e.fill(e.Set.TemplatePatch, values)
	if err != nil {
		return err
	}
	var original, patch fields
	if err := yaml.Unmarshal([]byte(filled), &patch); err != nil {
		return err
	}
	if err := decode(object.Object, &original); err != nil { // The merge writes into what it is given.
		return err
	}
	project, _, _ := unstructured.NestedString(original, "spec", "project")
	if object.Object, err = strategicpatch.StrategicMergeMapPatchUsingLookupPatchMeta(original, patch, applicationSchema{}); err != nil {
		return err
	}
	return unstructured.SetNestedField(object.Object, project, "spec", "project")
}

// applicationSchema tells a strategic merge that every list of an Application is replaced, except for its finalizers.
type applicationSchema struct{}

func (s applicationSchema) Name() string { return Applications.Kind }

func (s applicationSchema) LookupPatchMetadataForStruct(string) (strategicpatch.LookupPatchMeta, strategicpatch.PatchMeta, error) {
	return s, strategicpatch.PatchMeta{}, nil
}

func (s applicationSchema) LookupPatchMetadataForSlice(key string) (strategicpatch.LookupPatchMeta, strategicpatch.PatchMeta, error) {
	var meta strategicpatch.PatchMeta
	if key == "finalizers" {
		meta.SetPatchStrategies([]string{"merge"})
	}
	return s, meta, nil
}
