package argo

import (
	"errors"
	"fmt"

	"github.com/vapmirror/vapmirror/internal/input/render/build"
	"github.com/vapmirror/vapmirror/internal/input/render/deploy"
)

// maxRounds limits how often one set is expanded, and so its total time. Each round learns all the repositories that
// the next one needs, and Argo CD nests generators so that at most four depend on each other.
const maxRounds = 5

// setPlanner plans one ApplicationSet.
type setPlanner struct {
	*deploy.Plan
	cluster deploy.Cluster
	object  *deploy.Object
	request expansionRequest
}

// PlanSet returns the Applications that an ApplicationSet generates, in a step for each generator.
func PlanSet(cluster deploy.Cluster, object *deploy.Object) *deploy.Plan {
	var whole struct {
		Spec applicationSet `json:"spec"`
	}
	if err := object.Decode(&whole); err != nil {
		return deploy.Failed(err)
	}
	p := &setPlanner{
		Plan: &deploy.Plan{Namespace: object.Namespace}, cluster: cluster, object: object,
		request: expansionRequest{Set: whole.Spec, Namespace: object.Namespace},
	}
	result, err := p.expand()
	if err != nil {
		p.Steps = append(p.Steps, deploy.Step{Err: err})
		return p.Plan
	}
	p.Read = append(p.Read, result.Read...)
	for _, generated := range result.Generators {
		p.Steps = append(p.Steps, p.step(generated))
	}
	for _, reason := range result.Unchecked {
		p.Steps = append(p.Steps, deploy.Step{Err: deploy.NotChecked(reason)})
	}
	return p.Plan
}

// expand runs the set in a worker until that has all that the generators ask for.
func (p *setPlanner) expand() (*expansion, error) {
	for range maxRounds {
		result := &expansion{}
		if err := p.cluster.Run(expandTask, p.request, result); err != nil {
			return nil, err
		}
		if len(result.NeedsRepositories) == 0 && !result.NeedsClusters {
			return result, nil
		}
		if result.NeedsClusters {
			p.request.Clusters = p.findClusters()
		}
		if len(p.request.Repositories) == 0 && len(result.NeedsRepositories) > 0 {
			p.request.NewGlobbing = p.usesNewGlobbing()
		}
		for _, needed := range result.NeedsRepositories {
			p.request.Repositories = append(p.request.Repositories, p.repository(needed))
		}
	}
	return nil, fmt.Errorf("its generators still ask for other repositories after the limit of %d rounds", maxRounds)
}

func (p *setPlanner) repository(at revision) repository {
	err := p.object.RequireKnown("git generator", at.RepoURL, at.Revision)
	if err != nil {
		return repository{At: at, Failure: failureOf(err)}
	}
	root, err := checkout(p.cluster, p.Plan, at.RepoURL, at.Revision)
	return repository{At: at, Root: root, Failure: failureOf(err)}
}

func (p *setPlanner) usesNewGlobbing() bool {
	installed := installationOf(p.cluster, p.object.Namespace)
	data, _ := configMap(p.cluster, installed.home(p.object.Namespace), "argocd-cmd-params-cm")
	p.Read = append(p.Read, installed.newGlobbingBy...)
	return installed.newGlobbing || data[globbingKey] == "true"
}

func (p *setPlanner) step(generated generated) deploy.Step {
	step := deploy.Step{Err: generated.Failure.err()}
	for _, application := range generated.Applications {
		step.Objects = append(step.Objects, build.Object{YAML: application})
	}
	return step
}

// failure is an error in a form that passes to and from a worker.
type failure struct {
	Message string
	// Unchecked says that the set may well be right.
	Unchecked bool
}

func failureOf(err error) *failure {
	if err == nil {
		return nil
	}
	_, unchecked := errors.AsType[deploy.NotChecked](err)
	_, unfetched := errors.AsType[*build.FetchError](err)
	return &failure{Message: err.Error(), Unchecked: unchecked || unfetched}
}

func (f *failure) err() error {
	switch {
	case f == nil:
		return nil
	case f.Unchecked:
		return deploy.NotChecked(f.Message)
	default:
		return errors.New(f.Message)
	}
}
