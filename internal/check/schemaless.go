package check

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/report"
)

// mayLackSchema is false for a built-in group, whose kinds are all known: an unknown one there is a mistake.
func mayLackSchema(document *manifest.Document) bool {
	group := document.GroupVersionKind().Group
	return strings.Contains(group, ".") && !kinds.IsBuiltinGroup(group)
}

// withGuessedKinds serves the kinds that have no schema and whose group a policy names, so that the policy judges them.
func withGuessedKinds(evaluator *preflight.Evaluator, items []*item, options Options, result *report.Report) *preflight.Evaluator {
	guesses := map[schema.GroupVersionKind]kinds.Resource{}
	for _, i := range items {
		gvk := i.document.GroupVersionKind()
		_, served := evaluator.Catalog().Find(gvk)
		// Keep a guess that is namespaced: if any document names a namespace, the kind is taken to have one.
		if !served && !guesses[gvk].Namespaced && mayLackSchema(i.document) && !isNamed(i.document, options.Skip) && evaluator.MayJudge(i.document) {
			guesses[gvk] = evaluator.Guess(i.document)
		}
	}
	evaluator = evaluator.With(cache.Changes{Guess: slices.Collect(maps.Values(guesses))})
	recordUnknownPlurals(evaluator, items, options, result)
	return evaluator
}

func recordUnknownPlurals(evaluator *preflight.Evaluator, items []*item, options Options, result *report.Report) {
	for _, gap := range evaluator.UnknownPlurals() {
		if slices.ContainsFunc(items, func(i *item) bool { return i.document.Kind == gap.Kind && !isNamed(i.document, options.Skip) }) {
			result.Record(gap)
		}
	}
}
