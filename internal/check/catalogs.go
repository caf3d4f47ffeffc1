package check

import (
	"context"
	"errors"
	"maps"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/schemas"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/util/parallel"
)

// withCatalogKinds returns an evaluator that also serves each kind that has no CRD, but has a schema in a catalog of
// --schema-location. A cluster or a snapshot says exactly which kinds are served, so nothing is added to those.
func withCatalogKinds(ctx context.Context, evaluator *preflight.Evaluator, items []*item, options Options, result *report.Report) *preflight.Evaluator {
	if options.Schemas == nil || evaluator.Cache().Complete() {
		return evaluator
	}
	defined, namespaced := map[schema.GroupKind]bool{}, map[schema.GroupKind]bool{}
	for _, resource := range evaluator.Catalog().All() {
		defined[resource.GroupKind()] = defined[resource.GroupKind()] || !resource.Guessed
		namespaced[resource.GroupKind()] = namespaced[resource.GroupKind()] || resource.Namespaced
	}
	wanted := map[schema.GroupVersionKind][]*item{}
	for _, i := range items {
		gvk := i.document.GroupVersionKind()
		if i.document.Err == nil && !defined[gvk.GroupKind()] && mayLackSchema(i.document) && gvk.Group != kinds.Mirrors.Group &&
			!isNamed(i.document, options.Skip) && !isNamed(i.document, options.Reject) {
			wanted[gvk] = append(wanted[gvk], i)
			// If any document names a namespace, the kind is taken to be namespaced.
			namespaced[gvk.GroupKind()] = namespaced[gvk.GroupKind()] || i.document.Namespace != ""
		}
	}
	gvks := slices.Collect(maps.Keys(wanted))
	found := parallel.Map(gvks, func(gvk schema.GroupVersionKind) *apiextensionsv1.JSONSchemaProps {
		props, err := options.Schemas.Find(ctx, gvk)
		if err != nil && !errors.Is(err, schemas.ErrMissing) {
			for _, i := range wanted[gvk] {
				i.schemaErr = err
			}
		}
		return props
	})
	versions, guesses := map[schema.GroupKind]map[string]*apiextensionsv1.JSONSchemaProps{}, map[schema.GroupKind]kinds.Resource{}
	for n, gvk := range gvks {
		if found[n] == nil {
			continue
		}
		for _, i := range wanted[gvk] {
			i.fromCatalog = true
		}
		kind := gvk.GroupKind()
		if versions[kind] == nil {
			example := *wanted[gvk][0].document
			example.Namespace = ""
			if namespaced[kind] {
				example.Namespace = "any"
			}
			versions[kind], guesses[kind] = map[string]*apiextensionsv1.JSONSchemaProps{}, evaluator.Guess(&example)
		}
		versions[kind][gvk.Version] = found[n]
	}
	var changes cache.Changes
	for kind, guess := range guesses {
		evaluator.Describe(&changes, guess, versions[kind])
	}
	evaluator = evaluator.With(changes)
	recordUnknownPlurals(evaluator, items, options, result)
	return evaluator
}

// catalogAdvice is the hint for a field that a catalog's schema lacks, unless it looks like a misspelling.
const catalogAdvice = "the schema is a catalog's, and may be older than your CRD; if so, give the CRD in the input or in --state"
