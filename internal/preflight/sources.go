package preflight

import (
	"context"
	"errors"
	"slices"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/list"
	"github.com/vapmirror/vapmirror/internal/list/packed"
	"github.com/vapmirror/vapmirror/internal/preflight/poll"
	"github.com/vapmirror/vapmirror/internal/preflight/published"
	"github.com/vapmirror/vapmirror/internal/report"
)

// This file derives the evaluators in which a mirror whose source is inside the cluster has its list.

// listOf returns a mirror's list in the place where the controller would publish it.
func (e *Evaluator) listOf(m *v1alpha1.InventoryMirror, spec *list.Spec) published.List {
	shape := packed.ShapeOf(m.Spec.List, m.Spec.Packed)
	return published.List{Place: published.PlaceOf(m.Name, shape, e.options.Rendering.OperatorNamespace), Spec: spec}
}

// addSources gives each mirror a list that refuses every key, until WithSourcesFrom works out the real one.
func (b *builder) addSources() {
	for _, m := range b.Mirrors {
		b.Lists = append(slices.Clone(b.Lists), b.listOf(m, poll.Unconfirmed(m, b.Cache().Time)))
		if !b.Cache().Complete() {
			b.gaps = append(b.gaps, report.Gap{
				Grade: report.LeftOut, About: report.AboutState, What: "the inventory of " + m.Name,
				Reason: "it has only the objects that were given, and the cluster may hold others",
			})
		}
	}
}

// HasSources reports whether any list depends on objects of the cluster.
func (e *Evaluator) HasSources() bool { return len(e.options.Mirrors) > 0 }

// MayBeEntry reports whether a document could change such a list.
func (e *Evaluator) MayBeEntry(document *manifest.Document) bool {
	return slices.ContainsFunc(e.options.Mirrors, func(m *v1alpha1.InventoryMirror) bool { return poll.MayBeEntry(m, document) })
}

// WithSourcesFrom returns an evaluator in which each of Options.Mirrors has the list that the objects in a cache give
// it. If a poll fails, that mirror's list refuses every key and the error says why. The evaluator is usable even then.
func (e *Evaluator) WithSourcesFrom(ctx context.Context, c *cache.Cache) (*Evaluator, error) {
	var faults []error
	for _, m := range e.options.Mirrors {
		spec, err := poll.Cluster(ctx, m, c, c.Time)
		var objects []cache.Object
		if err == nil {
			objects, err = e.inEveryPlace(ctx, e.listOf(m, spec))
		}
		if err != nil {
			faults = append(faults, err)
			objects, _ = e.inEveryPlace(ctx, e.listOf(m, poll.Unconfirmed(m, c.Time))) // This can't fail, since it succeeded in New.
		}
		e = e.With(cache.Changes{Add: objects})
	}
	return e, errors.Join(faults...)
}

func (e *Evaluator) inEveryPlace(ctx context.Context, l published.List) ([]cache.Object, error) {
	own, err := l.Stored()
	if err != nil {
		return nil, err
	}
	others, err := l.InOtherPlaces(ctx, e.Cache(), e.places)
	return append(own, others...), err
}
