package controller

import (
	"cmp"
	"context"
	"maps"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/list/packed"
	"github.com/vapmirror/vapmirror/internal/list/param"
)

// madeFromAnnotation names the kind of object that a head or a shard was made from: an InventoryMirror, or an Allowlist
// or a Denylist that a person wrote. It also shows that the controller wrote the head or the shard.
const madeFromAnnotation, fromMirror = "vapmirror.io/made-from", "InventoryMirror"

// objects are what a list has in the operator's namespace, the oldest first. None may be modified, since the cache shares them.
type objects struct {
	heads, shards []*corev1.ConfigMap
	timers        []*batchv1.Job
	// strays claim to be heads or shards, but have none of the labels that the guard looks for. Anyone may have written
	// them, so nothing that they say is believed.
	strays []*corev1.ConfigMap
	// oldShards and oldParts were written by earlier releases.
	oldShards, oldParts []*corev1.ConfigMap
}

// isSelected reports whether the bindings of a list find an object in that role.
func isSelected(object metav1.Object, role param.Role, name string) bool {
	return object.GetLabels()[string(role)] == role.Labels(name)[string(role)]
}

// listOf returns the name of the list to which an object in the operator's namespace belongs, or "".
func listOf(object client.Object) string {
	name, _, _ := param.Of(object)
	if object.GetAnnotations()[madeFromAnnotation] != "" { // Someone may have removed its label.
		name = cmp.Or(name, object.GetAnnotations()[v1alpha1.ListAnnotation])
	}
	return cmp.Or(name, mirrorOfOld(object.GetName()))
}

func (o *objects) add(name string, object *corev1.ConfigMap) {
	_, _, hasPlace := param.PlaceOf(object)
	_, isOldShard := packed.ParseName(object.Name)
	switch {
	case isSelected(object, param.RoleHead, name):
		o.heads = append(o.heads, object)
	case isSelected(object, param.RoleShard, name):
		o.shards = append(o.shards, object)
	case listOf(object) != name:
	case isOldShard:
		if isWrittenByController(object) {
			o.oldShards = append(o.oldShards, object)
		}
	case oldPartName.MatchString(object.Name):
		if len(object.BinaryData[oldPartKey]) > 0 {
			o.oldParts = append(o.oldParts, object)
		}
	case object.Annotations[madeFromAnnotation] == "":
	case object.Labels[v1alpha1.ManagedByLabel] != v1alpha1.ManagedByValue:
		o.strays = append(o.strays, object)
	case hasPlace:
		o.shards = append(o.shards, object)
	default:
		o.heads = append(o.heads, object)
	}
}

// denies reports whether the head or the old shards are a Denylist's.
func (o objects) denies() bool {
	if len(o.heads) > 0 {
		return param.KindOf(o.heads[0]) == v1alpha1.KindDenylist
	}
	return slices.ContainsFunc(o.oldShards, func(shard *corev1.ConfigMap) bool {
		ref, _ := packed.ParseName(shard.Name)
		return ref.Shape.Kind == v1alpha1.KindDenylist
	})
}

// readObjects starts from the cache, since the shards of a long list take many megabytes. That is safe: every write
// carries the resourceVersion that was read, and a head or a shard that the cache lacks can only refuse more.
func (r *reconciler) readObjects(ctx context.Context, name string, m *memo, from freshness) (found objects, err error) {
	configMaps, err := r.listConfigMaps(ctx, name, from)
	if err != nil {
		return found, err
	}
	if configMaps, err = catchUp(ctx, r, m, configMaps, from); err != nil {
		return found, err
	}
	for _, object := range oldestFirst(configMaps) {
		found.add(name, object)
	}

	var jobs batchv1.JobList
	if err := r.client.List(ctx, &jobs, client.InNamespace(r.namespace), client.MatchingLabels(param.RoleTimer.Labels(name)), client.UnsafeDisableDeepCopy); err != nil {
		return found, err
	}
	timers := byName(jobs.Items)
	for _, head := range found.heads {
		for _, owner := range head.OwnerReferences {
			if owner.Kind == timerKind && timers[owner.Name] == nil { // Another process may have made it just now.
				m.unseen[keyIn[batchv1.Job](owner.Name)] = unknownVersion
			}
		}
	}
	timers, err = catchUp(ctx, r, m, timers, from)
	found.timers = slices.DeleteFunc(oldestFirst(timers), func(job *batchv1.Job) bool {
		return job.DeletionTimestamp != nil || !isSelected(job, param.RoleTimer, name)
	})
	return found, err
}

func (r *reconciler) listConfigMaps(ctx context.Context, name string, from freshness) (map[string]*corev1.ConfigMap, error) {
	var cached corev1.ConfigMapList
	if err := r.client.List(ctx, &cached, client.InNamespace(r.namespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	all := byName(cached.Items)
	if from < allLive {
		return all, nil
	}
	for _, role := range []param.Role{param.RoleHead, param.RoleShard} {
		var live corev1.ConfigMapList
		if err := r.live.List(ctx, &live, client.InNamespace(r.namespace), client.MatchingLabels(role.Labels(name))); err != nil {
			return nil, err
		}
		maps.DeleteFunc(all, func(_ string, object *corev1.ConfigMap) bool { return isSelected(object, role, name) })
		maps.Copy(all, byName(live.Items))
	}
	return all, nil
}

func byName[T any, P objectOf[T]](items []T) map[string]P {
	named := make(map[string]P, len(items))
	for i := range items {
		named[P(&items[i]).GetName()] = &items[i]
	}
	return named
}

func oldestFirst[P client.Object](named map[string]P) []P {
	return slices.SortedFunc(maps.Values(named), func(a, b P) int {
		return cmp.Or(a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time), cmp.Compare(a.GetName(), b.GetName()))
	})
}

func asObjects[P client.Object](typed ...P) (all []client.Object) {
	for _, object := range typed {
		all = append(all, object)
	}
	return all
}
