// Package flux says what Flux's Kustomizations and HelmReleases deploy.
package flux

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/input/render/build"
	"github.com/vapmirror/vapmirror/internal/input/render/deploy"
)

// The kinds that deploy other objects.
var (
	Kustomizations = schema.GroupKind{Group: "kustomize.toolkit.fluxcd.io", Kind: "Kustomization"}
	HelmReleases   = schema.GroupKind{Group: "helm.toolkit.fluxcd.io", Kind: "HelmRelease"}
)

// common holds the fields that the two kinds share.
type common struct {
	TargetNamespace string `json:"targetNamespace"`
	CommonMetadata  struct {
		Labels      map[string]string `json:"labels"`
		Annotations map[string]string `json:"annotations"`
	} `json:"commonMetadata"`
	KubeConfig struct {
		SecretRef    reference `json:"secretRef"`
		ConfigMapRef reference `json:"configMapRef"`
	} `json:"kubeConfig"`
}

// patches are those of a Kustomization or a post-renderer. Only the beta versions have the last two fields.
type patches struct {
	Patches        []build.Patch     `json:"patches"`
	StrategicMerge []json.RawMessage `json:"patchesStrategicMerge"`
	JSON6902       []struct {
		Patch  json.RawMessage `json:"patch"`
		Target *build.Selector `json:"target"`
	} `json:"patchesJson6902"`
}

func (p patches) all() []build.Patch {
	all := slices.Clone(p.Patches)
	for _, patch := range p.StrategicMerge {
		all = append(all, build.Patch{Patch: string(patch)})
	}
	for _, patch := range p.JSON6902 {
		all = append(all, build.Patch{Patch: string(patch.Patch), Target: patch.Target})
	}
	return all
}

type kustomization struct {
	common
	patches
	Path                    string        `json:"path"`
	SourceRef               reference     `json:"sourceRef"`
	NamePrefix              string        `json:"namePrefix"`
	NameSuffix              string        `json:"nameSuffix"`
	Images                  []build.Image `json:"images"`
	Components              []string      `json:"components"`
	IgnoreMissingComponents bool          `json:"ignoreMissingComponents"`
	Force                   bool          `json:"force"`
	PostBuild               *postBuild    `json:"postBuild"`
}

// planner plans one Kustomization or HelmRelease.
type planner struct {
	*deploy.Plan
	cluster deploy.Cluster
	object  *deploy.Object
}

// newPlanner starts a plan with what both controllers do: they apply on the server, and label what they own.
func newPlanner(cluster deploy.Cluster, object *deploy.Object, spec common, controller string) *planner {
	group := object.GroupVersionKind().Group
	labels := spec.CommonMetadata.Labels
	if labels == nil {
		labels = map[string]string{}
	}
	labels[group+"/name"], labels[group+"/namespace"] = object.Name, object.Namespace
	return &planner{cluster: cluster, object: object, Plan: &deploy.Plan{
		Labels: labels, Annotations: spec.CommonMetadata.Annotations,
		Destination: cmp.Or(spec.KubeConfig.SecretRef.Name, spec.KubeConfig.ConfigMapRef.Name),
		Apply:       manifest.Applying{ServerSide: true, FieldManager: controller},
	}}
}

func specOf[T any](object *deploy.Object) (T, error) {
	var whole struct {
		Spec T `json:"spec"`
	}
	if err := object.Decode(&whole); err != nil {
		if causes := object.Causes("spec"); len(causes) > 0 {
			return whole.Spec, deploy.NotCheckedf("its settings depend on %s; write them out, or set the variable in a ConfigMap", causes[0])
		}
		return whole.Spec, err
	}
	return whole.Spec, nil
}

// PlanKustomization returns what kustomize-controller would build.
func PlanKustomization(cluster deploy.Cluster, object *deploy.Object) *deploy.Plan {
	spec, err := specOf[kustomization](object)
	if err != nil {
		return deploy.Failed(err)
	}
	p := newPlanner(cluster, object, spec.common, "kustomize-controller")
	if err := object.RequireKnown("path", append(spec.Components, spec.Path)...); err != nil {
		return deploy.Failed(err)
	}
	source, err := p.folder(spec.SourceRef, spec.Path)
	if err != nil {
		return deploy.Failed(err)
	}
	dir, err := deploy.Resolve(source.root, filepath.Join(source.base, filepath.Clean("/"+spec.Path)))
	if err != nil {
		return deploy.Failed(err)
	}
	p.Apply.Force = spec.Force
	p.Steps = []deploy.Step{{Dir: dir, Kustomize: &build.KustomizeRequest{
		Root: source.root, Dir: dir, Generate: true, SourceIgnore: source.base == source.root, Ignore: source.ignore,
		Edits: build.Edits{
			Namespace: spec.TargetNamespace, NamePrefix: spec.NamePrefix, NameSuffix: spec.NameSuffix, Patches: spec.all(),
			Images: spec.Images, Components: spec.Components, IgnoreMissingComponents: spec.IgnoreMissingComponents,
		},
	}}}
	if spec.PostBuild != nil {
		if err := p.substituteFrom(*spec.PostBuild); err != nil {
			p.Steps = []deploy.Step{{Dir: dir, Err: err}}
		}
	}
	return p.Plan
}
