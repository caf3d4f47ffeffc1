package render

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"

	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/render/argo"
	"github.com/vapmirror/vapmirror/internal/input/render/deploy"
	"github.com/vapmirror/vapmirror/internal/util/parallel"
)

type entryKind int

const (
	// looseEntry is a file that holds a deployer, and that no kustomization names.
	looseEntry entryKind = iota
	overlayEntry
	chartEntry
)

// entry is something that a person would deploy by hand, unless it turns out that something else deploys it.
type entry struct {
	kind entryKind
	path string
	// values is set if the entry is a chart with just that one of its files of values, which the user has named.
	values string
	// rank is the order in which entries are followed, lowest first, so that few are built and then found to be
	// deployed by another. For an entry that holds a deployer, it is the number of other files whose deployers seem to
	// deploy it.
	rank int
	// drops counts how often the entry's root was dropped because another root deploys the entry. Two roots may deploy
	// each other, so after maxDrops the entry is kept.
	drops int
}

// file returns the path by which another root would deploy the entry.
func (e *entry) file() string { return cmp.Or(e.values, e.path) }

// lacksParent reports whether some deployer seems to deploy the entry, although none was found to.
func (e *entry) lacksParent() bool { return e.rank > 0 && e.rank < overlayRank }

const (
	overlayRank = 1<<20 + iota
	chartRank
	valuesRank
	// includedRank is reached only by an overlay whose includers aren't built, as in a cycle.
	includedRank

	maxDrops = 2
)

// root is an entry, or a folder's loose entries, with all that follows from it.
type root struct {
	// id is the same for the same entries in every commit.
	id      string
	entries []*entry
	dir     string
	// values is the chart's own file of values with which it is rendered, if any. variants are the roots of the same
	// entry for the chart's other files of values.
	values   string
	variants []*root
	// wanted counts the attempts to find each object that a unit which was put off may hold.
	wanted map[kinds.Identity]int
	units  []*unit
	// consumed holds the files and folders that its units were built from, and that therefore aren't checked by
	// themselves.
	consumed map[string]bool
}

// roots follows each entry that no other root deploys.
func (r *repository) roots() (roots []*root) {
	entries := r.entries()
	for r.ctx.Err() == nil {
		users := map[string]int{}
		for _, root := range roots {
			for path := range root.consumed {
				users[path]++
			}
		}
		roots = slices.DeleteFunc(roots, func(root *root) bool { return root.dropIfDeployed(users) })
		taken := map[*entry]bool{}
		for _, root := range roots {
			for _, e := range root.entries {
				taken[e] = true
			}
		}
		var next []*entry
		for _, e := range entries {
			if !taken[e] && (users[e.file()] == 0 || e.drops >= maxDrops) && (len(next) == 0 || e.rank == next[0].rank) {
				next = append(next, e)
			}
		}
		if len(next) == 0 {
			break
		}
		started := r.group(next)
		parallel.Each(started, r.followAll)
		roots = append(roots, started...)
		for _, t := range started {
			r.followed = slices.Concat(r.followed, []*root{t}, t.variants)
		}
	}
	for _, t := range slices.Clone(roots) {
		roots = append(roots, t.variants...)
	}
	slices.SortStableFunc(roots, func(a, b *root) int { return cmp.Compare(a.dir, b.dir) })
	return roots
}

// dropIfDeployed reports whether another root deploys one of this root's entries. If so, it takes this root's paths out
// of users, which counts the roots that consume each path.
func (t *root) dropIfDeployed(users map[string]int) bool {
	i := slices.IndexFunc(t.entries, func(e *entry) bool {
		return e.drops < maxDrops && (users[e.file()] > 1 || users[e.file()] == 1 && !t.consumed[e.file()])
	})
	if i < 0 {
		return false
	}
	t.entries[i].drops++
	for path := range t.consumed {
		users[path]--
	}
	return true
}

// group gives the loose files of a folder one root, as when Flux or `kubectl apply -R` is pointed at that folder.
func (r *repository) group(entries []*entry) (roots []*root) {
	slices.SortStableFunc(entries, func(a, b *entry) int { return len(filepath.Dir(a.path)) - len(filepath.Dir(b.path)) })
	for _, e := range entries {
		if e.kind != looseEntry {
			roots = append(roots, &root{entries: []*entry{e}, dir: e.path, values: e.values})
		} else if t := r.looseRootOf(roots, e.path); t != nil {
			t.entries = append(t.entries, e)
		} else {
			roots = append(roots, &root{entries: []*entry{e}, dir: filepath.Dir(e.path)})
		}
	}
	return roots
}

// looseRootOf returns the root of loose entries whose folder is the nearest one above a file. A root at the
// repository's top doesn't take the files of subfolders.
func (r *repository) looseRootOf(roots []*root, file string) *root {
	var nearest *root
	for _, root := range roots {
		holds := root.dir == filepath.Dir(file) || root.dir != r.top && deploy.Within(root.dir, file)
		if root.entries[0].kind == looseEntry && holds && (nearest == nil || len(root.dir) > len(nearest.dir)) {
			nearest = root
		}
	}
	return nearest
}

func (r *repository) namedByOverlays() map[string]bool {
	included := map[string]bool{}
	for _, dir := range r.overlayDirs {
		if o := r.overlayAt(dir); o != nil && !r.isFixture(dir) {
			for _, path := range o.named() {
				included[path] = true
			}
		}
	}
	return included
}

// entries returns the candidates, by rank.
func (r *repository) entries() (entries []*entry) {
	included, claims := r.included(), r.claims()
	rank := func(path string, own map[string]bool) (count int) {
		for file, dirs := range claims {
			if !own[file] && slices.ContainsFunc(dirs, func(dir string) bool { return deploy.Within(dir, path) || r.closure(dir)[path] }) {
				count++
			}
		}
		return count
	}
	for _, file := range slices.Sorted(maps.Keys(claims)) {
		if !included[file] && !r.isChartPart(file) && !r.isChartData(file) && (!r.isFixture(file) || r.deploysItself(file)) && !r.holdsOnlyPatches(file) {
			entries = append(entries, &entry{kind: looseEntry, path: file, rank: rank(file, map[string]bool{file: true})})
		}
	}
	for _, dir := range slices.Compact(slices.Sorted(slices.Values(r.overlayDirs))) {
		o, paths := r.overlayAt(dir), slices.Collect(maps.Keys(r.closure(dir)))
		e := &entry{kind: overlayEntry, path: dir, rank: overlayRank}
		deploys := slices.ContainsFunc(paths, func(path string) bool { _, found := claims[path]; return found })
		if included[dir] {
			e.rank = includedRank
		} else if deploys {
			e.rank = rank(dir, r.closure(dir))
		}
		if (!r.isFixture(dir) || slices.ContainsFunc(paths, r.deploysItself)) && (o == nil || !o.isComponent && !r.Ignore(r.shown(o.file))) && (deploys || slices.ContainsFunc(paths, r.inScope)) {
			entries = append(entries, e)
		}
	}
	for _, dir := range r.charts {
		e := &entry{kind: chartEntry, path: dir, rank: chartRank}
		if len(r.Values) > 0 && slices.Contains(r.scope, dir) {
			e.drops = maxDrops // The user asked for this chart with these values, whatever else deploys it.
		}
		asked := r.inScope(dir) || slices.ContainsFunc(r.scope, func(path string) bool { return deploy.Within(dir, path) })
		if !asked || r.isLibrary(dir) || r.Ignore(r.shown(filepath.Join(dir, chartFile))) {
			continue
		}
		entries = append(entries, e)
		for _, file := range r.valuesOf(dir) {
			if slices.Contains(r.scope, file) {
				entries = append(entries, &entry{kind: chartEntry, path: dir, values: file, rank: valuesRank})
			}
		}
	}
	slices.SortStableFunc(entries, func(a, b *entry) int { return a.rank - b.rank })
	return entries
}

// claims returns, for each file that holds a deployer, the folders that it deploys, as far as that can be told before
// anything is built.
func (r *repository) claims() map[string][]string {
	claims := map[string][]string{}
	for file, objects := range r.raw {
		for _, object := range objects {
			if plannerOf(object) == nil {
				continue
			}
			claims[file] = slices.Clip(claims[file])
			if object.Kind == argo.ApplicationSets.Kind { // Its Applications name the folders.
				continue
			}
			for _, step := range r.sketch(object).Steps {
				if step.Dir != "" {
					claims[file] = append(claims[file], step.Dir)
				}
			}
		}
	}
	return claims
}

// sketch plans a deployer as far as that can be done before anything is built.
func (r *repository) sketch(deployer *deploy.Object) *deploy.Plan {
	return plannerOf(deployer)(&view{repository: r, dir: filepath.Dir(deployer.Origin), from: deployer.Origin, offline: true}, deployer)
}
