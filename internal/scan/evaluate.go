package scan

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/vapmirror/vapmirror/internal/apiserver"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/workload"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/util/panics"
)

// outcome is all that is kept of one stored object.
type outcome struct {
	object report.Object
	owner  *metav1.OwnerReference
	team   string
	// evaluated says that the object counts in the report's total.
	evaluated bool
	// running says that the object is a live Pod, or has one.
	running  bool
	evidence evidence
	findings []report.Finding
	gaps     []report.Gap
}

func (s *scanner) evaluate(ctx context.Context, p pass, object runtime.Object) outcome {
	metadata, err := meta.Accessor(object)
	if err != nil {
		return outcome{findings: []report.Finding{undecided(err)}}
	}
	result := outcome{
		object: report.Object{APIVersion: p.Resource.APIVersion(), Kind: p.Resource.Kind, Namespace: metadata.GetNamespace(), Name: metadata.GetName()},
		owner:  ownerOf(metadata), team: metadata.GetLabels()[s.options.OwnerLabel],
	}
	if err := panics.Catch(func() { result = s.judge(ctx, p, object, metadata, result) }); err != nil {
		finding := undecided(err)
		finding.Objects = map[string]int{p.Resource.Kind: 1}
		result.evaluated, result.findings = true, []report.Finding{finding}
	}
	return result
}

func undecided(err error) report.Finding {
	return report.Finding{Stage: report.StageInput, Severity: report.SeverityError, Message: err.Error()}
}

// judge completes an outcome that so far only names its object.
func (s *scanner) judge(ctx context.Context, p pass, object runtime.Object, metadata metav1.Object, result outcome) outcome {
	if workload.IsRetired(object) {
		return result
	}
	ofPods, hasPods := s.running[identify(result.object)]
	result.running = hasPods || p.Resource == kinds.Pods
	if result.running && result.owner != nil {
		result.evidence = ofPods.forOwner(object)
	}
	note := func(kind string, answer apiserver.Answer) {
		result.gaps = append(result.gaps, answer.Gaps...)
		for _, finding := range answer.Findings {
			finding.Objects = map[string]int{kind: 1}
			result.findings = append(result.findings, finding)
		}
	}
	result.evaluated = p.judged
	if p.forPods && willCreatePods(object, result.owner, result.running) && (!hasPods || !ofPods.showsCurrent(object, s.evaluator.Workloads())) {
		result.evaluated = p.judged || !result.running
		note(nextPodOf(p.Resource, result.running), s.evaluator.ReplayPod(ctx, p.Resource, object.DeepCopyObject(), s.options.Creators[p.Resource.GroupKind()]))
	}
	if !p.judged {
		return result
	}
	note(p.Resource.Kind, apiserver.Answer{Findings: s.claims.Shared(identify(result.object))})
	creator := s.creatorOf(metadata)
	running, gaps := s.whatRuns(ctx, p.Resource, object, creator, ofPods)
	result.gaps = append(result.gaps, gaps...)
	Rewind(object, metadata, p.Resource, s.evaluator.Cache().Time)
	note(p.Resource.Kind, s.evaluator.Replay(ctx, p.Target, object, creator))
	for _, r := range running {
		answer := s.lookUp(ctx, p.Resource, r.object, result.object.Name)
		answer.Findings = slices.DeleteFunc(answer.Findings, func(f report.Finding) bool { return slices.ContainsFunc(result.findings, f.Same) })
		note(r.kind, answer)
	}
	return result
}
