package controller

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/history"
	"github.com/vapmirror/vapmirror/internal/list"
	"github.com/vapmirror/vapmirror/internal/operator/mirror"
)

const allNamespaces = "*"

func (r *reconciler) mayWriteIn(namespace string) bool {
	return slices.Contains(r.configMapNamespaces, allNamespaces) || slices.Contains(r.configMapNamespaces, namespace)
}

// configMapCache holds only the controller's own ConfigMaps, except in its own namespace: a shard is read from the
// cache alone, and must not drop out of it when someone removes a label.
func configMapCache(options Options) cache.ByObject {
	scope := cache.ByObject{
		Label:      labels.SelectorFromSet(labels.Set{v1alpha1.ManagedByLabel: v1alpha1.ManagedByValue}),
		Namespaces: map[string]cache.Config{},
	}
	if slices.Contains(options.ConfigMapNamespaces, allNamespaces) {
		scope.Namespaces[cache.AllNamespaces] = cache.Config{}
	} else {
		for _, namespace := range options.ConfigMapNamespaces {
			scope.Namespaces[namespace] = cache.Config{}
		}
	}
	scope.Namespaces[options.Namespace] = cache.Config{LabelSelector: labels.Everything()}
	return scope
}

// listsOf returns the lists that a ConfigMap or a Job bears on.
func (r *reconciler) listsOf(_ context.Context, object client.Object) (requests []reconcile.Request) {
	names := []string{object.GetAnnotations()[v1alpha1.MirrorAnnotation]}
	if object.GetNamespace() == r.namespace {
		names = append(names, listOf(object))
	}
	for _, name := range names {
		if len(validation.IsDNS1123Subdomain(name)) == 0 { // The label of the probe, or of a long name, is no mirror's name.
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKey{Name: name}})
		}
	}
	return requests
}

// isReserved reports whether a ConfigMap is, or has the name of, one that the controller writes for a purpose of its own.
func (r *reconciler) isReserved(configMap *corev1.ConfigMap) bool {
	return configMap.Namespace == r.namespace && (listOf(configMap) != "" || configMap.Name == probeName || history.IsName(configMap.Name))
}

// configMapPlan is what was found at a mirror's ConfigMap target.
type configMapPlan struct {
	target *v1alpha1.ConfigMapTarget
	// found is nil if there is no such ConfigMap, or if it isn't the mirror's.
	found *corev1.ConfigMap
	// fault says why the ConfigMap must not be written. The list itself is published regardless.
	fault error
	// knownUID is that of the ConfigMap that the mirror owned before.
	knownUID string
}

func keyOf(target *v1alpha1.ConfigMapTarget) client.ObjectKey {
	if target == nil {
		return client.ObjectKey{}
	}
	return client.ObjectKey{Namespace: target.Namespace, Name: target.Name}
}

func (r *reconciler) readConfigMap(ctx context.Context, reader client.Reader, name string) configMapPlan {
	m, err := get[v1alpha1.InventoryMirror](ctx, r.client, client.ObjectKey{Name: name})
	if err != nil || m == nil || m.Spec.ConfigMap == nil {
		return configMapPlan{}
	}
	plan := configMapPlan{target: m.Spec.ConfigMap}
	if !r.mayWriteIn(plan.target.Namespace) {
		plan.fault = fmt.Errorf("spec.configMap.namespace: the controller wasn't installed to write ConfigMaps in %s", plan.target.Namespace)
		return plan
	}
	plan.found, plan.fault = get[corev1.ConfigMap](ctx, reader, keyOf(plan.target))
	if r.isReserved(cmp.Or(plan.found, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: plan.target.Namespace, Name: plan.target.Name}})) {
		plan.found, plan.fault = nil, fmt.Errorf("spec.configMap.name: in %s, the controller needs the name %s for itself", r.namespace, plan.target.Name)
	}
	// PublishOnce can't tell where the controller may write, and anywhere else nothing would ever narrow the ConfigMap.
	if r.isStandIn && plan.fault == nil && (plan.found == nil || string(plan.found.UID) != m.Status.ConfigMapUID) {
		plan.found, plan.fault = nil, fmt.Errorf("spec.configMap: only the controller can make or take over %s", keyOf(plan.target))
	}
	return plan
}

// forMirror checks that the ConfigMap belongs to the mirror. m may be newer than the cached mirror that readConfigMap used.
func (c configMapPlan) forMirror(m *v1alpha1.InventoryMirror) configMapPlan {
	if m.Spec.ConfigMap == nil {
		return configMapPlan{}
	}
	c.knownUID = m.Status.ConfigMapUID
	if keyOf(c.target) != keyOf(m.Spec.ConfigMap) {
		return configMapPlan{knownUID: c.knownUID} // The cache is behind an edit, and will trigger another reconcile.
	}
	c.target = m.Spec.ConfigMap
	if c.found != nil && c.found.Annotations[v1alpha1.MirrorAnnotation] != m.Name && string(c.found.UID) != c.knownUID {
		c.found, c.fault = nil, fmt.Errorf("spec.configMap: %s exists and isn't this mirror's; to hand it over, annotate it with %s=%s", keyOf(c.target), v1alpha1.MirrorAnnotation, m.Name)
	}
	return c
}

func (c configMapPlan) uid() string {
	if c.found != nil {
		return string(c.found.UID)
	}
	return c.knownUID
}

func (p *plan) configMapUpToDate(list *list.Spec) bool {
	c := p.configMap
	switch {
	case c.target == nil || c.fault != nil:
		return true
	case list == nil || c.found == nil:
		return list == nil && c.found == nil
	}
	wanted := mirror.ConfigMapContent(p.mirror.Name, c.target, list)
	for name, value := range wanted.Annotations {
		if got, has := c.found.Annotations[name]; !has || got != value {
			return false
		}
	}
	return maps.Equal(c.found.Data, wanted.Data) && len(c.found.BinaryData) == 0 && isManaged(c.found) && !ptr.Deref(c.found.Immutable, false)
}

func (r *reconciler) writeConfigMap(ctx context.Context, p *plan, list *list.Spec) (err error) {
	if p.configMapUpToDate(list) {
		return nil
	}
	c := &p.configMap
	object := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: c.target.Namespace, Name: c.target.Name}}
	if c.found != nil {
		object.ObjectMeta = *c.found.ObjectMeta.DeepCopy()
	}
	markManaged(&object.ObjectMeta)
	mustGo := list == nil || c.found != nil && ptr.Deref(c.found.Immutable, false)
	switch {
	case mustGo && len(c.found.Finalizers) > 0:
		object.Data, object.BinaryData, object.Immutable = c.found.Data, c.found.BinaryData, c.found.Immutable
		err = r.put(ctx, object.DeepCopy()) // This removes the finalizers. The reconcile that it triggers deletes.
	case mustGo:
		err = r.remove(ctx, c.found)
	default:
		content := mirror.ConfigMapContent(p.mirror.Name, c.target, list)
		object.Data = content.Data
		for name, value := range content.Annotations {
			metav1.SetMetaDataAnnotation(&object.ObjectMeta, name, value)
		}
		if err = r.put(ctx, object); err == nil {
			c.found = object
		}
	}
	if err != nil {
		return fmt.Errorf("writing the ConfigMap: %w", err)
	}
	return nil
}

// narrowAbandoned narrows a ConfigMap whose mirror is gone, or now writes elsewhere.
func (r *reconciler) narrowAbandoned(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	configMap, err := get[corev1.ConfigMap](ctx, r.client, request.NamespacedName)
	if err != nil || configMap == nil || configMap.Annotations[v1alpha1.MirrorAnnotation] == "" ||
		configMap.Labels[v1alpha1.ManagedByLabel] != v1alpha1.ManagedByValue || r.isReserved(configMap) {
		return reconcile.Result{}, err
	}
	now := r.clock.Now()
	data, next := mirror.NarrowAbandoned(mirror.Content{Data: configMap.Data, Annotations: configMap.Annotations}, now)
	if maps.Equal(data, configMap.Data) {
		return requeueAt(next, now), nil
	}
	m, err := get[v1alpha1.InventoryMirror](ctx, r.live, client.ObjectKey{Name: configMap.Annotations[v1alpha1.MirrorAnnotation]})
	if err != nil {
		return reconcile.Result{}, err
	}
	if m != nil && keyOf(m.Spec.ConfigMap) == request.NamespacedName {
		return reconcile.Result{RequeueAfter: maxBackoff}, nil // Its mirror is about to narrow it.
	}
	narrowed := configMap.DeepCopy()
	narrowed.Data = data
	return reconcile.Result{}, r.put(ctx, narrowed)
}

func requeueAt(next, now time.Time) reconcile.Result {
	if next.IsZero() {
		return reconcile.Result{}
	}
	return reconcile.Result{RequeueAfter: max(time.Millisecond, next.Sub(now))}
}
