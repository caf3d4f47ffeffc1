package oncall

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/vapmirror/vapmirror/api/v1alpha1"
	"github.com/vapmirror/vapmirror/internal/input/kinds"
	"github.com/vapmirror/vapmirror/internal/list"
	"github.com/vapmirror/vapmirror/internal/list/param"
)

// params returns the heads or shards that a selector matches, without their data. A list's state is all in their
// annotations, and its entries may take many megabytes.
func (c *Client) params(ctx context.Context, selector string) ([]*corev1.ConfigMap, error) {
	found, err := c.metadata.Resource(kinds.ConfigMaps.GVR()).Namespace(c.operatorNamespace).List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return nil, err
	}
	params := make([]*corev1.ConfigMap, len(found.Items))
	for i, item := range found.Items {
		params[i] = &corev1.ConfigMap{ObjectMeta: item.ObjectMeta}
	}
	return params, nil
}

func selectorOf(role param.Role, mirror string) string {
	return labels.Set(role.Labels(mirror)).String()
}

// leaseIs reports whether the lease that rendered rules enforce is as wanted, once the status says so. If the user may not read
// the heads, or there is none, the status has to do.
func (c *Client) leaseIs(ctx context.Context, m *v1alpha1.InventoryMirror, wanted func(*head) bool) (bool, error) {
	objects, err := c.params(ctx, selectorOf(param.RoleHead, m.Name))
	if err != nil && !apierrors.IsForbidden(err) {
		return false, err
	}
	h, err := strictest(objects)
	if err != nil {
		return false, err
	}
	switch failure := unlessPublished(m); {
	case failure != nil && h != nil && wanted(h):
		return true, Failure("rendered rules enforce the change, but another form of " + failure.Error())
	case failure != nil:
		return true, failure
	default:
		return h == nil || wanted(h), nil
	}
}

// publishes reports whether the exceptions that policies read are as wanted. It reads the list itself, since the
// status shows a new generation only once a poll ends, and the inventory may hang. If the user may not read the list,
// or there is none, it falls back on the status.
func (c *Client) publishes(ctx context.Context, written, current *v1alpha1.InventoryMirror, wanted func([]v1alpha1.Exception) bool) (bool, error) {
	if !wanted(current.Spec.Exceptions) {
		return true, Failure("someone has changed the exceptions meanwhile; a deployer may have put the spec back")
	}
	copies, err := c.publishedExceptions(ctx, current)
	if err != nil && !apierrors.IsForbidden(err) {
		return false, err
	}
	switch seen := len(copies) > 0; {
	case seen && !slices.ContainsFunc(copies, func(exceptions []v1alpha1.Exception) bool { return !wanted(exceptions) }):
		return true, nil
	case current.Status.ObservedGeneration >= written.Generation:
		return !seen, unlessPublished(current)
	default:
		return false, nil
	}
}

// publishedExceptions returns the exceptions of each object that holds a mirror's list: its heads, its shards and, if the
// list fits one, its Allowlist or Denylist.
func (c *Client) publishedExceptions(ctx context.Context, m *v1alpha1.InventoryMirror) (copies [][]v1alpha1.Exception, err error) {
	for _, role := range []param.Role{param.RoleHead, param.RoleShard} {
		params, err := c.params(ctx, selectorOf(role, m.Name))
		if err != nil {
			return nil, err
		}
		for _, object := range params {
			exceptions, err := param.Exceptions(object)
			if err != nil {
				return nil, err
			}
			copies = append(copies, exceptions)
		}
	}
	object, err := c.objects.Resource(kinds.Lists(m.Spec.List.OrDefault()).GVR()).Get(ctx, m.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || isOutgrown(m) {
		return copies, nil
	} else if err != nil {
		return nil, err
	}
	whole, err := list.Decode(object)
	if err != nil {
		return nil, err
	}
	return append(copies, whole.Exceptions), nil
}
