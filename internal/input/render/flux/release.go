package flux

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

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
	ChartRef      reference       `json:"chartRef"`
	Values        json.RawMessage `json:"values"`
	ValuesFrom    []dataReference `json:"valuesFrom"`
	PostRenderers []struct {
		Kustomize struct {
			patches
			Images []build.Image `json:"images"`
		} `json:"kustomize"`
	} `json:"postRenderers"`
	PostRenderStrategy string `json:"postRenderStrategy"`
	Install            struct {
		action
		CreateNamespace bool  `json:"createNamespace"`
		SkipCRDs        bool  `json:"skipCRDs"`
		ServerSideApply *bool `json:"serverSideApply"`
	} `json:"install"`
	Upgrade struct {
		action
		ServerSideApply string `json:"serverSideApply"`
	} `json:"upgrade"`
	Test struct {
		Enable bool `json:"enable"`
	} `json:"test"`
}

type action struct {
	CRDs                    string `json:"crds"`
	DisableHooks            bool   `json:"disableHooks"`
	DisableSchemaValidation bool   `json:"disableSchemaValidation"`
}

// chartSpec is a HelmRelease's chart.spec, or a HelmChart's spec.
type chartSpec struct {
	Chart                    string    `json:"chart"`
	Version                  string    `json:"version"`
	SourceRef                reference `json:"sourceRef"`
	ValuesFiles              []string  `json:"valuesFiles"`
	IgnoreMissingValuesFiles bool      `json:"ignoreMissingValuesFiles"`
	// ValuesFile exists only in the API versions before v2. It is merged before ValuesFiles.
	ValuesFile string `json:"valuesFile"`
}

// PlanRelease returns what helm-controller would render.
func PlanRelease(cluster deploy.Cluster, object *deploy.Object) *deploy.Plan {
	spec, err := specOf[release](object)
	if err != nil {
		return deploy.Failed(err)
	}
	p := newPlanner(cluster, object, spec.common, "helm-controller")
	install, upgrade := spec.Install, spec.Upgrade
	p.Namespace, p.CreatesNamespace = cmp.Or(spec.TargetNamespace, object.Namespace), install.CreateNamespace
	p.SkipTests, p.SkipHooks = !spec.Test.Enable, install.DisableHooks && upgrade.DisableHooks
	p.Labels["app.kubernetes.io/managed-by"] = "Helm"
	if install.ServerSideApply != nil && !*install.ServerSideApply && upgrade.ServerSideApply != "enabled" {
		p.Apply.ServerSide = false
	}
	request := &build.HelmRequest{
		ReleaseName: releaseName(spec, object.Name), Namespace: p.Namespace, PostRenderers: postRenderers(spec),
		PostRenderNoHooks:    spec.PostRenderStrategy == "nohooks",
		SkipCRDs:             (install.SkipCRDs || install.CRDs == "Skip") && cmp.Or(upgrade.CRDs, "Skip") == "Skip",
		SkipSchemaValidation: install.DisableSchemaValidation || upgrade.DisableSchemaValidation,
	}
	if err = p.chartOf(spec, request); err == nil {
		request.Values, err = p.values(spec)
	}
	p.Steps = []deploy.Step{{Dir: request.Chart.Path, Err: err}}
	if err == nil {
		p.Steps[0].Helm = request
	}
	return p.Plan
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

func postRenderers(spec release) (all []build.Edits) {
	for _, renderer := range spec.PostRenderers {
		all = append(all, build.Edits{Patches: renderer.Kustomize.all(), Images: renderer.Kustomize.Images})
	}
	return all
}

func (p *planner) chartOf(spec release, request *build.HelmRequest) error {
	switch ref := p.qualified(spec.ChartRef); ref.Kind {
	case "":
		return p.chart(spec.Chart.Spec, request)
	case "HelmChart":
		object := p.cluster.Find(schema.GroupKind{Group: sourceGroup, Kind: ref.Kind}, ref.Namespace, ref.Name)
		if object == nil {
			return missingSource(ref)
		}
		chart, err := specOf[chartSpec](object)
		if err != nil {
			return err
		}
		chart.SourceRef.Namespace = ref.Namespace
		return p.chart(chart, request)
	case "OCIRepository":
		oci, err := p.source(ref)
		request.Chart = build.Chart{Repository: oci.URL, Version: cmp.Or(oci.Ref.SemVer, oci.Ref.Tag, "latest"), Digest: oci.Ref.Digest, PlainHTTP: oci.Insecure}
		return err
	default:
		return p.chart(chartSpec{Chart: ".", SourceRef: ref}, request)
	}
}

func (p *planner) chart(spec chartSpec, request *build.HelmRequest) error {
	if spec.Chart == "" {
		return errors.New("it names no chart: set spec.chart or spec.chartRef")
	}
	if spec.ValuesFile != "" {
		spec.ValuesFiles = slices.Insert(spec.ValuesFiles, 0, spec.ValuesFile)
	}
	if err := p.object.RequireKnown("chart", append(spec.ValuesFiles, spec.Chart, spec.Version)...); err != nil {
		return err
	}
	if spec.SourceRef.Kind == "HelmRepository" {
		repository, err := p.source(p.qualified(spec.SourceRef))
		request.Chart = build.Chart{Repository: repository.URL, Name: spec.Chart, Version: spec.Version, PlainHTTP: repository.Insecure}
		for _, file := range spec.ValuesFiles {
			request.DefaultValues = append(request.DefaultValues, build.Values{ChartFile: file, Optional: spec.IgnoreMissingValuesFiles})
		}
		return err
	}
	source, err := p.folder(spec.SourceRef, spec.Chart)
	if err != nil {
		return err
	}
	for _, file := range spec.ValuesFiles {
		request.DefaultValues = append(request.DefaultValues, build.Values{Root: source.root, File: filepath.Join(source.base, file), Optional: spec.IgnoreMissingValuesFiles})
	}
	request.Chart.Root = source.root
	request.Chart.Path, err = deploy.Resolve(source.root, filepath.Join(source.base, spec.Chart))
	return err
}

// values merges as Flux does: valuesFrom in order and then values, except that a targetPath wins over both.
func (p *planner) values(spec release) ([]build.Values, error) {
	var merged, targeted []build.Values
	for _, ref := range spec.ValuesFrom {
		key, entries := cmp.Or(ref.ValuesKey, "values.yaml"), p.data(ref)
		entry, found := entries[key]
		switch {
		case found:
		case ref.Optional:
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
		switch quoted := len(entry.text) > 1 && strings.ContainsAny(entry.text[:1], `'"`) && strings.HasSuffix(entry.text, entry.text[:1]); {
		case ref.TargetPath == "" && entry.text == manifest.StandIn:
			return nil, deploy.NotCheckedf("any of its values may come from %s; take each secret value through a targetPath, or give a ConfigMap in --state", entry.cause)
		case ref.TargetPath == "":
			merged = append(merged, build.Values{YAML: cmp.Or(entry.text, "{}")})
		case quoted:
			targeted = append(targeted, build.Values{SetString: ref.TargetPath + "=" + strings.Trim(entry.text, `'"`)})
		default:
			targeted = append(targeted, build.Values{Set: ref.TargetPath + "=" + entry.text})
		}
	}
	if len(spec.Values) > 0 {
		merged = append(merged, build.Values{YAML: string(spec.Values)})
	}
	return append(merged, targeted...), nil
}
