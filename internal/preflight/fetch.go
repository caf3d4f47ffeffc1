package preflight

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/input/manifest"
	"github.com/vapmirror/vapmirror/internal/inventory"
	"github.com/vapmirror/vapmirror/internal/inventory/auth"
	"github.com/vapmirror/vapmirror/internal/list"
	"github.com/vapmirror/vapmirror/internal/operator/mirror"
)

// FetchURL polls a mirror whose source has a URL, and returns the list that the controller would publish.
func FetchURL(ctx context.Context, m *v1alpha1.InventoryMirror, secrets auth.Secrets) (*list.Spec, error) {
	return fetch(ctx, m, secrets, nil, time.Now())
}

// FetchInCluster is FetchURL for a source inside the cluster. Documents of the source's kind count as stored.
func FetchInCluster(ctx context.Context, m *v1alpha1.InventoryMirror, state cluster.State, documents []*manifest.Document) (*list.Spec, error) {
	b := &builder{Options: Options{State: state}, Evaluator: &Evaluator{}}
	if err := b.openState(ctx); err != nil {
		return nil, err
	}
	b.Documents = slices.DeleteFunc(slices.Clone(documents), func(d *manifest.Document) bool {
		return !MayBeEntry(m, d) && !isNamespaceOf(m, d) && d.GroupVersionKind() != kinds.CRDs.GVK()
	})
	if _, err := b.addCandidates(ctx); err != nil {
		return nil, err
	}
	// What a snapshot holds was confirmed when it was taken, and no later.
	c := b.Cache()
	return fetch(ctx, m, nil, cachedObjects{c, &m.Spec}, cmp.Or(c.TakenAt, c.Time))
}

func fetchFrom(ctx context.Context, m *v1alpha1.InventoryMirror, c *cache.Cache) (*list.Spec, error) {
	return fetch(ctx, m, nil, cachedObjects{c, &m.Spec}, c.Time)
}

func fetch(ctx context.Context, m *v1alpha1.InventoryMirror, secrets auth.Secrets, objects inventory.Objects, start time.Time) (_ *list.Spec, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("the inventory of %s is not confirmed: %w", m.Name, err)
		}
	}()
	reader, err := inventory.NewReader(&m.Spec, secrets)
	if err != nil {
		return nil, err
	}
	reader.UseObjects(objects)
	answer, err := reader.Read(ctx)
	if err != nil {
		return nil, err
	}
	if err := mirror.CheckConfigMap(m.Spec.ConfigMap, answer.Entries); err != nil {
		return nil, err
	}
	poll := mirror.Poll{Start: start, Age: answer.Age, Source: inventory.Fingerprint(&m.Spec), Entries: answer.Entries}
	return mirror.FirstDecision(&m.Spec, poll).List, nil
}

// MayBeEntry reports whether a document could be one of the objects of a mirror's source, or replace one.
func MayBeEntry(m *v1alpha1.InventoryMirror, d *manifest.Document) bool {
	source := m.Spec.Source.Kubernetes
	return d.GroupVersionKind().GroupKind() == source.GroupVersionKind().GroupKind() && (source.Name == "" || source.Name == d.Name) &&
		(source.Namespace == "" || d.Namespace == "" || source.Namespace == d.Namespace)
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
		if source.Name != "" && source.Name != object.GetName() || !selector.Matches(labels.Set(object.GetLabels())) {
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
	switch unavailable := c.cache.Unavailable[source.GroupVersionKind().GroupVersion()]; {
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
