package preflight

import (
	"context"
	"errors"
	"slices"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/list/packed"
	"github.com/vapmirror/vapmirror/internal/operator/mirror"
	"github.com/vapmirror/vapmirror/internal/report"
)

// This file works out the lists of mirrors whose source is inside the cluster, which an input can change.

// source is such a mirror, and where it publishes.
type source struct {
	*v1alpha1.InventoryMirror
	place Place
}

// addSources gives each mirror a list that refuses every key, until WithSourcesFrom has a better one.
func (b *builder) addSources() {
	for _, m := range b.Mirrors {
		s := source{m, PlaceOf(m.Name, packed.ShapeOf(m.Spec.List, m.Spec.Packed), b.Rendering.OperatorNamespace)}
		b.sources, b.Lists = append(b.sources, s), append(slices.Clone(b.Lists), s.pending(b.Cache()))
		if !b.Cache().Complete() {
			b.gaps = append(b.gaps, report.Gap{
				Grade: report.LeftOut, About: report.AboutState, What: "the inventory of " + m.Name,
				Reason: "it has only the objects that were given, and the cluster may hold others",
			})
		}
	}
}

func (s source) pending(c *cache.Cache) List {
	return List{Place: s.place, Spec: mirror.Decide(mirror.Input{Spec: &s.Spec, Now: c.Time}).List}
}

// HasSources reports whether any list depends on objects of the cluster.
func (e *Evaluator) HasSources() bool { return len(e.sources) > 0 }

// MayBeEntry reports whether a document could change such a list.
func (e *Evaluator) MayBeEntry(document *manifest.Document) bool {
	return slices.ContainsFunc(e.sources, func(s source) bool { return MayBeEntry(s.InventoryMirror, document) })
}

// WithSourcesFrom returns an evaluator whose lists are those that the objects in a cache give. A list that they
// don't confirm refuses every key, and the error says why; the evaluator can be used all the same.
func (e *Evaluator) WithSourcesFrom(ctx context.Context, c *cache.Cache) (*Evaluator, error) {
	var faults []error
	for _, s := range e.sources {
		spec, err := fetchFrom(ctx, s.InventoryMirror, c)
		var objects []cache.Object
		if err == nil {
			objects, err = e.inEveryPlace(ctx, List{Place: s.place, Spec: spec})
		}
		if faults = append(faults, err); err != nil {
			objects, _ = e.inEveryPlace(ctx, s.pending(c)) // New has stored that list once already.
		}
		e = e.With(cache.Changes{Add: objects})
	}
	return e, errors.Join(faults...)
}

func (e *Evaluator) inEveryPlace(ctx context.Context, list List) ([]cache.Object, error) {
	own, err := list.Stored()
	if err != nil {
		return nil, err
	}
	earlier, err := e.inEarlierShapes(ctx, list)
	return append(own, earlier...), err
}
