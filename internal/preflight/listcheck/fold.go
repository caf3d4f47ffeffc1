package listcheck

import (
	"fmt"
	"maps"
	"slices"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list/pattern"
	"github.com/vapmirror/vapmirror/internal/operator/mirror"
	"github.com/vapmirror/vapmirror/internal/preflight/published"
	"github.com/vapmirror/vapmirror/internal/report"
)

// Fold puts a list of images in normal form, as the controller does. One that an earlier release or a person wrote may
// name a registry in a way that a lookup would never find. The gap is set if so, since the cluster's own list stays as it is.
func Fold(list published.List) (published.List, []report.Gap) {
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
