package preflight

import (
	"context"
	"slices"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/preflight/listcheck"
)

// RequireLists returns an error if a lookup of one of Options.Rules lacks its list, and the user may merely have
// forgotten to give it. Where the state is complete and the lookup runs in the cluster, the list is truly missing,
// and the server's refusal is the right verdict. The evaluator that it returns may have further notices.
func (e *Evaluator) RequireLists(ctx context.Context) (*Evaluator, error) {
	derived := *e
	for _, r := range e.options.Rules {
		for _, l := range r.Lookups {
			isRendered := l.Enforce != v1alpha1.EnforcePipeline || e.options.Rendering.Pipeline
			if !isRendered || l.Enforce == v1alpha1.EnforceCluster && e.Cache().Complete() {
				continue
			}
			notice, err := listcheck.Require(ctx, e.Cache(), l, e.options.Rendering.OperatorNamespace, e.places)
			if err != nil {
				return nil, err
			}
			if notice != "" {
				derived.notices = append(slices.Clip(derived.notices), notice)
			}
		}
	}
	return &derived, nil
}

// ExpectMissingLists returns an evaluator whose reports have no gap for a missing shard. It is for a caller that
// leaves a list out on purpose, or that says itself which lists are missing.
func (e *Evaluator) ExpectMissingLists() *Evaluator {
	derived := *e
	derived.missingShards = nil
	return &derived
}

// foldLists replaces the lists of images that aren't in normal form.
func (b *builder) foldLists(ctx context.Context) error {
	folded, gaps, err := listcheck.Fold(ctx, b.Cache(), b.inForce)
	b.gaps = append(b.gaps, gaps...)
	b.Evaluator = b.With(cache.Changes{Add: folded})
	return err
}
