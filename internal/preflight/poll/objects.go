package poll

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/inventory"
)

// MayBeEntry reports whether a document could be one of the objects of a mirror's source, or replace one.
func MayBeEntry(m *v1alpha1.InventoryMirror, d *manifest.Document) bool {
	source := m.Spec.Source.Kubernetes
	return d.GroupVersionKind().GroupKind() == source.GroupVersionKind().GroupKind() && source.Includes(d.Name) &&
		(source.Namespace == "" || d.Namespace == "" || source.Namespace == d.Namespace)
}

// Relevant returns the documents that can affect a poll of a source inside the cluster: the objects that it may
// read, their Namespace, and CRDs.
func Relevant(m *v1alpha1.InventoryMirror, documents []*manifest.Document) []*manifest.Document {
	return slices.DeleteFunc(slices.Clone(documents), func(d *manifest.Document) bool {
		isNamespace := d.GroupVersionKind() == kinds.Namespaces.GVK() && d.Name == m.Spec.Source.Kubernetes.Namespace
		return !MayBeEntry(m, d) && !isNamespace && d.GroupVersionKind() != kinds.CRDs.GVK()
	})
}

// cachedObjects finds a source's objects in a state, with what has been laid over it.
type cachedObjects struct {
	cache *cache.Cache
	spec  *v1alpha1.InventoryMirrorSpec
}

func (c cachedObjects) List(ctx context.Context, visit func(inventory.Object) error) error {
	source := c.spec.Source.Kubernetes
	objects, err := c.read(ctx)
	if err != nil {
		return err
	}
	selector := labels.Everything()
	if source.LabelSelector != nil {
		selector, _ = metav1.LabelSelectorAsSelector(source.LabelSelector) // The Reader has checked it.
	}
	for _, object := range objects {
		if !source.Includes(object.GetName()) || !selector.Matches(labels.Set(object.GetLabels())) {
			continue
		}
		text, err := json.Marshal(object)
		if err == nil {
			err = visit(inventory.Object{Namespace: object.GetNamespace(), Name: object.GetName(), JSON: text})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c cachedObjects) read(ctx context.Context) ([]cache.Object, error) {
	source := c.spec.Source.Kubernetes
	resource, served := c.cache.Catalog.Find(source.GroupVersionKind())
	isKind := func(r kinds.Resource) bool { return r.GroupKind() == resource.GroupKind() }
	isVersion := func(r kinds.Resource) bool { return r.GVK() == resource.GVK() }
	isExported := slices.ContainsFunc(c.cache.Present, isKind)
	unavailable := c.cache.Unavailable[source.GroupVersionKind().GroupVersion()]
	switch {
	case unavailable != nil:
		return nil, fmt.Errorf("%s is unavailable: %w", source.APIVersion, unavailable)
	case c.cache.Complete() && (!served || !resource.Stored || resource.Guessed):
		return nil, inventory.NotServed(source)
	case slices.ContainsFunc(c.cache.Served, isKind) && !slices.ContainsFunc(c.cache.Served, isVersion):
		return nil, fmt.Errorf("the cluster doesn't serve %s in %s yet, so those that it holds can't be read; apply the CRD first", source.Kind, source.APIVersion)
	case !served:
		return nil, fmt.Errorf("neither the state nor the input holds a %s of %s; read them from the cluster, or give them in --state", source.Kind, source.APIVersion)
	case !c.cache.Complete() && !isExported && c.spec.List == v1alpha1.KindDenylist:
		return nil, errors.New("a Denylist must count all that the cluster holds; read its objects from the cluster, or give them in --state")
	}
	if err := inventory.CheckScope(source, resource.Namespaced); err != nil && resource.Guessed {
		return nil, fmt.Errorf("%w, to go by the objects that were given; if that is wrong, give the CRD too", err)
	} else if err != nil {
		return nil, err
	}
	return c.cache.List(ctx, resource, source.Namespace)
}

// HasNamespace implements inventory.Objects. A state of plain manifests need not hold the Namespace. It must then
// hold an object in it, since an empty namespace couldn't be told from a misspelt one.
func (c cachedObjects) HasNamespace(ctx context.Context) (bool, error) {
	name := c.spec.Source.Kubernetes.Namespace
	if c.cache.LacksNamespace(ctx, name) {
		objects, err := c.read(ctx)
		if err == nil && len(objects) == 0 {
			err = fmt.Errorf("spec.source.kubernetes.namespace: neither the state nor the input holds the namespace %s, or a %s in it", name, c.spec.Source.Kubernetes.Kind)
		}
		return err == nil, err
	}
	namespace, err := c.cache.Get(ctx, kinds.Namespaces, "", name)
	return namespace != nil && namespace.GetDeletionTimestamp() == nil, err
}
