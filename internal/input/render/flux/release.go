package flux

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/input/render/build"
	"github.com/vapmirror/vapmirror/internal/input/render/deploy"
)

type release struct {
	common
	ReleaseName string `json:"releaseName"`
	Chart       struct {
		Spec chartSpec `json:"spec"`
	} `json:"chart"`
	ChartRef      reference              `json:"chartRef"`
	Values        json.RawMessage        `json:"values"`
	ValuesFrom    []meta.ValuesReference `json:"valuesFrom"`
	PostRenderers []struct {
		Kustomize postRenderer `json:"kustomize"`
	} `json:"postRenderers"`
	PostRenderStrategy string `json:"postRenderStrategy"`
	Install            struct {
		action
		CreateNamespace bool  `json:"createNamespace"`
		ServerSideApply *bool `json:"serverSideApply"`
	} `json:"install"`
	Upgrade struct {
		action
		ServerSideApply string `json:"serverSideApply"`
	} `json:"upgrade"`
	Rollback  action `json:"rollback"`
	Uninstall action `json:"uninstall"`
	Test      struct {
		Enable bool `json:"enable"`
	} `json:"test"`
}

// postRenderer has its last two fields only in the beta versions of the API.
type postRenderer struct {
	Images         []build.Image     `json:"images"`
	Patches        []build.Patch     `json:"patches"`
	StrategicMerge []json.RawMessage `json:"patchesStrategicMerge"`
	JSON6902       []struct {
		Patch  json.RawMessage `json:"patch"`
		Target *build.Selector `json:"target"`
	} `json:"patchesJson6902"`
}

func (r postRenderer) edits() build.Edits {
	edits := build.Edits{Images: r.Images, Patches: slices.Clone(r.Patches)}
	for _, patch := range r.StrategicMerge {
		edits.Patches = append(edits.Patches, build.Patch{Patch: string(patch)})
	}
	for _, patch := range r.JSON6902 {
		edits.Patches = append(edits.Patches, build.Patch{Patch: string(patch.Patch), Target: patch.Target})
	}
	return edits
}

type action struct {
	DisableOpenAPIValidation bool   `json:"disableOpenAPIValidation"`
	CRDs                     string `json:"crds"`
	DisableHooks             bool   `json:"disableHooks"`
	DisableSchemaValidation  bool   `json:"disableSchemaValidation"`
}

// PlanRelease returns what helm-controller would render.
func PlanRelease(cluster deploy.Cluster, object *deploy.Object) *deploy.Plan {
	spec, err := specOf[release](object)
	if err != nil {
		return deploy.Failed(err)
	}
	p := newPlanner(cluster, object, spec.common, helmController)
	install, upgrade, controller := spec.Install, spec.Upgrade, p.controller(helmController)
	isHelm4 := controller.isAtLeast("1.5.0") && !controller.gate("UseHelm3Defaults", false)
	// Flux 2.8 has Helm 4, but still keeps the hooks from post-renderers.
	noHooks := spec.PostRenderStrategy == "nohooks" || spec.PostRenderStrategy == "" && (!isHelm4 || !controller.isAtLeast("1.6.0"))
	p.Namespace, p.CreatesNamespace = cmp.Or(spec.TargetNamespace, object.Namespace), install.CreateNamespace && spec.TargetNamespace != ""
	p.SkipTests, p.SkipEvents = !spec.Test.Enable, spec.disabledEvents()
	if len(spec.PostRenderers) > 0 && spec.PostRenderStrategy == "" && controller.isAssumed {
		p.LeftOut = append(p.LeftOut, "Flux's version, so as by Flux 2.9, whose post-renderers reach hooks")
	}
	p.OnHooks = &metav1.ObjectMeta{}
	if !noHooks { // Flux adds its labels in a post-renderer.
		p.OnHooks.Labels, p.OnHooks.Annotations = maps.Clone(p.Labels), p.Annotations
	}
	p.Labels["app.kubernetes.io/managed-by"] = "Helm"
	p.Apply.ServerSide = ptr.Deref(install.ServerSideApply, isHelm4) || upgrade.ServerSideApply == "enabled"
	p.Apply.LenientFields = !p.Apply.ServerSide && install.DisableOpenAPIValidation && upgrade.DisableOpenAPIValidation
	request := &build.HelmRequest{
		ReleaseName: releaseName(spec, object.Name), Namespace: p.Namespace, Upgrades: true, PostRenderNoHooks: noHooks,
		SkipCRDs:             install.CRDs == "Skip" && cmp.Or(upgrade.CRDs, "Skip") == "Skip",
		SkipSchemaValidation: install.DisableSchemaValidation || upgrade.DisableSchemaValidation,
	}
	for _, renderer := range spec.PostRenderers {
		request.PostRenderers = append(request.PostRenderers, renderer.Kustomize.edits())
	}
	values, valuesErr := p.values(spec)
	request.Values = []build.Values{{Flux: values}}
	err = cmp.Or(p.chartOf(spec, request), valuesErr)
	p.Steps = []deploy.Step{{Dir: request.Chart.Path, Err: err}}
	if err == nil {
		p.Steps[0].Helm = request
	}
	return p.Plan
}

// disabledEvents returns those at which Flux runs no hook.
func (r release) disabledEvents() (events []string) {
	for name, action := range map[string]action{"install": r.Install.action, "upgrade": r.Upgrade.action, "rollback": r.Rollback, "delete": r.Uninstall} {
		if action.DisableHooks {
			events = append(events, "pre-"+name, "post-"+name)
		}
	}
	if !r.Test.Enable {
		events = append(events, "test")
	}
	return events
}

// releaseName shortens a name that is too long for Helm, in the way that Flux does.
func releaseName(spec release, name string) string {
	if spec.TargetNamespace != "" {
		name = spec.TargetNamespace + "-" + name
	}
	name = cmp.Or(spec.ReleaseName, name)
	if len(name) > 53 {
		digest := sha256.Sum256([]byte(name))
		return fmt.Sprintf("%s-%x", name[:40], digest[:6])
	}
	return name
}

// values gathers the entries that a release takes its values from, with a stand-in for each that can't be known.
func (p *planner) values(spec release) (*build.FluxValues, error) {
	values := &build.FluxValues{From: spec.ValuesFrom, Inline: spec.Values, ConfigMaps: map[string]map[string]string{}, Secrets: map[string]map[string]string{}}
	for _, from := range spec.ValuesFrom {
		ref := dataReference{Kind: from.Kind, Name: from.Name}
		key, entries := from.GetValuesKey(), p.data(ref)
		entry, found := entries[key]
		switch {
		case found:
		case from.Optional:
			if entries == nil {
				p.LeftOut = append(p.LeftOut, "the optional values of "+ref.absent())
			}
			continue
		case entries != nil:
			return nil, fmt.Errorf("valuesFrom: the %s %s has no key %s", ref.Kind, ref.Name, key)
		default:
			entry = value{manifest.StandIn, ref.absent()}
		}
		if entry.cause != "" && !slices.Contains(p.Unknown, entry.cause) {
			p.Unknown = append(p.Unknown, entry.cause)
		}
		if from.TargetPath == "" && entry.text == manifest.StandIn {
			return nil, deploy.NotCheckedf("any of its values may come from %s; take each secret value through a targetPath, or give a ConfigMap in --state", entry.cause)
		}
		objects := values.ConfigMaps
		if ref.Kind == "Secret" {
			objects = values.Secrets
		}
		if objects[ref.Name] == nil {
			objects[ref.Name] = map[string]string{}
		}
		objects[ref.Name][key] = entry.text
	}
	return values, nil
}
