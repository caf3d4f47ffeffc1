package render

import (
	"bytes"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/render/deploy"
	"github.com/vapmirror/vapmirror/internal/input/render/flux"
	"github.com/vapmirror/vapmirror/internal/input/render/fluxoperator"
)

// want notes what the root's units looked up and didn't find among its objects, since a unit that was put off may hold it.
// It reports whether that calls for building more.
func (t *root) want(known deployed) bool {
	if t.wanted == nil {
		t.wanted = map[kinds.Identity]int{}
	}
	missing := sets.New[kinds.Identity]()
	for _, u := range t.units {
		// What a unit looks up matters unless it is sure to be put off.
		if u.depth == nothing && !slices.ContainsFunc(u.plan.Steps, func(step deploy.Step) bool { return step.Err != nil }) {
			continue
		}
		for id := range u.view.asked {
			if known[id] == nil {
				missing.Insert(id)
			}
		}
		if len(u.view.listed) > 0 { // What belongs in a list may have any name.
			for _, kind := range []string{kinds.Secrets.Kind, fluxoperator.Providers.Kind, "ArtifactGenerator"} {
				missing.Insert(kinds.Identity{Kind: schema.GroupKind{Kind: kind}})
			}
		}
	}
	for range maxAttempts {
		for id := range missing {
			t.wanted[id]++
		}
		if slices.ContainsFunc(t.units, func(u *unit) bool { return u.depth == nothing && u.mayProvide() }) {
			return true
		}
	}
	return false
}

// maxAttempts counts the ways of looking for an object: in the files that have its kind and its name, and then in all that
// have its kind, since a name may be computed.
const maxAttempts = 2

func (u *unit) mayProvide() bool {
	for id, attempt := range u.root.wanted {
		// Flux's controllers and Argo CD's settings are only looked for in case they are there.
		anyName := attempt >= maxAttempts && id.Kind != flux.Deployments && id.Name != "argocd-cm"
		holds := func(t text) bool {
			return (t.kinds.Has(id.Kind.Kind) || t.kinds.Has(anyKind)) && (anyName || bytes.Contains(t.content, []byte(id.Name)))
		}
		if slices.ContainsFunc(u.plan.Steps, func(step deploy.Step) bool { return slices.ContainsFunc(u.textsOf(step), holds) }) {
			return true
		}
	}
	return false
}
