package argo

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gobwas/glob"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/input/render/build"
	"github.com/vapmirror/vapmirror/internal/input/render/deploy"
)

type helm struct {
	ReleaseName             string           `json:"releaseName"`
	Namespace               string           `json:"namespace"`
	ValueFiles              []string         `json:"valueFiles"`
	IgnoreMissingValueFiles bool             `json:"ignoreMissingValueFiles"`
	Values                  string           `json:"values"`
	ValuesObject            *json.RawMessage `json:"valuesObject"`
	Parameters              []parameter      `json:"parameters"`
	FileParameters          []parameter      `json:"fileParameters"`
	SkipCRDs                bool             `json:"skipCrds"`
	SkipSchemaValidation    bool             `json:"skipSchemaValidation"`
	KubeVersion             string           `json:"kubeVersion"`
	APIVersions             []string         `json:"apiVersions"`
}

type parameter struct {
	Name        string `json:"name"`
	Value       string `json:"value"`
	Path        string `json:"path"`
	ForceString bool   `json:"forceString"`
}

func (p *planner) helm(at location, spec helm, chart build.Chart, step *deploy.Step) error {
	request := &build.HelmRequest{
		Chart: chart, ReleaseName: cmp.Or(spec.ReleaseName, p.object.Name), Namespace: cmp.Or(spec.Namespace, p.Namespace),
		SkipCRDs: spec.SkipCRDs, SkipSchemaValidation: spec.SkipSchemaValidation,
		Capabilities: build.Capabilities{KubeVersion: spec.KubeVersion, APIVersions: spec.APIVersions},
	}
	for _, name := range spec.ValueFiles {
		values, err := p.file(chart, p.expand(at, escapeRef(name)))
		if err != nil {
			return err
		}
		values.Optional = spec.IgnoreMissingValueFiles
		// A pattern without a match stays as it is, and is reported as a missing file.
		matches, _ := filepath.Glob(values.File)
		if len(matches) == 0 {
			matches = []string{values.File}
		}
		for _, values.File = range matches {
			request.Values = append(request.Values, values)
		}
	}
	if spec.ValuesObject != nil {
		spec.Values = string(*spec.ValuesObject)
	}
	if spec.Values != "" {
		request.Values = append(request.Values, build.Values{YAML: spec.Values})
	}
	for _, parameter := range spec.Parameters {
		value := p.expand(at, parameter.Value)
		if !strings.HasPrefix(value, "{") || !strings.HasSuffix(value, "}") { // A comma separates only in a list.
			value = strings.NewReplacer(`\,`, `\,`, ",", `\,`).Replace(value)
		}
		if parameter.ForceString {
			request.Values = append(request.Values, build.Values{SetString: parameter.Name + "=" + value})
		} else {
			request.Values = append(request.Values, build.Values{Set: parameter.Name + "=" + value})
		}
	}
	for _, parameter := range spec.FileParameters {
		content, err := p.content(chart, parameter.Path)
		if err != nil {
			return err
		}
		request.Values = append(request.Values, build.Values{SetLiteral: parameter.Name + "=" + string(content)})
	}
	step.Helm = request
	return nil
}

// escapeRef protects the $ of a name that starts with a reference to another source, such as $values/prod.yaml, from
// being expanded as a variable.
func escapeRef(name string) string {
	if strings.HasPrefix(name, "$") && !strings.HasPrefix(strings.TrimLeft(name, "${"), "ARGOCD_") {
		return "$" + name
	}
	return name
}

// file finds a file that is named from the chart's folder, from the repository's top, or as $ref/path.
func (p *planner) file(chart build.Chart, name string) (build.Values, error) {
	ref, rest, _ := strings.Cut(name, "/")
	switch {
	case strings.Contains(name, "://"):
		return build.Values{}, deploy.NotCheckedf("its values file %s is a URL, which isn't read; keep the file in the repository", name)
	case strings.HasPrefix(ref, "$"):
		i := slices.IndexFunc(p.sources, func(at location) bool { return "$"+at.Ref == ref })
		if i < 0 {
			return build.Values{}, fmt.Errorf("the values file %s needs a source with ref: %s", name, ref[1:])
		}
		root, err := checkout(p.cluster, p.Plan, p.sources[i].RepoURL, p.sources[i].TargetRevision)
		return build.Values{Root: root, File: filepath.Join(root, rest)}, err
	case chart.Root == "":
		return build.Values{ChartFile: name}, nil
	case ref == "":
		return build.Values{Root: chart.Root, File: filepath.Join(chart.Root, name)}, nil
	default:
		return build.Values{Root: chart.Root, File: filepath.Join(chart.Path, name)}, nil
	}
}

func (p *planner) content(chart build.Chart, name string) ([]byte, error) {
	values, err := p.file(chart, name)
	if err != nil {
		return nil, err
	}
	if values.File == "" {
		return nil, deploy.NotCheckedf("its file parameter %s lies in a remote chart; keep the file in the repository", name)
	}
	p.Read = append(p.Read, values.File)
	return readFile(values.Root, values.File)
}

// readFile reads a regular file that lies in root.
func readFile(root, path string) ([]byte, error) {
	path, err := deploy.Resolve(root, path)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || info.Size() > manifest.MaxWholeListBytes) {
		return nil, fmt.Errorf("%s must be a regular file of at most %d MiB", path, manifest.MaxWholeListBytes>>20)
	}
	return os.ReadFile(path)
}

type kustomize struct {
	NamePrefix                string            `json:"namePrefix"`
	NameSuffix                string            `json:"nameSuffix"`
	Namespace                 string            `json:"namespace"`
	Images                    []string          `json:"images"`
	CommonLabels              map[string]string `json:"commonLabels"`
	LabelWithoutSelector      bool              `json:"labelWithoutSelector"`
	LabelIncludeTemplates     bool              `json:"labelIncludeTemplates"`
	CommonAnnotations         map[string]string `json:"commonAnnotations"`
	CommonAnnotationsEnvsubst bool              `json:"commonAnnotationsEnvsubst"`
	Patches                   []build.Patch     `json:"patches"`
	Components                []string          `json:"components"`
	IgnoreMissingComponents   bool              `json:"ignoreMissingComponents"`
	Replicas                  []struct {
		Name  string             `json:"name"`
		Count intstr.IntOrString `json:"count"`
	} `json:"replicas"`
}

func (p *planner) edits(at location, spec kustomize) build.Edits {
	edits := build.Edits{
		Namespace: spec.Namespace, NamePrefix: spec.NamePrefix, NameSuffix: spec.NameSuffix, Patches: spec.Patches,
		Components: spec.Components, IgnoreMissingComponents: spec.IgnoreMissingComponents, Annotations: spec.CommonAnnotations,
		Labels: spec.CommonLabels, LabelSelectors: !spec.LabelWithoutSelector, LabelTemplates: !spec.LabelWithoutSelector || spec.LabelIncludeTemplates,
	}
	for key, value := range edits.Labels {
		edits.Labels[key] = p.expand(at, value)
	}
	for key, value := range edits.Annotations {
		if spec.CommonAnnotationsEnvsubst {
			edits.Annotations[key] = p.expand(at, value)
		}
	}
	for _, image := range spec.Images {
		edits.Images = append(edits.Images, parseImage(p.expand(at, image)))
	}
	for _, replicas := range spec.Replicas {
		edits.Replicas = append(edits.Replicas, build.Replicas{Name: replicas.Name, Count: int64(replicas.Count.IntValue())})
	}
	return edits
}

// parseImage reads the argument of `kustomize edit set image`: [old=]name[:tag][@digest].
func parseImage(text string) (image build.Image) {
	old, name, renames := strings.Cut(text, "=")
	if !renames {
		name = text
	}
	name, image.Digest, _ = strings.Cut(name, "@")
	if colon := strings.LastIndex(name, ":"); colon > strings.LastIndex(name, "/") {
		name, image.NewTag = name[:colon], name[colon+1:]
	}
	image.Name = name
	if renames {
		image.Name, image.NewName = old, name
	}
	return image
}

type directory struct {
	Recurse bool   `json:"recurse"`
	Include string `json:"include"`
	Exclude string `json:"exclude"`
}

// read gathers the manifests of a plain folder.
func (d directory) read(root string, step *deploy.Step) error {
	include, err := glob.Compile(cmp.Or(d.Include, "*"))
	if err != nil {
		return fmt.Errorf("directory.include: %w", err)
	}
	exclude, err := glob.Compile(cmp.Or(d.Exclude, "/"))
	if err != nil {
		return fmt.Errorf("directory.exclude: %w", err)
	}
	var jsonnet error
	err = filepath.WalkDir(step.Dir, func(path string, entry fs.DirEntry, err error) error {
		relative, _ := filepath.Rel(step.Dir, path) // Both are absolute.
		relative, extension := filepath.ToSlash(relative), filepath.Ext(path)
		switch {
		case err != nil:
			return err
		case entry.IsDir() && path != step.Dir && (!d.Recurse || entry.Name() == ".git"):
			return filepath.SkipDir
		case entry.IsDir() || !include.Match(relative) || exclude.Match(relative):
		case extension == ".jsonnet":
			jsonnet = deploy.NotCheckedf("%s is Jsonnet, which isn't evaluated; pipe the output of jsonnet to vapmirror check", relative)
		case extension == ".yaml" || extension == ".yml" || extension == ".json":
			content, err := readFile(root, path)
			if bytes.Contains(content, []byte("apiVersion")) && bytes.Contains(content, []byte("kind")) && bytes.Contains(content, []byte("metadata")) &&
				!bytes.Contains(content, []byte("+argocd:skip-file-rendering")) {
				step.Objects = append(step.Objects, build.Object{YAML: content, File: path})
			}
			return err
		}
		return nil
	})
	return cmp.Or(err, jsonnet)
}
