package listcheck

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/apiserver/policy"
	"github.com/vapmirror/vapmirror/internal/list/pattern"
	"github.com/vapmirror/vapmirror/internal/operator/mirror"
	"github.com/vapmirror/vapmirror/internal/preflight/published"
	"github.com/vapmirror/vapmirror/internal/report"
)

// Fold puts plain lists of images in normal form for the lookups that expect it, as the controller does. A snapshot or a
// list that an earlier release wrote may name a registry in a way that such a lookup would never find. Fold returns
// the changes that replace those lists, and a gap for each, since the cluster's own list stays as it is.
func Fold(ctx context.Context, c *cache.Cache, policies []*policy.Policy) (changes cache.Changes, gaps []report.Gap, err error) {
	folding := slices.DeleteFunc(slices.Clone(policies), func(p *policy.Policy) bool { return p.Definition.Annotations[v1alpha1.FoldsAnnotation] == "" })
	for _, place := range published.Places(folding...) {
		if place.Form != published.Plain {
			continue
		}
		list, _ := place.Read(ctx, c) // A request that needs what can't be read ends as undecided.
		if list == nil {
			continue
		}
		folded, unfolded := Folded(*list)
		if len(unfolded) == 0 {
			continue
		}
		own, unplaced, err := folded.Into(place, c.Time)
		if err != nil {
			return changes, nil, err
		}
		changes.Include(own)
		gaps = slices.Concat(gaps, unfolded, unplaced)
	}
	return changes, gaps, nil
}

// Folded returns a list in normal form, and a gap if it wasn't.
func Folded(list published.List) (published.List, []report.Gap) {
	if list.Spec.Match != v1alpha1.MatchImage {
		return list, nil
	}
	patterns := slices.AppendSeq(slices.Collect(maps.Keys(list.Spec.Entries)), maps.Keys(list.Spec.Keep))
	for _, exception := range list.Spec.Exceptions {
		patterns = append(patterns, exception.Key)
	}
	unfolded := slices.DeleteFunc(patterns, func(p string) bool { return pattern.Fold(v1alpha1.MatchImage, p) == p })
	if len(unfolded) == 0 {
		return list, nil
	}
	example := slices.Min(unfolded)
	list.Spec = mirror.FoldList(list.Spec)
	return list, []report.Gap{{
		Grade: report.LeftOut, About: report.AboutState, What: fmt.Sprintf("%s %s", list.Kind, list.Name),
		Reason: fmt.Sprintf("it has %q, which was read as %q; the API server finds only that form, so upgrade the controller, or mend a list that was written by hand",
			example, pattern.Fold(v1alpha1.MatchImage, example)),
	}}
}
