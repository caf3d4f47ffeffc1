// Package preflight puts rules, lists and a state together into one evaluator. It is the only place
// where one is built, and nothing changes it afterwards.
package preflight

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/apiserver"
	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/apiserver/policy"
	"github.com/vapmirror/vapmirror/internal/explain"
	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/input/workload"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/rule"
	"github.com/vapmirror/vapmirror/internal/rule/waiver"
	"github.com/vapmirror/vapmirror/internal/util/memo"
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
	// Lists were just fetched, and also take the place of those among Documents.
	Lists []List
	// Mirrors have their source inside the cluster. Their lists are worked out from the state, and count as Lists do.
	Mirrors []*v1alpha1.InventoryMirror
	// AwaitsInput leaves that work to the caller, whose input may hold entries. See WithSourcesFrom.
	AwaitsInput bool

	Rendering rule.Options
	// RequireLists makes it an error if one of Rules needs a list that was not given.
	RequireLists bool
	// OnlyCandidates leaves out the installed policies that no candidate names.
	OnlyCandidates bool
	// ValidatesState says that the caller reports the state's invalid policies itself.
	ValidatesState bool
	// Half, if set, leaves out the validations of the other half.
	Half v1alpha1.Half
	// Namespace is that of an object that names none. It defaults to "default".
	Namespace string
	// Usage makes each request also report the keys that rendered lookups would take from it, as
	// findings of a rule.UsageProbe.
	Usage bool
	// Keys leaves out the policies that have nothing to do with a rule or a list, and makes each request also
	// report its keys, as findings that ReportedKey reads.
	Keys bool
}

// Evaluator gives the API server's verdicts, and knows what was assumed and left out in building it.
type Evaluator struct {
	*apiserver.Evaluator
	notices []string
	gaps    []report.Gap
	// inForce are the policies without the usage probes, and probed the names of the probes' lists.
	inForce  []*policy.Policy
	probed   []string
	noBypass []*policy.Policy
	// places are those of the lists that bindings name, and of the shards among the candidates.
	places  []Place
	sources []source
	waivers *waiver.Set
	// options, candidates and compilers are kept for the policies that an input adds later.
	options    Options
	candidates []cache.Object
	compilers  *policy.Compilers
}

// builder holds an Evaluator while it is being put together.
type builder struct {
	Options
	*Evaluator
	workloads workload.Catalog
	// verified spares a shard that many bindings name from being read for each.
	verified memo.Map[*corev1.ConfigMap, struct{}]
	clashes  []clash
}

// New builds an evaluator. It sets the Kubernetes version for the whole process.
func New(ctx context.Context, options Options) (*Evaluator, error) {
	b := &builder{Options: options, Evaluator: &Evaluator{options: options, compilers: &policy.Compilers{}}}
	if err := b.openState(ctx); err != nil {
		return nil, err
	}
	b.addSources()
	candidates, err := b.addCandidates(ctx)
	if err != nil {
		return nil, err
	}
	if err := b.loadPolicies(ctx, candidates); err != nil {
		return nil, err
	}
	b.candidates = candidates
	b.recordUnrun(candidates)
	b.notePlaces(candidates)
	for _, list := range b.Lists {
		objects, err := b.inEarlierShapes(ctx, list)
		if err != nil {
			return nil, err
		}
		b.Evaluator = b.With(cache.Changes{Add: objects})
	}
	if !b.AwaitsInput {
		if b.Evaluator, err = b.WithSourcesFrom(ctx, b.Cache()); err != nil {
			return nil, err
		}
	}
	if err := b.foldLists(ctx); err != nil {
		return nil, err
	}
	if !b.ValidatesState {
		b.recordShards(ctx)
	}
	if b.RequireLists {
		if err := b.requireLists(ctx); err != nil {
			return nil, err
		}
	}
	return b.finish(), nil
}

// finish returns the evaluator of all that the builder has put in force.
func (b *builder) finish() *Evaluator {
	var probes []*policy.Policy
	if b.Usage {
		probes, b.probed = explain.UsageProbes(b.compilers, b.inForce)
	}
	if b.Keys {
		probes = append(probes, explain.KeyProbes(b.compilers, b.inForce)...)
	}
	b.Evaluator.Evaluator = apiserver.New(b.Cache(), slices.Concat(b.inForce, b.noBypass, probes), b.Namespace).WithWorkloads(b.workloads)
	return b.Evaluator
}

// openState leaves the builder with an evaluator that has no policies, for parsing the candidates.
func (b *builder) openState(ctx context.Context) error {
	about := b.State.About()
	version, err := ChooseVersion(b.Version, b.State)
	if err != nil {
		return err
	}
	b.notices = versionNotices(version, cmp.Or(b.Version, about.Version))
	for _, pair := range about.Superseded {
		b.gaps = append(b.gaps, report.Gap{
			Grade: report.LeftOut, About: report.AboutState, What: fmt.Sprintf("%s %s (%s)", pair.Earlier.Kind, pair.Earlier.Name, pair.Earlier.Place()),
			Reason: "a later document of the state, in " + pair.Later.File + ", takes its place",
		})
	}
	if age := about.Time.Sub(about.TakenAt); about.Origin == cluster.OriginSnapshot && b.MaxAge > 0 && age > b.MaxAge {
		b.gaps = append(b.gaps, report.Gap{
			Grade: report.NotChecked, About: report.AboutState, What: "what has changed since the snapshot",
			Reason: fmt.Sprintf("it was taken at %s, and is older than --max-age; take it again with vapmirror snapshot", about.TakenAt.UTC().Format(time.RFC3339)),
		})
	}
	if err := apiserver.Emulate(version); err != nil {
		return err
	}
	c, err := cache.New(ctx, b.State, version)
	if err != nil {
		return err
	}
	b.Evaluator.Evaluator = apiserver.New(c, nil, b.Namespace)
	return b.serve(about.Present)
}

// serve makes kinds known on the evidence of objects of them.
func (b *builder) serve(guesses []kinds.Resource) error {
	changes := cache.Changes{Guess: slices.DeleteFunc(slices.Clone(guesses), isOwn)}
	var err error
	if slices.ContainsFunc(guesses, isOwn) {
		changes.Add, err = ownCRDs(b.Catalog())
	}
	b.Evaluator = b.With(changes)
	return err
}

// With returns an evaluator of the same policies over a changed state. It leaves out a CRD that would take their params from them.
func (e *Evaluator) With(changes cache.Changes) *Evaluator {
	changes.Add = slices.DeleteFunc(slices.Clone(changes.Add), e.displacesParams)
	derived := *e
	derived.Evaluator = e.Evaluator.With(changes)
	return &derived
}

// Only returns an evaluator of just one of the policies in force, over the same state.
func (e *Evaluator) Only(p *policy.Policy) *apiserver.Evaluator {
	return apiserver.New(e.Cache(), []*policy.Policy{p}, e.options.Namespace)
}

// Policies returns the policies that are in force.
func (e *Evaluator) Policies() []*policy.Policy { return e.inForce }

// Waivers returns those among the candidates.
func (e *Evaluator) Waivers() *waiver.Set { return e.waivers }

// Probed returns the names of the lists whose use is reported.
func (e *Evaluator) Probed() []string { return e.probed }

// HasRules reports whether there is any policy with a binding, even if only in the half that is left out.
func (e *Evaluator) HasRules() bool {
	return len(e.inForce) > 0 || slices.ContainsFunc(e.gaps, func(gap report.Gap) bool { return gap.About == report.AboutValidation })
}

// NewReport returns an empty report that says what its verdicts will rest on.
func (e *Evaluator) NewReport(command string) *report.Report {
	c := e.Cache()
	basis := report.Basis{
		State: string(c.Origin), KubernetesVersion: c.Emulated.String(), Time: c.Time.UTC().Truncate(time.Second),
		Policies: len(e.inForce), Half: string(e.options.Half),
	}
	for _, p := range e.inForce {
		basis.PolicyNames = append(basis.PolicyNames, p.Definition.Name)
	}
	if c.Origin == cluster.OriginSnapshot {
		basis.SnapshotAgeSeconds = new(int64(c.Time.Sub(c.TakenAt).Seconds()))
	}
	r := &report.Report{Command: command, Basis: basis, Notices: slices.Clone(e.notices)}
	r.Record(e.gaps...)
	return r
}

// NameCluster says in a report which cluster it is of: by the given name or else a snapshot's, and by the UID that
// tells one cluster from another, whatever they are called.
func (e *Evaluator) NameCluster(ctx context.Context, r *report.Report, name string) {
	r.Basis.Cluster = cmp.Or(name, e.Cache().Name)
	if system, _ := e.Cache().Stored(ctx, kinds.Namespaces, "", metav1.NamespaceSystem); system != nil { // No run needs the right to read it.
		r.Basis.ClusterUID = string(system.GetUID())
	}
}

// NoPolicies is the gap of a run that had none to evaluate.
var NoPolicies = report.Gap{Grade: report.LeftOut, About: report.AboutPolicy, What: "policies", Reason: "none with a binding is installed, and none was given with -p"}
