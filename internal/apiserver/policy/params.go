package policy

import (
	"fmt"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/informers"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/apiserver/cache"
	"github.com/vapmirror/vapmirror/internal/input/cluster"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
)

// paramResource returns the resource of a paramKind. known is false if the kind isn't served, and true for a policy
// that takes no params.
func paramResource(catalog *kinds.Catalog, paramKind *admissionv1.ParamKind) (resource kinds.Resource, known bool) {
	if paramKind == nil {
		return kinds.Resource{}, true
	}
	return catalog.Find(schema.FromAPIVersionAndKind(paramKind.APIVersion, paramKind.Kind))
}

// paramSource returns where the dispatcher finds a policy's params, or the server's error if it has no such kind.
func paramSource(view *cache.View, paramKind *admissionv1.ParamKind) (informers.GenericInformer, meta.RESTScope, error) {
	resource, known := paramResource(view.Cache.Catalog, paramKind)
	switch {
	case paramKind == nil:
		return nil, nil, nil
	case !known:
		gvk := schema.FromAPIVersionAndKind(paramKind.APIVersion, paramKind.Kind)
		view.Undecided(view.Cache.Unavailable[gvk.GroupVersion()])
		return nil, nil, fmt.Errorf("failed to find resource referenced by paramKind: '%v'", gvk)
	case view.Cache.Redacts(resource):
		view.Undecided(cluster.ErrRedacted)
		fallthrough
	case resource.Namespaced:
		return paramInformer{view, resource}, meta.RESTScopeNamespace, nil
	default:
		return paramInformer{view, resource}, meta.RESTScopeRoot, nil
	}
}

type paramInformer struct {
	view     *cache.View
	resource kinds.Resource
}

func (p paramInformer) Informer() toolscache.SharedIndexInformer {
	return cache.NewInformer(cache.Indexer(p.view, p.resource))
}

func (p paramInformer) Lister() toolscache.GenericLister {
	lister := toolscache.NewGenericLister(cache.Indexer(p.view, p.resource), p.resource.Storage())
	if p.resource.GroupKind() == kinds.ConfigMaps.GroupKind() {
		return configMapLister{lister, p.view}
	}
	return lister
}

// configMapLister finds a list's head and shards by their label. The usual lister would read all the ConfigMaps of the
// operator's namespace, which a snapshot doesn't hold, and go through them for each request.
type configMapLister struct {
	toolscache.GenericLister
	view *cache.View
}

func (l configMapLister) ByNamespace(namespace string) toolscache.GenericNamespaceLister {
	return namespaceLister{l.GenericLister.ByNamespace(namespace), l.view, namespace}
}

type namespaceLister struct {
	toolscache.GenericNamespaceLister
	view      *cache.View
	namespace string
}

func (l namespaceLister) List(selector labels.Selector) (params []runtime.Object, err error) {
	for _, label := range []string{v1alpha1.ShardLabel, v1alpha1.HeadLabel} {
		value, _ := selector.RequiresExactMatch(label)
		if value == "" {
			continue
		}
		for _, configMap := range l.view.ListLabelled(cluster.Labelled{Namespace: l.namespace, Label: label, Value: value}) {
			if selector.Matches(labels.Set(configMap.Labels)) {
				params = append(params, configMap)
			}
		}
		return params, nil
	}
	return l.GenericNamespaceLister.List(selector)
}

// unconverted hands CEL a custom param's own map. The server's code would write it as JSON and read it
// back for each evaluation, which gives the same values and takes time in proportion to the list.
func unconverted(params runtime.Object) runtime.Object {
	if custom, ok := params.(*unstructured.Unstructured); ok {
		return &plainMap{custom}
	}
	return params
}

type plainMap struct {
	*unstructured.Unstructured
}

func (p *plainMap) ToUnstructured() any { return p.Object }
