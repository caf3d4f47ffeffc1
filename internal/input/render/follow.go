package render

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/input/render/argo"
	"github.com/vapmirror/vapmirror/internal/input/render/build"
	"github.com/vapmirror/vapmirror/internal/input/render/deploy"
	"github.com/vapmirror/vapmirror/internal/input/render/flux"
	"github.com/vapmirror/vapmirror/internal/input/render/fluxoperator"
)

const (
	// maxPasses limits how often a root is followed again because a unit needed what a later one deploys.
	maxPasses = 4
	// maxRepeats is how often one file may turn up in a chain of deployers, and maxUnits how many a root may have.
	maxRepeats, maxUnits = 6, 20_000
)

type planner func(deploy.Cluster, *deploy.Object) *deploy.Plan

var planners = map[schema.GroupKind]planner{
	flux.Kustomizations: flux.PlanKustomization, flux.HelmReleases: flux.PlanRelease,
	argo.Applications: argo.PlanApplication, argo.ApplicationSets: argo.PlanSet,
	fluxoperator.ResourceSets: fluxoperator.PlanResourceSet, fluxoperator.Instances: fluxoperator.PlanInstance,
}

// ServeIfWorker must be called first by a program that renders. See build.ServeIfWorker.
func ServeIfWorker() { build.ServeIfWorker(slices.Concat(argo.Tasks(), fluxoperator.Tasks())...) }

// plannerOf returns nil unless the object is a deployer: one that makes a controller deploy others.
func plannerOf(object *deploy.Object) planner { return planners[object.GroupVersionKind().GroupKind()] }

// follow builds a root's units. A unit may need an object that a later one deploys. Flux and Argo CD then retry, and so
// does this, by building the units again.
func (r *repository) follow(t *root) {
	t.id = r.rootName(t)
	for _, e := range t.entries {
		t.id += fmt.Sprintf(" %d %t %q", e.kind, e.lacksParent(), r.name(e.path))
	}
	if r.reach.copyIfUntouched(r, t) {
		return
	}
	var earlier deployed
	for passes := 1; ; passes++ {
		known := (&pass{repository: r, root: t, earlier: earlier}).run()
		if r.reach != nil && r.ctx.Err() == nil && t.want(known) {
			passes = 0 // That can't go on for ever, since each time one more unit is built.
		} else if passes == maxPasses || !slices.ContainsFunc(t.units, func(u *unit) bool { return u.view.isStale(known) }) {
			break
		}
		earlier = known
	}
	t.consumed = map[string]bool{}
	for _, u := range t.units {
		for _, path := range u.consumed {
			t.consumed[path] = true
		}
	}
	if r.lacksValues(t) && len(t.units) > 0 {
		t.excuseLackOfValues()
	}
	t.noteClashes()
}

func (r *repository) rootName(t *root) string {
	switch {
	case r.stream != "":
		return r.shown(r.scope[0])
	case t.values != "":
		return r.name(t.dir) + " with " + strings.TrimPrefix(r.name(t.values), r.name(t.dir)+"/")
	default:
		return r.name(t.dir)
	}
}

func describe(document *manifest.Document) string {
	return document.Kind + " " + strings.TrimPrefix(document.Namespace+"/"+document.Name, "/")
}

func (r *repository) planOf(t *root, u *unit) *deploy.Plan {
	if u.deployer == nil {
		return r.planByHand(t, u)
	}
	u.view.from, u.anchor = cmp.Or(u.deployer.Origin, t.dir), r.placeOf(u.deployer)
	repeats := 0
	for above := u.parent; above != nil; above = above.parent {
		if above.deployer != nil && above.deployer.Origin == u.deployer.Origin {
			repeats++
		}
	}
	switch {
	case repeats >= maxRepeats:
		return deploy.Failed(fmt.Errorf("a cycle: what it deploys has led back to its own file %d times, with other settings each time", repeats))
	case len(t.units) > maxUnits:
		return deploy.Failed(deploy.NotCheckedf("its root deploys more than the limit of %d units", maxUnits))
	default:
		return plannerOf(u.deployer)(u.view, u.deployer)
	}
}

// planByHand plans what `kubectl apply -k` or `helm install` would do.
func (r *repository) planByHand(t *root, u *unit) *deploy.Plan {
	e := t.entries[0]
	u.anchor.File = e.path
	if e.kind == overlayEntry {
		if o := r.overlayAt(e.path); o != nil {
			u.anchor.File = o.file
		}
		return &deploy.Plan{Steps: []deploy.Step{{Dir: e.path, Kustomize: &build.KustomizeRequest{Root: r.top, Dir: e.path, MayBeEmpty: true}}}}
	}
	if filepath.Ext(e.path) != ".tgz" {
		u.anchor.File = filepath.Join(e.path, chartFile)
	}
	request := &build.HelmRequest{Chart: build.Chart{Root: r.top, Path: e.path}, Namespace: r.Namespace, Values: r.Values, Upgrades: true}
	if t.values != "" {
		request.Values = append([]build.Values{{Root: r.top, File: t.values}}, r.Values...)
	}
	return &deploy.Plan{Steps: []deploy.Step{{Dir: e.path, Helm: request}}, Apply: manifest.Applying{ServerSide: true, FieldManager: "helm"}}
}
