package publish

import (
	"context"
	"errors"
	"fmt"

	openreports "github.com/openreports/reports-api/apis/openreports.io/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"

	"github.com/vapmirror/vapmirror/internal/util/slice"
)

var (
	reportsResource        = openreports.SchemeGroupVersion.WithResource("reports")
	clusterReportsResource = openreports.SchemeGroupVersion.WithResource("clusterreports")

	errNamespaceGone = errors.New("the namespace is deleted")
)

// store reads and writes Reports and, for the namespace "", ClusterReports.
type store struct {
	client *dynamic.DynamicClient
	slice  slice.Slice
}

func newStore(config *rest.Config, own slice.Slice) (store, error) {
	config = rest.CopyConfig(config)
	if config.QPS == 0 {
		config.QPS = -1 // Requests go one at a time, and the default would allow five namespaces a second.
	}
	client, err := dynamic.NewForConfig(config)
	return store{client, own}, err
}

func (s store) in(namespace string) dynamic.ResourceInterface {
	if namespace == "" {
		return s.client.Resource(clusterReportsResource)
	}
	return s.client.Resource(reportsResource).Namespace(namespace)
}

// ours returns our reports by their namespace: those in one namespace or, for "", in the whole cluster or slice.
func (s store) ours(ctx context.Context, namespace string) (map[string][]*openreports.Report, error) {
	all, err := s.list(ctx, reportsResource.Resource, s.client.Resource(reportsResource).Namespace(namespace))
	found := map[string][]*openreports.Report{}
	for _, r := range all {
		found[r.Namespace] = append(found[r.Namespace], r)
	}
	if err == nil && namespace == "" {
		found[""], err = s.oursIn(ctx, "")
	}
	return found, err
}

// oursIn returns our Reports in a namespace or, for "", our ClusterReports.
func (s store) oursIn(ctx context.Context, namespace string) ([]*openreports.Report, error) {
	if namespace == "" {
		return s.list(ctx, clusterReportsResource.Resource, s.in(""))
	}
	return s.list(ctx, reportsResource.Resource, s.in(namespace))
}

func (s store) list(ctx context.Context, plural string, client dynamic.ResourceInterface) (found []*openreports.Report, err error) {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return client.List(ctx, options)
	})
	// List, unlike EachListItem, starts over if its continue token expires.
	all, _, err := pages.List(ctx, metav1.ListOptions{LabelSelector: managedByLabel + "=" + source, Limit: 50})
	if apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("the cluster doesn't serve %s in %s; install the OpenReports CRDs, config/install.yaml of https://github.com/openreports/reports-api",
			plural, openreports.SchemeGroupVersion)
	} else if err != nil {
		return nil, fmt.Errorf("listing %s: %w", plural, err)
	}
	err = meta.EachListItem(all, func(object runtime.Object) error {
		item, ok := object.(*unstructured.Unstructured)
		if !ok || !owns(s.slice, item.GetNamespace(), item.GetName()) {
			return nil
		}
		r := &openreports.Report{}
		found = append(found, r)
		return runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, r)
	})
	return found, err
}

// write replaces old, if there is one, at the version that was listed: another scan may since have added to it, or it
// may have become someone else's.
func (s store) write(ctx context.Context, r, old *openreports.Report) error {
	next := *r
	if old != nil {
		next.ObjectMeta = old.ObjectMeta
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&next)
	if err != nil {
		return err
	}
	if old != nil {
		_, err = s.in(r.Namespace).Update(ctx, &unstructured.Unstructured{Object: content}, metav1.UpdateOptions{FieldManager: source})
	} else {
		_, err = s.in(r.Namespace).Create(ctx, &unstructured.Unstructured{Object: content}, metav1.CreateOptions{FieldManager: source})
	}
	switch {
	case namespaceGone(err):
		return errNamespaceGone
	case old != nil && apierrors.IsNotFound(err): // Creating it again would bring back the results that it held.
		return apierrors.NewConflict(reportsResource.GroupResource(), r.Name, err)
	case apierrors.IsAlreadyExists(err):
		return fmt.Errorf("it exists without the label %s=%s, and is left alone: %w", managedByLabel, source, err)
	}
	return err
}

func (s store) remove(ctx context.Context, r *openreports.Report) error {
	err := s.in(r.Namespace).Delete(ctx, r.Name, metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &r.UID, ResourceVersion: &r.ResourceVersion}})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

func namespaceGone(err error) bool {
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok && apierrors.IsNotFound(err) {
		return status.ErrStatus.Details != nil && status.ErrStatus.Details.Kind == "namespaces"
	}
	return apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
}
