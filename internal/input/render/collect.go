package render

import (
	"encoding/json"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/input/render/deploy"
	"github.com/vapmirror/vapmirror/internal/report"
)

// collect fills the output: with each cluster that has a unit which uses a file of the scope, and with the manifests
// that no unit uses.
func (r *repository) collect(roots []*root, output *Output) error {
	consumed, used := map[string]bool{}, map[string]bool{}
	for _, t := range roots {
		maps.Copy(consumed, t.consumed)
		for _, u := range t.units {
			output.Read = append(output.Read, u.read...)
			for _, file := range u.read {
				used[r.shown(file)] = true
			}
		}
	}
	for _, values := range r.Values {
		consumed[values.File] = true
		used[r.shown(values.File)] = true
		output.Read = append(output.Read, values.File)
	}
	output.Skipped = slices.DeleteFunc(output.Skipped, func(skipped manifest.Skipped) bool { return used[skipped.File] })
	included, loose := r.included(), map[*root][]*manifest.Document{}
	for _, file := range slices.Sorted(maps.Keys(r.raw)) {
		if consumed[file] || r.isChartPart(file) {
			continue
		}
		if included[file] {
			if r.inScope(file) {
				output.Gaps = append(output.Gaps, report.Gap{Grade: report.LeftOut, About: report.AboutFile, What: r.shown(file), Reason: "it is part of a kustomization that isn't built"})
			}
			continue
		}
		t := r.looseRootOf(roots, file)
		for _, document := range r.plain(file, output) {
			switch {
			case t != nil && r.stream == "":
				if document.Rendered == nil {
					document.Rendered = &manifest.Rendered{}
				}
				document.Rendered.Unit, document.Rendered.Context = "folder "+r.name(t.dir), !r.inScope(file) || !r.reach.covers(t, "") || r.reach.isLocal()
				loose[t] = append(loose[t], document)
			case r.inScope(file) && (!r.reach.isLocal() || isGround(document)):
				output.Documents = append(output.Documents, document)
			}
		}
	}
	for _, t := range roots {
		r.collectRoot(t, loose[t], output)
	}
	for _, file := range slices.Sorted(maps.Keys(r.raw)) {
		output.addDefinitions(r.raw[file])
	}
	r.noteUnused(consumed, output)
	output.Gaps = slices.Concat(output.Gaps, r.unusedValues(consumed), r.otherToolsGaps())
	return r.requireNamedPaths(consumed)
}

// requireNamedPaths fails for a path that doesn't exist, unless something still refers to it, as after it was deleted.
func (r *repository) requireNamedPaths(consumed map[string]bool) error {
	for _, path := range r.scope {
		if r.stream == "" && r.reach == nil && !consumed[path] && !exists(path) {
			return &fs.PathError{Op: "stat", Path: r.shown(path), Err: syscall.ENOENT}
		}
	}
	return nil
}

func (o *Output) addDefinitions(objects []*deploy.Object) {
	for _, object := range objects {
		if isDefinition(object.Document) {
			o.Definitions = append(o.Definitions, object.Document)
		}
	}
}

func (r *repository) collectRoot(t *root, loose []*manifest.Document, output *Output) {
	clusters := map[string]Cluster{"": {Documents: loose}}
	for _, u := range t.units {
		if u.superseded {
			continue
		}
		asked, cluster := u.isAsked() && r.reach.covers(t, u.destination), clusters[u.destination]
		output.addDefinitions(u.objects)
		whose := u.whose()
		if asked && (u.isReached || !r.reach.isLocal()) {
			cluster.Incomplete = cluster.Incomplete || !u.complete
			for _, gap := range u.acceptedGaps() {
				output.Gaps = append(output.Gaps, placed(gap, whose))
			}
			output.Notices = append(output.Notices, u.plan.Notices...)
		}
		for _, object := range u.objects {
			judges, keeps := r.reach.judges(u, object)
			object.Rendered.Context, object.Rendered.Whose = !asked || !judges, whose
			if keeps {
				cluster.Documents = append(cluster.Documents, object.Document)
			}
		}
		cluster.Created = append(cluster.Created, u.created()...)
		clusters[u.destination] = cluster
	}
	for _, destination := range slices.Sorted(maps.Keys(clusters)) {
		if slices.ContainsFunc(clusters[destination].Documents, func(d *manifest.Document) bool { return !d.Rendered.Context }) {
			cluster := clusters[destination]
			cluster.HasOldLinks = r.reach.isLocal()
			cluster.Name = strings.TrimSpace(r.rootName(t) + " " + destination)
			output.Clusters = append(output.Clusters, cluster)
		}
	}
}

// created returns the Namespace that the unit's deployer creates if it is missing, if there is one.
func (u *unit) created() []*manifest.Document {
	if !u.plan.CreatesNamespace || u.plan.Namespace == "" {
		return nil
	}
	data, _ := json.Marshal(corev1.Namespace{ // A Namespace always marshals.
		TypeMeta:   metav1.TypeMeta{APIVersion: kinds.Namespaces.APIVersion(), Kind: kinds.Namespaces.Kind},
		ObjectMeta: metav1.ObjectMeta{Name: u.plan.Namespace, Labels: u.plan.NamespaceLabels, Annotations: u.plan.NamespaceAnnotations},
	})
	return []*manifest.Document{manifest.FromJSON(u.shown(u.anchor.File), data)}
}

// acceptedGaps returns the unit's gaps. If the user leaves out its deployer's file, what can't be checked is only left out.
func (u *unit) acceptedGaps() []report.Gap {
	isUnchecked := func(gap report.Gap) bool { return gap.Grade == report.NotChecked }
	file := u.shown(u.anchor.File)
	if u.deployer == nil || !slices.ContainsFunc(u.gaps, isUnchecked) || !u.Ignore(file) {
		return u.gaps
	}
	gaps := []report.Gap{{Grade: report.LeftOut, About: report.AboutFile, What: file, Reason: string(manifest.SkipIgnored)}}
	for _, gap := range u.gaps {
		gap.Grade = report.LeftOut
		gaps = append(gaps, gap)
	}
	return gaps
}

// isAsked reports whether the user asked for the unit: whether any file in the scope affects what it deploys.
func (u *unit) isAsked() bool {
	// A chart that wasn't built has read few of its files or none, so any file in its folder counts.
	for _, dir := range u.charts {
		if !u.complete && slices.Contains(u.consumed, dir) && slices.ContainsFunc(u.scope, func(path string) bool { return deploy.Within(dir, path) }) {
			return true
		}
	}
	return u.inScope(u.anchor.File) || slices.ContainsFunc(u.read, u.inScope) || slices.ContainsFunc(u.consumed, u.inScope) ||
		slices.ContainsFunc(u.related, u.inScope) || slices.ContainsFunc(u.settings, func(place deploy.Place) bool { return u.inScope(place.File) })
}

// noteUnused accounts for the overlays, charts and links of the scope that gave no object.
func (r *repository) noteUnused(consumed map[string]bool, output *Output) {
	leaveOut := func(file, reason string) {
		if r.Ignore(r.shown(file)) {
			reason = string(manifest.SkipIgnored)
		}
		if r.inScope(file) && !consumed[filepath.Dir(file)] && !consumed[file] {
			output.Gaps = append(output.Gaps, report.Gap{Grade: report.LeftOut, About: report.AboutFile, What: r.shown(file), Reason: reason})
		}
	}
	for _, dir := range r.overlayDirs {
		if o := r.overlayAt(dir); o != nil {
			leaveOut(o.file, map[bool]string{false: "it is a component that nothing includes", true: fixture}[r.isFixture(dir)])
		}
	}
	for _, dir := range r.charts {
		leaveOut(filepath.Join(dir, chartFile), "it is a library chart that nothing uses")
		for _, path := range r.scope { // Only a part of the chart may have been named, as by pre-commit.
			if path != dir && deploy.Within(dir, path) && !consumed[dir] && r.Ignore(r.shown(filepath.Join(dir, chartFile))) {
				leaveOut(path, string(manifest.SkipIgnored))
			}
		}
	}
	for _, link := range r.links {
		if target, err := deploy.Resolve(r.top, link); !consumed[link] && (err != nil || target == link || !r.inScope(target) && !consumed[target]) {
			output.Gaps = append(output.Gaps, report.Gap{
				Grade: report.NotChecked, About: report.AboutFile, What: r.shown(link),
				Reason: "it is a pipe, or a link that is broken or leads out of the paths given; name it by itself, or leave it out with --ignore-filename-pattern",
			})
		}
	}
}
