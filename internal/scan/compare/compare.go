// Package compare sets a scan's verdicts under imported policies beside those that Kyverno or Gatekeeper has recorded.
package compare

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/scan"
)

// The results that an engine records, and none for an object that has no result.
const (
	pass    = "pass"
	skip    = "skip"
	warn    = "warn" // Kyverno's word for a failure of a policy that isn't scored.
	fail    = "fail"
	errored = "error"
	none    = "none"
)

// record is what an engine says of one object under one rule.
type record struct {
	object          report.Object
	uid             types.UID
	result, message string
}

func (r record) fails() bool { return r.result == fail || r.result == warn }

// Comparer compares each object as the scan judges it, so that the scan needn't keep its verdicts.
type Comparer struct {
	state     cluster.State
	namespace string
	rules     []*rule
	gaps      []report.Gap
	result    report.Comparison
}

// Start reads what the engines have recorded for the evaluator's imported policies, in one namespace or, for "", in all.
func Start(ctx context.Context, evaluator *preflight.Evaluator, namespace string) *Comparer {
	c := &Comparer{state: evaluator.Cache().State, namespace: namespace, result: report.Comparison{Differences: []report.Difference{}}}
	c.findRules(evaluator)
	c.readReports(ctx)
	c.findUnimportedConstraints(ctx)
	for _, r := range c.rules {
		if r.source.kind.Group == gatekeeperGroup {
			r.unusable = c.readConstraint(ctx, r)
		}
	}
	return c
}

// Add compares one object under each rule.
func (c *Comparer) Add(judged scan.Judged) {
	id := identify(judged.Object)
	for _, r := range c.rules {
		theirs, recorded := r.records[id]
		delete(r.records, id)
		if r.unusable != "" || !recorded && (judged.Retired || !r.kinds[id.Kind]) {
			continue
		}
		if !recorded {
			theirs = record{object: judged.Object, result: r.unlisted(judged.Created)}
		}
		c.compare(r, judged, theirs)
	}
}

func (c *Comparer) compare(r *rule, judged scan.Judged, theirs record) {
	failure, refused := r.failure(judged.Findings)
	switch {
	case judged.Retired:
		r.miss(retired, judged.Object)
	case judged.Undecided:
		r.miss(undecided, judged.Object)
	case theirs.uid != "" && judged.UID != "" && theirs.uid != judged.UID:
		r.miss(replaced, judged.Object)
	case theirs.result == none && r.truncated: // The status has its own gap.
	case theirs.result == none && !r.audited.IsZero():
		r.miss(tooNew, judged.Object)
	case theirs.result == none && !refused:
		r.miss(unreported, judged.Object)
	case theirs.result == errored && refused:
		r.miss(engineError, judged.Object)
	case theirs.result != errored && refused == theirs.fails():
		c.result.Agreed++
	case refused:
		c.differ(r, theirs, true, failure.Message)
	default:
		c.differ(r, theirs, false, theirs.message)
	}
}

func (c *Comparer) differ(r *rule, theirs record, refused bool, message string) {
	c.result.Differences = append(c.result.Differences, report.Difference{
		Object: theirs.object, Source: r.source.String(), Rule: r.name, Refused: refused, Engine: theirs.result, Message: message,
	})
}

// Finish adds the comparison to the scan's report, and what couldn't be compared to its coverage.
func (c *Comparer) Finish(result *report.Report) {
	for _, r := range c.rules {
		for _, id := range slices.Collect(maps.Keys(r.records)) {
			c.settleUnscanned(r, id)
		}
		result.Record(r.gaps()...)
	}
	slices.SortFunc(c.result.Differences, func(a, b report.Difference) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name),
			cmp.Compare(a.APIVersion, b.APIVersion), cmp.Compare(a.Source, b.Source), cmp.Compare(a.Rule, b.Rule))
	})
	result.Record(c.gaps...)
	result.Comparison = &c.result
}

// settleUnscanned accounts for a record of an object that the scan didn't meet.
func (c *Comparer) settleUnscanned(r *rule, id kinds.Identity) {
	switch theirs := r.records[id]; {
	case r.unusable != "":
	case !r.kinds[id.Kind] && (theirs.fails() || theirs.result == errored): // The imported policy would admit it unseen.
		c.differ(r, theirs, false, theirs.message)
	case !r.kinds[id.Kind]:
		r.miss(otherKind, theirs.object)
	case c.state.About().Complete():
		r.miss(gone, theirs.object)
	default:
		r.miss(notExported, theirs.object)
	}
}

// note keeps an engine's record. Of several for one object, the worst counts.
func (c *Comparer) note(r *rule, added record) {
	if c.namespace != "" && added.object.Namespace != c.namespace {
		return
	}
	order, id := []string{skip, pass, errored, warn, fail}, identify(added.object)
	if earlier, found := r.records[id]; !found || slices.Index(order, added.result) > slices.Index(order, earlier.result) {
		r.records[id] = added
	}
}

// resourceOf returns the resource under which the state holds a kind.
func (c *Comparer) resourceOf(kind schema.GroupKind) (kinds.Resource, bool) {
	about := c.state.About()
	for _, resource := range slices.Concat(about.Served, about.Present) {
		if resource.GroupKind() == kind {
			return resource, true
		}
	}
	return kinds.Resource{}, false
}

// unlisted returns the engine's result for an object that it doesn't name. Gatekeeper names only those that fail.
func (r *rule) unlisted(created time.Time) string {
	if r.audited.IsZero() || r.truncated || !created.Before(r.audited) {
		return none
	}
	return pass
}

func identify(object report.Object) kinds.Identity {
	return kinds.Identity{Kind: schema.FromAPIVersionAndKind(object.APIVersion, object.Kind).GroupKind(), Namespace: object.Namespace, Name: object.Name}
}
