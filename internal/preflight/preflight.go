// Package preflight builds the evaluator: it puts rules, lists and a state together. No other package builds one, and
// an evaluator never changes. A caller that needs something more derives another from it, by one of its methods.
package preflight

import (
	"context"
	"slices"
	"time"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/apiserver"
	"github.com/vapmirror/vapmirror/internal/apiserver/policy"
	"github.com/vapmirror/vapmirror/internal/explain"
	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/input/workload"
	"github.com/vapmirror/vapmirror/internal/preflight/listcheck"
	"github.com/vapmirror/vapmirror/internal/preflight/policydoc"
	"github.com/vapmirror/vapmirror/internal/preflight/published"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/rule"
)

// Options say what to evaluate against.
type Options struct {
	State cluster.State
	// MaxAge, if set, is the age past which a snapshot counts as not checked.
	MaxAge time.Duration
	// Version overrides the state's Kubernetes version.
	Version kinds.Minor

	// Rules, Documents and Lists are the candidates. They count as installed, in place of any object of their name.
	Rules []*rule.Rule
	// Documents are policies, bindings, params and their CRDs, and waivers.
	Documents []*manifest.Document
	// Unread are the gaps of files that lie among the candidates and hold policies in another language, such as Rego.
	Unread []report.Gap
	// Lists were just fetched, and also take the place of those among Documents. Each has a plain Place.
	Lists []published.List
	// Mirrors have their source inside the cluster. Each has a list that refuses every key, until WithSourcesFrom
	// works out the real one. That is left to the caller, who knows which objects count as entries.
	Mirrors []*v1alpha1.InventoryMirror

	Rendering rule.Options
	// Scope chooses the policies to put in force. It defaults to AllPolicies.
	Scope Scope
	// Half, if set, leaves out the validations of the other half.
	Half v1alpha1.Half
	// Namespace is that of an object that names none. It defaults to "default".
	Namespace string
	// Tracing says which expressions get a trace.
	Tracing explain.Tracing
}

// builder holds an Evaluator while it is being put together.
type builder struct {
	Options
	*Evaluator
	workloads workload.Catalog
}

func newBuilder(options Options) *builder {
	if options.Scope == nil {
		options.Scope = AllPolicies
	}
	return &builder{Options: options, Evaluator: &Evaluator{options: options, fetched: options.Lists, compilers: &policy.Compilers{}}}
}

// New builds an evaluator. Its reports have a gap for each policy or shard that is too damaged to judge anything.
// It sets the Kubernetes version for the whole process.
func New(ctx context.Context, options Options) (*Evaluator, error) {
	b := newBuilder(options)
	if err := b.assemble(ctx); err != nil {
		return nil, err
	}
	b.verify(ctx)
	return b.finish(), nil
}

// NewUnverified is New without the search for damaged policies and shards. Its verdicts could pass for complete when
// they aren't, so it is only for a caller that reports such damage itself.
func NewUnverified(ctx context.Context, options Options) (*Evaluator, error) {
	b := newBuilder(options)
	if err := b.assemble(ctx); err != nil {
		return nil, err
	}
	return b.finish(), nil
}

// assemble lays the candidates over the state, and puts the policies in force.
func (b *builder) assemble(ctx context.Context) error {
	if err := b.openState(ctx); err != nil {
		return err
	}
	b.addSources()
	candidates, err := b.addCandidates(ctx)
	if err != nil {
		return err
	}
	b.candidates = candidates
	if err := b.loadPolicies(ctx); err != nil {
		return err
	}
	b.gaps = slices.Concat(b.gaps, policydoc.Unrun(b.Documents, b.isData), b.Unread)
	return b.placeLists(ctx, nil)
}

// verify records the damage that would let a request through unjudged.
func (b *builder) verify(ctx context.Context) {
	for _, d := range b.unbound {
		b.verifyUnbound(ctx, d)
	}
	faulty, missing := listcheck.Shards(ctx, b.Cache(), b.inForce)
	b.gaps = append(b.gaps, faulty...)
	b.missingShards = slices.Concat(b.missingShards, missing)
}

// finish returns the evaluator of all that the builder has put in force.
func (b *builder) finish() *Evaluator {
	policies := slices.Concat(b.inForce, b.noBypass, b.probes)
	b.Evaluator.Evaluator = apiserver.New(b.Cache(), policies, b.Namespace).WithWorkloads(b.workloads)
	return b.Evaluator
}
