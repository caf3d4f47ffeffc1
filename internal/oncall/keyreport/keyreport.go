// Package keyreport is the report of the explain command: key by key, what a cluster's lookups make of an object.
// Verdicts come from the installed policies themselves. The lists are read only to name the entry behind each.
package keyreport

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/apiserver"
	"github.com/vapmirror/vapmirror/internal/check"
	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/oncall"
	"github.com/vapmirror/vapmirror/internal/preflight"
	"github.com/vapmirror/vapmirror/internal/preflight/published"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/scan"
	"github.com/vapmirror/vapmirror/internal/util/memo"
)

// Explanation is the outcome of one run.
type Explanation struct {
	// Time is what leases are compared with, on the API server's clock.
	Time     time.Time       `json:"time"`
	Objects  []Object        `json:"objects"`
	Coverage report.Coverage `json:"coverage"`
	// ExitCode is that of check for the same verdicts.
	ExitCode int `json:"-"`
}

// Object is the verdict on one object. Its findings are those that are about no key.
type Object struct {
	report.Result
	// Stored says that the object was read from the cluster, and judged as if it were created now.
	Stored  bool     `json:"stored,omitempty"`
	Lookups []Lookup `json:"lookups"`
	// AskedKeys took the place of the stored object's own keys. If there are none, Next says how to ask about some.
	AskedKeys []string     `json:"askedKeys,omitempty"`
	Next      *oncall.Step `json:"next,omitempty"`
}

// Explainer explains the verdicts that one cluster would give one user.
type Explainer struct {
	evaluator *preflight.Evaluator
	user      user.Info
	commands  oncall.Commands
	lists     memo.Map[published.Place, *published.List]
	question  Question
	mirrors   memo.Map[string, *v1alpha1.InventoryMirror]
}

// New reads the installed rules. The namespace is that of a manifest which names none.
func New(ctx context.Context, state cluster.State, who user.Info, namespace string, commands oncall.Commands, question Question) (*Explainer, error) {
	evaluator, err := preflight.New(ctx, preflight.Options{State: state, Namespace: namespace, Scope: question.scope, Tracing: question.Tracing})
	if err != nil {
		return nil, err
	}
	// A missing list is reported with each lookup that needs it.
	return &Explainer{evaluator: evaluator.ExpectMissingLists().WithKeyProbes(), user: who, commands: commands, question: question}, nil
}

// Manifests explains what would happen if the user applied them.
func (e *Explainer) Manifests(ctx context.Context, documents []*manifest.Document) (*Explanation, error) {
	result, err := check.Run(ctx, e.evaluator, &manifest.Input{Documents: documents}, check.Options{User: e.user})
	if err != nil {
		return nil, err
	}
	return e.explain(ctx, result, false), nil
}

// Stored explains what would happen if the user created the object now. Every key is then looked up, as in a rollout.
func (e *Explainer) Stored(ctx context.Context, target oncall.Target) (*Explanation, error) {
	resource, judge := target.Resource, apiserver.Target{}
	if served, found := e.evaluator.Catalog().Find(resource.GVK()); found {
		resource = served
	}
	for _, each := range e.evaluator.Targets() {
		if each.Resource.Storage() == resource.Storage() {
			resource, judge = each.Resource, each
		}
	}
	cache := e.evaluator.Cache()
	object, err := cache.Stored(ctx, resource, target.Namespace, target.Name)
	if err != nil {
		return nil, err
	}
	if object == nil {
		return nil, fmt.Errorf("%s doesn't exist; if its creation was refused, explain its manifest", target)
	}

	pods := e.evaluator.ReplayPod(ctx, resource, object.DeepCopyObject(), "")
	var own apiserver.Answer
	if len(judge.Policies()) > 0 {
		scan.Rewind(object, object, resource, cache.Time)
		own = e.evaluator.Replay(ctx, judge, object, e.user)
	} else {
		own.Traces = e.evaluator.TraceUnjudged(ctx, resource, object, e.user)
	}
	traces := report.WithPodTraces(own.Traces, pods.Traces, pods.Findings)
	for _, finding := range pods.Findings {
		finding.Objects = map[string]int{podKind: 1}
		own.Findings = report.AppendNew(own.Findings, finding)
	}
	result := e.evaluator.NewReport("explain")
	result.Record(slices.Concat(own.Gaps, pods.Gaps)...)
	result.Results = []report.Result{{
		Object:  report.Object{APIVersion: resource.APIVersion(), Kind: resource.Kind, Namespace: target.Namespace, Name: target.Name},
		Verdict: report.VerdictOf(own.Findings), Findings: own.Findings, Traces: slices.Concat(traces, e.evaluator.UnboundTraces()),
	}}
	explanation := e.explain(ctx, result, true)
	explained := &explanation.Objects[0]
	explained.AskedKeys = e.question.Keys
	if len(e.question.Keys) == 0 {
		explained.Next = e.askAboutKey(*explained)
	}
	return explanation, cmp.Or(ctx.Err(), e.question.requireAsked(*explained, target))
}

const podKind = "Pod"

// isAboutPods reports whether a finding is about the Pods that a workload would create, and not about the workload.
func isAboutPods(finding report.Finding) bool { return finding.Objects[podKind] > 0 }

func (e *Explainer) explain(ctx context.Context, r *report.Report, stored bool) *Explanation {
	explanation := &Explanation{Time: r.Basis.Time}
	for _, result := range r.Results {
		object := Object{Result: result, Stored: stored}
		object.Lookups, object.Findings = e.lookups(ctx, result, r)
		explanation.Objects = append(explanation.Objects, object)
	}
	if !e.evaluator.HasRules() {
		r.Record(report.Gap{Grade: report.NotChecked, About: report.AboutPolicy, What: "rules", Reason: "none with a binding is installed"})
	}
	explanation.Coverage, explanation.ExitCode = r.Coverage(), r.ExitCode()
	// These gaps are about flags of check. No lookup depends on them.
	explanation.Coverage.LeftOut = slices.DeleteFunc(explanation.Coverage.LeftOut, func(gap report.Gap) bool {
		return gap.Reason == preflight.NoPolicies.Reason || gap.What == "references"
	})
	return explanation
}
