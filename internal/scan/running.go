package scan

import (
	"context"
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/utils/ptr"

	"github.com/vapmirror/vapmirror/internal/apiserver"
	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/workload"
	"github.com/vapmirror/vapmirror/internal/report"
	"github.com/vapmirror/vapmirror/internal/util/jsonerr"
)

var revisions = kinds.V1("apps", "ControllerRevision")

// runner is a Pod, or a workload whose template gives Pods, that is ready to be looked up.
type runner struct {
	object cache.Object
	// kind is what a finding counts it as.
	kind string
}

// whatRuns returns the Pod or the templates that a lookup must be asked about again, since replaying the object as its
// creator would miss their keys. A template whose images its running Pods have is skipped, as those Pods are judged.
// If the object is a Pod, it may be rewound.
func (s *scanner) whatRuns(ctx context.Context, resource kinds.Resource, object runtime.Object, creator user.Info, ofPods evidence) (runners []runner, gaps []report.Gap) {
	if len(s.lookups) == 0 {
		return nil, nil
	}
	mayBeExempt := creator.GetName() != apiserver.User("").GetName()
	if pod, isPod := object.(*corev1.Pod); isPod {
		ephemeral := liveEphemeralContainers(pod)
		if !mayBeExempt && len(ephemeral) == 0 {
			return nil, nil
		}
		Rewind(pod, pod, resource, s.evaluator.Cache().Time)
		own := asAnyReplica(*pod)
		own.Spec.EphemeralContainers = ephemeral
		return []runner{{own, resource.Kind}}, nil
	}
	add := func(own cache.Object, kind string) {
		Rewind(own, own, resource, s.evaluator.Cache().Time)
		runners = append(runners, runner{own, kind})
	}
	isShown := func(template *corev1.PodTemplateSpec) bool { return ofPods.has(containersOf(&template.Spec)...) }
	if template := workload.Template(object); template != nil && mayBeExempt && !hasEnded(object) && !isShown(template) {
		if own, err := cache.AsObject(object.DeepCopyObject(), nil); err == nil {
			add(own, resource.Kind)
		}
	}
	if set, isSet := object.(*appsv1.StatefulSet); isSet {
		switch earlier, err := s.heldBack(ctx, set); {
		case err != nil:
			what := "the earlier template of StatefulSet " + set.Namespace + "/" + set.Name
			gaps = append(gaps, report.Gap{Grade: report.LeftOut, About: report.AboutStep, What: what, Namespace: set.Namespace, Reason: "only its Pods were judged: " + err.Error()})
		case earlier != nil && !isShown(&earlier.Spec.Template):
			add(earlier, revisions.Kind)
		}
	}
	return runners, gaps
}

// networkStatus are the annotations in which network plugins record what they gave one Pod.
var networkStatus = []string{
	"cni.projectcalico.org/containerID", "cni.projectcalico.org/podIP", "cni.projectcalico.org/podIPs",
	"k8s.v1.cni.cncf.io/network-status", "k8s.v1.cni.cncf.io/networks-status", "k8s.ovn.org/pod-networks", "vpc.amazonaws.com/pod-eni",
}

// asAnyReplica returns a copy of a Pod without what would tell it from its replicas, so that one answer serves them all.
// A lookup of images reads every annotation, since some of them choose an injected image.
func asAnyReplica(pod corev1.Pod) *corev1.Pod {
	if owner := ownerOf(&pod); owner != nil {
		pod.Name, pod.Annotations = owner.Name+"-", maps.Clone(pod.Annotations)
		maps.DeleteFunc(pod.Annotations, func(name, _ string) bool { return slices.Contains(networkStatus, name) })
	}
	return &pod
}

func liveEphemeralContainers(pod *corev1.Pod) []corev1.EphemeralContainer {
	return slices.DeleteFunc(slices.Clone(pod.Spec.EphemeralContainers), func(c corev1.EphemeralContainer) bool {
		return slices.ContainsFunc(pod.Status.EphemeralContainerStatuses, func(status corev1.ContainerStatus) bool {
			return status.Name == c.Name && status.State.Terminated != nil
		})
	})
}

// heldBack returns a StatefulSet with the earlier template from which its controller makes the Pods below its
// partition, or nil if it has none. Those Pods come back even if none of them exists just now.
func (s *scanner) heldBack(ctx context.Context, set *appsv1.StatefulSet) (earlier *appsv1.StatefulSet, err error) {
	rolling, current := set.Spec.UpdateStrategy.RollingUpdate, set.Status.CurrentRevision
	if rolling == nil || ptr.Deref(rolling.Partition, 0) == 0 || ptr.Deref(set.Spec.Replicas, 1) == 0 || current == "" || current == set.Status.UpdateRevision {
		return nil, nil //nolint:nilnil // Absence is an answer.
	}
	stored, err := s.evaluator.Cache().Stored(ctx, revisions, set.Namespace, current)
	if err != nil {
		return nil, err
	}
	revision, found := stored.(*appsv1.ControllerRevision)
	if !found {
		return nil, fmt.Errorf("the state lacks its ControllerRevision %s", current)
	}
	var patch appsv1.StatefulSet // A revision is a patch that replaces the whole template.
	if err := jsonerr.Unmarshal(revision.Data.Raw, &patch); err != nil {
		return nil, fmt.Errorf("its ControllerRevision %s: %w", current, err)
	}
	earlier = set.DeepCopy()
	earlier.Spec.Template = patch.Spec.Template
	return earlier, nil
}
