package fluxoperator

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/vapmirror/vapmirror/internal/input/render/build"
	"github.com/vapmirror/vapmirror/internal/input/render/deploy"
	"github.com/vapmirror/vapmirror/internal/input/render/flux"
)

type instance struct {
	Distribution struct {
		Version string `json:"version"`
	} `json:"distribution"`
	Cluster struct {
		Multitenant bool `json:"multitenant"`
	} `json:"cluster"`
	Kustomize struct {
		Patches []patch `json:"patches"`
	} `json:"kustomize"`
	Sync           *syncSpec `json:"sync"`
	CommonMetadata metadata  `json:"commonMetadata"`
}

type syncSpec struct {
	Name       string `json:"name"`
	Kind       string `json:"kind"`
	URL        string `json:"url"`
	Ref        string `json:"ref"`
	Path       string `json:"path"`
	Interval   string `json:"interval"`
	PullSecret string `json:"pullSecret"`
	Provider   string `json:"provider"`
}

// PlanInstance returns the source and the Kustomization with which a FluxInstance syncs its cluster.
func PlanInstance(cluster deploy.Cluster, object *deploy.Object) *deploy.Plan {
	plan := newPlan()
	plan.LeftOut = []string{"Flux's own controllers and what they need, whose manifests come with the operator"}
	plan.Handle = func(synced *deploy.Object) (string, error) {
		markUnknownKeys(synced, object.Causes("spec"))
		return "", nil
	}
	objects, err := syncObjects(cluster, object)
	plan.Steps = []deploy.Step{stepOf(objects)}
	plan.Steps[0].Err = err
	return plan
}

func syncObjects(cluster deploy.Cluster, object *deploy.Object) ([]*unstructured.Unstructured, error) {
	spec, err := specOf[instance](object)
	if err != nil || spec.Sync == nil {
		return nil, err
	}
	if err := object.RequireKnown("kind of source", spec.Sync.Kind); err != nil {
		return nil, err
	}
	version, namespace := flux.VersionOf(spec.Distribution.Version), cmp.Or(object.Namespace, "flux-system")
	request := patchRequest{Namespace: namespace, Patches: spec.patches()}
	if request.Objects, err = spec.Sync.objects(namespace, version); err != nil {
		return nil, err
	}
	var result patched
	if err := cluster.Run(patchTask, request, &result); err != nil {
		return nil, err
	}
	if result.Undecided {
		return nil, deploy.NotCheckedf("what its patches do depends on %s; %s", strings.Join(object.Causes("spec"), " and "), setTheVariable)
	}
	// The operator adds these after the patches, so no patch can select or change them.
	standard := metadata{
		Labels: map[string]string{
			"app.kubernetes.io/managed-by": "flux-operator", "app.kubernetes.io/part-of": "flux",
			"app.kubernetes.io/instance": namespace, "app.kubernetes.io/version": "v" + version.String(),
		},
		Annotations: map[string]string{"kustomize.toolkit.fluxcd.io/ssa": "Ignore", "kustomize.toolkit.fluxcd.io/prune": "Disabled"},
	}
	for _, synced := range result.Objects {
		standard.addTo(synced)
		ownedBy(object, group).addTo(synced)
		spec.CommonMetadata.addTo(synced)
	}
	return result.Objects, nil
}

// patches returns the user's patches after those of the cluster's profile. Of these only one reaches beyond Flux's
// controllers.
func (i instance) patches() []patch {
	if !i.Cluster.Multitenant {
		return i.Kustomize.Patches
	}
	return slices.Insert(slices.Clone(i.Kustomize.Patches), 0, patch{
		Target: &build.Selector{Kind: "Kustomization"},
		Patch:  `[{"op": "add", "path": "/spec/serviceAccountName", "value": "kustomize-controller"}]`,
	})
}

// objects returns the source and the Kustomization, before any patch.
func (s *syncSpec) objects(namespace string, version *semver.Version) ([]*unstructured.Unstructured, error) {
	name, interval := cmp.Or(s.Name, namespace), cmp.Or(s.Interval, "1m")
	if duration, err := time.ParseDuration(interval); err == nil {
		interval = duration.String()
	}
	apiVersion, spec := "source.toolkit.fluxcd.io/v1", map[string]any{"interval": interval}
	if s.Kind != "GitRepository" && version.Minor() < 6 {
		apiVersion += "beta2"
	}
	switch s.Kind {
	case "GitRepository":
		spec["url"], spec["ref"] = unquoted(s.URL), map[string]any{"name": unquoted(s.Ref)}
	case "OCIRepository":
		spec["url"], spec["ref"] = unquoted(s.URL), map[string]any{"tag": unquoted(s.Ref)}
	case "Bucket":
		spec["endpoint"], spec["bucketName"] = unquoted(s.URL), unquoted(s.Ref)
	default:
		return nil, fmt.Errorf("sync.kind must be GitRepository, OCIRepository or Bucket, and is %q", s.Kind)
	}
	if s.PullSecret != "" {
		spec["secretRef"] = map[string]any{"name": unquoted(s.PullSecret)}
	}
	if s.Provider != "" {
		spec["provider"] = s.Provider
	}
	object := func(apiVersion, kind string, spec map[string]any) *unstructured.Unstructured {
		return &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": apiVersion, "kind": kind, "metadata": map[string]any{"name": name, "namespace": namespace}, "spec": spec,
		}}
	}
	return []*unstructured.Unstructured{
		object(apiVersion, s.Kind, spec),
		object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", map[string]any{
			"interval": "10m0s", "path": unquoted(s.Path), "prune": true, "sourceRef": map[string]any{"kind": s.Kind, "name": name},
		}),
	}, nil
}

// unquoted returns what a setting becomes when the operator writes it into YAML without quotes. The tag "1.10" becomes
// a number, which the server then refuses.
func unquoted(text string) any {
	var value any
	if yaml.Unmarshal([]byte(text), &value) != nil {
		return text
	}
	return value
}
