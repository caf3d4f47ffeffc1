package render

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/fluxcd/pkg/sourceignore"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/render/deploy"
	"github.com/vapmirror/vapmirror/internal/util/memo"
	"github.com/vapmirror/vapmirror/internal/util/parallel"
)

// reach keeps the rendering of a change to the clusters that it can affect. It takes two steps, in each of the two commits:
//
//  1. Every root is followed, but a unit is put off if it reads no changed file and can lead to no unit that does.
//  2. A cluster in which a changed file turned up, in either commit, is built in full. Its other units give the
//     Namespaces, policies and references on which the verdicts depend, and may themselves depend on what has changed.
//
// A nil reach covers everything.
type reach struct {
	// files are the changed ones relative to the top, and changed holds their paths in this commit's folder.
	files   []string
	changed sets.Set[string]
	// isWhole says that the change may affect every cluster.
	isWhole bool
	// reachesReleases says that it may affect what a HelmRelease renders, while the HelmRelease stays the same.
	reachesReleases bool
	// clusters is nil during the first step.
	clusters sets.Set[clusterID]

	// newer is set in the earlier commit. What the change leaves alone is taken from there.
	newer      *repository
	newerRoots []*root

	mentions memo.Map[string, mention]
}

// clusterID names what one root deploys to one destination.
type clusterID struct{ root, destination string }

// sharedKinds are those of the plain manifests that count for every cluster.
var sharedKinds = []kinds.Resource{kinds.Namespaces, kinds.PriorityClasses, kinds.RuntimeClasses, kinds.StorageClasses, kinds.IngressClasses}

// sizeUp works out how far the change reaches, from the files of both commits.
func sizeUp(then, now *repository) {
	isWhole := now.reach.isWhole || !slices.Equal(then.apiVersions, now.apiVersions) ||
		then.usesVariables != now.usesVariables || then.usesPatches != now.usesPatches
	reachesReleases := false
	for _, r := range []*repository{then, now} {
		r.reach.changed = sets.New[string]()
		for _, name := range r.reach.files {
			file := filepath.Join(r.top, name)
			r.reach.changed.Insert(file)
			info, err := os.Lstat(file)
			isWhole = isWhole || err == nil && !info.Mode().IsRegular() || filepath.Base(file) == sourceignore.IgnoreFile ||
				slices.ContainsFunc(r.raw[file], func(object *deploy.Object) bool { return isDefinition(object.Document) })
			reachesReleases = reachesReleases || err == nil && r.mayConfigureRelease(file)
		}
		reachesReleases = reachesReleases || slices.ContainsFunc(r.charts, func(chart string) bool { return r.mentionsIn(chart).deployer })
	}
	for _, r := range []*repository{then, now} {
		r.reach.isWhole, r.reach.reachesReleases = isWhole, reachesReleases
	}
}

// mayConfigureRelease reports whether a file may be a part of a chart or of its values, or hold what a release looks up.
func (r *repository) mayConfigureRelease(file string) bool {
	extension := filepath.Ext(file)
	isValues := len(r.raw[file]) == 0 && !slices.Contains(kustomizationFiles, filepath.Base(file)) && extension != ".md"
	return isValues || r.chartAround(file) != "" || slices.ContainsFunc(r.raw[file], func(object *deploy.Object) bool {
		return object.Err != nil || object.Kind == kinds.ConfigMaps.Kind || object.Kind == kinds.Secrets.Kind || object.Kind == "FluxInstance" ||
			object.Kind == "Deployment" && object.Namespace == "flux-system" || isFluxSource(object)
	})
}

func isFluxSource(object *deploy.Object) bool {
	return slices.Contains([]string{"source.toolkit.fluxcd.io", "source.extensions.fluxcd.io"}, object.GroupVersionKind().Group)
}

// isBelow reports whether a changed file is a path, or lies below it.
func (c *reach) isBelow(path string) bool {
	for file := range c.changed {
		if deploy.Within(path, file) {
			return true
		}
	}
	return false
}

// reachedClusters returns the clusters that the change affects in either commit. A root that only one has is among them.
func reachedClusters(oldRoots, newRoots []*root) sets.Set[clusterID] {
	reached, counts := sets.New[clusterID](), map[string]int{}
	for _, t := range slices.Concat(oldRoots, newRoots) {
		counts[t.id]++
		for _, u := range t.units {
			if u.isReached() {
				reached.Insert(clusterID{t.id, u.destination})
			}
		}
	}
	for id, count := range counts {
		if count == 1 {
			reached.Insert(clusterID{root: id})
		}
	}
	return reached
}

// covers reports whether a cluster is to be built and judged. The deployers of every destination run in the root's own.
func (c *reach) covers(t *root, destination string) bool {
	return c == nil || c.isWhole || c.clusters.Has(clusterID{t.id, destination}) || c.clusters.Has(clusterID{root: t.id})
}

// finish takes the second step.
func (r *repository) finish(roots []*root, reached sets.Set[clusterID]) {
	r.reach.clusters = reached
	ids := sets.New[string]()
	for id := range reached {
		ids.Insert(id.root)
	}
	parallel.Each(roots, func(t *root) {
		isPartial := t.units == nil || slices.ContainsFunc(t.units, func(u *unit) bool { return u.isPutOff && r.reach.covers(t, u.destination) })
		if isPartial && (r.reach.isWhole || ids.Has(t.id)) {
			r.follow(t)
		}
	})
}

// sharesChange reports whether the change alters a plain manifest that counts for every cluster.
func (r *repository) sharesChange(roots []*root) bool {
	for file := range r.reach.changed {
		isPlain := !slices.ContainsFunc(roots, func(t *root) bool { return t.consumed[file] })
		if isPlain && slices.ContainsFunc(r.raw[file], func(object *deploy.Object) bool {
			return slices.ContainsFunc(sharedKinds, func(kind kinds.Resource) bool { return kind.Kind == object.Kind })
		}) {
			return true
		}
	}
	return false
}
