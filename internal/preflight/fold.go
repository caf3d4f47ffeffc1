package preflight

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/list"
	"github.com/vapmirror/vapmirror/internal/list/packed"
	"github.com/vapmirror/vapmirror/internal/list/pattern"
	"github.com/vapmirror/vapmirror/internal/operator/mirror"
	"github.com/vapmirror/vapmirror/internal/report"
)

// foldLists puts lists of images in normal form for the lookups that expect it, as the controller does. A snapshot or
// a list that an earlier release wrote may name a registry in a way that such a lookup would never find.
func (b *builder) foldLists(ctx context.Context) error {
	seen := map[Place]bool{}
	for _, p := range b.inForce {
		if _, folds := p.Definition.Annotations[v1alpha1.FoldsAnnotation]; !folds {
			continue
		}
		for _, bound := range p.Bindings {
			if place, reads := PlaceRead(p.Definition, bound); reads && !seen[place] {
				seen[place] = true
				if err := b.foldList(ctx, place); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (b *builder) foldList(ctx context.Context, place Place) error {
	objects, _, _ := place.read(ctx, b.Cache()) // A request that needs what can't be read ends as undecided.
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
	list, err := place.readWhole(ctx, b.Cache(), objects)
	if err != nil {
		gap.Grade, gap.Reason = report.NotChecked, fmt.Sprintf("it has %q, which isn't in normal form, and %v", example, err)
		b.gaps = append(b.gaps, gap)
		return nil
	}
	if list.Spec.Match != v1alpha1.MatchImage { // The lookup refuses every key.
		return nil
	}
	list.Spec = mirror.FoldList(list.Spec)
	folded, err := list.Stored()
	b.gaps = append(b.gaps, gap)
	b.Evaluator = b.With(cache.Changes{Add: folded})
	return err
}

// patternsOf returns the entries, keep and exceptions of a list or a shard, without the work of reading their attributes.
func patternsOf(object cache.Object) (patterns []string) {
	switch object := object.(type) {
	case *corev1.ConfigMap:
		patterns = packed.Keys(object)
		if header, err := packed.Header(object); err == nil { // recordShards reports damage.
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

// readWhole returns the list that lies in the place's objects, of which there is at least one.
func (p Place) readWhole(ctx context.Context, c *cache.Cache, objects []cache.Object) (*List, error) {
	if !p.IsPlain() {
		return p.readPacked(ctx, c)
	}
	spec, err := list.Decode(objects[0])
	if err != nil {
		return nil, err
	}
	return &List{Place: p, Labels: objects[0].GetLabels(), Spec: spec}, nil
}
