package render

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/input/render/build"
	"github.com/vapmirror/vapmirror/internal/report"
)

// apiSet holds the names by which a chart asks for an API, such as "apps/v1" and "apps/v1/Deployment".
type apiSet map[string]bool

func (s apiSet) add(apiVersion, kind string) { s[apiVersion], s[apiVersion+"/"+kind] = true, true }

// definition is the part of a CRD that says what it serves.
type definition struct {
	Spec struct {
		Group string `json:"group"`
		Names struct {
			Kind string `json:"kind"`
		} `json:"names"`
		Versions []struct {
			Name string `json:"name"`
		} `json:"versions"`
	} `json:"spec"`
}

func (s apiSet) addDefined(crd definition) {
	for _, version := range crd.Spec.Versions {
		s.add(crd.Spec.Group+"/"+version.Name, crd.Spec.Names.Kind)
	}
}

// findAPIs works out what charts are told that the cluster serves: what the state shows, and each custom kind that the
// repository defines or uses.
func (r *repository) findAPIs() {
	about := r.State.About()
	r.shownAPIs = apiSet{}
	for _, resource := range slices.Concat(kinds.Builtin(r.Version), about.Served, about.Present) {
		if _, span, builtin := kinds.History(resource.GVK()); !builtin || span.Has(r.Version) {
			r.shownAPIs.add(resource.APIVersion(), resource.Kind)
		}
	}
	if about.Origin == cluster.OriginManifests {
		_ = r.State.List(r.ctx, kinds.CRDs, "", func(objects []runtime.Object) error { // What is missed is named as assumed.
			for _, object := range objects {
				var crd definition
				if fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object); err == nil && runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &crd) == nil {
					r.shownAPIs.addDefined(crd)
				}
			}
			return nil
		})
	}
	all := maps.Clone(r.shownAPIs)
	for _, documents := range r.parsed {
		for _, document := range documents {
			var crd definition
			if isCustomGroup(document.GroupVersionKind().Group) {
				all.add(document.APIVersion, document.Kind)
			} else if isDefinition(document) && document.Decode(&crd) == nil {
				all.addDefined(crd)
			}
		}
	}
	r.apiVersions = slices.Sorted(maps.Keys(all))
}

func isCustomGroup(group string) bool {
	return strings.Contains(group, ".") && !kinds.IsBuiltinGroup(group)
}

func isDefinition(document *manifest.Document) bool {
	return document.GroupVersionKind().GroupKind() == kinds.CRDs.GroupKind()
}

func (r *repository) capabilities(own build.Capabilities) build.Capabilities {
	own.KubeVersion = cmp.Or(own.KubeVersion, r.Version.String())
	if len(own.APIVersions) == 0 {
		own.APIVersions, own.Exact = r.apiVersions, true
	}
	return own
}

// noteAssumptions puts into the coverage what a unit's charts asked, and only a cluster could have answered. isTemplated says
// that their deployer runs `helm template`, whose lookup finds nothing either.
func (u *unit) noteAssumptions(notes build.Notes, own build.Capabilities, isTemplated bool) {
	for _, api := range notes.APIs {
		group, _, _ := strings.Cut(api, "/")
		isTold := slices.Contains(u.apiVersions, api)
		if len(own.APIVersions) > 0 || !isCustomGroup(group) || u.shownAPIs[api] || !isTold && u.State.About().Complete() {
			continue
		}
		reason := fmt.Sprintf("its chart was told that the cluster has no API %s; --state or --cluster would show whether it has", api)
		if isTold {
			reason = fmt.Sprintf("its chart was told that the cluster has the API %s, since the repository uses it", api)
		}
		u.gaps = append(u.gaps, report.Gap{Grade: report.LeftOut, About: report.AboutState, What: u.name, Reason: reason})
	}
	if notes.ListsAPIs && !u.State.About().Complete() {
		u.gaps = append(u.gaps, report.Gap{Grade: report.LeftOut, About: report.AboutState, What: u.name, Reason: "its chart reads the list of APIs, which only --state or --cluster would make whole"})
	}
	if notes.LooksUp && !isTemplated {
		u.gaps = append(u.gaps, report.Gap{Grade: report.LeftOut, About: report.AboutState, What: u.name, Reason: "its chart calls lookup, which finds nothing here"})
	}
	if notes.UpgradeError != "" {
		u.gaps = append(u.gaps, report.Gap{Grade: report.NotChecked, About: report.AboutUnit, What: u.name, Reason: "it renders for an install, but here not for an upgrade: " + notes.UpgradeError})
	}
}
