// Package argo says what Argo CD's Applications and ApplicationSets deploy.
package argo

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/input/render/build"
	"github.com/vapmirror/vapmirror/internal/input/render/deploy"
	"github.com/vapmirror/vapmirror/internal/util/jsonerr"
)

// The kinds that deploy other objects.
var (
	Applications    = schema.GroupKind{Group: "argoproj.io", Kind: "Application"}
	ApplicationSets = schema.GroupKind{Group: "argoproj.io", Kind: "ApplicationSet"}
)

type application struct {
	Project        string            `json:"project"`
	Source         json.RawMessage   `json:"source"`
	Sources        []json.RawMessage `json:"sources"`
	SourceHydrator struct {
		DrySource json.RawMessage `json:"drySource"`
	} `json:"sourceHydrator"`
	Destination struct {
		Server    string `json:"server"`
		Name      string `json:"name"`
		Namespace string `json:"namespace"`
	} `json:"destination"`
	SyncPolicy struct {
		SyncOptions              []string `json:"syncOptions"`
		ManagedNamespaceMetadata struct {
			Labels map[string]string `json:"labels"`
		} `json:"managedNamespaceMetadata"`
	} `json:"syncPolicy"`
}

type location struct {
	RepoURL        string `json:"repoURL"`
	TargetRevision string `json:"targetRevision"`
	Path           string `json:"path"`
	Chart          string `json:"chart"`
	Ref            string `json:"ref"`
}

// tools holds a source's settings, which files in its folder can override.
type tools struct {
	Helm      helm      `json:"helm"`
	Kustomize kustomize `json:"kustomize"`
	Directory directory `json:"directory"`
	Plugin    *struct{} `json:"plugin"`
}

// planner plans one Application.
type planner struct {
	*deploy.Plan
	cluster deploy.Cluster
	object  *deploy.Object
	project string
	sources []location
}

// PlanApplication returns what Argo CD would build for each of an Application's sources.
func PlanApplication(cluster deploy.Cluster, object *deploy.Object) *deploy.Plan {
	var whole struct {
		Spec application `json:"spec"`
	}
	if err := object.Decode(&whole); err != nil {
		return deploy.Failed(err)
	}
	spec := whole.Spec
	has := func(option string) bool { return slices.Contains(spec.SyncPolicy.SyncOptions, option+"=true") }
	p := &planner{cluster: cluster, object: object, project: spec.Project, Plan: &deploy.Plan{
		Namespace: spec.Destination.Namespace, CreatesNamespace: has("CreateNamespace"), NamespaceLabels: spec.SyncPolicy.ManagedNamespaceMetadata.Labels,
		SkipTests: true, LastWins: true,
		// Replace writes no last-applied annotation either, which is why people choose it for large objects.
		Apply: manifest.Applying{ServerSide: has("ServerSideApply") || has("Replace"), FieldManager: "argocd-controller", Replace: has("Replace") && has("Force")},
	}}
	if to := cmp.Or(spec.Destination.Name, spec.Destination.Server); to != "in-cluster" && !strings.HasPrefix(to, "https://kubernetes.default.svc") {
		p.Destination = to
	}
	if len(spec.Sources) == 0 {
		spec.Sources = []json.RawMessage{spec.Source}
		if spec.Source == nil {
			spec.Sources[0] = spec.SourceHydrator.DrySource
		}
	}
	p.sources = make([]location, len(spec.Sources))
	for i, raw := range spec.Sources {
		if json.Unmarshal(raw, &p.sources[i]) != nil || p.sources[i].RepoURL == "" {
			return deploy.Failed(errors.New("each source needs a repoURL, and its path, chart and targetRevision must be text"))
		}
	}
	for i, at := range p.sources {
		if at.Ref == "" || at.Path != "" || at.Chart != "" {
			step := deploy.Step{}
			step.Err = p.build(at, spec.Sources[i], &step)
			p.Steps = append(p.Steps, step)
		}
	}
	return p.Plan
}

// checkout returns the top folder of a Git repository.
func checkout(cluster deploy.Cluster, plan *deploy.Plan, url, revision string) (string, error) {
	if cluster.IsOwn(url) {
		plan.NoteRevision(revision)
		return cluster.Root(), nil
	}
	if revision == "HEAD" {
		revision = ""
	}
	source := build.GitSource{URL: url, Ref: revision}
	if strings.ContainsAny(revision, "*^~<>= ") || strings.HasSuffix(revision, ".x") {
		source.SemVer = revision
	}
	return cluster.Checkout(source)
}

func (p *planner) build(at location, raw json.RawMessage, step *deploy.Step) error {
	if err := p.object.RequireKnown("source", at.RepoURL, at.Path, at.Chart, at.TargetRevision); err != nil {
		return err
	}
	var settings tools
	if at.Chart != "" || strings.HasPrefix(at.RepoURL, "oci://") {
		if err := jsonerr.Unmarshal(raw, &settings); err != nil {
			return err
		}
		if !strings.Contains(at.RepoURL, "://") { // Argo CD writes an OCI registry of charts without its scheme.
			at.RepoURL = "oci://" + at.RepoURL
		}
		return p.helm(at, settings.Helm, build.Chart{Repository: at.RepoURL, Name: at.Chart, Version: at.TargetRevision}, step)
	}
	root, err := checkout(p.cluster, p.Plan, at.RepoURL, at.TargetRevision)
	if err != nil {
		return err
	}
	if step.Dir, err = deploy.Resolve(root, filepath.Join(root, at.Path)); err != nil {
		return err
	}
	if raw, err = p.withOverrides(raw, root, step.Dir); err != nil {
		return err
	}
	if err := jsonerr.Unmarshal(raw, &settings); err != nil {
		return err
	}
	holds := func(name string) bool { _, err := os.Lstat(filepath.Join(step.Dir, name)); return err == nil }
	isSet := func(tool any) bool { return !reflect.ValueOf(tool).IsZero() }
	isOverlay := holds("kustomization.yaml") || holds("kustomization.yml") || holds("Kustomization")
	switch {
	case settings.Plugin != nil:
		return deploy.NotChecked("a plugin renders it, and none is run; pipe the plugin's output to vapmirror check")
	case isSet(settings.Directory):
		return settings.Directory.read(root, step)
	case isSet(settings.Helm) || holds("Chart.yaml") && !isOverlay:
		return p.helm(at, settings.Helm, build.Chart{Root: root, Path: step.Dir}, step)
	case isSet(settings.Kustomize) || isOverlay:
		step.Kustomize = &build.KustomizeRequest{Root: root, Dir: step.Dir, Edits: p.edits(at, settings.Kustomize)}
		return nil
	default:
		return settings.Directory.read(root, step)
	}
}

// withOverrides applies the files in which Argo CD Image Updater, among others, keeps a source's parameters.
func (p *planner) withOverrides(source []byte, root, dir string) ([]byte, error) {
	for _, name := range []string{".argocd-source.yaml", ".argocd-source-" + p.object.Name + ".yaml"} {
		file, err := deploy.Resolve(root, filepath.Join(dir, name))
		if err != nil {
			continue
		}
		patch, err := os.ReadFile(file)
		if err == nil {
			patch, err = yaml.YAMLToJSON(patch)
		}
		if err == nil && string(patch) != "null" {
			source, err = jsonpatch.MergePatch(source, patch)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		p.Read = append(p.Read, file)
	}
	return source, nil
}

// expand fills in Argo CD's build environment. As in Argo CD, any other variable becomes empty.
func (p *planner) expand(at location, text string) string {
	return os.Expand(text, func(name string) string {
		if strings.HasPrefix(name, "ARGOCD_APP_REVISION") {
			p.Unknown = append(p.Unknown, "the commit that Argo CD syncs")
			return manifest.StandIn
		}
		return map[string]string{
			"$": "$", "ARGOCD_APP_NAME": p.object.Name, "ARGOCD_APP_NAMESPACE": p.Namespace, "ARGOCD_APP_PROJECT_NAME": p.project,
			"ARGOCD_APP_SOURCE_REPO_URL": at.RepoURL, "ARGOCD_APP_SOURCE_PATH": at.Path, "ARGOCD_APP_SOURCE_TARGET_REVISION": at.TargetRevision,
		}[name]
	})
}
