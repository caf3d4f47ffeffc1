package check

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/input/render"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/preflight/deployed"
	"github.com/vapmirror/vapmirror/internal/preflight/policydoc"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/util/parallel"
)

// RunRendered checks the plain manifests and then each cluster by itself. The clusters share only the repository's
// CRDs, and the Namespaces, classes and entries of a list among the plain manifests. The results are in the order of
// the documents, and only a document that is context has none.
func RunRendered(ctx context.Context, evaluator *preflight.Evaluator, output *render.Output, options Options) (*report.Report, error) {
	options.secrets = secretsOf(output, options.Previous)
	evaluator = withParsed(ctx, evaluator, borrowedDefinitions(evaluator, output))
	result, err := run(ctx, evaluator, &output.Input, applied{base: evaluator, checked: output.Documents}, options)
	if err != nil {
		return nil, err
	}
	result.Record(notApplied(ctx, evaluator, output.Documents, "it is only part of the input, so it was not applied to the rest; give it with -p")...)
	var shared cache.Changes
	if len(output.Clusters) > 0 {
		shared = parsed(ctx, evaluator, slices.DeleteFunc(slices.Clone(output.Documents), func(d *manifest.Document) bool {
			return phaseOf(d) > 0 || d.Kind == kinds.CRDs.Kind
		}))
	}
	parts, err := parallel.Try(output.Clusters, func(c render.Cluster) (*report.Report, error) {
		enforcing, replaced := options.Enforcing[c.Name]
		if !replaced {
			enforcing = c.Documents
		}
		return withAndWithoutMutations(ctx, evaluator, enforcing, options, func(applying []*manifest.Document) (*report.Report, error) {
			return runCluster(ctx, evaluator, c, applying, output.Documents, shared, options)
		})
	})
	if err != nil {
		return nil, err
	}
	recordPolicies(result, evaluator, parts)
	notices := output.Notices
	for _, part := range parts {
		result.Results = append(result.Results, part.Results...)
		result.Objects, result.OwnersUnknown = result.Objects+part.Objects, cmp.Or(result.OwnersUnknown, part.OwnersUnknown)
		notices = append(notices, part.Notices...)
		coverage := part.Coverage()
		result.Record(slices.Concat(coverage.BeyondResults(), coverage.LeftOut)...)
	}
	for _, notice := range notices {
		if !slices.Contains(result.Notices, notice) {
			result.Notices = append(result.Notices, notice)
		}
	}
	result.Record(ownedGaps(ctx, evaluator, output, options.OwnerLabel)...)
	result.ObjectsByOwner = countByOwner(result.Results)
	return result, nil
}

// runCluster checks one cluster's objects, under the policies among applying. shared is what the
// plain manifests provide.
func runCluster(ctx context.Context, base *preflight.Evaluator, c render.Cluster, applying, plain []*manifest.Document, shared cache.Changes, options Options) (*report.Report, error) {
	options.hasOldLinks = c.HasOldLinks
	if c.Incomplete && options.References == report.SeverityDeny { // The target may be in what wasn't rendered.
		options.References = report.SeverityWarn
	}
	base, err := deployed.Apply(ctx, base, applying)
	if err != nil {
		return nil, err
	}
	evaluator := base.With(shared)
	created := createdNamespaces(ctx, evaluator.Cache(), c)
	applied := applied{base: base, checked: slices.Concat(plain, c.Documents), unchecked: created}
	result, err := run(ctx, withParsed(ctx, evaluator, created), &manifest.Input{Documents: c.Documents}, applied, options)
	if err != nil {
		return nil, err
	}
	unrun := slices.DeleteFunc(slices.Clone(c.Documents), func(d *manifest.Document) bool { return policydoc.IsAdmissionPolicy(d) && !isNamed(d, options.Skip) })
	result.Record(notApplied(ctx, base, unrun, "it was not applied, since --skip names its kind")...)
	return result, nil
}

// withParsed returns an evaluator in which the valid documents count as stored. An invalid one is reported when it is
// checked.
func withParsed(ctx context.Context, evaluator *preflight.Evaluator, documents []*manifest.Document) *preflight.Evaluator {
	return evaluator.With(parsed(ctx, evaluator, documents))
}

func parsed(ctx context.Context, evaluator *preflight.Evaluator, documents []*manifest.Document) cache.Changes {
	objects := parallel.Map(documents, func(document *manifest.Document) cache.Object {
		object, _ := evaluator.Parse(ctx, document)
		return object
	})
	return cache.Changes{Add: slices.DeleteFunc(objects, func(object cache.Object) bool { return object == nil })}
}

// borrowedDefinitions returns a CRD from elsewhere in the repository for each kind that a cluster uses, and that
// neither that cluster nor the state defines.
func borrowedDefinitions(evaluator *preflight.Evaluator, output *render.Output) (borrowed []*manifest.Document) {
	if len(output.Definitions) == 0 {
		return nil
	}
	defines, used := map[*manifest.Document]schema.GroupKind{}, map[string]bool{}
	groups := append([]render.Cluster{{Documents: output.Documents}}, output.Clusters...)
	for _, group := range groups {
		for _, document := range group.Documents {
			used[document.GroupVersionKind().Group] = true
		}
	}
	for _, definition := range output.Definitions {
		var crd struct {
			Spec struct {
				Names struct {
					Kind string `json:"kind"`
				} `json:"names"`
			} `json:"spec"`
		}
		if _, group, _ := strings.Cut(definition.Name, "."); used[group] && definition.Decode(&crd) == nil {
			defines[definition] = schema.GroupKind{Group: group, Kind: crd.Spec.Names.Kind}
		}
	}
	needed := map[schema.GroupKind]bool{}
	for _, group := range groups {
		own := map[schema.GroupKind]bool{}
		for _, document := range group.Documents {
			own[defines[document]] = true
		}
		for _, document := range group.Documents {
			gvk := document.GroupVersionKind()
			if resource, served := evaluator.Catalog().Find(gvk); (!served || resource.Guessed) && !own[gvk.GroupKind()] {
				needed[gvk.GroupKind()] = true
			}
		}
	}
	for _, definition := range output.Definitions {
		if kind, found := defines[definition]; found && needed[kind] {
			borrowed = append(borrowed, definition)
			needed[kind] = false
		}
	}
	return borrowed
}

func unitOf(document *manifest.Document) string {
	if document.Rendered == nil {
		return ""
	}
	return document.Rendered.Unit
}

// isContext reports whether an item is there only for the others to refer to.
func (i *item) isContext() bool { return i.document.Rendered != nil && i.document.Rendered.Context }
