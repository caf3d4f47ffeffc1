// Package argo says what the Applications and ApplicationSets of Argo CD 3.5 deploy.
package argo

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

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

// The name and the address of the cluster in which Argo CD runs.
const (
	ownClusterName   = "in-cluster"
	ownClusterServer = "https://kubernetes.default.svc"
)

// Tasks are what the planners run in a worker.
func Tasks() []build.Task {
	return []build.Task{build.NewTask(expandTask, expand), build.NewTask(globTask, runGlob)}
}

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
	SyncPolicy syncPolicy `json:"syncPolicy"`
}

func (a application) sources() []json.RawMessage {
	switch {
	case a.SourceHydrator.DrySource != nil:
		return []json.RawMessage{a.SourceHydrator.DrySource}
	case len(a.Sources) > 0:
		return a.Sources
	default:
		return []json.RawMessage{a.Source}
	}
}

type location struct {
	RepoURL        string `json:"repoURL"`
	TargetRevision string `json:"targetRevision"`
	Path           string `json:"path"`
	Chart          string `json:"chart"`
	Ref            string `json:"ref"`
}

// planner plans one Application.
type planner struct {
	*deploy.Plan
	cluster deploy.Cluster
	object  *deploy.Object
	project string
	sources []location
	// withTests counts the sources that leave Helm's tests in their output.
	withTests int
}

// source plans one source of an Application.
type source struct {
	*planner
	location
	tools
	// root is the top of the source's repository. It is "" for a remote chart.
	root string
	step deploy.Step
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
	p := &planner{cluster: cluster, object: object, project: spec.Project, Plan: spec.SyncPolicy.plan()}
	p.Namespace, p.Handle = spec.Destination.Namespace, p.handle
	if to := cmp.Or(spec.Destination.Name, spec.Destination.Server); to != ownClusterName && !strings.HasPrefix(to, ownClusterServer) {
		p.Destination = to
	}
	all := spec.sources()
	p.sources = make([]location, len(all))
	for i, raw := range all {
		if json.Unmarshal(raw, &p.sources[i]) != nil || p.sources[i].RepoURL == "" {
			return deploy.Failed(errors.New("each source needs a repoURL, and its path, chart and targetRevision must be text"))
		}
	}
	for i, at := range p.sources {
		if at.Ref != "" && at.Path == "" && at.Chart == "" {
			continue
		}
		s := &source{planner: p, location: at}
		s.step.Err = s.plan(all[i])
		p.Steps = append(p.Steps, s.step)
		if s.Helm == nil || !s.Helm.SkipTests {
			p.withTests++
		}
	}
	return p.Plan
}

func (s *source) plan(raw json.RawMessage) error {
	if err := s.object.RequireKnown("source", s.RepoURL, s.Path, s.Chart, s.TargetRevision); err != nil {
		return err
	}
	if err := jsonerr.Unmarshal(raw, &s.tools); err != nil {
		return err
	}
	s.dropEmpty()
	if s.Chart != "" || strings.HasPrefix(s.RepoURL, "oci://") {
		return s.planRemoteChart()
	}
	if err := s.findFolder(); err != nil {
		return err
	}
	if err := s.readOverrides(); err != nil {
		return err
	}
	switch tool, err := s.choose(s.step.Dir); {
	case err != nil:
		return err
	case tool == helmTool:
		return s.planHelm(build.Chart{Root: s.root, Path: s.step.Dir})
	case tool == kustomizeTool:
		return s.planKustomize()
	case tool == pluginTool:
		return errPlugin
	default:
		return cmp.Or(s.Directory, &directory{}).read(s.root, &s.step)
	}
}

func (s *source) findFolder() (err error) {
	if s.Path == "" || path.IsAbs(s.Path) {
		return errors.New(`a source needs a chart, or a path that doesn't start with a slash; the top folder is "."`)
	}
	if s.root, err = checkout(s.cluster, s.Plan, s.RepoURL, s.TargetRevision); err != nil {
		return err
	}
	dir, err := deploy.Resolve(s.root, filepath.Join(s.root, s.Path))
	if err != nil {
		return err
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return fmt.Errorf("the source's path %s isn't a folder", s.Path)
	}
	s.step.Dir = dir
	return nil
}

// substitute fills in Argo CD's build environment. As in Argo CD, any other variable becomes empty.
func (s *source) substitute(text string) string {
	return os.Expand(text, func(name string) string {
		if slices.Contains([]string{"ARGOCD_APP_REVISION", "ARGOCD_APP_REVISION_SHORT", "ARGOCD_APP_REVISION_SHORT_8"}, name) {
			s.Unknown = append(s.Unknown, "the commit that Argo CD syncs")
			return manifest.StandIn
		}
		if name == "ARGOCD_APP_NAME" {
			return s.instanceName()
		}
		return map[string]string{
			"$": "$", "ARGOCD_APP_NAMESPACE": s.Namespace, "ARGOCD_APP_PROJECT_NAME": cmp.Or(s.project, "default"),
			"ARGOCD_APP_SOURCE_REPO_URL": s.RepoURL, "ARGOCD_APP_SOURCE_PATH": s.Path, "ARGOCD_APP_SOURCE_TARGET_REVISION": s.TargetRevision,
		}[name]
	})
}

// requireKnown fails if a text that chooses files holds a stand-in. It would name no file, and a missing one may be
// passed over in silence.
func (s *source) requireKnown(what string, texts ...string) error {
	if !strings.Contains(strings.Join(texts, " "), manifest.StandIn) {
		return nil
	}
	causes := slices.Compact(slices.Concat(s.Unknown, s.object.Causes("spec")))
	return deploy.NotCheckedf("its %s depends on %s; write it out", what, strings.Join(causes, " and "))
}
