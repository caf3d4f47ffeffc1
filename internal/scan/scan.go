// Package scan evaluates stored objects as if each were created now, and rolls the findings up to the
// objects' top-level owners.
package scan

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/apiserver/policy"
	"github.com/vapmirror/vapmirror/internal/claims"
	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/preflight/published"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/rule/lint"
	"github.com/vapmirror/vapmirror/internal/scan/whatif"
	"github.com/vapmirror/vapmirror/internal/util/parallel"
	"github.com/vapmirror/vapmirror/internal/util/slice"
)

// Options narrow a scan.
type Options struct {
	// Cluster is the name that the report gives the cluster. It defaults to a snapshot's.
	Cluster string
	// Namespace, if set, leaves out other namespaces and the cluster-wide kinds.
	Namespace string
	// Slice, if set, leaves out the namespaces of other slices.
	Slice slice.Slice
	// Inputs identifies the files that were given, which all slices of a scan must share.
	Inputs string
	// Creators names the user that creates the objects owned by a kind, beside Kubernetes' own controllers.
	Creators map[schema.GroupKind]string
	// OwnerLabel is the label, of an object or else of its namespace, that names its team.
	OwnerLabel string
	WhatIf     whatif.WhatIf
	// Usage asks who uses each entry, which a WhatIf needs too.
	Usage bool
	// AllShares fills the report's Shares for every owner, and not only for cluster-wide ones.
	AllShares bool
	// Progress, if set, is called after each page, from one goroutine.
	Progress func(Progress)
	// Judged, if set, is called for each object that was listed, from one goroutine.
	Judged func(Judged)
}

// Progress says how far a scan has come.
type Progress struct {
	Kind, Kinds int
	Name        string
	Objects     int
}

type scanner struct {
	evaluator *preflight.Evaluator
	state     cluster.State
	options   Options
	report    *report.Report
	owners    *owners
	// running holds the owners that have a Pod, directly or through a ReplicaSet or a Job.
	running map[kinds.Identity]evidence
	lookups map[string]runningLookup
	claims  *claims.Index
	// verdicts is emptied for each page, so that memory doesn't grow with the cluster. Little is lost, since
	// replicas are listed together.
	verdicts *verdicts
	passes   []pass
	usage    *usage
	// hasFrozenList is known only in a what-if, and is about the lists as they are without it.
	hasFrozenList bool
	// without judges the same objects without the what-if, if there is one.
	without *scanner
}

// Run scans every object that the evaluator's policies match. With a what-if it judges each twice, to tell what the change does.
func Run(ctx context.Context, evaluator *preflight.Evaluator, options Options) (*report.Report, error) {
	s, err := start(ctx, evaluator, options)
	if err != nil {
		return nil, err
	}
	if options.WhatIf.IsSet() {
		options.WhatIf, options.Usage, options.Judged = whatif.WhatIf{}, false, nil
		if s.without, err = start(ctx, evaluator, options); err != nil {
			return nil, err
		}
	}
	if err := s.scanAll(ctx); err != nil {
		return nil, err
	}
	s.finish(ctx)
	if s.without != nil {
		s.without.finish(ctx)
		s.report.Contrast(s.without.report.Results, s.options.WhatIf.Outage)
		s.recordMasked()
	}
	s.report.Clean = s.cleanWorkloads(ctx)
	if options.Slice.Count > 0 {
		err = s.describePart()
	}
	return s.report, cmp.Or(err, ctx.Err())
}

// start does all that comes before the first object is listed.
func start(ctx context.Context, evaluator *preflight.Evaluator, options Options) (s *scanner, err error) {
	state := evaluator.Cache().State
	s = &scanner{
		evaluator: evaluator, state: state, options: options, report: evaluator.NewReport("scan"),
		owners: newOwners(state, evaluator.Catalog(), options.OwnerLabel), running: map[kinds.Identity]evidence{},
	}
	s.report.Basis.Namespace = options.Namespace
	if options.OwnerLabel == "" {
		s.report.OwnersUnknown = "the scan had an empty --owner-label"
	}
	evaluator.NameCluster(ctx, s.report, options.Cluster)
	s.learnCreators()
	if s.usage, err = s.assume(ctx); err != nil {
		return nil, err
	}
	s.passes = withWorkloads(s.evaluator.Targets(), s.evaluator.Workloads().Served(s.evaluator.Catalog()))
	s.recordScope(s.passes)
	s.lookups = s.findLookups()
	readsNamespaces := slices.ContainsFunc(evaluator.Policies(), (*policy.Policy).ReadsNamespace) || options.OwnerLabel != "" && options.Namespace == ""
	if state.About().Origin == cluster.OriginCluster && readsNamespaces {
		_, _ = evaluator.Cache().List(ctx, kinds.Namespaces, "") // One request in place of many. If it fails, each is asked for by name.
	}
	var gaps []report.Gap
	s.claims, gaps = claims.Read(ctx, s.evaluator)
	s.report.Record(gaps...)
	return s, nil
}

// finish rolls the findings up into the report.
func (s *scanner) finish(ctx context.Context) {
	s.requireNamespace(ctx)
	shares := s.owners.shares(ctx)
	s.excuseByOwners(ctx, shares)
	s.settleUnanswered(shares)
	for _, result := range resultsOf(shares, s.usage) {
		s.report.Results = append(s.report.Results, s.withTeam(ctx, result))
	}
	s.nameCauses()
	s.checkPlatform(ctx)
	sortResults(s.report.Results)
	for _, kind := range s.owners.unreadableKinds() {
		s.report.Record(report.Gap{Grade: report.LeftOut, About: report.AboutState, Stage: report.StagePolicy, What: kind, Reason: "owners of this kind couldn't be read, so findings stop at them"})
	}
	s.report.Usage, s.report.ObjectsByOwner = s.usage.rows(), s.countByTeam(ctx)
	s.report.Shares = slices.DeleteFunc(shares, func(share report.Share) bool {
		return len(share.Findings) == 0 || share.Top.Namespace != "" && !s.options.AllShares
	})
}

// assume gives the evaluator the lists and the time of the what-if, and starts counting who uses their entries.
func (s *scanner) assume(ctx context.Context) (*usage, error) {
	whatIf := s.options.WhatIf
	if !whatIf.IsSet() && !s.options.Usage {
		return newUsage(nil, nil), nil
	}
	if !whatIf.At.IsZero() && !whatIf.ChangesLists() && !s.options.Usage && !slices.ContainsFunc(s.evaluator.Policies(), mayReadLease) {
		s.evaluator, s.report.Basis.WhatIf = s.evaluator.With(cache.Changes{Time: whatIf.At}), whatIf.String()
		return newUsage(nil, nil), nil
	}
	lists, unread, err := published.ReadAll(ctx, s.evaluator.Cache(), s.evaluator.Places())
	for _, name := range slices.Sorted(maps.Keys(unread)) {
		err = errors.Join(err, unread[name])
	}
	if err != nil {
		return nil, err
	}
	asksOfLists := whatIf.ChangesLists() || s.options.Usage
	if len(lists) == 0 && asksOfLists {
		return nil, errors.New("there is no Allowlist or Denylist to ask about; give one with --mirror or -p")
	}
	var probed []string
	if asksOfLists {
		s.evaluator, probed = s.evaluator.WithUsageProbes()
	}
	if len(probed) == 0 && asksOfLists {
		s.report.Record(report.Gap{Grade: report.LeftOut, About: report.AboutStep, What: "the use of each entry", Reason: "it is known only for rendered rules, and none is in force"})
	}
	counted := newUsage(lists, probed)
	if !whatIf.IsSet() {
		return counted, nil
	}
	s.hasFrozenList = slices.ContainsFunc(lists, func(list published.List) bool {
		return list.Spec.Narrowed || !list.Spec.ValidUntil.After(s.evaluator.Cache().Time)
	})
	changes, gaps, err := whatIf.Changes(ctx, s.evaluator.Cache(), lists)
	if err != nil {
		return nil, err
	}
	s.evaluator, s.report.Basis.WhatIf = s.evaluator.With(changes), whatIf.String()
	s.report.Record(gaps...)
	return counted, nil
}

func mayReadLease(p *policy.Policy) bool {
	_, takesList := lint.TakesList(p.Definition)
	return takesList || lint.TakesConfigMap(p.Definition)
}

// scanAll evaluates one page while the next is fetched, whether of the same kind or of the next.
func (s *scanner) scanAll(ctx context.Context) error {
	// The buffer lets listAll send the marker that ends a pass, and request the next kind, while the pass's last page is
	// still being evaluated.
	passes, pages := s.passes, make(chan page, 1)
	go s.listAll(ctx, passes, pages)
	if len(passes) > 0 { // The cores would otherwise be idle until the first page comes.
		parallel.Each(passes[0].Policies(), (*policy.Policy).Compile)
	}
	listed := make([]int, len(passes))
	for page := range pages {
		p := passes[page.pass]
		if s.without != nil {
			s.without.follow(ctx, p.Resource, page, listed[page.pass])
		}
		if page.ends {
			s.endPass(p, listed[page.pass], page.err)
			continue
		}
		listed[page.pass] += len(page.objects)
		s.scanPage(ctx, p, page.objects)
		if s.options.Progress != nil {
			s.options.Progress(Progress{Kind: page.pass, Kinds: len(passes), Name: p.Resource.String(), Objects: s.report.Objects})
		}
	}
	return ctx.Err()
}

// follow takes a page that another scanner has listed. It copies the objects, since judging one changes it.
func (s *scanner) follow(ctx context.Context, resource kinds.Resource, listing page, listed int) {
	i := slices.IndexFunc(s.passes, func(p pass) bool { return p.Resource == resource })
	switch {
	case i < 0:
	case listing.ends:
		s.endPass(s.passes[i], listed, listing.err)
	default:
		objects := make([]runtime.Object, len(listing.objects))
		for j, object := range listing.objects {
			objects[j] = object.DeepCopyObject()
		}
		s.scanPage(ctx, s.passes[i], objects)
	}
}

// runLength is how many consecutive objects go to one core. Replicas are listed together, and a replica can reuse
// the verdict on another only if that one was evaluated before it, and not at the same time.
const runLength = 10

func (s *scanner) scanPage(ctx context.Context, p pass, objects []runtime.Object) {
	s.verdicts = &verdicts{}
	runs := parallel.Map(slices.Collect(slices.Chunk(objects, runLength)), func(run []runtime.Object) []outcome {
		outcomes := make([]outcome, len(run))
		for i, object := range run {
			outcomes[i] = s.evaluate(ctx, p, object)
		}
		return outcomes
	})
	for _, run := range runs {
		for _, outcome := range run {
			s.record(outcome)
		}
	}
}

// endPass records how the listing of a kind ended.
func (s *scanner) endPass(p pass, listed int, err error) {
	switch {
	case errors.Is(err, errClusterWide):
		s.report.Record(kindGap(report.LeftOut, p.Resource, err.Error()))
	case apierrors.IsNotFound(err) && listed == 0 && !s.clusterServes(p.Resource): // Only a candidate CRD defines the kind.
	case apierrors.IsForbidden(err) && !p.judged && !kinds.IsBuiltinGroup(p.Resource.Group): // No policy asks for the kind, and its running Pods were judged.
		gap := kindGap(report.LeftOut, p.Resource, "listing them isn't allowed, so the Pods that their templates would create were not judged")
		gap.About, gap.Stage = report.AboutState, report.StagePolicy
		s.report.Record(gap)
	case err != nil:
		s.report.Record(kindGap(report.NotChecked, p.Resource, err.Error()))
	case p.Resource.Namespaced || s.options.Slice.Has(""):
		s.owners.listed[p.Resource.GroupKind()] = true
	}
}

func (s *scanner) clusterServes(resource kinds.Resource) bool {
	return slices.ContainsFunc(s.state.About().Served, func(served kinds.Resource) bool { return served.GroupKind() == resource.GroupKind() })
}

func (s *scanner) record(outcome outcome) {
	if s.options.Judged != nil {
		s.options.Judged(outcome.judged())
	}
	s.owners.add(outcome)
	delete(s.running, identify(outcome.object)) // The object has been judged, so its Pods' evidence isn't needed again.
	if outcome.evaluated {
		s.report.Objects++
	}
	s.report.Record(outcome.gaps...)
	if parent := s.owners.resolve(outcome.owner, outcome.object.Namespace); parent != nil && outcome.running {
		s.running[identify(*parent)] = s.running[identify(*parent)].with(outcome.evidence)
	}
}
