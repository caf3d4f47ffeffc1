package render

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/vapmirror/vapmirror/internal/input/render/deploy"
	"github.com/vapmirror/vapmirror/internal/input/render/flux"
	"github.com/vapmirror/vapmirror/internal/util/panics"
	"github.com/vapmirror/vapmirror/internal/util/parallel"
)

// pass builds a root's units once, level by level.
//
// A bootstrap folder is deployed by hand once, and from then on by a deployer inside it, which may add variables and
// patches. So that deployer goes first, and what it deploys takes the place of what was deployed by hand.
type pass struct {
	*repository
	root *root
	// known is what the units so far deploy, and earlier is what the whole root deployed in the previous pass.
	known, earlier deployed
	// waiting are the deployers that are yet to be followed.
	waiting []found
	// seen holds the unit of each deployer, by its name and spec. names counts the units of each name.
	seen  map[string]*unit
	names map[string]int
}

// found is a deployer, and the unit that deploys it. One that lies in a file by itself has no such unit.
type found struct {
	parent   *unit
	deployer *deploy.Object
	// isBootstrap says that it deploys its own file.
	isBootstrap bool
}

// run returns what the root deploys.
func (p *pass) run() deployed {
	p.known, p.seen, p.names, p.root.units = deployed{}, map[string]*unit{}, map[string]int{}, nil
	var level []*unit
	for _, e := range p.root.entries {
		if e.kind == looseEntry {
			p.descend(nil, p.raw[e.path])
		} else {
			level = append(level, p.start(found{}, map[entryKind]string{overlayEntry: "overlay ", chartEntry: "chart "}[e.kind]+p.rootName(p.root)))
		}
	}
	for len(level)+len(p.waiting) > 0 && p.ctx.Err() == nil {
		p.root.units = append(p.root.units, level...)
		parallel.Each(level, func(u *unit) {
			if err := panics.Catch(func() { u.build(p.planOf(p.root, u)) }); err != nil {
				u.build(&deploy.Plan{Steps: []deploy.Step{{Err: deploy.NotChecked(err.Error())}}})
			}
		})
		for _, u := range level {
			p.supersede(u)
			p.known.add(u.objects)
			p.descend(u, u.objects)
		}
		level = p.nextLevel()
	}
	return p.known
}

func (p *pass) descend(parent *unit, objects []*deploy.Object) {
	for _, object := range objects {
		if plannerOf(object) != nil && object.Err == nil {
			p.waiting = append(p.waiting, found{parent, object, p.isBootstrap(object)})
		}
	}
}

// deploysItself reports whether a file holds a deployer that bootstraps a cluster.
func (r *repository) deploysItself(file string) bool {
	return slices.ContainsFunc(r.raw[file], r.isBootstrap)
}

func (r *repository) isBootstrap(deployer *deploy.Object) bool {
	kind := deployer.GroupVersionKind().GroupKind()
	return kind == flux.Instances || kind == flux.Kustomizations && slices.ContainsFunc(r.sketch(deployer).Steps, func(step deploy.Step) bool {
		return step.Dir != "" && (deploy.Within(step.Dir, deployer.Origin) || r.closure(step.Dir)[deployer.Origin])
	})
}

// nextLevel starts a unit for each waiting deployer or, if some of them bootstrap, only for those.
func (p *pass) nextLevel() (level []*unit) {
	ready := p.waiting
	p.waiting = nil
	hasBootstrap := slices.ContainsFunc(ready, func(f found) bool { return f.isBootstrap })
	for _, f := range ready {
		if hasBootstrap && !f.isBootstrap {
			p.waiting = append(p.waiting, f)
			continue
		}
		var content struct {
			Spec json.RawMessage `json:"spec"`
		}
		_ = f.deployer.Decode(&content) // Its plan reports it if that fails.
		key := describe(f.deployer.Document) + string(content.Spec)
		if first := p.seen[key]; first != nil {
			first.related = append(first.related, f.deployer.Origin)
			continue
		}
		p.seen[key] = p.start(f, describe(f.deployer.Document)+" from "+p.rootName(p.root))
		level = append(level, p.seen[key])
	}
	return level
}

func (p *pass) start(f found, name string) *unit {
	p.names[name]++
	if p.names[name] > 1 {
		name += fmt.Sprintf(" (%d)", p.names[name])
	}
	u := &unit{repository: p.repository, root: p.root, name: name, parent: f.parent, deployer: f.deployer}
	u.view = &view{repository: p.repository, dir: p.root.dir, from: p.root.dir, known: p.known, earlier: p.earlier}
	first := p.root.entries[0]
	u.lacksParent = f.deployer == nil && first.kind == overlayEntry || f.deployer != nil && first.lacksParent()
	return u
}

// supersede marks the units above one that deploys all of their files again. It drops the waiting deployers that it has
// its own copies of.
func (p *pass) supersede(u *unit) {
	if !u.complete || u.deployer == nil {
		return
	}
	for above := u.parent; above != nil; above = above.parent {
		sameDeployer := above.deployer == nil || above.deployer.Kind == u.deployer.Kind && above.deployer.Name == u.deployer.Name
		// What goes to another cluster, or was given values, isn't deployed again by the unit below.
		givenValues := above.deployer == nil && p.root.entries[0].kind == chartEntry && len(p.Values) > 0
		if sameDeployer && above.destination == u.destination && !givenValues && len(above.consumed) > 0 &&
			!slices.ContainsFunc(above.consumed, func(path string) bool { return !slices.Contains(u.consumed, path) }) {
			above.superseded = true
		}
	}
	p.waiting = slices.DeleteFunc(p.waiting, func(f found) bool {
		isByHand := f.parent != nil && f.parent.superseded || f.parent == nil && u.destination == ""
		return isByHand && slices.ContainsFunc(u.objects, func(own *deploy.Object) bool {
			return own.Origin == f.deployer.Origin && own.Kind == f.deployer.Kind && (own.Name == f.deployer.Name || len(f.deployer.Causes("metadata")) > 0)
		})
	})
}
