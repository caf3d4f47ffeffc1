package preflight

import (
	"context"
	"errors"
	"slices"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/apiserver/policy"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/list"
	"github.com/vapmirror/vapmirror/internal/lookup"
	"github.com/vapmirror/vapmirror/internal/preflight/poll"
	"github.com/vapmirror/vapmirror/internal/preflight/published"
	"github.com/vapmirror/vapmirror/internal/report"
)

// This file derives the evaluators in which a mirror whose source is inside the cluster has its list.

func listOf(m *v1alpha1.InventoryMirror, spec *list.Spec) published.List {
	return published.List{Place: published.PlainPlace(m.Name, m.Spec.List), Spec: spec}
}

// addSources gives each mirror a list that refuses every key, until WithSourcesFrom works out the real one.
func (b *builder) addSources() {
	for _, m := range b.Mirrors {
		b.fetched = append(slices.Clip(b.fetched), listOf(m, poll.Unconfirmed(m, b.Cache().Time)))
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

// ReadsInput reports whether objects of the input may count as params, as entries or as users of a unique key.
// A lookup's head and shards can't come from there.
func (e *Evaluator) ReadsInput(ctx context.Context) bool {
	mutations, err := e.Cache().List(ctx, kinds.MutatingPolicies, "")
	return e.HasSources() || e.HasUniqueKeys() || len(mutations) > 0 || err != nil || slices.ContainsFunc(e.inForce, func(p *policy.Policy) bool {
		_, readsShards := lookup.KindOf(p.Definition)
		return p.Definition.Spec.ParamKind != nil && !readsShards
	})
}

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
		var next *Evaluator
		if err == nil {
			next, err = e.withFetched(listOf(m, spec))
		}
		if err != nil {
			faults = append(faults, err)
			next, _ = e.withFetched(listOf(m, poll.Unconfirmed(m, c.Time))) // This can't fail, since it succeeded in New.
		}
		e = next
	}
	return e, errors.Join(faults...)
}

// withFetched returns an evaluator in which a list has taken the place of the one that was fetched for its mirror before.
func (e *Evaluator) withFetched(fetched published.List) (*Evaluator, error) {
	b := e.reopen()
	b.fetched = append(slices.DeleteFunc(slices.Clone(b.fetched), func(l published.List) bool { return l.Name == fetched.Name }), fetched)
	own, _, err := fetched.Into(fetched.Place, b.Cache().Time) // As in addCandidates.
	if err != nil {
		return nil, err
	}
	b.Evaluator = b.With(own)
	for _, place := range b.places {
		if place.Name != fetched.Name {
			continue
		}
		if err := b.putFetched(fetched, place); err != nil {
			return nil, err
		}
	}
	return b.Evaluator, nil
}
