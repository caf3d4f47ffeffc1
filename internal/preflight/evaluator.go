package preflight

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/internal/apiserver"
	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/apiserver/policy"
	"github.com/vapmirror/vapmirror/internal/excuse"
	"github.com/vapmirror/vapmirror/internal/explain"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/lookup"
	"github.com/vapmirror/vapmirror/internal/preflight/published"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/rule/waiver"
)

// Evaluator gives the API server's verdicts, and knows what was assumed and left out in building it.
type Evaluator struct {
	*apiserver.Evaluator
	notices []string
	gaps    []report.Gap
	// missingShards are kept apart from the other gaps, so that ExpectMissingLists can drop them.
	missingShards []report.Gap

	// inForce are the policies that a report counts and names. The other two kinds run as well.
	inForce []*policy.Policy
	// noBypass are the policies that refuse the ways round a lookup.
	noBypass []*policy.Policy
	// probes are copies of lookups that judge nothing, and only report keys.
	probes []*policy.Policy
	// unbound are the policies that turned out to have no binding.
	unbound []*definition

	// fetched are the lists that the inventories gave, and places are where policies read theirs.
	fetched []published.List
	places  []published.Place
	waivers *waiver.Set
	// options, candidates and compilers are kept for the evaluators that are derived from this one.
	options    Options
	candidates []cache.Object
	compilers  *policy.Compilers
}

// Policies returns the policies that are in force.
func (e *Evaluator) Policies() []*policy.Policy { return e.inForce }

// NoBypass returns the policies that refuse the ways round the rules' lookups. They aren't among Policies.
func (e *Evaluator) NoBypass() []*policy.Policy { return e.noBypass }

// Waivers returns the waivers among the candidates.
func (e *Evaluator) Waivers() *waiver.Set { return e.waivers }

// OwnerExcuses returns what applies a lookup's waivers and exceptions along an object's owners.
func (e *Evaluator) OwnerExcuses(p *policy.Policy) *explain.OwnerExcuses {
	return explain.NewOwnerExcuses(e.Cache(), p, e.reasonsOf(p.Definition))
}

func (e *Evaluator) reasonsOf(d *definition) excuse.Reasons {
	return excuse.NewReasons(e.waivers.RowsOf(d))
}

// Places returns where the lists lie that the bindings name.
func (e *Evaluator) Places() []published.Place { return e.places }

// DefaultNamespace returns the namespace of an object that names none.
func (e *Evaluator) DefaultNamespace() string {
	return cmp.Or(e.options.Namespace, metav1.NamespaceDefault)
}

// With returns an evaluator of the same policies over a changed state. It leaves out a CRD under which one of them
// would no longer find its params.
func (e *Evaluator) With(changes cache.Changes) *Evaluator {
	changes.Add = slices.DeleteFunc(slices.Clone(changes.Add), e.displacesParams)
	derived := *e
	derived.Evaluator = e.Evaluator.With(changes)
	return &derived
}

// WithKinds returns an evaluator that serves those resources, which were guessed from objects that came without a CRD.
// vapmirror's own kinds get their real CRDs.
func (e *Evaluator) WithKinds(guesses []kinds.Resource) (*Evaluator, error) {
	changes := cache.Changes{Guess: slices.DeleteFunc(slices.Clone(guesses), isOwn)}
	var err error
	if slices.ContainsFunc(guesses, isOwn) {
		changes.Add, err = ownCRDs(e.Catalog())
	}
	return e.With(changes), err
}

// Only returns an evaluator of just one of the policies in force, over the same state.
func (e *Evaluator) Only(p *policy.Policy) *apiserver.Evaluator {
	return apiserver.New(e.Cache(), []*policy.Policy{p}, e.options.Namespace)
}

// WithKeyProbes returns an evaluator whose answers also report each key that a lookup now in force takes from the
// request, as findings that explain.ReportedKey reads.
func (e *Evaluator) WithKeyProbes() *Evaluator {
	return e.withProbes(explain.KeyProbes(e.compilers, e.inForce))
}

// WithUsageProbes returns an evaluator whose answers also report which entries an object uses, for the lookups now in
// force. It also returns the names of the mirrors whose use is reported.
func (e *Evaluator) WithUsageProbes() (*Evaluator, []string) {
	probes, mirrors := explain.UsageProbes(e.compilers, e.inForce)
	return e.withProbes(probes), mirrors
}

// HasUniqueKeys reports whether a lookup in force says that no two objects may use one key.
func (e *Evaluator) HasUniqueKeys() bool {
	return slices.ContainsFunc(e.inForce, func(p *policy.Policy) bool { return lookup.HasUniqueKeys(p.Definition) })
}

// ClaimProbes returns an evaluator whose answers are only the keys that an object has for those lookups.
func (e *Evaluator) ClaimProbes() *apiserver.Evaluator {
	return apiserver.New(e.Cache(), explain.ClaimProbes(e.compilers, e.inForce), e.options.Namespace)
}

func (e *Evaluator) withProbes(probes []*policy.Policy) *Evaluator {
	b := e.reopen()
	b.probes = slices.Concat(e.probes, probes)
	return b.finish()
}

// reopen returns a builder that starts from a copy of the evaluator. The policies stay compiled.
func (e *Evaluator) reopen() *builder {
	b := &builder{Options: e.options, Evaluator: new(*e), workloads: e.Workloads()}
	b.gaps, b.notices = slices.Clone(e.gaps), slices.Clone(e.notices)
	b.inForce, b.noBypass = slices.Clone(e.inForce), slices.Clone(e.noBypass)
	return b
}
