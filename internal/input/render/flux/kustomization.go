// Package flux says what Flux's Kustomizations and HelmReleases deploy.
package flux

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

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

type kustomization struct {
	common
	Path       string     `json:"path"`
	SourceRef  reference  `json:"sourceRef"`
	Force      bool       `json:"force"`
	Decryption *struct{}  `json:"decryption"`
	PostBuild  *postBuild `json:"postBuild"`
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
	edits, editsErr := specOf[build.FluxKustomization](object)
	if err := cmp.Or(err, editsErr, object.RequireKnown("path", append(edits.Components, spec.Path)...)); err != nil {
		return deploy.Failed(err)
	}
	p := newPlanner(cluster, object, spec.common, kustomizeController)
	var variablesErr error
	if spec.PostBuild != nil { // They are inputs of the unit even if its source can't be had.
		variablesErr = p.substituteFrom(*spec.PostBuild)
	}
	source, err := p.folder(spec.SourceRef, spec.Path)
	if err != nil {
		return deploy.Failed(err)
	}
	path := filepath.Join(source.base, filepath.Clean("/"+spec.Path))
	dir, err := deploy.Resolve(source.root, path)
	if err != nil {
		return &deploy.Plan{Steps: []deploy.Step{{Dir: path, Err: err}}}
	}
	p.Apply.Force, p.Apply.NoDefaultNamespace, p.Handle = spec.Force, true, spec.handle
	edits.ReplacesImages = len(edits.Images) > 0 && !p.controller(kustomizeController).isAtLeast("1.9.4")
	p.Steps = []deploy.Step{{Dir: dir, Kustomize: &build.KustomizeRequest{Root: source.root, Dir: dir, Flux: &edits, Source: source.archive()}}}
	if variablesErr != nil {
		p.Steps = []deploy.Step{{Dir: dir, Err: variablesErr}}
	}
	return p.Plan
}

// handle is the Kustomization's deploy.Plan.Handle.
func (k kustomization) handle(object *deploy.Object) (skipped string, err error) {
	var own struct {
		Metadata struct {
			Labels      map[string]any `json:"labels"`
			Annotations map[string]any `json:"annotations"`
		} `json:"metadata"`
	}
	if text, _ := object.JSON(); bytes.Contains(text, []byte(`/ssa"`)) || bytes.Contains(text, []byte(`/reconcile"`)) {
		_ = object.Decode(&own) // The check of the object reports what is wrong with it.
	}
	has := func(key, value string) bool {
		key = Kustomizations.Group + "/" + key
		return strings.EqualFold(fmt.Sprint(own.Metadata.Labels[key]), value) || strings.EqualFold(fmt.Sprint(own.Metadata.Annotations[key]), value)
	}
	switch {
	case object.Kind == "Kustomization" && object.GroupVersionKind().Group == "kustomize.config.k8s.io":
		return "it configures Kustomize, so Flux doesn't apply it", nil
	case has("ssa", "Ignore"):
		return "Flux doesn't apply it, since it is marked ssa: Ignore", nil
	case has("reconcile", "disabled"):
		return "Flux doesn't apply it, since it is marked reconcile: disabled", nil
	case object.IsEncrypted && k.Decryption == nil:
		return "", errors.New("it is encrypted, and its Kustomization has no spec.decryption")
	default:
		return "", nil
	}
}
