package argo

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/vapmirror/vapmirror/internal/input/render/build"
	"github.com/vapmirror/vapmirror/internal/input/render/deploy"
)

type kustomize struct {
	NamePrefix              string            `json:"namePrefix,omitempty"`
	NameSuffix              string            `json:"nameSuffix,omitempty"`
	Namespace               string            `json:"namespace,omitempty"`
	Images                  []string          `json:"images,omitempty"`
	CommonLabels            map[string]string `json:"commonLabels,omitempty"`
	CommonAnnotations       map[string]string `json:"commonAnnotations,omitempty"`
	Patches                 []build.Patch     `json:"patches,omitempty"`
	Components              []string          `json:"components,omitempty"`
	IgnoreMissingComponents bool              `json:"ignoreMissingComponents,omitempty"`
	Replicas                []struct {
		Name  string             `json:"name"`
		Count intstr.IntOrString `json:"count"`
	} `json:"replicas,omitempty"`
	// Version names another program of Kustomize. Ours is used all the same.
	Version string `json:"version,omitempty"`
	target
	switches
}

// switches are the settings that don't make Kustomize a source's tool if they are the only ones.
type switches struct {
	LabelWithoutSelector      bool `json:"labelWithoutSelector,omitempty"`
	LabelIncludeTemplates     bool `json:"labelIncludeTemplates,omitempty"`
	ForceCommonLabels         bool `json:"forceCommonLabels,omitempty"`
	ForceCommonAnnotations    bool `json:"forceCommonAnnotations,omitempty"`
	CommonAnnotationsEnvsubst bool `json:"commonAnnotationsEnvsubst,omitempty"`
}

func (s *source) planKustomize() error {
	spec := cmp.Or(s.Kustomize, &kustomize{})
	capabilities, err := spec.capabilities()
	if err != nil {
		return err
	}
	commands, err := s.commands(spec)
	if err != nil {
		return err
	}
	components, err := s.components(spec)
	if err != nil {
		return err
	}
	s.step.Kustomize = &build.KustomizeRequest{Root: s.root, Dir: s.step.Dir, Capabilities: capabilities, Restricted: true, Edits: build.Edits{
		Namespace: spec.Namespace, NamePrefix: spec.NamePrefix, NameSuffix: spec.NameSuffix, Patches: spec.Patches,
		Components: components, Commands: commands,
	}}
	switch installed := installationOf(s.cluster, s.object.Namespace); {
	case installed.unrestricted:
		s.step.Kustomize.Restricted = false
		s.Read = append(s.Read, installed.unrestrictedBy...)
	case !installed.shown:
		s.step.Instead = s.unrestricted
	}
	return nil
}

// unrestricted builds again what failed for reading a file above its folder, since Argo CD's unknown settings may
// allow that.
func (s *source) unrestricted(err error) []deploy.Step {
	if !strings.Contains(err.Error(), "is not in or below") { // Kustomize's errors are only text.
		return nil
	}
	request := *s.step.Kustomize
	request.Restricted = false
	return []deploy.Step{{Dir: s.step.Dir, Kustomize: &request}, {Err: deploy.NotChecked(
		"a kustomization reads a file outside its folder, which Argo CD refuses unless kustomize.buildOptions has " +
			"--load-restrictor LoadRestrictionsNone; keep Argo CD's argocd-cm in the repository, or give it with --state",
	)}}
}

func (s *source) commands(spec *kustomize) (build.Commands, error) {
	commands := build.Commands{
		Labels: s.substituteAll(spec.CommonLabels), WithoutSelector: spec.LabelWithoutSelector, IncludeTemplates: spec.LabelIncludeTemplates,
		Annotations: spec.CommonAnnotations, ForceLabels: spec.ForceCommonLabels, ForceAnnotations: spec.ForceCommonAnnotations,
		Replicas: map[string]int64{},
	}
	if spec.CommonAnnotationsEnvsubst {
		commands.Annotations = s.substituteAll(spec.CommonAnnotations)
	}
	for _, image := range spec.Images {
		commands.Images = append(commands.Images, s.substitute(image))
	}
	for _, replicas := range spec.Replicas {
		if err := s.requireKnown("count of replicas", replicas.Count.StrVal); err != nil {
			return commands, err
		}
		count, err := strconv.ParseInt(replicas.Count.String(), 10, 64)
		if err != nil {
			return commands, fmt.Errorf("the count of replicas of %s must be a whole number, not %q", replicas.Name, replicas.Count.String())
		}
		commands.Replicas[replicas.Name] = count
	}
	return commands, nil
}

func (s *source) substituteAll(pairs map[string]string) map[string]string {
	filled := map[string]string{}
	for key, value := range pairs {
		filled[key] = s.substitute(value)
	}
	return filled
}

// components expands patterns, as `kustomize edit add component` does. With ignoreMissingComponents, Argo CD first drops
// whatever isn't a path in the repository, and so patterns and remote components too.
func (s *source) components(spec *kustomize) (all []string, err error) {
	if err := s.requireKnown("list of components", spec.Components...); err != nil {
		return nil, err
	}
	for _, name := range spec.Components {
		path := filepath.Join(s.step.Dir, name)
		if _, err := deploy.Resolve(s.root, path); err != nil && spec.IgnoreMissingComponents {
			continue
		}
		var matches []string
		if isPattern(name) && deploy.Within(s.root, path) {
			if matches, err = s.glob(s.root, strings.ReplaceAll(path, "**", "*")); err != nil {
				return nil, err
			}
		}
		// Kustomize leaves hidden files out, unless the pattern asks for them.
		matches = slices.DeleteFunc(matches, func(match string) bool { return isHidden(match) && !isHidden(name) })
		if len(matches) == 0 {
			all = append(all, name)
		}
		for _, match := range matches {
			relative, _ := filepath.Rel(s.step.Dir, match) // Both are absolute.
			all = append(all, filepath.ToSlash(relative))
		}
	}
	return all, nil
}

func isHidden(path string) bool { return strings.HasPrefix(filepath.Base(path), ".") }
