package requester

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/internal/input/workload"
)

type (
	object  = unstructured.Unstructured
	objects []*object
)

const injected = "sidecar.istio.io/proxyImage"

// read returns the objects of the episode, each owner before what it owns.
func (t *tenant) read(ctx context.Context) (all objects, err error) {
	var wanted []schema.GroupKind
	if t.kind.Kind != "" {
		wanted = slices.Compact([]schema.GroupKind{t.kind.GroupKind(), t.kind.PodOwner().GroupKind()})
	}
	if t.kind == workload.StatefulSet || t.kind == workload.DaemonSet {
		wanted = append(wanted, schema.GroupKind{Group: "apps", Kind: "ControllerRevision"})
	}
	for _, kind := range append(wanted, schema.GroupKind{Kind: "Pod"}) {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(schema.GroupVersionKind{Group: kind.Group, Version: "v1", Kind: kind.Kind + "List"})
		if err := t.List(ctx, list, client.InNamespace(t.namespace)); err != nil {
			return nil, err
		}
		for i := range list.Items {
			all = append(all, &list.Items[i])
		}
	}
	return all, nil
}

func (all objects) of(kinds ...string) objects {
	return slices.DeleteFunc(slices.Clone(all), func(o *object) bool { return !slices.Contains(kinds, o.GetKind()) })
}

func (all objects) ownedBy(uid types.UID) objects {
	return slices.DeleteFunc(slices.Clone(all), func(o *object) bool { return ownerOf(o) != uid || o.GetDeletionTimestamp() != nil })
}

func (all objects) version() (versions string) {
	for _, o := range all {
		versions += " " + o.GetResourceVersion()
	}
	return versions
}

func ownerOf(o metav1.Object) types.UID {
	if owner := metav1.GetControllerOf(o); owner != nil {
		return owner.UID
	}
	return ""
}

func number(o *object, path string) int64 {
	value, _, _ := unstructured.NestedInt64(o.Object, strings.Split(path, ".")...)
	return value
}

func text(o *object, path string) string {
	value, _, _ := unstructured.NestedString(o.Object, strings.Split(path, ".")...)
	return value
}

// templatePath returns where an object has its Pod template. That of a Pod is the object itself.
func templatePath(o *object) []string {
	if o.GetKind() == "ControllerRevision" {
		return []string{"data", "spec", "template"}
	}
	if kind, found := workload.Find(o.GroupVersionKind().GroupKind()); found {
		return strings.Split(kind.Template, ".")
	}
	return nil
}

func keysOf(o *object) []string {
	content, _, _ := unstructured.NestedMap(o.Object, templatePath(o)...)
	var template corev1.PodTemplateSpec
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(content, &template); err != nil {
		panic(fmt.Sprint(o.GetName(), ": ", err))
	}
	return keysOfPod(template.ObjectMeta, template.Spec)
}

func keysOfPod(metadata metav1.ObjectMeta, spec corev1.PodSpec) (keys []string) {
	images := []string{metadata.Annotations[injected]}
	for _, container := range spec.Containers {
		images = append(images, container.Image)
	}
	for _, image := range images {
		if key, _, found := strings.Cut(image, "/"); found {
			keys = append(keys, key)
		}
	}
	return keys
}

// isRevision is true of a ReplicaSet that a Deployment made, whoever owns it now.
func isRevision(o *object) bool {
	return o.GetKind() == "ReplicaSet" && text(o, "spec.selector.matchLabels.pod-template-hash") != ""
}

// isBehind reports whether an object's controller has yet to act on its spec.
func isBehind(o *object) bool {
	reports := slices.Contains([]string{"Deployment", "ReplicaSet", "ReplicationController", "StatefulSet", "DaemonSet"}, o.GetKind())
	return reports && o.GetDeletionTimestamp() == nil && number(o, "status.observedGeneration") != o.GetGeneration()
}
