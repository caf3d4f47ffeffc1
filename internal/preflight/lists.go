package preflight

import (
	"context"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/preflight/listcheck"
)

// RequireLists returns an error if a lookup of one of Options.Rules lacks its list, and the user may merely have
// forgotten to give it. Where the state is complete and the lookup runs in the cluster, the list is truly missing,
// and the server's refusal is the right verdict.
func (e *Evaluator) RequireLists(ctx context.Context) error {
	for _, r := range e.options.Rules {
		for _, l := range r.Lookups {
			isRendered := l.Enforce != v1alpha1.EnforcePipeline || e.options.Rendering.Pipeline
			if !isRendered || l.Enforce == v1alpha1.EnforceCluster && e.Cache().Complete() {
				continue
			}
			if err := listcheck.Require(ctx, e.Cache(), l, e.options.Rendering.OperatorNamespace); err != nil {
				return err
			}
		}
	}
	return nil
}

// ExpectMissingLists returns an evaluator whose reports have no gap for a missing list. It is for a caller that
// leaves a list out on purpose, or that says itself which lists are missing.
func (e *Evaluator) ExpectMissingLists() *Evaluator {
	derived := *e
	derived.missingShards = nil
	return &derived
}
