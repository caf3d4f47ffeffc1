// Package fluxoperator says what Flux Operator's ResourceSets and FluxInstances deploy. It follows version 0.58.
package fluxoperator

import (
	"encoding/json"
	"maps"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/input/render/build"
	"github.com/vapmirror/vapmirror/internal/input/render/deploy"
)

const group = "fluxcd.controlplane.io"

// The kinds that deploy other objects, and the kind that gives a ResourceSet its inputs.
var (
	ResourceSets = schema.GroupKind{Group: group, Kind: "ResourceSet"}
	Instances    = schema.GroupKind{Group: group, Kind: "FluxInstance"}
	Providers    = schema.GroupKind{Group: group, Kind: "ResourceSetInputProvider"}
)

const (
	generateTask = "flux-operator-generate"
	patchTask    = "flux-operator-patch"
)

// Tasks are what the planners run in a worker.
func Tasks() []build.Task {
	return []build.Task{build.NewTask(generateTask, generate), build.NewTask(patchTask, applyPatches)}
}

// newPlan starts a plan with the way in which the operator applies objects.
func newPlan() *deploy.Plan {
	return &deploy.Plan{Apply: manifest.Applying{ServerSide: true, FieldManager: "flux-operator", NoDefaultNamespace: true}}
}

// metadata is the labels and annotations of an object, or those that are added to it.
type metadata struct {
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
}

// ownedBy returns the labels that name the object's deployer.
func ownedBy(deployer *deploy.Object, prefix string) metadata {
	return metadata{Labels: map[string]string{prefix + "/name": deployer.Name, prefix + "/namespace": deployer.Namespace}}
}

// addTo adds the labels and annotations. Like the operator, it thereby drops all of the object's own if one of them
// isn't text.
func (m metadata) addTo(object *unstructured.Unstructured) {
	add := func(field string, own, added map[string]string, set func(map[string]string)) {
		if text, _, _ := unstructured.NestedString(object.Object, "metadata", field); len(added) == 0 || hasStandIn(text) {
			return
		}
		all := map[string]string{}
		maps.Copy(all, own)
		maps.Copy(all, added)
		set(all)
	}
	add("labels", object.GetLabels(), m.Labels, object.SetLabels)
	add("annotations", object.GetAnnotations(), m.Annotations, object.SetAnnotations)
}

// metadataOf returns what can be read of an object's labels and annotations.
func metadataOf(object *deploy.Object) metadata {
	var whole struct {
		Metadata metadata `json:"metadata"`
	}
	_ = object.Decode(&whole) // The check of that object reports what is wrong with it.
	return whole.Metadata
}

func describe(object *unstructured.Unstructured) string {
	return strings.TrimSpace(object.GetKind() + " " + strings.TrimPrefix(object.GetNamespace()+"/"+object.GetName(), "/"))
}

// stepOf returns a step that deploys the objects. They name no file, so their findings are looked for in the deployer.
func stepOf(objects []*unstructured.Unstructured) (step deploy.Step) {
	for _, object := range objects {
		data, _ := json.Marshal(object.Object) // It came from JSON.
		step.Objects = append(step.Objects, build.Object{YAML: data, Source: describe(object)})
	}
	return step
}
