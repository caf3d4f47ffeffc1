package oncall

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/list"
	"github.com/vapmirror/vapmirror/internal/list/packed"
)

// publishes reports whether the exceptions that policies read are as wanted. It reads the list itself, since the
// status shows a new generation only once a poll ends, and the inventory may hang. For a user who may not read the
// list, it falls back on the status.
func (c *Client) publishes(ctx context.Context, written, current *v1alpha1.InventoryMirror, wanted func([]v1alpha1.Exception) bool) (bool, error) {
	if !wanted(current.Spec.Exceptions) {
		return true, Failure("someone has changed the exceptions meanwhile; a deployer may have put the spec back")
	}
	observed := current.Status.ObservedGeneration >= written.Generation
	for i := range max(1, packed.ShapeOf(current.Spec.List, current.Spec.Packed).Shards) {
		exceptions, err := c.publishedExceptions(ctx, current, i)
		unseen := apierrors.IsForbidden(err) || apierrors.IsNotFound(err)
		switch {
		case err != nil && !unseen:
			return false, err
		case !unseen && wanted(exceptions):
		case observed:
			return unseen, unlessPublished(current)
		default:
			return false, nil
		}
	}
	return true, nil
}

// publishedExceptions reads a plain list, or one shard of a packed one.
func (c *Client) publishedExceptions(ctx context.Context, m *v1alpha1.InventoryMirror, index int) ([]v1alpha1.Exception, error) {
	shape := packed.ShapeOf(m.Spec.List, m.Spec.Packed)
	if shape.IsPlain() {
		object, err := c.objects.Resource(kinds.Lists(shape.Kind).GVR()).Get(ctx, m.Name, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		plain, err := list.Decode(object)
		if err != nil {
			return nil, err
		}
		return plain.Exceptions, nil
	}
	shard, err := get[corev1.ConfigMap](ctx, c, kinds.ConfigMaps, c.operatorNamespace, shape.Name(m.Name, index))
	if err != nil {
		return nil, err
	}
	header, err := packed.Header(shard)
	if err != nil {
		return nil, err
	}
	return header.Exceptions, nil
}
