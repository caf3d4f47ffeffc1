package flux

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/vapmirror/vapmirror/internal/input/render/build"
	"github.com/vapmirror/vapmirror/internal/input/render/deploy"
)

// shortRevision stands for the start of a commit or a digest, which Flux adds to some charts' versions.
const shortRevision = "0123456789ab"

// chartSpec is a HelmRelease's chart.spec, or a HelmChart's spec.
type chartSpec struct {
	Chart                    string    `json:"chart"`
	Version                  string    `json:"version"`
	SourceRef                reference `json:"sourceRef"`
	ValuesFiles              []string  `json:"valuesFiles"`
	IgnoreMissingValuesFiles bool      `json:"ignoreMissingValuesFiles"`
	ReconcileStrategy        string    `json:"reconcileStrategy"`
	// ValuesFile exists only in the API versions before v2. It is merged before ValuesFiles.
	ValuesFile string `json:"valuesFile"`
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
		if oci.Ref.SemVer != "" {
			request.Chart.TagFilter = oci.Ref.SemVerFilter
		}
		if !p.controller(helmController).gate("DisableChartDigestTracking", false) {
			request.VersionMetadata = shortRevision
		}
		return err
	default:
		return p.chart(chartSpec{Chart: ".", SourceRef: ref}, request)
	}
}

func (p *planner) chart(spec chartSpec, request *build.HelmRequest) error {
	if spec.Chart == "" || spec.SourceRef.Name == "" {
		return fmt.Errorf("%w of its chart: set spec.chart or spec.chartRef", deploy.ErrNoSource)
	}
	if spec.ValuesFile != "" {
		spec.ValuesFiles = slices.Insert(spec.ValuesFiles, 0, spec.ValuesFile)
	}
	if err := p.object.RequireKnown("chart", append(spec.ValuesFiles, spec.Chart, spec.Version)...); err != nil {
		return err
	}
	if spec.ReconcileStrategy == "Revision" && spec.SourceRef.Kind != "HelmRepository" {
		request.VersionMetadata = shortRevision
	}
	if len(spec.ValuesFiles) > 0 { // The HelmChart's generation is added.
		request.VersionMetadata = strings.TrimPrefix(request.VersionMetadata+".1", ".")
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
	request.Chart.Root, request.Source = source.root, source.archive()
	request.Chart.Path, err = deploy.Resolve(source.root, filepath.Join(source.base, spec.Chart))
	return err
}
