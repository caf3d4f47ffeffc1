// Package fluxoperator says what Flux Operator's ResourceSets and FluxInstances deploy.
package fluxoperator

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/vapmirror/vapmirror/internal/input/render/build"
	"github.com/vapmirror/vapmirror/internal/input/render/deploy"
)

// The kinds that deploy other objects.
var (
	ResourceSets = schema.GroupKind{Group: "fluxcd.controlplane.io", Kind: "ResourceSet"}
	Instances    = schema.GroupKind{Group: "fluxcd.controlplane.io", Kind: "FluxInstance"}
)

// Tasks are what the planners run in a worker.
func Tasks() []build.Task { return nil }

// PlanResourceSet returns the objects that a ResourceSet generates.
func PlanResourceSet(deploy.Cluster, *deploy.Object) *deploy.Plan {
	return deploy.Failed(deploy.NotChecked("what this kind deploys isn't rendered"))
}

// PlanInstance returns the source and the Kustomization with which a FluxInstance syncs its cluster.
func PlanInstance(deploy.Cluster, *deploy.Object) *deploy.Plan {
	return deploy.Failed(deploy.NotChecked("what this kind deploys isn't rendered"))
}
