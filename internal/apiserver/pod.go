package apiserver

import (
	"cmp"
	"context"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/registry/rest"
	podregistry "k8s.io/kubernetes/pkg/registry/core/pod"

	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/apiserver/codec"
	"github.com/vapmirror/vapmirror/internal/apiserver/plugins"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/input/workload"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/rule/expr"
	"github.com/vapmirror/vapmirror/internal/util/panics"
)

// SubmitPod returns the answer to the Pod that would be created from a submitted workload's template. A quota refuses
// the Pod only if it wouldn't fit even with nothing else using the quota, since usage changes during a rollout.
func (e *Evaluator) SubmitPod(ctx context.Context, owner Outcome, kind workload.Kind) Answer {
	unknown := unknownInPod(owner.unknown, kind)
	submit := func(object cache.Object) Answer {
		r, built := e.podRequest(ctx, object, kind)
		if built {
			r.findFields, r.rendered = true, owner.rendered
			r.secrets = owner.secrets
			r.noteUnknown(unknown)
			r.admit(plugins.Request{AssumeMissing: true, EmptyQuota: true})
		}
		return r.finish()
	}
	answer := undecidedOnPanic(func() Answer { return submit(owner.Object) })
	if len(unknown) > 0 {
		other := answer
		if owner.alternative != nil {
			other = undecidedOnPanic(func() Answer { return submit(owner.alternative) })
		}
		answer.leaveOutUnknown(unknown, other.Findings, false)
	}
	return answer
}

// undecidedOnPanic returns the answer that work gives, or an undecided one if it panics.
func undecidedOnPanic(work func() Answer) (answer Answer) {
	if err := panics.Catch(func() { answer = work() }); err != nil {
		return undecided(cannotEvaluate(err))
	}
	return answer
}

func undecided(err error) Answer {
	return Answer{Findings: []report.Finding{{Stage: report.StageInput, Severity: report.SeverityError, Message: err.Error()}}}
}

// unknownInPod returns those of a workload's unknown values that end up in its Pod, with their paths in the Pod.
func unknownInPod(unknown []manifest.Unknown, kind workload.Kind) (inPod []manifest.Unknown) {
	template := strings.Split(kind.Template, ".")
	for _, u := range unknown {
		switch path := expr.Path(u.Path); {
		case path.HasPrefix(template...) && len(path) > len(template):
			inPod = append(inPod, manifest.Unknown{Path: path[len(template):], Cause: u.Cause})
		case path.Overlaps(template):
			inPod = append(inPod, manifest.Unknown{Path: []string{"spec"}, Cause: u.Cause}, manifest.Unknown{Path: []string{"metadata"}, Cause: u.Cause})
		case slices.Contains([]string{"metadata.name", "metadata.namespace"}, path.Field()):
			inPod = append(inPod, u)
		}
	}
	return inPod
}

// ReplayPod returns what the policies would say of the Pods that a stored workload would create. Each Pod first goes
// through the mutating plugins and policies, as far as the user may read what they need. It isn't validated. operator,
// if it is set, is the user that creates the Pods of a custom kind.
func (e *Evaluator) ReplayPod(ctx context.Context, resource kinds.Resource, object runtime.Object, operator string) (answer Answer) {
	owner, err := e.cache.Normalize(ctx, resource, object)
	if err != nil {
		return undecided(err)
	}
	for _, kind := range e.workloads.Find(resource.GroupKind()) {
		kind.Operator = cmp.Or(operator, kind.Operator)
		own := undecidedOnPanic(func() Answer { return e.replayPod(ctx, owner, kind) })
		answer.Findings = append(answer.Findings, own.Findings...)
		answer.Gaps = append(answer.Gaps, own.Gaps...)
		answer.Traces = append(answer.Traces, own.Traces...)
	}
	return answer
}

func (e *Evaluator) replayPod(ctx context.Context, owner cache.Object, kind workload.Kind) Answer {
	mutated, built := e.podRequest(ctx, owner, kind)
	if !built {
		return mutated.finish()
	}
	r := e.newRequest(ctx, mutated.user)
	r.gaps = slices.Clone(mutated.gaps)
	mutated.simulateMutation()
	r.inheritFaults(mutated)
	r.resource, r.codec, r.namespace, r.object = mutated.resource, mutated.codec, mutated.namespace, mutated.object
	r.generateName()
	rest.FillObjectMetaSystemFields(r.metadata())
	r.metadata().SetCreationTimestamp(metav1.NewTime(e.cache.Time))
	podregistry.Strategy.PrepareForCreate(r.ctx, r.object)
	r.judge(r.resource, e.policiesFor(r.resource, r.operation()))
	return r.finish()
}

// podRequest returns the request that a workload's controller would make. If there is no Pod to send,
// the request holds only the reason.
func (e *Evaluator) podRequest(ctx context.Context, owner cache.Object, kind workload.Kind) (r *request, built bool) {
	r = e.newRequest(ctx, User(kind.PodOwner().Username()))
	template := r.templateOf(owner, kind)
	if template == nil {
		return r, false
	}
	pod := podOf(owner, kind, template)
	pod.Namespace = cmp.Or(pod.Namespace, e.defaultNamespace) // A custom kind may be cluster-wide.
	r.resource, r.codec, r.namespace = kinds.Pods, codec.Builtin(), pod.Namespace
	r.codec.Default(pod)
	r.object, _ = r.codec.ToHub(pod) // A Pod always converts.
	return r, true
}
