package scan

import (
	"context"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"

	"github.com/vapmirror/vapmirror/internal/apiserver"
	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/apiserver/policy"
	"github.com/vapmirror/vapmirror/internal/explain"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/lookup"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
	"github.com/vapmirror/vapmirror/internal/rule/lint"
	"github.com/vapmirror/vapmirror/internal/util/memo"
)

// A lookup lets controllers create what it would refuse of anyone else, so that workloads go on healing. Asking only
// what the server would refuse therefore misses an earlier template that still runs, and all that a webhook injects.
// This file asks each lookup again, as if an administrator created the object.

// runningLookup is a rendered lookup that is asked of what runs.
type runningLookup struct {
	*apiserver.Evaluator
	*explain.OwnerExcuses
	Policy   *policy.Policy
	rendered *lookup.Policy
	targets  map[schema.GroupKind]apiserver.Target
	// approves says that the lookup's approval can be judged on a Pod, since its expression means the same there as
	// on the workload.
	approves bool
}

// verdicts holds the lookups' answers, so that a workload's replicas are judged once.
type verdicts = memo.Map[policy.Likeness, apiserver.Answer]

// findLookups returns, by name, the lookups that can judge what runs, and records those that can't.
func (s *scanner) findLookups() map[string]runningLookup {
	lookups := map[string]runningLookup{}
	record := func(grade report.Grade, p *policy.Policy, reason string) {
		s.report.Record(report.Gap{Grade: grade, About: report.AboutStep, What: "the Pods that " + p.Definition.Name + " exempts", Reason: reason})
	}
	for _, p := range s.evaluator.Policies() {
		if _, matches := p.MayMatch(s.evaluator.Catalog(), kinds.Pods, admission.Create); !matches {
			continue
		}
		rendered := lookup.Read(p.Definition)
		if rendered == nil {
			_, takesList := lint.TakesList(p.Definition)
			if lookup.Is(p.Definition) {
				record(report.NotChecked, p, "the policy was edited, or rendered by a later release; render it again with this one")
			} else if takesList && p.Reads(expr.Path{"request", "userInfo"}) {
				record(report.LeftOut, p, "they are looked up only for a rendered rule")
			}
			continue
		}
		if slices.Contains(rendered.Causes, "") {
			record(report.LeftOut, p, "their keys were looked up, but a validation that was added to the rendered policy wasn't asked")
		}
		if slices.ContainsFunc(p.Definition.Spec.MatchConditions, mayDifferForPods) {
			record(report.LeftOut, p, "a condition of the rule reads the object or its kind, and may skip a Pod whose workload it covers")
		}
		keys, approval := rendered.HoldsForPods()
		if !keys {
			record(report.LeftOut, p, "its keys depend on a workload's own metadata or its requester, which a Pod doesn't inherit")
			continue
		}
		if !approval {
			record(report.LeftOut, p, "their keys were looked up but not approved, since the expression reads a workload's own metadata or its requester")
		}
		l := runningLookup{
			Evaluator: s.evaluator.Only(p), OwnerExcuses: s.evaluator.OwnerExcuses(p), Policy: p,
			rendered: rendered, targets: map[schema.GroupKind]apiserver.Target{}, approves: approval,
		}
		for _, target := range l.Targets() {
			l.targets[target.Resource.GroupKind()] = target
		}
		lookups[p.Definition.Name] = l
	}
	return lookups
}

func mayDifferForPods(condition admissionv1.MatchCondition) bool {
	return lookup.IsOwnCondition(condition) && !lookup.ReadsOnlyWhoAndWhere(condition.Expression)
}

// lookUp returns what the lookups say of an object that runs. name is the object's own, and the object is left as it is.
func (s *scanner) lookUp(ctx context.Context, resource kinds.Resource, object cache.Object, name string) (answer apiserver.Answer) {
	for _, l := range s.lookups {
		target, matches := l.targets[resource.GroupKind()]
		if !matches {
			continue
		}
		replay := func() (apiserver.Answer, error) {
			return l.Replay(ctx, target, object.DeepCopyObject(), apiserver.User("")), nil
		}
		var own apiserver.Answer
		if likeness, known := l.Policy.LikenessOf(resource, object); known {
			own, _ = s.verdicts.Get(likeness, replay)
		} else {
			own, _ = replay()
		}
		answer.Gaps = append(answer.Gaps, own.Gaps...)
		for _, finding := range own.Findings {
			if finding.Stage == report.StagePolicy && !l.concerns(finding) {
				continue
			}
			if finding.Stage == report.StagePolicy {
				finding.Running = true
				l.Excuse(ctx, &finding, []kinds.Identity{{Kind: resource.GroupKind(), Namespace: object.GetNamespace(), Name: name}})
			}
			answer.Findings = append(answer.Findings, finding)
		}
	}
	return answer
}

// concerns is false for a refusal that is about the request that we made up, and not about what runs.
func (l runningLookup) concerns(finding report.Finding) bool {
	if finding.Validation == nil {
		return true
	}
	cause := l.rendered.Cause(finding.Validation)
	return cause != "" && cause != lookup.Unproven && (cause != lookup.Unapproved || l.approves)
}

// answers is false for a finding that says nothing of a key: the list is frozen or of another match, or an expression failed.
func (l runningLookup) answers(finding report.Finding) bool {
	if finding.Validation == nil || finding.Subject == "" {
		return false
	}
	cause := l.rendered.Cause(finding.Validation)
	return cause != lookup.Unconfirmed && cause != lookup.Mismatched
}
