package argo

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/vapmirror/vapmirror/internal/input/render/build"
	"github.com/vapmirror/vapmirror/internal/input/render/deploy"
)

type helm struct {
	ReleaseName             string           `json:"releaseName,omitempty"`
	Namespace               string           `json:"namespace,omitempty"`
	ValueFiles              []string         `json:"valueFiles,omitempty"`
	IgnoreMissingValueFiles bool             `json:"ignoreMissingValueFiles,omitempty"`
	Values                  string           `json:"values,omitempty"`
	ValuesObject            *json.RawMessage `json:"valuesObject,omitempty"`
	Parameters              []parameter      `json:"parameters,omitempty"`
	FileParameters          []parameter      `json:"fileParameters,omitempty"`
	SkipCRDs                bool             `json:"skipCrds,omitempty"`
	SkipTests               bool             `json:"skipTests,omitempty"`
	SkipSchemaValidation    bool             `json:"skipSchemaValidation,omitempty"`
	// Version and PassCredentials change no manifest, but they make Helm the source's tool.
	Version         string `json:"version,omitempty"`
	PassCredentials bool   `json:"passCredentials,omitempty"`
	target
}

type parameter struct {
	Name        string `json:"name,omitempty"`
	Value       string `json:"value,omitempty"`
	Path        string `json:"path,omitempty"`
	ForceString bool   `json:"forceString,omitempty"`
}

// target holds what a source tells its charts about the cluster, in place of the truth.
type target struct {
	KubeVersion string   `json:"kubeVersion,omitempty"`
	APIVersions []string `json:"apiVersions,omitempty"`
}

func (t target) capabilities() (build.Capabilities, error) {
	if t.KubeVersion == "" {
		return build.Capabilities{APIVersions: t.APIVersions}, nil
	}
	parsed, err := version.ParseGeneric(t.KubeVersion) // This drops a vendor's suffix.
	if err != nil {
		return build.Capabilities{}, fmt.Errorf("kubeVersion: %w", err)
	}
	return build.Capabilities{KubeVersion: parsed.String(), APIVersions: t.APIVersions}, nil
}

func (s *source) planRemoteChart() error {
	if s.Plugin != nil {
		return errPlugin
	}
	if s.Kustomize != nil || s.Directory != nil || s.Chart == "" && path.Clean(s.Path) != "." {
		return deploy.NotCheckedf("only a whole chart is read from %s; pipe the output of `argocd app manifests` to vapmirror check", s.RepoURL)
	}
	repository := s.RepoURL
	if !strings.Contains(repository, "://") { // Argo CD writes an OCI registry of charts without its scheme.
		repository = "oci://" + repository
	}
	return s.planHelm(build.Chart{Repository: repository, Name: s.Chart, Version: s.TargetRevision})
}

func (s *source) planHelm(chart build.Chart) error {
	spec := cmp.Or(s.Helm, &helm{})
	capabilities, err := spec.capabilities()
	if err != nil {
		return err
	}
	values, err := s.valueFiles(spec)
	if err != nil {
		return err
	}
	if spec.ValuesObject != nil {
		values = append(values, build.Values{YAML: string(*spec.ValuesObject)})
	} else if spec.Values != "" {
		values = append(values, build.Values{YAML: spec.Values})
	}
	fromFiles, err := s.fileParameters(spec.FileParameters)
	if err != nil {
		return err
	}
	s.step.Helm = &build.HelmRequest{
		Chart: chart, ReleaseName: cmp.Or(spec.ReleaseName, s.object.Name), Namespace: cmp.Or(spec.Namespace, s.Namespace),
		SkipCRDs: spec.SkipCRDs, SkipSchemaValidation: spec.SkipSchemaValidation, Capabilities: capabilities,
		Values: slices.Concat(values, s.parameters(spec.Parameters), fromFiles),
	}
	return nil
}

// valueFiles lists each file once. One that is named outright keeps its own place, even if a pattern matches it too.
func (s *source) valueFiles(spec *helm) (all []build.Values, err error) {
	named := make([]build.Values, len(spec.ValueFiles))
	for i, name := range spec.ValueFiles {
		if named[i], err = s.file(name); err != nil {
			return nil, err
		}
		named[i].Optional = spec.IgnoreMissingValueFiles
	}
	for i, values := range named {
		if !isPattern(strings.TrimPrefix(values.File, values.Root)) {
			if !slices.Contains(all, values) {
				all = append(all, values)
			}
			continue
		}
		matches, err := s.glob(values.Root, values.File)
		if err != nil {
			return nil, err
		}
		if len(matches) == 0 && !values.Optional {
			return nil, fmt.Errorf("no values file matches %s", spec.ValueFiles[i])
		}
		for _, match := range matches {
			values.File = match
			if !slices.Contains(named, values) && !slices.Contains(all, values) {
				all = append(all, values)
			}
		}
	}
	return all, nil
}

// parameters returns those that are forced to be text last, since Helm applies --set-string after --set.
func (s *source) parameters(all []parameter) []build.Values {
	var typed, texts []build.Values
	for i, p := range all {
		if slices.ContainsFunc(all[i+1:], func(later parameter) bool { return later.Name == p.Name && later.ForceString == p.ForceString }) {
			continue
		}
		value := s.substitute(p.Value)
		if !strings.HasPrefix(value, "{") || !strings.HasSuffix(value, "}") { // A comma separates only in a list.
			value = strings.NewReplacer(`\,`, `\,`, ",", `\,`).Replace(value)
		}
		if p.ForceString {
			texts = append(texts, build.Values{SetString: p.Name + "=" + value})
		} else {
			typed = append(typed, build.Values{Set: p.Name + "=" + value})
		}
	}
	return slices.Concat(typed, texts)
}

func (s *source) fileParameters(all []parameter) (values []build.Values, err error) {
	for _, p := range all {
		at, err := s.file(p.Path)
		if err != nil {
			return nil, err
		}
		if at.File == "" {
			return nil, deploy.NotCheckedf("its file parameter %s lies in a remote chart; keep the file in the repository", p.Path)
		}
		s.Read = append(s.Read, at.File)
		content, err := readFile(at.Root, at.File)
		if err != nil {
			return nil, err
		}
		// The name may hold escapes, which --set-literal doesn't read.
		escaped := strings.NewReplacer(`\`, `\\`, ",", `\,`, "{", `\{`).Replace(string(content))
		values = append(values, build.Values{SetString: p.Name + "=" + escaped})
	}
	return values, nil
}

// file finds a file that is named from the chart's folder, from the repository's top, or as $ref/path.
func (s *source) file(written string) (build.Values, error) {
	first, rest, _ := strings.Cut(written, "/")
	ref := slices.IndexFunc(s.sources, func(at location) bool { return at.Ref != "" && "$"+at.Ref == first })
	if ref < 0 {
		rest = written
	}
	name := s.substitute(rest)
	if err := s.requireKnown("values file", name); err != nil {
		return build.Values{}, err
	}
	switch {
	case ref >= 0:
		root, err := checkout(s.cluster, s.Plan, s.sources[ref].RepoURL, s.sources[ref].TargetRevision)
		return build.Values{Root: root, File: filepath.Join(root, name)}, err
	case strings.Contains(name, "://"):
		return build.Values{}, deploy.NotCheckedf("its values file %s is a URL, which isn't read; keep the file in the repository", name)
	case s.root == "" && isPattern(name):
		return build.Values{}, deploy.NotCheckedf("the pattern %s isn't matched inside a remote chart; name the files", name)
	case s.root == "":
		return build.Values{ChartFile: path.Clean(strings.TrimLeft(name, "/"))}, nil
	case path.IsAbs(name):
		return build.Values{Root: s.root, File: filepath.Join(s.root, name)}, nil
	default:
		return build.Values{Root: s.root, File: filepath.Join(s.step.Dir, name)}, nil
	}
}
