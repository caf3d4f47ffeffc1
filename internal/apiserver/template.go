package apiserver

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	daemon "k8s.io/kubernetes/pkg/controller/daemon/util"

	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/workload"
	"github.com/vapmirror/vapmirror/internal/report"
)

// templateOf returns a workload's Pod template, or nil. A custom kind's template may be partial, and completed by its
// operator. A Pod built from that would be refused for what it lacks, so it is recorded as a gap and gives nil.
func (r *request) templateOf(owner cache.Object, kind workload.Kind) *corev1.PodTemplateSpec {
	template, err := kind.TemplateOf(owner)
	leaveOut := func(reason string) {
		object := report.Object{Kind: kind.Kind, Namespace: owner.GetNamespace(), Name: owner.GetName()}
		r.gaps = append(r.gaps, report.Gap{Grade: report.LeftOut, About: report.AboutStep, What: "the Pod of " + object.String(), Namespace: object.Namespace, Reason: reason})
	}
	lacksImage := func(c corev1.Container) bool { return strings.TrimSpace(c.Image) == "" }
	switch {
	case err != nil && kind.Creates != "": // Its controller is known to read the template as we do.
		r.add(report.Finding{Stage: report.StageDecode, Severity: report.SeverityDeny, Message: err.Error()})
	case err != nil:
		leaveOut(err.Error())
	case template == nil || !kind.Custom:
		return template
	case len(template.Spec.Containers) == 0 && kind.Creates != "": // The template only adds labels to that of a workloadRef.
	case len(template.Spec.Containers) == 0 || slices.ContainsFunc(slices.Concat(template.Spec.InitContainers, template.Spec.Containers), lacksImage):
		leaveOut("its template lacks a container or an image, which its operator would have to add")
	default:
		return template
	}
	return nil
}

// podOf builds the Pod that a workload's controller would create, in as much detail as matters to policies and
// validation.
func podOf(owner cache.Object, kind workload.Kind, template *corev1.PodTemplateSpec) *corev1.Pod {
	ownerName, labels := owner.GetName(), map[string]string{}
	pod := &corev1.Pod{Spec: *template.Spec.DeepCopy()}
	switch owner := owner.(type) {
	case *appsv1.Deployment:
		ownerName, labels[appsv1.DefaultDeploymentUniqueLabelKey] = ownerName+"-hash", "hash"
	case *batchv1.CronJob:
		ownerName += "-30000000" // The scheduled time, in minutes since 1970.
		labels[batchv1.JobNameLabel] = ownerName
	case *appsv1.DaemonSet:
		daemon.AddOrUpdateDaemonPodTolerations(&pod.Spec)
		pod.Spec.Affinity = daemon.ReplaceDaemonSetPodNodeNameNodeAffinity(pod.Spec.Affinity, "some-node")
	case *appsv1.StatefulSet:
		pod.Name = ownerName + "-0"
		pod.Spec.Hostname = pod.Name
		pod.Spec.Subdomain = owner.Spec.ServiceName
		labels[appsv1.StatefulSetPodNameLabel] = pod.Name
		for _, claim := range owner.Spec.VolumeClaimTemplates {
			source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name + "-" + pod.Name}}
			pod.Spec.Volumes = slices.DeleteFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == claim.Name })
			pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: claim.Name, VolumeSource: source})
		}
	}
	if kind.Group == workload.Rollout.Group && kind.Kind == workload.Rollout.Kind {
		ownerName, labels[workload.RolloutHashLabel] = ownerName+"-hash", "hash"
	}
	maps.Copy(labels, template.Labels)
	pod.Namespace, pod.GenerateName = owner.GetNamespace(), ownerName+"-"
	pod.Labels, pod.Annotations = labels, maps.Clone(template.Annotations)
	creator := kind.PodOwner()
	apiVersion := owner.GetObjectKind().GroupVersionKind().GroupVersion().String()
	if !creator.Custom {
		apiVersion = kinds.V1(creator.Group, creator.Kind).APIVersion()
	}
	// An owner whose kind has no schema skipped validation, and so was given no UID.
	pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: apiVersion, Kind: creator.Kind, Name: ownerName, UID: cmp.Or(owner.GetUID(), "some-uid"), Controller: new(true)}}
	return pod
}
