package render

import (
	"cmp"
	"encoding/json"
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
	"github.com/vapmirror/vapmirror/internal/util/panics"
	"github.com/vapmirror/vapmirror/internal/util/parallel"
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
	var earlier deployed
	for range maxPasses {
		known := r.pass(t, earlier)
		if !slices.ContainsFunc(t.units, func(u *unit) bool { return u.view.isStale(known) }) {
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
	// A bootstrap folder is deployed by hand once, and from then on by a deployer inside it. Its objects then appear in
	// two units, so the upper one is marked as superseded.
	for _, u := range t.units {
		for above := u.parent; above != nil && u.complete; above = above.parent {
			sameDeployer := above.deployer == nil || above.deployer.Kind == u.deployer.Kind && above.deployer.Name == u.deployer.Name
			// What goes to another cluster, or was given values by the user, isn't deployed again by the unit below.
			givenValues := above.deployer == nil && t.entries[0].kind == chartEntry && len(r.Values) > 0
			if sameDeployer && above.destination == u.destination && !givenValues && len(above.consumed) > 0 && !slices.ContainsFunc(above.consumed, func(path string) bool { return !slices.Contains(u.consumed, path) }) {
				above.superseded = true
			}
		}
	}
	t.noteClashes()
}

// pass builds the units level by level, and returns what they deploy.
func (r *repository) pass(t *root, earlier deployed) deployed {
	known, seen, names := deployed{}, map[string]*unit{}, map[string]int{}
	start := func(parent *unit, deployer *deploy.Object, name string) *unit {
		names[name]++
		if names[name] > 1 {
			name += fmt.Sprintf(" (%d)", names[name])
		}
		u := &unit{repository: r, name: name, parent: parent, deployer: deployer}
		u.view = &view{repository: r, dir: t.dir, from: t.dir, known: known, earlier: earlier}
		// An overlay that is built by itself, or a deployer whose own parent wasn't followed, lacks the Flux variables
		// that a parent would have given it.
		u.guessVariables = r.usesVariables && (deployer == nil && t.entries[0].kind == overlayEntry || deployer != nil && t.entries[0].rank > 0 && t.entries[0].rank < overlayRank)
		return u
	}
	var level []*unit
	descend := func(parent *unit, objects []*deploy.Object) {
		for _, object := range objects {
			if plannerOf(object) == nil || object.Err != nil {
				continue
			}
			var content struct {
				Spec json.RawMessage `json:"spec"`
			}
			_ = object.Decode(&content) // Its plan reports it if that fails.
			key := describe(object.Document) + string(content.Spec)
			if first := seen[key]; first != nil {
				first.related = append(first.related, object.Origin)
				continue
			}
			seen[key] = start(parent, object, describe(object.Document)+" from "+r.rootName(t))
			level = append(level, seen[key])
		}
	}
	for _, e := range t.entries {
		if e.kind == looseEntry {
			descend(nil, r.raw[e.path])
		} else {
			level = append(level, start(nil, nil, map[entryKind]string{overlayEntry: "overlay ", chartEntry: "chart "}[e.kind]+r.name(e.path)))
		}
	}
	for t.units = nil; len(level) > 0 && r.ctx.Err() == nil; {
		current := level
		t.units = append(t.units, current...)
		level = nil
		parallel.Each(current, func(u *unit) {
			if err := panics.Catch(func() { u.build(r.planOf(t, u)) }); err != nil {
				u.build(&deploy.Plan{Steps: []deploy.Step{{Err: deploy.NotChecked(err.Error())}}})
			}
		})
		for _, u := range current {
			known.add(u.objects)
			descend(u, u.objects)
		}
	}
	return known
}

func (r *repository) rootName(t *root) string {
	if r.stream != "" {
		return r.shown(r.scope[0])
	}
	return r.name(t.dir)
}

func describe(document *manifest.Document) string {
	return document.Kind + " " + strings.TrimPrefix(document.Namespace+"/"+document.Name, "/")
}

func (r *repository) planOf(t *root, u *unit) *deploy.Plan {
	if u.deployer == nil {
		return r.planByHand(t.entries[0], u)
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
func (r *repository) planByHand(e *entry, u *unit) *deploy.Plan {
	u.anchor.File = e.path
	if e.kind == overlayEntry {
		if o := r.overlayAt(e.path); o != nil {
			u.anchor.File = o.file
		}
		return &deploy.Plan{Steps: []deploy.Step{{Dir: e.path, Kustomize: &build.KustomizeRequest{Root: r.top, Dir: e.path}}}}
	}
	if filepath.Ext(e.path) != ".tgz" {
		u.anchor.File = filepath.Join(e.path, chartFile)
	}
	request := &build.HelmRequest{Chart: build.Chart{Root: r.top, Path: e.path}, Namespace: r.Namespace, Values: r.Values}
	return &deploy.Plan{Steps: []deploy.Step{{Dir: e.path, Helm: request}}, Apply: manifest.Applying{ServerSide: true, FieldManager: "helm"}}
}
