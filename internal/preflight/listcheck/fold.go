package listcheck

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/apiserver/policy"
	"github.com/vapmirror/vapmirror/internal/list/packed"
	"github.com/vapmirror/vapmirror/internal/list/pattern"
	"github.com/vapmirror/vapmirror/internal/operator/mirror"
	"github.com/vapmirror/vapmirror/internal/preflight/published"
	"github.com/vapmirror/vapmirror/internal/report"
)

// Fold puts lists of images in normal form for the lookups that expect it, as the controller does. A snapshot or a
// list that an earlier release wrote may name a registry in a way that such a lookup would never find. Fold returns
// the objects that replace those lists, and a gap for each, since the cluster's own list stays as it is.
func Fold(ctx context.Context, c *cache.Cache, policies []*policy.Policy) ([]cache.Object, []report.Gap, error) {
	f := &folder{cache: c}
	seen := map[published.Place]bool{}
	for _, p := range policies {
		if _, folds := p.Definition.Annotations[v1alpha1.FoldsAnnotation]; !folds {
			continue
		}
		for _, bound := range p.Bindings {
			if place, reads := published.PlaceRead(p.Definition, bound); reads && !seen[place] {
				seen[place] = true
				if err := f.fold(ctx, place); err != nil {
					return nil, nil, err
				}
			}
		}
	}
	return f.folded, f.gaps, nil
}

type folder struct {
	cache  *cache.Cache
	folded []cache.Object
	gaps   []report.Gap
}

func (f *folder) fold(ctx context.Context, place published.Place) error {
	objects, _, _ := place.Find(ctx, f.cache) // A request that needs what can't be read ends as undecided.
	var unfolded []string
	for _, object := range objects {
		unfolded = append(unfolded, slices.DeleteFunc(patternsOf(object), func(p string) bool { return pattern.Fold(v1alpha1.MatchImage, p) == p })...)
	}
	if len(unfolded) == 0 {
		return nil
	}
	example := slices.Min(unfolded)
	gap := report.Gap{
		Grade: report.LeftOut, About: report.AboutState, What: fmt.Sprintf("%s %s", place.Kind, place.Name),
		Reason: fmt.Sprintf("it has %q, which was read as %q; the API server finds only that form, so upgrade the controller, or mend a list that was written by hand",
			example, pattern.Fold(v1alpha1.MatchImage, example)),
	}
	list, err := place.Read(ctx, f.cache)
	if err != nil {
		gap.Grade, gap.Reason = report.NotChecked, fmt.Sprintf("it has %q, which isn't in normal form, and %v", example, err)
		f.gaps = append(f.gaps, gap)
		return nil
	}
	if list.Spec.Match != v1alpha1.MatchImage { // The lookup refuses every key.
		return nil
	}
	list.Spec = mirror.FoldList(list.Spec)
	folded, err := list.Stored()
	f.gaps = append(f.gaps, gap)
	f.folded = append(f.folded, folded...)
	return err
}

// patternsOf returns the entries, keep and exceptions of a list or a shard, without the work of reading their attributes.
func patternsOf(object cache.Object) (patterns []string) {
	switch object := object.(type) {
	case *corev1.ConfigMap:
		patterns = packed.Keys(object)
		if header, err := packed.Header(object); err == nil { // Shards reports damage.
			patterns = slices.AppendSeq(patterns, maps.Keys(header.Keep))
			for _, exception := range header.Exceptions {
				patterns = append(patterns, exception.Key)
			}
		}
	case *unstructured.Unstructured:
		spec, _ := object.Object["spec"].(map[string]any)
		for _, field := range []string{"entries", "keep"} {
			keys, _ := spec[field].(map[string]any)
			patterns = slices.AppendSeq(patterns, maps.Keys(keys))
		}
		exceptions, _ := spec["exceptions"].([]any)
		for _, exception := range exceptions {
			fields, _ := exception.(map[string]any)
			patterns = append(patterns, fmt.Sprint(fields["key"]))
		}
	}
	return patterns
}
