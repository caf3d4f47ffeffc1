package render

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/sourceignore"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/render/argo"
	"github.com/vapmirror/vapmirror/internal/input/render/deploy"
	"github.com/vapmirror/vapmirror/internal/util/memo"
	"github.com/vapmirror/vapmirror/internal/util/parallel"
)

// reach keeps the rendering of a change to the clusters that it can affect. It takes two steps, in each of the two commits:
//
//  1. Every root is followed, but a unit is put off if it reads no changed file and can lead to no unit that does.
//  2. A cluster in which a changed file turned up, in either commit, is built in full. Its other units give the
//     Namespaces, policies and references on which the verdicts depend, and may themselves depend on what has changed.
//     If the change is local, as local.go explains, less is built.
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
	// isInChart says that a changed file is a chart's. names are those by which a plugin's settings could name another
	// changed file, or a chart that has deployers.
	isInChart bool
	names     []string
	// unread are the changed files that look like inputs, and that no unit was seen to use.
	unread []string
	// clusters is nil during the first step.
	clusters sets.Set[clusterID]
	// edited is set in the second step if the change is local.
	edited sets.Set[objectID]

	// newer is set in the earlier commit. What the change leaves alone is taken from there.
	newer *repository

	texts memo.Map[string, []text]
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
			r.reach.isInChart = r.reach.isInChart || r.chartAround(file) != ""
			if !slices.Contains(kustomizationFiles, filepath.Base(file)) {
				r.reach.names = append(r.reach.names, filepath.Base(file))
			}
			info, err := os.Lstat(file)
			isWhole = isWhole || err == nil && !info.Mode().IsRegular() || filepath.Base(file) == sourceignore.IgnoreFile || slices.ContainsFunc(r.lines(file), argo.IsSetting) ||
				slices.ContainsFunc(r.raw[file], func(object *deploy.Object) bool { return isDefinition(object.Document) })
			reachesReleases = reachesReleases || err == nil && r.mayConfigureRelease(file)
		}
		for _, chart := range r.charts {
			if slices.ContainsFunc(r.textsIn(chart), func(t text) bool { return t.deployer }) {
				reachesReleases = true
				r.reach.names = append(r.reach.names, filepath.Base(chart))
			}
		}
	}
	for _, r := range []*repository{then, now} {
		r.reach.isWhole, r.reach.reachesReleases = isWhole, reachesReleases
	}
}

// mayConfigureRelease reports whether a file may be a part of a chart or of its values, or hold what a release looks up.
func (r *repository) mayConfigureRelease(file string) bool {
	extension := filepath.Ext(file)
	isValues := (len(r.raw[file]) == 0 || r.mayBeValues(file)) && !slices.Contains(kustomizationFiles, filepath.Base(file)) && extension != ".md"
	for other := range r.raw {
		isValues = isValues || r.namesValues(other) && r.mentions(other, filepath.Base(file))
	}
	return isValues || r.chartAround(file) != "" || slices.ContainsFunc(r.raw[file], func(object *deploy.Object) bool {
		return object.Err != nil || object.Kind == kinds.ConfigMaps.Kind || object.Kind == kinds.Secrets.Kind || object.Kind == "FluxInstance" ||
			object.Kind == "Deployment" && object.Namespace == "flux-system" || isFluxSource(object)
	})
}

// namesValues reports whether a file holds a release or a chart that takes values from files.
func (r *repository) namesValues(file string) bool {
	return slices.ContainsFunc(r.raw[file], func(object *deploy.Object) bool { return strings.HasPrefix(object.Kind, "Helm") }) && r.mentions(file, "valuesFile")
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

// reachedClusters returns the clusters that the change affects in either commit. A root that only one has is among them,
// and makes isNew true.
func reachedClusters(oldRoots, newRoots []*root) (reached sets.Set[clusterID], isNew bool) {
	reached, counts := sets.New[clusterID](), map[string]int{}
	for _, t := range slices.Concat(oldRoots, newRoots) {
		counts[t.id]++
		for _, u := range t.units {
			if u.isReached {
				reached.Insert(clusterID{t.id, u.destination})
			}
		}
	}
	for id, count := range counts {
		if count == 1 {
			reached, isNew = reached.Insert(clusterID{root: id}), true
		}
	}
	return reached, isNew
}

// covers reports whether a cluster is to be built and judged. The deployers of every destination run in the root's own.
func (c *reach) covers(t *root, destination string) bool {
	return c == nil || c.isWhole || c.clusters.Has(clusterID{t.id, destination}) || c.clusters.Has(clusterID{root: t.id})
}

// touches reports whether any of a root's clusters is covered.
func (c *reach) touches(t *root) bool {
	for id := range c.clusters {
		if id.root == t.id {
			return true
		}
	}
	return c.isWhole
}

// finish takes the second step. edited is nil unless the change is local.
func (r *repository) finish(roots []*root, reached sets.Set[clusterID], edited sets.Set[objectID]) {
	r.reach.clusters, r.reach.edited = reached, edited
	parallel.Each(roots, func(t *root) {
		if r.reach.touches(t) && (t.units == nil || slices.ContainsFunc(t.units, func(u *unit) bool { return u.depth < r.reach.depthOf(u) })) {
			r.follow(t)
		}
	})
}

// notePlainChanges counts the changed files of manifests that no unit uses. It widens the reach by the cluster whose
// folder holds one, or by every cluster if it is of a kind that they share.
func (r *repository) notePlainChanges(roots []*root, reached sets.Set[clusterID]) (count int) {
	for file := range r.reach.changed {
		if len(r.raw[file]) == 0 || slices.ContainsFunc(roots, func(t *root) bool { return t.consumed[file] }) {
			continue
		}
		count++
		if t := r.looseRootOf(roots, file); t != nil {
			reached.Insert(clusterID{root: t.id})
		}
		r.reach.isWhole = r.reach.isWhole || slices.ContainsFunc(r.raw[file], func(object *deploy.Object) bool {
			return slices.ContainsFunc(sharedKinds, func(kind kinds.Resource) bool { return kind.Kind == object.Kind })
		})
	}
	return count
}

// changesEncrypted reports whether a changed file has values that SOPS encrypted, which no comparison of objects shows.
func (r *repository) changesEncrypted() bool {
	return slices.ContainsFunc(r.reach.changed.UnsortedList(), func(file string) bool { return r.mentions(file, sopsMark) })
}
